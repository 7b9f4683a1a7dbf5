// A case is run once with the checks, and several times without them to see what varies. Where the
// outcome calls for another spec, that is tried in the next round:
//
// - a spec that is refused is written again with raw bytes in place of guessed types;
// - where the results are not the program's, each Doubt is tried the other way;
// - PTX that gives other results than the program's gives way to the machine code that it ran;
// - a buffer that differs from one replay to the next gets a tolerance or no expectation.
//
// A buffer that is wrong in the same way each time keeps its expectation, and the spec fails.
#include "commands/capture/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "worker/backstop.h"
#include "worker/pool.h"

enum {
    FEWEST_RUNS = 2,
    MOST_RUNS = 6, // for a case of at most SMALL_CASE bytes
    SMALL_CASE = 8 << 20,
    MOST_ROUNDS = 16,
    LEAST_SECONDS = 30,
    LEAST_CHECKED_SECONDS = 120,
    SLOWDOWN = 50, // that a replay may have, checks included
    TOLERANCE_MARGIN = 16,
};

// A tolerance above this share of the largest value would hide real faults.
static const double WIDEST_TOLERANCE = 0.02;

// What the runs of one round made of one expectation.
typedef struct Evidence {
    unsigned passes;
    unsigned failures;
    uint64_t fingerprint; // of the first failure
    bool fails_variously;
    bool fails_unseen; // as vacuous, with no element that differs
    double largest_error;
    const char *message;
} Evidence;

typedef struct Attempt {
    CaptureRecord *record;
    WrittenSpec written;
    Spec spec;
    Evidence *evidence;
    Status status; // of an unchecked run that neither passed nor failed; else STATUS_PASS
    const char *message;
    const char *finding; // of the checked run, likewise
} Attempt;

typedef struct ReplayRun {
    Attempt *attempt;
    bool is_checked;
} ReplayRun;

typedef struct ReplayRound {
    Arena arena;
    LIST(Attempt *) attempts;
    LIST(ReplayRun) runs;
} ReplayRound;

static void describe_run(void *context, size_t number, Job *job)
{
    const ReplayRun *run = &((ReplayRound *)context)->runs.items[number];
    job->kind = JOB_RUN;
    job->spec = &run->attempt->spec;
    job->explains_faults = run->is_checked;
    job->most_printed = 1;
    job->run.no_check = !run->is_checked;
    job->run.timeout = (run->is_checked ? LEAST_CHECKED_SECONDS : LEAST_SECONDS) +
                       SLOWDOWN * run->attempt->record->seconds;
    // One fault or timeout is enough, and each costs a worker.
    job->run.dry_run = run->attempt->message != NULL;
}

static void add_evidence(Arena *arena, Evidence *evidence, const Verdict *verdict)
{
    evidence->passes += verdict->passed;
    if (verdict->passed)
        return;
    uint64_t fingerprint =
        hash_bytes(verdict->message, strlen(verdict->message)) + verdict->different;
    if (evidence->failures++ == 0) {
        evidence->fingerprint = fingerprint;
        evidence->message = arena_string(arena, verdict->message);
    }
    evidence->fails_variously |= fingerprint != evidence->fingerprint;
    evidence->fails_unseen |= verdict->different == 0;
    // Not fmax, which would drop a NaN.
    if (!(verdict->largest_error <= evidence->largest_error) && !isnan(evidence->largest_error))
        evidence->largest_error = verdict->largest_error;
}

static bool note_run(void *context, JobResult *job)
{
    ReplayRound *round = context;
    const ReplayRun *run = &round->runs.items[job->number];
    Attempt *attempt = run->attempt;
    const Result *result = &job->run;
    if (attempt->message)
        return true;
    bool has_ended = result->status == STATUS_PASS || result->status == STATUS_FAIL;
    if (!has_ended && run->is_checked) {
        attempt->finding = arena_string(&round->arena, result->error.message);
    } else if (!has_ended) {
        attempt->status = result->status;
        attempt->message = arena_string(&round->arena, result->error.message);
    }
    if (run->is_checked && attempt->record->state == CAPTURE_FAULTED)
        attempt->status = result->status;
    for (size_t i = 0;
         has_ended && i < MIN_OF(result->verdicts.count, attempt->written.expected.count); i++)
        add_evidence(&round->arena, &attempt->evidence[i], &result->verdicts.items[i]);
    return true;
}

static double largest_magnitude(const Area *area, Error *scratch)
{
    unsigned char *bytes = blob_read(area->after, scratch);
    double largest = 0;
    for (uint64_t at = 0; bytes && at + area->element->size <= area->size;
         at += area->element->size) {
        double value = fabs(scalar_real(area->element->leaves[0].scalar, bytes + at));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    free(bytes);
    return largest;
}

// One that covers the differences as rounding, or 0.
static double tolerance_for(const CaptureRecord *record, const Area *area, const Evidence *evidence,
                            Error *scratch)
{
    if (record->style.is_raw || !area->element ||
        !scalar_info(area->element->leaves[0].scalar)->is_real)
        return 0;
    double tolerance = TOLERANCE_MARGIN * evidence->largest_error;
    return tolerance <= WIDEST_TOLERANCE * largest_magnitude(area, scratch) ? tolerance : 0;
}

static bool uses_atomics(const Dump *dump)
{
    static const char *const OPCODES[] = {"atom.", "red.", NULL};
    for (size_t i = 0; i < dump->offer.step_count; i++) {
        if (dump->steps[i].kernel && kernel_has_opcode(dump->steps[i].kernel, OPCODES))
            return true;
    }
    return false;
}

// Returns whether the area's expectation has changed.
static bool loosen(const CaptureRecord *record, Area *area, const Evidence *evidence,
                   Error *scratch)
{
    if (!evidence->failures)
        return false;
    if (evidence->fails_unseen && area->repeatability == REPEATS_EXACTLY) {
        area->repeatability = REPEATS_UNSEEN;
        return true;
    }
    if (area->repeatability == REPEATS_NEARLY) {
        area->repeatability = REPEATS_NEVER;
        return true;
    }
    double tolerance = tolerance_for(record, area, evidence, scratch);
    // Atomics may come in one order in every replay, and have come in another in the program.
    bool varies = evidence->passes || evidence->fails_variously ||
                  (tolerance > 0 && uses_atomics(&record->dump));
    if (varies) {
        area->repeatability = tolerance > 0 ? REPEATS_NEARLY : REPEATS_NEVER;
        area->tolerance = tolerance;
    }
    return varies;
}

static bool can_prefer_cubin(const CaptureRecord *record)
{
    for (size_t i = 0; !record->style.prefers_cubin && i < record->dump.modules.count; i++) {
        const CapturedCode *code = record->dump.modules.items[i];
        if (code->files[CODE_PTX] && code->files[CODE_CUBIN])
            return true;
    }
    return false;
}

static bool has_varying_area(const Dump *dump)
{
    for (size_t i = 0; i < dump->areas.count; i++) {
        Repeatability repeatability = dump->areas.items[i]->repeatability;
        if (repeatability == REPEATS_NEARLY || repeatability == REPEATS_NEVER)
            return true;
    }
    return false;
}

static void judge_fault(const Attempt *attempt, Arena *arena)
{
    CaptureRecord *record = attempt->record;
    record->style.expects_fault = attempt->status == STATUS_PASS;
    if (attempt->status == STATUS_PASS)
        record_set_state(
            record, CAPTURE_FAULTED,
            arena_printf(arena, "%s; its replay does not, so this spec fails", record->reason));
    else if (attempt->finding)
        record_set_state(
            record, CAPTURE_FAULTED,
            arena_printf(arena, "%s; its replay says: %s", record->reason, attempt->finding));
}

// Returns whether a trial is to start, or has just ended. It is a checked run alone, so that a
// stale pointer cannot pass by leading to the same place as in the program.
static bool try_other_reading(const Attempt *attempt)
{
    CaptureRecord *record = attempt->record;
    bool has_failed = attempt->message && attempt->status != STATUS_SKIP;
    for (size_t i = 0; i < attempt->written.expected.count; i++)
        has_failed |= attempt->evidence[i].failures > 0;
    if (record->trial) {
        if (has_failed || attempt->finding)
            record->style.readings &= ~record->trial;
        record->trial = 0;
        return true;
    }
    unsigned untried = has_failed ? attempt->written.doubts & ~record->tried : 0;
    record->trial = untried & -untried;
    record->tried |= record->trial;
    record->style.readings |= record->trial;
    return record->trial != 0;
}

// Returns whether to try again.
static bool judge(const Attempt *attempt, Arena *arena, Error *scratch)
{
    CaptureRecord *record = attempt->record;
    if (attempt->status == STATUS_INVALID && !record->style.is_raw)
        return record->style.is_raw = true;
    // It was not the types that were refused.
    record->style.is_raw &= attempt->status != STATUS_INVALID;
    if (record->state == CAPTURE_FAULTED) {
        judge_fault(attempt, arena);
        return false;
    }
    if (try_other_reading(attempt))
        return true;
    // Where the machine code cannot be run, what the PTX gave still stands.
    if (attempt->status == STATUS_SKIP && record->style.prefers_cubin)
        return record->style.prefers_cubin = false;
    if (attempt->status == STATUS_SKIP) {
        record_set_state(record, CAPTURE_UNVERIFIED, attempt->message);
        return false;
    }
    const char *failure = attempt->message;
    bool is_loosened = false;
    for (size_t i = 0; !attempt->message && i < attempt->written.expected.count; i++) {
        const Evidence *evidence = &attempt->evidence[i];
        if (loosen(record, attempt->written.expected.items[i], evidence, scratch))
            is_loosened = true;
        else if (evidence->failures && !failure)
            failure = evidence->message;
    }
    if (failure) {
        record_set_state(record, CAPTURE_DIFFERS, failure);
        if (!can_prefer_cubin(record))
            return false;
        record->style.is_raw = false;
        return record->style.prefers_cubin = true;
    }
    record_set_state(record,
                     attempt->finding                  ? CAPTURE_FLAGGED
                     : has_varying_area(&record->dump) ? CAPTURE_VARIES
                                                       : CAPTURE_SAME,
                     attempt->finding);
    return is_loosened;
}

static unsigned unchecked_runs(const CaptureRecord *record)
{
    uint64_t size = 0;
    for (size_t i = 0; i < record->dump.areas.count; i++)
        size += record->dump.areas.items[i]->size;
    if (record->state == CAPTURE_FAULTED || record->trial)
        return 0;
    return size <= SMALL_CASE && record->seconds < 1 ? MOST_RUNS : FEWEST_RUNS;
}

static bool add_attempt(ReplayRound *round, CaptureRecord *record, BlobStore *store, Error *error)
{
    Attempt *attempt = ARENA_NEW(&round->arena, Attempt);
    WrittenSpec *written = &attempt->written;
    attempt->record = record;
    // The files that it names have to be in the folder.
    if (!record_write(record, store, written, error) ||
        !store_publish(store, NULL, &written->files, &written->text, &record->folder, error) ||
        !spec_parse(case_spec_path(&round->arena, record->folder), written->text.bytes,
                    written->text.length, &attempt->spec, error)) {
        written_spec_free(written);
        spec_free(&attempt->spec);
        return false;
    }
    attempt->evidence = ARENA_ARRAY(&round->arena, Evidence, written->expected.count);
    *LIST_ADD(&round->arena, &round->attempts) = attempt;
    for (unsigned run = 0, count = unchecked_runs(record); run <= count; run++)
        *LIST_ADD(&round->arena, &round->runs) = (ReplayRun){attempt, run == count};
    return true;
}

static void leave_unverified(CaptureRecord *record, const char *why)
{
    record->style.readings &= ~record->trial;
    if (record->state != CAPTURE_FAULTED && record->state != CAPTURE_DIFFERS)
        record_set_state(record, CAPTURE_UNVERIFIED, why);
}

// Leaves in `pending` those that are to be tried again.
static void run_round(CaptureRecords *pending, BlobStore *store, DeviceChoice device, Error *error)
{
    ReplayRound round = {0};
    for (size_t i = 0; i < pending->count; i++) {
        if (!add_attempt(&round, pending->items[i], store, error))
            leave_unverified(pending->items[i], error->message);
    }
    Pool *pool = pool_create(&(PoolOptions){.device = device});
    JobQueue queue = {.count = round.runs.count,
                      .context = &round,
                      .describe = describe_run,
                      .finished = note_run};
    bool has_run = pool_run(pool, &queue, error) && !interrupt_signal();
    pool_free(pool);
    pending->count = 0;
    for (size_t i = 0; i < round.attempts.count; i++) {
        Attempt *attempt = round.attempts.items[i];
        if (!has_run)
            leave_unverified(attempt->record, interrupt_signal() ? "interrupted" : error->message);
        else if (judge(attempt, &round.arena, error))
            pending->items[pending->count++] = attempt->record;
        written_spec_free(&attempt->written);
        spec_free(&attempt->spec);
    }
    arena_free(&round.arena);
}

static bool is_replayable(const CaptureRecord *record)
{
    return record->folder && record->state != CAPTURE_UNFINISHED;
}

void replay_records(const CaptureRecords *records, BlobStore *store, DeviceChoice device)
{
    Arena arena = {0};
    Error *error = ARENA_NEW(&arena, Error);
    CaptureRecords pending = {0};
    for (size_t i = 0; i < records->count; i++) {
        if (is_replayable(records->items[i]))
            *LIST_ADD(&arena, &pending) = records->items[i];
    }
    for (unsigned round = 0; pending.count && round < MOST_ROUNDS; round++)
        run_round(&pending, store, device, error);
    for (size_t i = 0; i < records->count; i++) {
        if (is_replayable(records->items[i]) && !record_publish(records->items[i], store, error))
            leave_unverified(records->items[i], error->message);
    }
    arena_free(&arena);
}
