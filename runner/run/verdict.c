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
    if (!passed && result->status == STATUS_PASS) {
        result->status = STATUS_FAIL;
        error_set(&result->error, STATUS_FAIL, step->where, "%s", verdict->message);
    }
}
