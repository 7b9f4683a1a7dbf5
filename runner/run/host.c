// Runs a [host] step: copies its buffers to the host, calls the function, and copies back those
// that it changed.
#include "plan/host.h"

#include <stdlib.h>
#include <string.h>

#include "plan/reach.h"
#include "run/reader.h"
#include "run/steps.h"
#include "run/twin.h"
#include "run/vacuity.h"

static bool add_argument(const Storage *storage, const HostValue *value, Reader *reader,
                         Arena *arena, HostCall *call, Error *error)
{
    HostArgument *argument = LIST_ADD(arena, &call->arguments);
    if (value->passing == PASS_TEXT) {
        ArrayType type = {type_of_scalar(SCALAR_U8), {1, {strlen(value->text) + 1}}};
        *argument = (HostArgument){value->name, value->passing, type, value->text};
        return true;
    }
    const Contents *contents = value->contents;
    void *bytes = arena_alloc(arena, 1, array_bytes(&contents->type));
    *argument = (HostArgument){value->name, value->passing, contents->type, bytes};
    return storage_produce(storage, contents, &reader->evaluator, bytes, error);
}

static bool describe_call(const Storage *storage, const HostStep *host, Arena *arena,
                          HostCall *call, Error *error)
{
    for (size_t i = 0; i < host->buffers.count; i++) {
        const Array *array = &host->buffers.items[i].variable->array;
        // Neither C nor NumPy has a type for half a byte.
        ArrayType bytes = {type_of_scalar(SCALAR_U8), {1, {array_bytes(&array->type)}}};
        *LIST_ADD(arena, &call->buffers) = (HostBuffer){
            array->name, type_is_packed(array->type.element) ? bytes : array->type,
            storage->addresses[array->index], .may_write = host->buffers.items[i].may_write};
    }
    for (size_t i = 0; i < host->buffers.count; i++) {
        if (host->buffers.items[i].variable == host->result)
            call->result = &call->buffers.items[i];
    }
    Mirrors mirrors = MIRRORS_NONE;
    Reader reader;
    reader_open(&reader, storage, &mirrors);
    bool ok = true;
    for (size_t i = 0; ok && i < host->values.count; i++)
        ok = add_argument(storage, &host->values.items[i], &reader, arena, call, error);
    reader_close(&reader);
    mirrors_free(&mirrors);
    return ok;
}

static bool copy_back(Device *device, const HostBuffer *buffer, bool *has_changed, Error *error)
{
    uint64_t size = array_bytes(&buffer->type);
    void *chunk = memory_alloc(1, MIN_OF(size, CHUNK_BYTES) + 1);
    bool ok = true;
    *has_changed = false;
    for (uint64_t at = 0; ok && !*has_changed && at < size; at += CHUNK_BYTES) {
        size_t length = MIN_OF(size - at, CHUNK_BYTES);
        ok = device->ops->read(device, chunk, buffer->address + at, length, error);
        *has_changed = ok && memcmp(chunk, buffer->bytes + at, length) != 0;
    }
    free(chunk);
    return ok && (!*has_changed ||
                  device->ops->write(device, buffer->address, buffer->bytes, size, error));
}

static bool reads_memory(const Step *step)
{
    if (step->kind == SECTION_SET)
        return step->set.contents->needs & NEEDS_MEMORY;
    if (step->kind == SECTION_REPEAT)
        return step->repeat.count->needs & NEEDS_MEMORY;
    if (step->kind != SECTION_LAUNCH)
        return false;
    const LaunchStep *launch = &step->launch;
    const Expr *const formulas[] = {launch->when, launch->bytes, launch->flops};
    unsigned needs = launch_needs(launch);
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        needs |= formulas[i] ? formulas[i]->needs : 0;
    for (size_t i = 0; i < launch->kernel->param_count; i++)
        needs |= launch->params[i]->needs;
    return needs & NEEDS_MEMORY;
}

static bool host_may_read(const HostStep *host, const Variable *variable)
{
    bool may_read = false;
    for (size_t i = 0; i < host->buffers.count; i++)
        may_read |= host->buffers.items[i].variable == variable;
    for (size_t i = 0; i < host->values.count; i++) {
        const Contents *contents = host->values.items[i].contents;
        may_read |= contents && array_list_has(&contents->reads, &variable->array);
    }
    return may_read;
}

// Whether what `host` puts into the variable could matter to a launch, by any route.
static bool may_feed_launches(const Plan *plan, const HostStep *host, const Variable *variable)
{
    Arena arena = {0};
    bool may_feed = reach_of_launches(plan, &arena)[variable->array.index].is_reachable;
    arena_free(&arena);
    for (size_t i = 0; !may_feed && i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        may_feed = step->kind == SECTION_HOST
                       ? step->host != host && host_may_read(step->host, variable)
                       : reads_memory(step);
    }
    return may_feed;
}

// A replay is for timing the launches, so it leaves out a function that only makes a reference.
// `changed` is by buffer; NULL to go by what the function may change.
static bool is_for_checks_only(const Plan *plan, const HostStep *host, const bool *changed)
{
    for (size_t i = 0; i < host->buffers.count; i++) {
        const HostBufferUse *use = &host->buffers.items[i];
        if ((changed ? changed[i] : use->may_write) && may_feed_launches(plan, host, use->variable))
            return false;
    }
    return true;
}

static bool call_and_copy(Session *session, const HostStep *host, HostCall *call, bool *changed,
                          Error *error)
{
    Device *device = session->storage.device;
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        uint64_t size = array_bytes(&buffer->type);
        if (size && !device->ops->read(device, buffer->bytes, buffer->address, size, error))
            return false;
    }
    if (!host_call_run(call, error))
        return false;
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBufferUse *use = &host->buffers.items[i];
        if (use->may_write && !copy_back(device, &call->buffers.items[i], &changed[i], error))
            return false;
        if (changed[i] && !(twin_follow_write(session, use->variable, NULL, error) &&
                            vacuity_note_write(session, use->variable, NULL, error)))
            return false;
    }
    return true;
}

bool run_host(Session *session, const Step *step, Error *error)
{
    const Plan *plan = &session->plan;
    HostStep *host = step->host;
    bool is_replay = session->mode == MODE_REPLAY;
    if (is_replay && (host->is_for_checks_only || is_for_checks_only(plan, host, NULL))) {
        host->is_for_checks_only = true;
        return true;
    }
    Arena arena = {0};
    bool *changed = ARENA_ARRAY(&arena, bool, host->buffers.count);
    HostCall call = {.function = &host->function,
                     .deadline = plan->settings.deadline,
                     .memo = plan->options->host_memo,
                     .notes = &session->result->notes};
    bool ok = describe_call(&session->storage, host, &arena, &call, error);
    if (ok) {
        ok = host_call_open(&call, error) && call_and_copy(session, host, &call, changed, error);
        host_call_close(&call);
    }
    if (ok && host->function.is_python && !host->result && host->buffers.count > 0 &&
        !memchr(changed, true, host->buffers.count))
        notes_add(call.notes, NOTE_INFO, step->where,
                  "%s changed none of its arrays; to fill one, write x[:] = ..., not x = ...",
                  host->function.name);
    // One round of a [repeat] does not tell what the next will change.
    if (ok && is_replay && step->depth == 0)
        host->is_for_checks_only = is_for_checks_only(plan, host, changed);
    arena_free(&arena);
    return ok;
}
