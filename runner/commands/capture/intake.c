#include "commands/capture/intake.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "commands/capture/choice.h"
#include "module/names.h"

enum { LONGEST_COMMAND = 60 };

// Equal for launches of the same code in the same shape. Triton gives all the versions of a kernel
// one name, so the image has to tell them apart.
static void describe_shape(Capture *capture, Peer *peer, const OfferedLaunch *launch, Text *key,
                           Error *scratch)
{
    text_add_char(key, launch->offer.is_graph ? 'G' : 'K');
    for (uint32_t i = 0; i < launch->offer.step_count; i++) {
        const OfferedStep *step = &launch->steps[i];
        const Blob *image = step->record.kind == STEP_KERNEL && !capture->options.only_lists
                                ? code_fetch_image(&capture->code, peer, launch, i, scratch)
                                : NULL;
        text_printf(key, "%s %s %" PRIu32, step->name, image ? image->path : "",
                    image ? 0 : step->record.image);
        text_append(key, (const char *)&step->record.geometry, sizeof(Geometry));
    }
}

// Only the name of the program or script: arguments may hold what should not travel with a spec.
static const char *describe_origin(Capture *capture, uint64_t ordinal)
{
    const Strings *words = &capture->options.command;
    bool has_script = words->count > 1 && string_ends_with(words->items[1], ".py");
    return arena_printf(&capture->arena, "Launch %" PRIu64 "%s of %.*s, as captured by ptxrun.",
                        ordinal, capture->options.kernels.count ? " among the chosen kernels" : "",
                        LONGEST_COMMAND, path_name(words->items[has_script]));
}

static CaptureRecord *add_record(Capture *capture, const Peer *peer, const OfferedLaunch *launch)
{
    CaptureRecord *record = ARENA_NEW(&capture->arena, CaptureRecord);
    *record = (CaptureRecord){.ordinal = launch->offer.ordinal,
                              .process = peer->pid,
                              .kernel = "graph",
                              .is_graph = launch->offer.is_graph,
                              .repeats = 1};
    for (size_t i = 0; i < launch->offer.step_count; i++) {
        const OfferedStep *step = &launch->steps[i];
        if (step->record.kind != STEP_KERNEL || record->kernel_count++)
            continue;
        record->kernel =
            name_demangle(&capture->arena, arena_string(&capture->arena, step->name)).name;
        record->geometry = step->record.geometry;
    }
    *LIST_ADD(&capture->arena, &capture->records) = record;
    return record;
}

// `*may_pass` tells whether another launch of the same kernel might fare better.
static bool wait_for_gpu(const Capture *capture, Peer *peer, const Offer *offer, bool *may_pass,
                         Error *error)
{
    double seconds = capture->options.max_wait;
    Settled settled = {.ending = ENDING_FAULT, .fault = "the program ended"};
    *may_pass = offer->during_stream_capture;
    if (offer->during_stream_capture)
        return UNAVAILABLE(error, NOWHERE,
                           "another stream was being captured into a graph, and nothing can be "
                           "copied meanwhile");
    peer_ask_for(peer, REQUEST_SETTLE, &seconds, sizeof seconds, &settled, sizeof settled);
    *may_pass = settled.ending == ENDING_STILL_RUNNING;
    if (settled.ending == ENDING_STILL_RUNNING)
        return UNAVAILABLE(error, NOWHERE,
                           "earlier work was still running after %g s; raise --max-wait", seconds);
    return settled.ending == ENDING_DONE ||
           UNAVAILABLE(
               error, NOWHERE,
               "an earlier launch had failed (%s); --all takes every launch, so that one too",
               settled.fault);
}

// Returns whether launches of this shape are still wanted.
static bool take(Capture *capture, Process *process, CaptureRecord *record,
                 const OfferedLaunch *launch, Error *error)
{
    bool may_pass = false;
    arena_free(&record->dump.arena);
    record->dump = (Dump){0};
    record->ordinal = launch->offer.ordinal;
    if (!wait_for_gpu(capture, &process->peer, &launch->offer, &may_pass, error) ||
        !dump_take(&record->dump, launch, &process->peer, &capture->code, capture->options.max_size,
                   error)) {
        record_set_state(record, CAPTURE_REFUSED, error->message);
        record->is_worth_retrying = may_pass;
        return may_pass;
    }
    record_set_state(record, CAPTURE_UNFINISHED, NULL);
    record->is_worth_retrying = false;
    record->style.origin = describe_origin(capture, record->ordinal);
    record->started = clock_now();
    process->running = record;
    capture->taken++;
    return false;
}

// For a launch that the flags allow. Returns whether the next of its shape is to be offered too.
static bool consider(Capture *capture, Process *process, const OfferedLaunch *launch, Error *error)
{
    const CaptureOptions *options = &capture->options;
    bool takes_repeats = options->takes_repeats || options->ordinals.count;
    Text key = {0};
    if (!takes_repeats)
        describe_shape(capture, &process->peer, launch, &key, error);
    CaptureRecord *record =
        takes_repeats ? NULL : map_get_slice(&capture->by_shape, key.bytes, key.length);
    bool is_new = !record;
    if (record) {
        record->repeats++;
    } else if (!options->count || capture->taken < options->count) {
        record = add_record(capture, &process->peer, launch);
        capture->taken += options->only_lists;
    }
    if (record && is_new && !takes_repeats)
        map_put_slice(&capture->by_shape, &capture->arena,
                      arena_copy(&capture->arena, key.bytes, key.length), key.length, record);
    text_free(&key);
    bool is_wanted = record && !options->only_lists && (is_new || record->is_worth_retrying) &&
                     take(capture, process, record, launch, error);
    return !options->ordinals.count && (is_wanted || options->takes_repeats || options->only_lists);
}

void intake_offer(Capture *capture, Process *process, const OfferedLaunch *launch)
{
    const CaptureOptions *options = &capture->options;
    uint64_t ordinal = launch->offer.ordinal;
    bool matches = choice_matches(options, launch);
    Decision decision = {.interest = matches ? INTEREST_COUNT : INTEREST_NONE,
                         .is_for_any_shape = !matches || options->ordinals.count,
                         .next_ordinal = choice_next_ordinal(options, ordinal - !matches),
                         .patience = options->max_wait};
    Error error;
    if (!matches || !choice_has_ordinal(options, ordinal))
        capture->passed_over++;
    else if (consider(capture, process, launch, &error))
        decision.interest = INTEREST_OFFER;
    decision.follows = process->running != NULL;
    bool is_finished =
        (options->count && capture->taken >= options->count && !options->only_lists) ||
        (options->ordinals.count && !decision.next_ordinal);
    decision.is_finished = is_finished && !decision.follows;
    peer_decide(&process->peer, decision);
    process->latest = decision;
    process->latest.follows = false;
    process->latest.is_finished = is_finished;
}

void intake_publish(Capture *capture, CaptureRecord *record)
{
    Error error;
    if (!record_publish(record, &capture->store, &error))
        record_set_state(record, record->folder ? CAPTURE_UNFINISHED : CAPTURE_REFUSED,
                         error.message);
}

void intake_outcome(Capture *capture, Process *process, Settled outcome)
{
    CaptureRecord *record = process->running;
    Error error;
    process->running = NULL;
    record->seconds = clock_now() - record->started;
    outcome.fault[sizeof outcome.fault - 1] = '\0';
    bool is_whole = outcome.ending != ENDING_DONE ||
                    dump_finish(&record->dump, &process->peer, &capture->store, &error);
    peer_decide(&process->peer, process->latest);
    if (!is_whole) {
        if (record->folder)
            store_withdraw(&capture->store, record->folder);
        record->folder = NULL;
        record_set_state(record, CAPTURE_REFUSED, error.message);
        return;
    }
    record->dump.outcome = outcome;
    if (outcome.ending == ENDING_DONE)
        record_set_state(record, CAPTURE_UNVERIFIED, NULL);
    else if (outcome.ending == ENDING_FAULT)
        record_set_state(record, CAPTURE_FAULTED, outcome.fault);
    else
        record_set_state(record, CAPTURE_UNFINISHED,
                         arena_printf(&capture->arena,
                                      "it was still running after %g s (--max-wait)",
                                      capture->options.max_wait));
    intake_publish(capture, record);
}
