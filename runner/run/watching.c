#include "run/watching.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "plan/watches.h"
#include "run/last_writer.h"
#include "run/observed.h"
#include "run/replay.h"
#include "run/steps.h"

enum { DEFAULT_TRACE_LIMIT = 200 };

typedef struct StepWatch {
    // A launch.
    bool is_counted;
    uint64_t runs;
    Profile profile;

    // An [expect-counts].
    uint64_t judged_runs; // of its launch
    bool has_failed;
    Text message; // of the first failure, or else of the first round
} StepWatch;

typedef struct SharedPrint {
    const SharedSelector *selector;
    SharedWatch watch;
} SharedPrint;

typedef struct Watching {
    Arena arena;
    const Plan *plan;
    StepWatch *steps;
    LaunchNumbering numbering;
    LIST(SharedPrint) prints;

    bool traces;
    ThreadSelector traced;
    const char *traced_element;
    bool has_traced_thread; // some launch has
    Trace trace;

    Replay *replay; // while one stands in for a GPU
} Watching;

static bool lies_within(Dim3 place, Dim3 size)
{
    return place.x < size.x && place.y < size.y && place.z < size.z;
}

void watching_prepare_launch(Watching *watching, const ReadyLaunch *ready, LaunchOutput *output)
{
    LaunchId id = launch_numbering_next(&watching->numbering, ready->step);
    StepWatch *step = &watching->steps[ready->step];
    step->runs++;
    output->profile = step->is_counted ? &step->profile : NULL;
    if (watching->traces && launch_id_is_selected(watching->plan, id, &watching->traced) &&
        lies_within(watching->traced.block, ready->launch->grid) &&
        lies_within(watching->traced.thread, ready->launch->block)) {
        watching->has_traced_thread = true;
        watching->trace.launch = id;
        output->trace = &watching->trace;
    }
    for (size_t i = 0; i < watching->prints.count; i++) {
        SharedPrint *print = &watching->prints.items[i];
        if (!launch_id_is_selected(watching->plan, id, &print->selector->where))
            continue;
        print->watch.next = output->shared_arrays;
        output->shared_arrays = &print->watch;
    }
}

// The line that adds the most to a count, over all runs of the launch so far.
static void add_worst_line(const Profile *profile, Count count, Text *out)
{
    Arena arena = {0};
    CountedLaunch launch = {0};
    counted_launch_add_lines(&launch, profile, &arena);
    const LineCounts *worst = NULL;
    for (size_t i = 0; i < launch.lines.count; i++) {
        const LineCounts *line = &launch.lines.items[i];
        if (line->counts.of[count] > (worst ? worst->counts.of[count] : 0))
            worst = line;
    }
    if (worst)
        text_printf(out, ", most at %s:%u", path_name(worst->where.file), worst->where.line);
    Traffic traffic = (Traffic)(count / TRAFFIC_PARTS);
    if (worst && traffic < TRAFFIC_KINDS && worst->wastes[traffic].excess > 0) {
        text_add(out, "\n  ");
        waste_describe(&worst->wastes[traffic], out);
    }
    arena_free(&arena);
}

static void describe_judgement(const Watching *watching, const Step *step, bool holds, Text *out)
{
    const CountsStep *counts = step->counts;
    const Profile *profile = &watching->steps[counts->launch].profile;
    text_printf(out, "counts of %s: %s %s",
                watching->plan->steps.items[counts->launch].launch.label,
                node_excerpt(counts->holds->source, counts->holds->node).text,
                holds ? "holds" : "does not hold");
    const char *separator = holds ? ", with " : "\n";
    for (Count count = 0; count < COUNT_KINDS; count++) {
        if (!counts->reads[count])
            continue;
        text_printf(out, "%s%s = %" PRIu64, separator, count_name(count),
                    profile->latest.of[count]);
        if (holds)
            separator = ", ";
        else
            add_worst_line(profile, count, out);
    }
    text_add(out, holds ? "" : "\n--counts shows every line");
}

// `session` is the one whose launches are watched. A launch that `when` has left out of this round
// is not judged.
static bool judge_counts(Watching *watching, const Session *session, const Step *step, Error *error)
{
    StepWatch *own = &watching->steps[step - watching->plan->steps.items];
    const StepWatch *launch = &watching->steps[step->counts->launch];
    if (own->has_failed || own->judged_runs == launch->runs)
        return true;
    own->judged_runs = launch->runs;
    uint64_t values[FIRST_COUNT_SLOT + COUNT_KINDS];
    memcpy(values, session->storage.counters, sizeof session->storage.counters);
    memcpy(values + FIRST_COUNT_SLOT, launch->profile.latest.of, sizeof launch->profile.latest.of);
    Evaluator evaluator = {.environment = {watching->plan->settings.deadline, .counters = values}};
    Number truth = {0};
    bool ok = evaluate_number(&evaluator, step->counts->holds, &truth, error);
    evaluator_free(&evaluator);
    own->has_failed = ok && truth.integer == 0;
    if (ok && (own->has_failed || own->message.length == 0)) {
        text_truncate(&own->message, 0);
        describe_judgement(watching, step, !own->has_failed, &own->message);
    }
    if (own->has_failed)
        describe_round(session, step, &own->message);
    return ok;
}

bool run_expect_counts(Session *session, const Step *step, Error *error)
{
    Watching *watching = session->watching;
    if (!session->storage.device->info.is_gpu && !judge_counts(watching, session, step, error))
        return false;
    const StepWatch *own = &watching->steps[step - session->plan.steps.items];
    Verdict *verdict = own->judged_runs ? verdict_start(session, step, "counts") : NULL;
    if (!verdict || (verdict->message && !own->has_failed))
        return true;
    if (own->has_failed)
        verdict_overturn(session, step, text_string(&own->message));
    else
        verdict->message = arena_string(&session->result->arena, text_string(&own->message));
    return true;
}

static bool print_elements(const Table *table, const void *elements, Error *error)
{
    OutFile *file = outfile_open(NULL, "-", error);
    TableWriter *writer = file ? table_start(table, file, error) : NULL;
    size_t count = shape_count(&table->shape);
    bool ok = writer && (count == 0 || table_write(writer, 0, count, &elements, error)) &&
              table_finish(writer, error);
    if (writer)
        table_free(writer);
    if (ok)
        return outfile_commit(file, error);
    outfile_discard(file);
    return false;
}

bool run_shared_print(Session *session, const OutputStep *output, Error *error)
{
    const SharedPrint *print = session->watching->prints.items;
    while (print->selector != output->shared)
        print++;
    const SharedWatch *watch = &print->watch;
    if (!watch->type.element)
        return INVALID(error, NOWHERE,
                       "--print: no %slaunch had both the __shared__ array %s and a block "
                       "(%u,%u,%u); check the kernel and the grid",
                       print->selector->where.label ? "such " : "", watch->name, watch->block.x,
                       watch->block.y, watch->block.z);
    Result *result = session->result;
    uint64_t size = array_bytes(&watch->type);
    const Type *element = print->selector->type ? print->selector->type : watch->type.element;
    Column column = {output->table.columns[0].name, element};
    Table table = {TABLE_LINES, &column, 1, {1, {size / element->size}}};
    if (!print->selector->type && scalar_is_unsigned(element->leaves[0].scalar))
        notes_add(&result->notes, NOTE_INFO, NOWHERE,
                  "PTX gives %s no type, so it is shown as %s; for another, write as in "
                  "--print 'f32(%s)'",
                  watch->name, element->name, watch->name);
    if (watch->unwritten > 0)
        notes_add(&result->notes, NOTE_INFO, NOWHERE,
                  "nothing wrote %" PRIu64 " of the %" PRIu64 " bytes of %s; they show as 0xFF, "
                  "which is nan in a real",
                  watch->unwritten, size, column.name);
    if (session->plan.options->print_tables)
        return print_elements(&table, watch->bytes, error);
    *LIST_ADD(&result->arena, &result->values) =
        (KeptValue){arena_string(&result->arena, column.name),
                    {element, table.shape},
                    arena_copy(&result->arena, watch->bytes, size)};
    return true;
}

static bool launch_in_replay(void *context, const ReadyLaunch *ready, const LaunchOutput *output,
                             Error *error)
{
    Watching *watching = context;
    LaunchOutput watched = *output;
    watching_prepare_launch(watching, ready, &watched);
    Device *device = watching->replay->device;
    return device->ops->launch(device, ready->launch, &watched, error);
}

static bool judge_in_replay(void *context, const Step *step, Error *error)
{
    Watching *watching = context;
    return step->kind != SECTION_EXPECT_COUNTS ||
           judge_counts(watching, &watching->replay->session, step, error);
}

// Counts alone need no checks, which the GPU's run has.
static bool replay_for_gpu(Session *session, Error *error)
{
    Watching *watching = session->watching;
    bool checks = session->plan.settings.check && (watching->traces || watching->prints.count > 0);
    notes_add(&session->result->notes, NOTE_INFO, NOWHERE,
              "a GPU tells no counts, traces or shared arrays, so the launches also run on the CPU "
              "device");
    Replay replay;
    watching->replay = &replay;
    bool ok =
        replay_open(&replay, session, checks, error) &&
        replay_run(&replay, &(LaunchHook){launch_in_replay, watching, judge_in_replay}, error);
    replay_close(&replay);
    watching->replay = NULL;
    if (!ok)
        error_prepend(error, "on the CPU device, which counts and traces for the GPU: ");
    return ok;
}

static bool choose_writer(Session *session, const PlannedTrace *planned, Error *error)
{
    Watching *watching = session->watching;
    const Array *array = &planned->array->array;
    const Type *type = array->type.element;
    Text name = {0};
    text_add(&name, array->name);
    shape_format_index(&array->type.shape, (int64_t)planned->index, &name);
    watching->traced_element = text_finish(&name, &session->result->arena);

    WriterSearch search = {planned->array,
                           type_is_packed(type) ? planned->index / 2 : planned->index * type->size,
                           .size = (uint32_t)type->size};
    bool ok = writer_search_run(&search, session, error);
    watching->traces = ok && search.writer && search.writer->kind == SECTION_LAUNCH;
    if (watching->traces)
        watching->traced =
            (ThreadSelector){search.writer->launch.label, launch_id_run(search.launch),
                             search.watch.site.block, search.watch.site.thread};
    else if (ok && search.writer)
        notes_add(&session->result->notes, NOTE_WARNING, search.writer->where,
                  "--trace: this step wrote %s last, so there is no thread to follow",
                  watching->traced_element);
    else if (ok)
        notes_add(&session->result->notes, NOTE_WARNING, NOWHERE,
                  "--trace: nothing wrote %s, so there is no thread to follow",
                  watching->traced_element);
    writer_search_free(&search);
    return ok;
}

static bool is_needed(const Plan *plan)
{
    bool is_asked = plan->options->counts || plan->trace;
    for (size_t i = 0; i < plan->steps.count; i++)
        is_asked |= plan->steps.items[i].kind == SECTION_EXPECT_COUNTS;
    for (size_t i = 0; i < plan->closing_steps.count; i++)
        is_asked |= plan->closing_steps.items[i].output.shared != NULL;
    return is_asked;
}

bool watching_open(Session *session, Error *error)
{
    const Plan *plan = &session->plan;
    if (!is_needed(plan))
        return true;
    Watching *watching = session->watching = memory_alloc(1, sizeof *watching);
    watching->plan = plan;
    watching->steps = ARENA_ARRAY(&watching->arena, StepWatch, plan->steps.count);
    watching->numbering = launch_numbering_start(plan, &watching->arena);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        watching->steps[i].is_counted = plan->options->counts;
        if (step->kind == SECTION_EXPECT_COUNTS)
            watching->steps[step->counts->launch].is_counted = true;
    }
    for (size_t i = 0; i < plan->closing_steps.count; i++) {
        const SharedSelector *shared = plan->closing_steps.items[i].output.shared;
        if (shared)
            *LIST_ADD(&watching->arena, &watching->prints) =
                (SharedPrint){shared, {.name = shared->name, .block = shared->where.block}};
    }
    if (plan->trace) {
        watching->traces = true;
        watching->traced = plan->trace->thread;
        if (plan->trace->array && !choose_writer(session, plan->trace, error))
            return false;
        unsigned limit = plan->options->trace_limit;
        watching->trace = (Trace){watching->traced.block, watching->traced.thread,
                                  .limit = limit ? limit : DEFAULT_TRACE_LIMIT};
    }
    return !session->storage.device->info.is_gpu || replay_for_gpu(session, error);
}

static void keep_counts(const Watching *watching, Result *result, Observed *observed)
{
    observed->has_counts = true;
    for (size_t i = 0; i < watching->plan->steps.count; i++) {
        const Step *step = &watching->plan->steps.items[i];
        if (watching->steps[i].runs == 0)
            continue;
        CountedLaunch *launch = LIST_ADD(&result->arena, &observed->launches);
        launch->label = arena_string(&result->arena, step->launch.label);
        launch->where = result_location(result, step->where);
        launch->ptx_path = arena_string(&result->arena, step->launch.kernel->file->path);
        launch->runs = watching->steps[i].runs;
        counted_launch_add_lines(launch, &watching->steps[i].profile, &result->arena);
        counts_add(&observed->total, &launch->total);
    }
}

static TracedThread *keep_trace(const Watching *watching, Result *result)
{
    const Trace *trace = &watching->trace;
    Arena *arena = &result->arena;
    TracedThread *kept = ARENA_NEW(arena, TracedThread);
    kept->thread = (FaultSite){true, trace->block, .thread = trace->thread};
    kept->element = watching->traced_element;
    kept->head = trace_head(trace);
    kept->left_out = trace->step_count - trace->kept.count;
    for (size_t i = 0; i < trace->kept.count; i++) {
        TracedStep *shown = LIST_ADD(arena, &kept->steps);
        TraceStep *step = &shown->step;
        *step = *trace_step(trace, i);
        step->line = result_location(result, step->line);
        step->instruction = step->instruction ? arena_string(arena, step->instruction) : NULL;
        if (i > 0 && step->launch == shown[-1].step.launch)
            continue;
        Text launch = {0};
        launch_id_format(watching->plan, step->launch, &launch);
        shown->launch = text_finish(&launch, arena);
        shown->ptx_path = arena_string(
            arena, launch_id_step(watching->plan, step->launch)->launch.kernel->file->path);
    }
    return kept;
}

static void watching_free(Watching *watching)
{
    for (size_t i = 0; i < watching->plan->steps.count; i++) {
        arena_free(&watching->steps[i].profile.arena);
        text_free(&watching->steps[i].message);
    }
    for (size_t i = 0; i < watching->prints.count; i++)
        arena_free(&watching->prints.items[i].watch.arena);
    arena_free(&watching->trace.arena);
    arena_free(&watching->arena);
    free(watching);
}

bool watching_check_trace(const Session *session, Error *error)
{
    const Watching *watching = session->watching;
    if (!watching || !watching->traces || watching->has_traced_thread)
        return true;
    ThreadSelector traced = watching->traced;
    return INVALID(error, NOWHERE,
                   "--trace: no %slaunch had block (%u,%u,%u) thread (%u,%u,%u); each counts "
                   "from 0, and --dry-run shows the grids",
                   traced.label ? "such " : "", traced.block.x, traced.block.y, traced.block.z,
                   traced.thread.x, traced.thread.y, traced.thread.z);
}

void watching_close(Session *session)
{
    Watching *watching = session->watching;
    if (!watching)
        return;
    Result *result = session->result;
    result->observed = ARENA_NEW(&result->arena, Observed);
    if (session->plan.options->counts)
        keep_counts(watching, result, result->observed);
    if (watching->has_traced_thread)
        result->observed->trace = keep_trace(watching, result);
    watching_free(watching);
    session->watching = NULL;
}
