#include "run/expect_origin.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plan/shell.h"
#include "run/last_writer.h"

// Each takes a replay.
enum { MOST_EXPLAINED = 8 };

typedef struct WrongElement {
    const Step *step;
    const char *name; // "y[3]"
    WriterSearch search;
    uint8_t bytes[LARGEST_COMPARED];
    bool holds_address; // which differs from run to run
} WrongElement;

static bool is_non_finite(Scalar scalar, const void *value)
{
    return scalar_info(scalar)->is_real && !isfinite(scalar_real(scalar, value));
}

// The scalar that differs. A condition is on the whole element, so there: a NaN or an infinity in
// it, or else NULL.
static const Leaf *choose_leaf(const Session *session, const ExpectStep *expect,
                               const Difference *first, uint64_t address)
{
    const Type *type = expect->type.element;
    Device *device = session->storage.device;
    for (size_t i = 0; expect->holds && i < type->leaf_count; i++) {
        const Leaf *leaf = &type->leaves[i];
        uint8_t value[LARGEST_SCALAR];
        Error unused;
        if (device->ops->read(device, value, address + leaf->offset,
                              scalar_info(leaf->scalar)->size, &unused) &&
            is_non_finite(leaf->scalar, value))
            return leaf;
    }
    return expect->holds ? NULL : first->leaf;
}

void origin_note_failure(Session *session, const Step *step, const Difference *first)
{
    const ExpectStep *expect = &step->expect;
    const Type *type = expect->type.element;
    Arena *arena = &session->plan.arena;
    WrongElement *wrong = ARENA_NEW(arena, WrongElement);
    *LIST_ADD(arena, &session->wrong_elements) = wrong;
    wrong->step = step;
    Device *device = session->storage.device;
    if (device->info.is_gpu)
        return;

    uint64_t base = session->storage.addresses[expect->subject->array.index];
    uint64_t offset = type_is_packed(type) ? first->index / 2 : first->index * type->size;
    const Leaf *leaf = choose_leaf(session, expect, first, base + offset);
    Text name = {0};
    text_add(&name, expect->subject->array.name);
    shape_format_index(&expect->type.shape, (int64_t)first->index, &name);
    text_add(&name, leaf ? leaf->path : "");
    wrong->name = text_finish(&name, arena);
    wrong->holds_address = !leaf || leaf->scalar == SCALAR_PTR;

    WriterSearch *search = &wrong->search;
    *search = (WriterSearch){expect->subject, offset + (leaf ? leaf->offset : 0),
                             leaf ? scalar_info(leaf->scalar)->size : (uint32_t)type->size,
                             .until = step};
    memcpy(search->counters, session->storage.counters, sizeof search->counters);
    Error unused;
    search->follows_non_finite =
        device->ops->read(device, wrong->bytes, base + search->offset,
                          MIN_OF(search->size, LARGEST_COMPARED), &unused) &&
        leaf && is_non_finite(leaf->scalar, wrong->bytes);
}

static void add_launch(const Plan *plan, LaunchId launch, Text *out)
{
    text_add(out, "launch ");
    launch_id_format(plan, launch, out);
    text_printf(out, " (line %u)", launch_id_step(plan, launch)->where.line);
}

static void add_non_finite_step(const Plan *plan, const NonFiniteStep *step, bool is_cause,
                                Text *out)
{
    text_printf(out, "\n%s %s ", is_cause ? "that" : "the", step->is_nan ? "NaN" : "infinity");
    if (step->element) {
        text_printf(out, "was already in %s when a kernel read it; no instruction made it",
                    step->element);
        return;
    }
    text_add(out, "was made");
    if (step->operands)
        text_printf(out, " from %s", step->operands);
    text_add(out, " in ");
    add_launch(plan, step->launch, out);
    if (step->site.has_thread) {
        text_add(out, ", by ");
        fault_format_thread(&step->site, out);
    }
    fault_format_place(&step->site, "\n  ", out);
}

static void add_store(const Plan *plan, const WrongElement *wrong, Text *out)
{
    const WriterSearch *search = &wrong->search;
    const StoreWatch *watch = &search->watch;
    add_launch(plan, search->launch, out);
    text_add(out, ", by ");
    fault_format_thread(&watch->site, out);
    if (search->stores > 1)
        text_printf(out, ", as the last of %" PRIu64 " stores", search->stores);
    fault_format_place(&watch->site, "\n  ", out);
    for (unsigned i = 0; i < watch->step_count; i++)
        add_non_finite_step(plan, &watch->steps[i], i > 0, out);
    if (search->follows_non_finite && watch->step_count == 0)
        text_add(out, "\nno floating-point instruction made that value: it is a constant, a "
                      "parameter, or the bits of an integer");
    text_add(out, "\nto follow that thread, add --trace");
    Text thread = {0};
    launch_id_format(plan, search->launch, &thread);
    text_add(&thread, ": ");
    fault_format_thread(&watch->site, &thread);
    shell_add_word(out, text_string(&thread));
    text_free(&thread);
}

static void add_origin(const Session *session, WrongElement *wrong, Text *out)
{
    WriterSearch *search = &wrong->search;
    Error error;
    if (!writer_search_run(search, session, &error)) {
        text_printf(out, "\na second run, to see what wrote %s, did not get there: %.*s",
                    wrong->name, (int)strcspn(error.message, "\n"), error.message);
    } else if (!search->writer) {
        text_printf(out, "\nnothing wrote %s: it holds what it started with", wrong->name);
    } else if (search->writer->kind != SECTION_LAUNCH) {
        text_printf(out, "\n%s was last written by the [%s] on line %u, not by a kernel",
                    wrong->name, section_kind_name(search->writer->kind),
                    search->writer->where.line);
    } else {
        if (!wrong->holds_address && memcmp(wrong->bytes, search->bytes, sizeof wrong->bytes) != 0)
            text_printf(out, "\n%s varies from run to run; what follows is from a second run",
                        wrong->name);
        text_printf(out, "\n%s was last written in ", wrong->name);
        add_store(&session->plan, wrong, out);
    }
    writer_search_free(search);
}

static bool has_only_ptx(const Plan *plan)
{
    for (size_t i = 0; i < plan->modules.count; i++) {
        const Program *program = plan->modules.items[i].program;
        for (size_t k = 0; k < program->files.count; k++) {
            if (!program->files.items[k].ptx)
                return false;
        }
    }
    return true;
}

static void add_command(const Plan *plan, Text *out)
{
    if (!has_only_ptx(plan)) {
        text_add(out, "\nthe CPU device can tell which thread wrote it, but needs PTX or a .cu "
                      "file in [module]");
        return;
    }
    text_printf(out, "\nto see which thread and line wrote it, %srun: ptxrun",
                plan->test.device == DEVICE_GPU ? "take `device` out of [test] and " : "");
    shell_add_word(out, plan->spec->from_stdin ? "-" : plan->spec->path);
    shell_add_defines(out, &plan->options->defines);
    text_add(out, plan->options->no_check ? " --no-check" : "");
    text_add(out, plan->options->allow_host ? " --allow-host" : "");
    text_add(out, " --device cpu");
}

void origin_explain_failures(Session *session)
{
    Result *result = session->result;
    for (size_t i = 0; i < MIN_OF(session->wrong_elements.count, MOST_EXPLAINED); i++) {
        WrongElement *wrong = session->wrong_elements.items[i];
        size_t place = session->verdicts[wrong->step - session->plan.steps.items];
        Verdict *verdict = &result->verdicts.items[place - 1];
        Text message = {0};
        text_add(&message, verdict->message);
        size_t length = message.length;
        if (session->storage.device->info.is_gpu)
            add_command(&session->plan, &message);
        else
            add_origin(session, wrong, &message);
        if (result->status == STATUS_FAIL && result->error.line == verdict->where.line)
            error_append(&result->error, "%s", message.bytes + length);
        verdict->message = text_finish(&message, &result->arena);
    }
    session->wrong_elements.count = 0;
}
