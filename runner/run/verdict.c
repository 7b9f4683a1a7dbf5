// Records what became of each expectation.
#include "run/steps.h"

Verdict *verdict_start(Session *session, const Step *step, const char *subject)
{
    Result *result = session->result;
    size_t *place = &session->verdicts[step - session->plan.steps.items];
    if (*place) {
        Verdict *earlier = &result->verdicts.items[*place - 1];
        return earlier->passed ? earlier : NULL;
    }
    Verdict *verdict = LIST_ADD(&result->arena, &result->verdicts);
    *place = result->verdicts.count;
    verdict->subject = arena_string(&result->arena, subject);
    verdict->where = result_location(result, step->where);
    verdict->passed = true;
    return verdict;
}

// The first failure is that of the run.
static void fail_run(Result *result, const Step *step, const Verdict *verdict)
{
    if (result->status != STATUS_PASS)
        return;
    result->status = STATUS_FAIL;
    error_set(&result->error, STATUS_FAIL, step->where, "%s", verdict->message);
}

void verdict_finish(Session *session, const Step *step, Verdict *verdict, bool passed,
                    Text *message)
{
    Result *result = session->result;
    verdict->passed = passed;
    if (!passed)
        describe_round(session, step, message);
    // A long [repeat] must not grow the result.
    if (passed && verdict->message)
        text_free(message);
    else
        verdict->message = text_finish(message, &result->arena);
    if (!passed)
        fail_run(result, step, verdict);
}

void verdict_overturn(Session *session, const Step *step, const char *message)
{
    Result *result = session->result;
    Verdict *verdict =
        &result->verdicts.items[session->verdicts[step - session->plan.steps.items] - 1];
    verdict->passed = false;
    verdict->message = arena_string(&result->arena, message);
    fail_run(result, step, verdict);
}
