#include "host/call.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digest.h"
#include "compile/subprocess.h"
#include "host/native.h"
#include "host/python.h"
#include "host/region.h"

// A buffer ends as near to the gap after it as its alignment allows. The bytes between the two, and
// those before it in its first page, hold a pattern that shows a stray write.
enum { ALIGNMENT = 64, GAP = 1 << 20, PATTERN = 0xA5, MOST_SHOWN = 4096 };

typedef struct Range {
    size_t start;
    size_t size;
} Range;

typedef struct CallRegion {
    Arena arena;
    int descriptor;
    unsigned char *bytes;
    size_t size;    // of what is mapped: up to the request
    size_t *values; // where each argument lies
    size_t values_end;
    Range *pages; // of each buffer
    size_t library;
} CallRegion;

static size_t offset_of(const CallRegion *region, const HostBuffer *buffer)
{
    return (size_t)(buffer->bytes - region->bytes);
}

// A value that is passed by its address lies after that address.
static size_t value_start(const HostCall *call, size_t index)
{
    bool is_direct = call->arguments.items[index].passing == PASS_VALUE;
    return call->region->values[index] + (is_direct ? 0 : ALIGNMENT);
}

static void lay_out(const HostCall *call)
{
    CallRegion *region = call->region;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t end = sizeof(RegionHeader);
    region->values = ARENA_ARRAY(&region->arena, size_t, call->arguments.count);
    for (size_t i = 0; i < call->arguments.count; i++) {
        region->values[i] = align_up(end, ALIGNMENT);
        end = value_start(call, i) + array_bytes(&call->arguments.items[i].type);
    }
    region->values_end = end;
    end = align_up(end, page) + GAP;
    region->pages = ARENA_ARRAY(&region->arena, Range, call->buffers.count);
    for (size_t i = 0; i < call->buffers.count; i++) {
        region->pages[i] = (Range){end, align_up(array_bytes(&call->buffers.items[i].type), page)};
        end += region->pages[i].size + GAP;
    }
    region->library = end;
    region->size = end + call->function->library_size;
}

bool host_call_open(HostCall *call, Error *error)
{
    CallRegion *region = call->region = memory_alloc(1, sizeof *region);
    lay_out(call);
    // Shared memory is claimed only as it is touched, so that too much would end the process.
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    errno = ENOMEM;
    region->descriptor = region->size <= memory ? memfd_create("ptxrun-host", MFD_CLOEXEC) : -1;
    void *mapped =
        region->descriptor >= 0 && ftruncate(region->descriptor, (off_t)region->size) == 0
            ? mmap(NULL, region->size, PROT_READ | PROT_WRITE, MAP_SHARED, region->descriptor, 0)
            : MAP_FAILED;
    if (mapped == MAP_FAILED)
        return UNAVAILABLE(error, NOWHERE, "cannot copy %s of buffers to the host for %s: %s",
                           byte_size(region->size).text, call->function->name, strerror(errno));
    region->bytes = mapped;
    for (size_t i = 0; i < call->buffers.count; i++) {
        HostBuffer *buffer = &call->buffers.items[i];
        size_t size = array_bytes(&buffer->type);
        unsigned char *first = region->bytes + region->pages[i].start;
        unsigned char *end = first + region->pages[i].size;
        buffer->bytes = end - align_up(size, MAX_OF(ALIGNMENT, buffer->type.element->alignment));
        memset(first, PATTERN, (size_t)(buffer->bytes - first));
        memset(buffer->bytes + size, PATTERN, (size_t)(end - buffer->bytes) - size);
    }
    return true;
}

void host_call_close(HostCall *call)
{
    CallRegion *region = call->region;
    if (region->bytes)
        munmap(region->bytes, region->size);
    if (region->descriptor >= 0)
        close(region->descriptor);
    arena_free(&region->arena);
    free(region);
}

// The buffer that a device's address lies in, else one that it is the end of, else NULL.
static const HostBuffer *buffer_at(const HostCall *call, uint64_t address)
{
    const HostBuffer *found = NULL;
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        if (address - buffer->address < array_bytes(&buffer->type))
            return buffer;
        found = address - buffer->address == array_bytes(&buffer->type) ? buffer : found;
    }
    return found;
}

// Turns the device's address at `place` into an offset in the region. `*target` is NULL for null.
static bool translate(const HostCall *call, size_t place, const HostBuffer **target, Error *error)
{
    uint64_t address = 0;
    memcpy(&address, call->region->bytes + place, sizeof address);
    *target = address ? buffer_at(call, address) : NULL;
    if (!*target)
        return !address || INVALID(error, NOWHERE, "a pointer in `params` lies outside its buffer");
    address = offset_of(call->region, *target) + (address - (*target)->address);
    memcpy(call->region->bytes + place, &address, sizeof address);
    return true;
}

static json_t *native_value(size_t at, const Type *type)
{
    if (type_is_scalar(type))
        return json_pack("{s:I, s:s}", "at", (json_int_t)at, "type", type->name);
    json_t *scalars = json_array();
    for (size_t i = 0; i < type->leaf_count; i++)
        json_array_append_new(scalars, json_string(scalar_info(type->leaves[i].scalar)->name));
    return json_pack("{s:I, s:{s:I, s:I, s:o}}", "at", (json_int_t)at, "type", "size",
                     (json_int_t)type->size, "alignment", (json_int_t)type->alignment, "scalars",
                     scalars);
}

static json_t *native_argument(const HostCall *call, size_t index, json_t *pointers, Error *error)
{
    const HostArgument *argument = &call->arguments.items[index];
    const Type *type = argument->type.element;
    size_t start = value_start(call, index);
    for (size_t i = 0; i < type->leaf_count; i++) {
        size_t place = start + type->leaves[i].offset;
        const HostBuffer *target = NULL;
        if (type->leaves[i].scalar == SCALAR_PTR && !translate(call, place, &target, error))
            return NULL;
        if (target)
            json_array_append_new(pointers, json_integer((json_int_t)place));
    }
    size_t at = call->region->values[index];
    if (argument->passing == PASS_VALUE)
        return native_value(at, type);
    memcpy(call->region->bytes + at, &start, sizeof start);
    json_array_append_new(pointers, json_integer((json_int_t)at));
    return native_value(at, type_of_scalar(SCALAR_PTR));
}

static json_t *python_value(const char *kind, size_t at, ArrayType type, const char *name)
{
    return json_pack("{s:s, s:I, s:o, s:o, s:s*}", "kind", kind, "at", (json_int_t)at, "type",
                     python_describe_type(type.element), "shape",
                     python_describe_shape(&type.shape), "name", name);
}

// A pointer into a buffer gives the rest of it, along one axis.
static json_t *python_argument(const HostCall *call, size_t index, Error *error)
{
    const HostArgument *argument = &call->arguments.items[index];
    size_t start = value_start(call, index);
    if (argument->type.element != type_of_scalar(SCALAR_PTR))
        return python_value(argument->passing == PASS_TEXT ? "text" : "value", start,
                            argument->type, argument->name);
    const HostBuffer *target = NULL;
    if (!translate(call, start, &target, error))
        return NULL;
    if (!target)
        return python_value("null", start, argument->type, argument->name);
    size_t at = 0;
    memcpy(&at, call->region->bytes + start, sizeof at);
    ArrayType type = target->type;
    size_t skipped = at - offset_of(call->region, target);
    if (skipped)
        type.shape = (Shape){1, {(array_bytes(&type) - skipped) / type.element->size}};
    return python_value("array", at, type, argument->name);
}

static json_t *list_protections(const HostCall *call)
{
    const CallRegion *region = call->region;
    json_t *ranges = json_array();
    for (size_t i = 0; i <= call->buffers.count; i++) {
        bool is_buffer = i < call->buffers.count;
        json_int_t start = (json_int_t)(is_buffer ? region->pages[i].start : region->library);
        json_array_append_new(ranges, json_pack("[I, I, b]", start - GAP, (json_int_t)GAP, false));
        if (is_buffer && !call->buffers.items[i].may_write)
            json_array_append_new(
                ranges, json_pack("[I, I, b]", start, (json_int_t)region->pages[i].size, true));
    }
    return ranges;
}

static json_t *describe_result(const HostCall *call)
{
    if (!call->result)
        return json_null();
    size_t at = offset_of(call->region, call->result);
    return call->function->is_python ? python_value("array", at, call->result->type, NULL)
                                     : native_value(at, call->result->type.element);
}

// Puts the arguments into the region too. It lacks what differs between equal calls.
static json_t *make_request(const HostCall *call, Error *error)
{
    const HostFunction *function = call->function;
    json_t *arguments = json_array();
    json_t *pointers = json_array();
    json_t *request =
        json_pack("{s:o, s:o, s:o, s:o}", "arguments", arguments, "pointers", pointers, "result",
                  describe_result(call), "protect", list_protections(call));
    bool ok = (json_object_set_new(request, "file", json_string(function->path)) == 0 &&
               json_object_set_new(request, "function", json_string(function->name)) == 0) ||
              INVALID(error, NOWHERE, "the path '%s' is not UTF-8; rename it", function->path);
    for (size_t i = 0; ok && i < call->arguments.count; i++) {
        const HostArgument *argument = &call->arguments.items[i];
        memcpy(call->region->bytes + value_start(call, i), argument->bytes,
               array_bytes(&argument->type));
        ok = json_array_append_new(arguments, function->is_python
                                                  ? python_argument(call, i, error)
                                                  : native_argument(call, i, pointers, error)) == 0;
    }
    if (ok)
        return request;
    json_decref(request);
    return NULL;
}

static uint64_t digest_inputs(const HostCall *call, const json_t *request)
{
    char *text = json_dumps(request, JSON_COMPACT);
    uint64_t parts[] = {call->function->identity, digest_bytes(text, strlen(text)),
                        digest_bytes(call->region->bytes, call->region->values_end)};
    free(text);
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        parts[0] = digest_bytes(parts, sizeof parts);
        parts[1] = digest_bytes(buffer->bytes, array_bytes(&buffer->type));
    }
    return digest_bytes(parts, sizeof parts);
}

static bool start_process(const HostCall *call, json_t *request, Text *output, int *status,
                          Error *error)
{
    const HostFunction *function = call->function;
    CallRegion *region = call->region;
    Arena *arena = &region->arena;
    if (function->library)
        memcpy(region->bytes + region->library, function->library, function->library_size);
    json_object_set_new(request, "parent", json_integer(getpid()));
    json_object_set_new(
        request, "library",
        json_pack("[I, I]", (json_int_t)region->library, (json_int_t)function->library_size));
    if (lseek(region->descriptor, 0, SEEK_END) < 0 ||
        json_dumpfd(request, region->descriptor, JSON_COMPACT) != 0)
        return UNAVAILABLE(error, NOWHERE, "cannot call %s: %s", function->name, strerror(errno));
    Subprocess child = {.program = function->is_python ? NULL : "/proc/self/exe",
                        .descriptor = region->descriptor,
                        .deadline = call->deadline,
                        .doing = arena_printf(arena, "running the host function %s of %s",
                                              function->name, function->path)};
    if (!function->is_python)
        *LIST_ADD(arena, &child.words) = NATIVE_CALLER_NAME;
    else if (!python_command(arena, &child.words, error))
        return false;
    *LIST_ADD(arena, &child.words) = arena_printf(arena, "%zu", region->size);
    return subprocess_run(&child, output, status, error);
}

// Adds " at x[100]; x is f32[100]" for the buffer that lies nearest, if any lies near.
static void append_element(const HostCall *call, uint64_t offset, Error *error)
{
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        Range pages = call->region->pages[i];
        if (offset - (pages.start - GAP / 2) >= pages.size + GAP)
            continue;
        int64_t distance = (int64_t)(offset - offset_of(call->region, buffer));
        int64_t size = (int64_t)buffer->type.element->size;
        bool is_inside = (uint64_t)distance < array_bytes(&buffer->type);
        Text text = {0};
        shape_format_index(&buffer->type.shape, distance / size - (distance % size < 0), &text);
        text_printf(&text, "; %s is ", buffer->name);
        array_format_type(&buffer->type, &text);
        error_append(error, " at %s%s%s", buffer->name, text_string(&text),
                     is_inside ? ", and the function declares it const" : "");
        text_free(&text);
    }
}

static bool check_patterns(const HostCall *call, Error *error)
{
    const CallRegion *region = call->region;
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        size_t start = offset_of(region, buffer);
        Range pages = region->pages[i];
        for (size_t at = pages.start; at < pages.start + pages.size; at++) {
            at += at == start ? array_bytes(&buffer->type) : 0;
            if (at == pages.start + pages.size || region->bytes[at] == PATTERN)
                continue;
            error_set(error, STATUS_INVALID, NOWHERE, "the host function %s wrote out of bounds,",
                      call->function->name);
            append_element(call, at, error);
            return false;
        }
    }
    return true;
}

static void trim_line_breaks(Text *text)
{
    while (text->length && text->bytes[text->length - 1] == '\n')
        text_truncate(text, text->length - 1);
}

// Takes it out of `output`.
static const char *take_last_line(Arena *arena, Text *output)
{
    trim_line_breaks(output);
    const char *end = output->length ? memrchr(output->bytes, '\n', output->length) : NULL;
    size_t start = end ? (size_t)(end + 1 - output->bytes) : 0;
    const char *line = arena_string(arena, text_string(output) + start);
    text_truncate(output, start);
    return line;
}

static void append_address_hint(const HostCall *call, Error *error)
{
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        for (size_t k = 0; k < buffer->type.element->leaf_count; k++) {
            if (buffer->type.element->leaves[k].scalar != SCALAR_PTR)
                continue;
            error_append(error,
                         "\n%s holds the device's addresses, which a function cannot follow; give "
                         "it the buffers that they point at",
                         buffer->name);
            return;
        }
    }
}

static bool judge_ending(const HostCall *call, int status, Text *output, Error *error)
{
    CallRegion *region = call->region;
    RegionHeader header;
    memcpy(&header, region->bytes, sizeof header);
    if (header.outcome == CALL_RETURNED)
        return check_patterns(call, error);
    error_set(error, header.outcome == CALL_UNAVAILABLE ? STATUS_UNAVAILABLE : STATUS_INVALID,
              NOWHERE, "the host function %s ", call->function->name);
    if (WIFSIGNALED(status))
        error_append(error, "crashed: %s", strsignal(WTERMSIG(status)));
    else if (header.outcome == CALL_RAISED)
        error_append(error, "raised %s", take_last_line(&region->arena, output));
    else if (header.outcome == CALL_REFUSED || header.outcome == CALL_UNAVAILABLE)
        error_append(error, "cannot be used: %s", take_last_line(&region->arena, output));
    else
        error_append(error, "exited with status %d instead of returning", WEXITSTATUS(status));
    if (header.outcome == CALL_BAD_ACCESS)
        append_element(call, header.bad_offset, error);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV)
        append_address_hint(call, error);
    return false;
}

static bool call_function(const HostCall *call, json_t *request, Error *error)
{
    Text output = {0};
    int status = 0;
    bool ok = start_process(call, request, &output, &status, error) &&
              judge_ending(call, status, &output, error);
    trim_line_breaks(&output);
    const char *cut = output.length > MOST_SHOWN ? "..." : "";
    const char *shown = text_string(&output) + (output.length - MIN_OF(output.length, MOST_SHOWN));
    shown += strspn(shown, "\n");
    if (*shown && ok)
        notes_add(call->notes, NOTE_INFO, (Location){.file = call->function->path},
                  "%s printed:\n%s%s", call->function->name, cut, shown);
    else if (*shown)
        error_append(error, "\n%s%s", cut, shown);
    text_free(&output);
    return ok;
}

bool host_call_run(HostCall *call, Error *error)
{
    json_t *request = make_request(call, error);
    if (!request)
        return false;
    Arena *arena = &call->region->arena;
    LIST(struct iovec) results = {0};
    for (size_t i = 0; i < call->buffers.count; i++) {
        const HostBuffer *buffer = &call->buffers.items[i];
        if (buffer->may_write)
            *LIST_ADD(arena, &results) = (struct iovec){buffer->bytes, array_bytes(&buffer->type)};
    }
    MemoEntry entry =
        memo_entry_take(call->memo, call->memo.process ? digest_inputs(call, request) : 0);
    bool is_known = memo_entry_read(entry, results.items, results.count);
    bool ok = is_known || call_function(call, request, error);
    if (ok && !is_known)
        memo_entry_write(entry, results.items, results.count);
    memo_entry_release(entry);
    json_decref(request);
    return ok;
}
