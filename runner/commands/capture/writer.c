#include "commands/capture/writer.h"

#include <inttypes.h>
#include <string.h>

#include "commands/capture/values.h"

enum {
    COMMENT_WIDTH = 96,
    LONGEST_KERNEL_NAME = 200,
    LONGEST_TYPE_NAME = 60,
    UNFINISHED_TIMEOUT = 10,
    DEFAULT_STACK = 1024,
    DEFAULT_HEAP = 8 << 20,
};

typedef struct Writer {
    SpecDraft draft;
    const Dump *dump;
    SpecStyle style;
    WrittenSpec *spec;
    Text maps; // the [tensormap] sections
} Writer;

// Whatever the text holds, it stays a comment.
static void add_comment(Text *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        const char *space = length > COMMENT_WIDTH ? memrchr(text, ' ', COMMENT_WIDTH) : NULL;
        length = space ? (size_t)(space - text) : length;
        text_add(out, "; ");
        for (size_t i = 0; i < length; i++)
            text_add_char(out, (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?'));
        text_add_char(out, '\n');
        text += length + (text[length] != '\0');
    }
}

static void add_section(Text *out, const char *header, const Text *lines)
{
    if (lines->length)
        text_printf(out, "\n[%s]\n%s", header, lines->bytes);
}

static void add_header(Text *out, const char *word, const char *name)
{
    text_printf(out, "\n[%s%s%s]\n", word, name ? " " : "", name ? name : "");
}

static CodeFile chosen_file(const Writer *writer, const CapturedCode *code)
{
    bool takes_cubin = !code->files[CODE_PTX] || writer->style.prefers_cubin;
    return takes_cubin && code->files[CODE_CUBIN] ? CODE_CUBIN : CODE_PTX;
}

static void write_module(Writer *writer, size_t index, Text *out)
{
    const CapturedCode *code = writer->dump->modules.items[index];
    const Offer *offer = &writer->dump->offer;
    const char *name = writer->draft.module_names[index];
    const char *stem = name ? name : "module";
    for (CodeFile kind = 0; kind < CODE_FILE_COUNT; kind++) {
        if (code->files[kind])
            spec_draft_add_file(
                &writer->draft,
                arena_printf(writer->draft.arena, "%s%s", stem, CODE_EXTENSIONS[kind]),
                code->files[kind]);
    }
    CodeFile kind = chosen_file(writer, code);
    add_header(out, "module", name);
    text_printf(out, "file = %s%s", stem, CODE_EXTENSIONS[kind]);
    if (kind == CODE_PTX && code->files[CODE_CUBIN])
        text_printf(out, "    ; %s.cubin is the machine code that the program ran", stem);
    text_add_char(out, '\n');
    if (offer->stack_limit > DEFAULT_STACK)
        text_printf(out, "stack = %" PRIu64 "\n", offer->stack_limit);
    if (offer->heap_limit > DEFAULT_HEAP)
        text_printf(out, "heap = %" PRIu64 "\n", offer->heap_limit);
}

static void write_needs(Writer *writer, Text *out)
{
    const Dump *dump = writer->dump;
    bool has_cubin = false;
    bool is_for_one_arch = false;
    for (size_t i = 0; i < dump->modules.count; i++) {
        const CapturedCode *code = dump->modules.items[i];
        const PtxModule *ptx = code->program->files.items[0].ptx;
        has_cubin |= chosen_file(writer, code) == CODE_CUBIN;
        is_for_one_arch |= ptx && string_ends_with(ptx->target, "a");
    }
    Text lines = {0};
    writer->spec->needs_gpu = has_cubin || dump->has_opaque_tensor_map;
    if (writer->spec->needs_gpu)
        text_printf(&lines, "device = gpu    ; %s\n",
                    has_cubin ? "it runs machine code"
                              : "it holds a tensor map as the GPU encodes it");
    if (writer->spec->needs_gpu || is_for_one_arch)
        text_printf(&lines, "arch = %" PRIu32 "a\n", dump->offer.arch);
    if (dump->outcome.ending == ENDING_STILL_RUNNING)
        text_printf(&lines, "timeout = %d\n", UNFINISHED_TIMEOUT);
    add_section(out, "test", &lines);
    text_free(&lines);
}

static void remark_on_buffer(const Area *area, Text *out)
{
    if (area->kind == AREA_GRAPH_MEMORY)
        add_comment(out, "The graph allocates this.");
    else if (area->memory != MEMORY_DEVICE)
        add_comment(out, area->memory == MEMORY_HOST ? "In the program this was host memory."
                                                     : "In the program this was managed memory.");
    if (area->kind == AREA_ALLOCATION && (area->is_entered_midway || area_may_be_pool(area)))
        add_comment(out, "This allocation may hold several tensors. Bounds are those of the whole "
                         "allocation, so an access that strays from one tensor into the next is "
                         "not reported.");
}

static void write_fill(Writer *writer, AreaDraft *own, Text *out)
{
    text_printf(out, "%s = ", own->key);
    if (own->area->before)
        spell_contents(&writer->draft, own, own->area->before, "", out);
    else if (own->form == FORM_STRUCT)
        spell_contents(&writer->draft, own, own->area->after, "", out);
    else
        spell_array_type(own, out);
    text_add_char(out, '\n');
}

static void write_buffers(Writer *writer, Text *out)
{
    for (size_t i = 0; i < writer->dump->areas.count; i++) {
        AreaDraft *own = &writer->draft.areas[i];
        if (own->area->symbol)
            continue;
        remark_on_buffer(own->area, out);
        write_fill(writer, own, out);
    }
}

// Machine code brings all its module's variables along, and most of them have nothing to say.
static bool is_left_out(const Area *area)
{
    return area->is_as_loaded && !area->symbol->variable && !area->is_pointed_at &&
           !area_has_changed(area);
}

static void write_constants(Writer *writer, size_t module, Text *out)
{
    bool has_header = false;
    for (size_t i = 0; i < writer->dump->areas.count; i++) {
        AreaDraft *own = &writer->draft.areas[i];
        if (!own->area->symbol || own->area->module != module || is_left_out(own->area))
            continue;
        if (!has_header)
            add_header(out, "constants", writer->draft.module_names[module]);
        has_header = true;
        write_fill(writer, own, out);
    }
}

static const char *write_tensor_map(Writer *writer, const ParamLink *link)
{
    // By CUtensorMapDataType.
    static const Scalar SCALARS[] = {SCALAR_U8,  SCALAR_U16, SCALAR_U32, SCALAR_I32, SCALAR_U64,
                                     SCALAR_I64, SCALAR_F16, SCALAR_F32, SCALAR_F64, SCALAR_BF16};
    const TensorMapRecord *map = link->map;
    const ScalarInfo *scalar = scalar_info(SCALARS[map->data_type]);
    const char *name = spec_draft_name(&writer->draft, "map");
    Text view = {0};
    Text strides = {0};
    Text box = {0};
    bool is_dense = true;
    for (size_t axis = map->rank; axis-- > 0;) {
        const char *comma = axis ? ", " : "";
        uint64_t inner = axis > 1 ? map->strides[axis - 1] : scalar->size;
        is_dense &= !axis || map->strides[axis] == inner * map->extents[axis - 1];
        text_printf(&view, "%" PRIu64 "%s", map->extents[axis], comma);
        text_printf(&strides, "%" PRIu64 "%s", axis ? map->strides[axis] / scalar->size : 1, comma);
        text_printf(&box, "%" PRIu32 "%s", map->box[axis], comma);
    }
    Text *out = &writer->maps;
    add_header(out, "tensormap", name);
    text_printf(out, "buffer = %s\nview = %s[%s]\n", writer->draft.areas[link->area->index].name,
                scalar->name, text_string(&view));
    if (map->address != link->area->address)
        text_printf(out, "offset = %" PRIu64 "\n", map->address - link->area->address);
    if (!is_dense)
        text_printf(out, "strides = %s\n", text_string(&strides));
    text_printf(out, "box = %s\n", text_string(&box));
    if (map->swizzle)
        text_printf(out, "swizzle = %u\n", 16U << map->swizzle);
    if (map->promotion)
        text_printf(out, "promotion = %u\n", 32U << map->promotion);
    if (map->fill)
        text_add(out, "fill = nan\n");
    text_free(&view);
    text_free(&strides);
    text_free(&box);
    return name;
}

static const ParamLink *find_map(const DumpStep *step, const Param *param)
{
    for (size_t i = 0; i < step->links.count; i++) {
        if (step->links.items[i].map && step->links.items[i].offset == param->offset)
            return &step->links.items[i];
    }
    return NULL;
}

// By position, with the names as comments: they may come from a source that does not travel.
static void write_params(Writer *writer, const DumpStep *step, Text *out)
{
    size_t count = kernel_visible_params(step->kernel);
    for (size_t i = 0; i < count; i++) {
        const Param *param = &step->kernel->params[i];
        const ParamLink *map = find_map(step, param);
        text_add(out, i ? "         " : "params = ");
        if (map)
            text_add(out, write_tensor_map(writer, map));
        else
            spell_param(&writer->draft, step, i, out);
        text_add(out, i + 1 < count ? "," : "");
        const char *type = param->source_type ? param->source_type : "";
        const char *name = param->source_name ? param->source_name : "";
        if (!*type && !*name) {
            text_add_char(out, '\n');
            continue;
        }
        text_add(out, "    ");
        add_comment(out, arena_printf(writer->draft.arena, "%.*s%s%s%s", LONGEST_TYPE_NAME, type,
                                      strlen(type) > LONGEST_TYPE_NAME ? "..." : "",
                                      *type && *name ? " " : "", name));
    }
}

void format_axes(const uint32_t axes[3], Text *out)
{
    size_t count = axes[2] != 1 ? 3 : axes[1] != 1 ? 2 : 1;
    for (size_t axis = 0; axis < count; axis++)
        text_printf(out, "%s%" PRIu32, axis ? ", " : "", axes[axis]);
}

static void write_axes(const char *key, const uint32_t axes[3], Text *out)
{
    text_printf(out, "%s = ", key);
    format_axes(axes, out);
    text_add_char(out, '\n');
}

static void write_launch(Writer *writer, const DumpStep *step, Text *out)
{
    const Geometry *geometry = &step->offered.record.geometry;
    const Program *program = writer->dump->modules.items[step->module]->program;
    const char *name = program_kernel_name(program, step->kernel);
    const char *module = writer->draft.module_names[step->module];
    add_header(out, "launch", NULL);
    if (module)
        text_printf(out, "module = %s\n", module);
    if (strlen(name) > LONGEST_KERNEL_NAME || strchr(name, '\''))
        name = step->kernel->name;
    text_printf(out, strpbrk(name, " ,;#$(<") ? "kernel = '%s'\n" : "kernel = %s\n", name);
    write_axes("grid", geometry->grid, out);
    write_axes("block", geometry->block, out);
    if (geometry->cluster[0])
        write_axes("cluster", geometry->cluster, out);
    if (geometry->shared || kernel_reach(program, step->kernel)->uses_dynamic_shared)
        text_printf(out, "shared = %" PRIu32 "\n", geometry->shared);
    if (geometry->is_cooperative)
        text_add(out, "cooperative = true\n");
    write_params(writer, step, out);
}

static void write_steps(Writer *writer, Text *out)
{
    for (size_t i = 0; i < writer->dump->offer.step_count; i++) {
        const DumpStep *step = &writer->dump->steps[i];
        const StepRecord *record = &step->offered.record;
        if (record->kind == STEP_KERNEL) {
            write_launch(writer, step, out);
        } else if (record->kind == STEP_HOST) {
            text_add(out, "\n; Here the graph calls a function on the host, which is left out.\n");
        } else if (record->kind != STEP_ALLOCATE && record->transfer.width) {
            text_printf(out, "\n[set]    ; %s\n",
                        record->kind == STEP_MEMSET ? "memset" : "memcpy");
            spell_transfer(&writer->draft, record, out);
            text_add_char(out, '\n');
        }
    }
}

static void write_expectation(Writer *writer, Area *area, Text *out)
{
    AreaDraft *own = &writer->draft.areas[area->index];
    if (area->repeatability == REPEATS_NEVER) {
        text_add_char(out, '\n');
        add_comment(out, arena_printf(writer->draft.arena,
                                      "%s has no expectation, because it varies from run to run.",
                                      own->name));
        return;
    }
    *LIST_ADD(writer->draft.arena, &writer->spec->expected) = area;
    add_header(out, "expect", own->name);
    if (area->repeatability == REPEATS_NEARLY)
        add_comment(out, "Not exact, because it varies from run to run, as a sum does whose terms "
                         "come in any order.");
    text_add(out, "equals = ");
    if (area_has_changed(area))
        spell_contents(&writer->draft, own, area->after, "_after", out);
    else
        text_printf(out, "old(%s)", own->name);
    text_add_char(out, '\n');
    if (area->repeatability == REPEATS_NEARLY)
        text_printf(out, "atol = %.2g\n", area->tolerance);
    if (scalar_info(own->scalar)->is_real || own->form == FORM_STRUCT)
        text_add(out, "nan = equal\n");
    if (area->repeatability == REPEATS_UNSEEN || !area_has_changed(area))
        text_add(out, "vacuous = true\n");
}

static void write_expectations(Writer *writer, Text *out)
{
    const Areas *areas = &writer->dump->areas;
    bool has_changed_any = false;
    for (size_t i = 0; i < areas->count; i++)
        has_changed_any |= area_has_changed(areas->items[i]);
    if (writer->style.expects_fault)
        add_header(out, "expect-error", NULL);
    if (writer->dump->outcome.ending != ENDING_DONE)
        return;
    if (!has_changed_any)
        text_add(out, "\n; The launch left all of its memory as it was.\n");
    for (size_t i = 0; i < areas->count; i++) {
        Area *area = areas->items[i];
        bool is_constant = area->symbol && (area->symbol->space == PTX_CONST || is_left_out(area));
        if (area_has_changed(area) || (!has_changed_any && area->after && !is_constant))
            write_expectation(writer, area, out);
    }
}

bool spec_write_dump(const Dump *dump, SpecStyle style, BlobStore *store, WrittenSpec *spec,
                     Error *error)
{
    Writer writer = {.draft = {.arena = &spec->arena,
                               .dump = dump,
                               .store = store,
                               .is_raw = style.is_raw,
                               .readings = style.readings,
                               .error = error},
                     .dump = dump,
                     .style = style,
                     .spec = spec};
    SpecDraft *draft = &writer.draft;
    spec_draft_start(draft);

    // Values add types and helpers as they are spelled, so they come first and are placed last.
    Text buffers = {0};
    Text constants = {0};
    Text steps = {0};
    write_buffers(&writer, &buffers);
    for (size_t i = 0; i < dump->modules.count; i++)
        write_constants(&writer, i, &constants);
    write_steps(&writer, &steps);
    write_expectations(&writer, &steps);
    if (draft->helpers.length) {
        add_comment(&buffers, "For the buffers with pointers in them: each word is a number, or an "
                              "offset from the address that its target names.");
        text_add(&buffers, draft->helpers.bytes);
    }

    Text *out = &spec->text;
    add_comment(out, style.origin);
    add_comment(out, style.remark);
    for (size_t i = 0; i < dump->modules.count; i++)
        write_module(&writer, i, out);
    write_needs(&writer, out);
    add_section(out, "types", &draft->types);
    add_section(out, "buffers", &buffers);
    text_printf(out, "%s%s%s", text_string(&constants), text_string(&writer.maps),
                text_string(&steps));

    spec->files = draft->files;
    spec->doubts = draft->doubts;
    text_free(&buffers);
    text_free(&constants);
    text_free(&steps);
    text_free(&writer.maps);
    spec_draft_free(draft);
    return !draft->has_failed;
}

void written_spec_free(WrittenSpec *spec)
{
    text_free(&spec->text);
    arena_free(&spec->arena);
}
