// One host thread runs the traced block from start to end, so nothing here needs a lock.
#include "cpu/tools/trace.h"

#include <stdio.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"
#include "cpu/tools/naming.h"

typedef struct Tracer {
    Observer observer;
    Trace *trace;
    unsigned lane;
    Location line;      // of the latest step
    const char **texts; // of the statements, by origin; NULL until needed
    const Type *real;   // the latest real type that it has met in a buffer; may be NULL
    TraceStep *atomic;  // whose outcome is yet to come
} Tracer;

// Only the traced warp has a state.
static bool is_traced(const Tracer *tracer, const Warp *warp, Lanes lanes)
{
    return OBSERVER_STATE(&tracer->observer, warp) && lanes >> tracer->lane & 1;
}

// Within a function of the toolkit, the user's line that called it.
static Location line_of(const Tracer *tracer, Warp *warp, const Origin *origin)
{
    Footprint footprint = footprint_of(warp, origin, tracer->lane);
    CallPath path[COUNT_OF(footprint.path)];
    for (size_t i = 0; i < COUNT_OF(path) && footprint.path[i]; i++) {
        path[i] = (CallPath){footprint.path[i], NULL};
        if (i > 0)
            path[i - 1].caller = &path[i];
    }
    Location line = call_path_line(path);
    return (Location){line.file, line.line, 0};
}

// Adds a step where the thread has come to another line. Compilers put some code on line 0.
static void reach_statement(Tracer *tracer, Warp *warp, const Origin *origin)
{
    const PtxInstruction *statement = origin->statement;
    if (!statement)
        return;
    Location line = line_of(tracer, warp, origin);
    bool is_in_ptx = line.file == origin->module->path;
    if (!line.line || (is_in_ptx && origin->module->files.count > 0 && tracer->line.line) ||
        (line.line == tracer->line.line && line.file == tracer->line.file))
        return;
    TraceStep *step = trace_add(tracer->trace);
    step->line = tracer->line = line;
    const char **text = &tracer->texts[origin->index];
    if (is_in_ptx && !*text)
        *text = ptx_span_text(origin->module, statement->span, &tracer->trace->arena);
    step->instruction = is_in_ptx ? *text : NULL;
}

static void enter_segment(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    (void)segment;
    if (is_traced((Tracer *)self, warp, lanes))
        observer_follow(self, warp, true);
}

static void before_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                               Lanes lanes, Lanes executing)
{
    (void)lanes;
    if (is_traced((Tracer *)self, warp, executing))
        reach_statement((Tracer *)self, warp, instruction->origin);
}

static void before_control(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    if (segment->exit != EXIT_JUMP && is_traced((Tracer *)self, warp, lanes))
        reach_statement((Tracer *)self, warp, segment->control.origin);
}

// The scalar of an element that starts at the offset; NULL where none does.
static const Leaf *leaf_at(const Type *type, uint64_t offset)
{
    for (size_t i = 0; i < type->leaf_count; i++) {
        if (type->leaves[i].offset == offset % type->size)
            return &type->leaves[i];
    }
    return NULL;
}

// As the array's own scalars where the bytes are whole ones, and otherwise as a hexadecimal number.
static void format_value(const Type *type, uint64_t offset, const uint8_t *bytes, unsigned size,
                         Text *out)
{
    size_t start = out->length;
    unsigned done = 0;
    while (done < size && !type_is_packed(type)) {
        const Leaf *leaf = leaf_at(type, offset + done);
        if (!leaf || done + scalar_info(leaf->scalar)->size > size)
            break;
        text_printf(out, "%s%s", done ? ", " : "", scalar_format(leaf->scalar, bytes + done).text);
        done += scalar_info(leaf->scalar)->size;
    }
    if (done == size)
        return;
    text_truncate(out, start);
    text_add(out, "0x");
    for (unsigned i = size; i-- > 0;)
        text_printf(out, "%02x", bytes[i]);
}

// "x[3]", "x[4] to x[7]" or "particles[2].mass".
static void format_element(Arena *arena, const Region *region, uint64_t offset, unsigned size,
                           Text *out)
{
    const Type *type = region->type.element;
    const Leaf *leaf = leaf_at(type, offset);
    bool is_field = leaf && size < type->size && !type_is_scalar(type);
    uint64_t first = is_field ? offset - leaf->offset : offset;
    text_add(out, fault_target(arena, "", region->address + first, size, region).element);
    text_add(out, is_field ? leaf->path : "");
    if (size > type->size) {
        uint64_t last = (offset + size - 1) / type->size * type->size;
        text_printf(out, " to %s",
                    fault_target(arena, "", region->address + last, 0, region).element);
    }
}

// Compilers declare shared arrays as bytes, and often move reals through them as unsigned integers.
// So large ones are also shown as the reals that the thread has been working with.
static void add_as_reals(const Type *real, const Type *guessed, const uint8_t *bytes, unsigned size,
                         Text *out)
{
    if (!real || real->size != guessed->size || !scalar_is_unsigned(guessed->leaves[0].scalar))
        return;
    bool is_large = false;
    for (size_t top = real->size - 1; top < size; top += real->size)
        is_large |= bytes[top] != 0;
    if (!is_large)
        return;
    text_printf(out, " (as %s: ", real->name);
    format_value(real, 0, bytes, size, out);
    text_add_char(out, ')');
}

// Adds the value to the step's, unless `bytes` is NULL.
static void describe_access(Tracer *tracer, TraceStep *step, const Access *access,
                            const Place *place, const uint8_t *bytes)
{
    Arena arena = {0};
    Text element = {0}, value = {0};
    Region region = region_of_window(&arena, place->window, access->instruction->origin);
    uint64_t offset = place->address - region.address;
    format_element(&arena, &region, offset, access->size, &element);
    text_printf(&value, "%s%s", step->value, *step->value ? " -> " : "");
    if (bytes)
        format_value(region.type.element, offset, bytes, access->size, &value);
    Scalar scalar = region.type.element->leaves[0].scalar;
    if (place->space == PTX_GLOBAL && scalar_info(scalar)->is_real)
        tracer->real = type_of_scalar(scalar);
    if (bytes && place->space != PTX_GLOBAL)
        add_as_reals(tracer->real, region.type.element, bytes, access->size, &value);
    snprintf(step->element, sizeof step->element, "%s", text_string(&element));
    snprintf(step->value, sizeof step->value, "%s", text_string(&value));
    text_free(&element);
    text_free(&value);
    arena_free(&arena);
}

static TraceStep *add_access(Tracer *tracer, const Access *access, const Place *place,
                             const uint8_t *bytes)
{
    TraceStep *step = trace_add(tracer->trace);
    step->line = tracer->line;
    step->action = !access->writes ? "load" : access->reads ? "atomic" : "store";
    if (access->work)
        step->action = access->writes ? "copy to" : "copy from";
    describe_access(tracer, step, access, place, bytes);
    return step;
}

// The machine keeps parameters, and what printf is given, in memory too.
static bool is_shown(const Access *access, const Place *place)
{
    const PtxInstruction *statement = access->instruction->origin->statement;
    return statement && statement->op != PTX_OP_CALL && place->space != PTX_PARAM &&
           !access->is_tensor_map && ptx_instruction_space(statement, 0) != PTX_PARAM &&
           !(access->work && access->work->kind == ASYNC_WGMMA);
}

static void before_access(Observer *self, const AccessEvent *event)
{
    Tracer *tracer = (Tracer *)self;
    const Access *access = event->access;
    if (!is_traced(tracer, access->warp, event->lanes) || !is_shown(access, &event->place))
        return;
    Place place = event_place(event, tracer->lane);
    const uint8_t *bytes = access->reads   ? place.window->bytes + place.offset
                           : event->stored ? event->stored + (size_t)tracer->lane * access->size
                                           : NULL;
    TraceStep *step = add_access(tracer, access, &place, bytes);
    tracer->atomic = access->reads && access->writes ? step : NULL;
}

// The lanes of one atomic take effect together, so the values are those before and after all.
static void after_access(Observer *self, const AccessEvent *event, Lanes wrote)
{
    (void)wrote;
    Tracer *tracer = (Tracer *)self;
    if (!is_traced(tracer, event->access->warp, event->lanes) || !tracer->atomic)
        return;
    TraceStep *step = tracer->atomic;
    Place place = event_place(event, tracer->lane);
    describe_access(tracer, step, event->access, &place, place.window->bytes + place.offset);
    unsigned others = 0;
    FOR_EACH_LANE (lane, event->lanes & ~(1U << tracer->lane))
        others += event_delta(event, lane) == event_delta(event, tracer->lane);
    size_t length = strlen(step->value);
    if (others > 0)
        snprintf(step->value + length, sizeof step->value - length, ", with %u other lane%s",
                 others, plural(others));
    tracer->atomic = NULL;
}

static void before_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    if (is_traced((Tracer *)self, access->warp, 1U << lane) && is_shown(access, place))
        add_access((Tracer *)self, access, place, NULL);
}

static void cluster_start(Observer *self, Cluster *cluster)
{
    Tracer *tracer = (Tracer *)self;
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            Warp *warp = cluster->blocks[rank]->warps[i];
            unsigned lane = 0;
            bool has_it = warp_has_thread(warp, tracer->trace->block, tracer->trace->thread, &lane);
            OBSERVER_STATE(self, warp) = has_it ? tracer : NULL;
            if (has_it)
                tracer->lane = lane;
        }
    }
}

void tracer_attach(Grid *grid, Trace *trace)
{
    static const ObserverOps OPS = {
        .cluster_start = cluster_start,
        .access = before_access,
        .access_done = after_access,
        .access_range = before_range,
        .segment = enter_segment,
        .before_instruction = before_instruction,
        .before_control = before_control,
    };
    Tracer *tracer = ARENA_NEW(&grid->arena, Tracer);
    observer_attach(grid, &tracer->observer, &OPS);
    tracer->trace = trace;
    tracer->texts = ARENA_ARRAY(&grid->arena, const char *, grid->code->origins.count);
}
