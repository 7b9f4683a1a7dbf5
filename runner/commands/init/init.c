#include "commands/init/init.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "commands/init/draft.h"
#include "compile/options.h"
#include "cpu/cpu.h"

enum { LONGEST_HEADING = 400, ROWS_SHOWN = 8 };

// As a spec's text: bare where that is safe, else with C escapes.
static const char *quoted(Arena *arena, const char *string)
{
    const char *at = string;
    while (isalnum((unsigned char)*at) || (*at && strchr("_-+./:=", *at)))
        at++;
    if (!*at)
        return string;
    bool is_utf8 = utf8_is_valid(string, strlen(string));
    Text text = {0};
    text_add_char(&text, '"');
    for (at = string; *at; at++) {
        unsigned char c = (unsigned char)*at;
        if (c < ' ' || c == 0x7F || (c > 0x7F && !is_utf8))
            text_printf(&text, "\\%03o", c);
        else
            text_printf(&text, strchr("\"\\$", c) ? "\\%c" : "%c", c);
    }
    text_add_char(&text, '"');
    return text_finish(&text, arena);
}

// Relative to the spec's folder where the two have more than the root in common; else absolute.
static const char *path_from(Arena *arena, const char *folder, const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path_folder(arena, path), real))
        return path;
    const char *target = path_join(arena, real, path_name(path));
    const char *start = arena_printf(arena, "%s/", folder ? folder : "");
    size_t common = 0;
    for (size_t i = 0; start[i] && start[i] == target[i]; i++)
        common = start[i] == '/' ? i + 1 : common;
    if (common <= 1)
        return target;
    Text text = {0};
    for (const char *slash = strchr(start + common, '/'); slash; slash = strchr(slash + 1, '/'))
        text_add(&text, "../");
    text_add(&text, target + common);
    return text_finish(&text, arena);
}

static const char *move_folder(void *request, Arena *arena, const char *folder)
{
    return path_from(arena, ((const InitRequest *)request)->folder, folder);
}

static void add_comment(Text *out, const char *lead, const char *text)
{
    size_t length = strcspn(text, "\n");
    text_printf(out, "; %s", lead);
    encoding_add_printable(out, text, MIN_OF(length, LONGEST_HEADING));
    text_add(out, length > LONGEST_HEADING ? "...\n" : "\n");
}

static void add_heading(FirstSpec *draft, Text *out)
{
    Text signature = {0};
    kernel_format_signature(draft->kernel, &signature);
    add_comment(out, "", text_string(&signature));
    text_free(&signature);
    text_add(out, "; A first spec from `ptxrun init`. Check each line that says \"guess\".\n");
    Error *error = ARENA_NEW(&draft->arena, Error);
    if (!cpu_can_run(draft->program, draft->kernel, error))
        add_comment(out, "Note: ", error->message);
}

static void add_module(FirstSpec *draft, const InitRequest *request, Text *out)
{
    Arena *arena = &draft->arena;
    text_add(out, "\n[module]\nfile = ");
    for (size_t i = 0; i < request->program->files.count; i++) {
        const char *path = path_from(arena, request->folder, request->program->files.items[i].path);
        text_printf(out, "%s%s", i ? ", " : "", quoted(arena, path));
    }
    text_add_char(out, '\n');
    if (request->options) {
        const char *options =
            compile_options_move(arena, request->options, move_folder, (void *)request);
        draft_line(out, "options", quoted(arena, options), NULL);
    }
}

static void add_section(const char *name, const Text *lines, Text *out)
{
    if (lines->length)
        text_printf(out, "\n[%s]\n%s", name, text_string(lines));
}

// A cluster's size must divide the grid's.
static void add_grid(FirstSpec *draft, Text *out)
{
    const GuessedGeometry *geometry = &draft->geometry;
    const uint32_t *clusters =
        draft->kernel->triton ? draft->kernel->triton->cluster : draft->kernel->bounds.cluster;
    Text grid = {0};
    for (unsigned axis = 0; axis < geometry->axes; axis++) {
        uint64_t unit = axis == 0 ? geometry->per_block : geometry->block[axis];
        uint32_t cluster = MAX_OF(clusters[axis], 1);
        text_add(&grid, axis ? ", " : "");
        if (!draft->guess.axes && draft->kernel->function)
            text_printf(&grid, "%u", cluster);
        else if (cluster > 1)
            text_printf(&grid, "%u * cdiv(n, %" PRIu64 ")", cluster, unit * cluster);
        else if (unit > 1)
            text_printf(&grid, "cdiv(n, %" PRIu64 ")", unit);
        else
            text_add(&grid, "n");
    }
    draft_line(out, "grid  ", text_string(&grid), "guess");
    text_free(&grid);
}

static void add_block(FirstSpec *draft, Text *out)
{
    const GuessedGeometry *geometry = &draft->geometry;
    bool is_alone = !draft->guess.axes && draft->kernel->function && !geometry->is_block_fixed;
    unsigned axes = geometry->block[2] > 1 ? 3 : geometry->block[1] > 1 ? 2 : 1;
    Text block = {0};
    for (unsigned axis = 0; axis < axes; axis++)
        text_printf(&block, "%s%u", axis ? ", " : "", is_alone ? 1 : geometry->block[axis]);
    draft_line(out, "block ", text_string(&block),
               geometry->is_block_fixed ? "the kernel requires it" : "guess");
    text_free(&block);
}

static void add_shared(FirstSpec *draft, Text *out)
{
    const Kernel *kernel = draft->kernel;
    const uint32_t *block = draft->geometry.block;
    if (kernel->triton) {
        draft_line(out, "shared", arena_printf(&draft->arena, "%u", kernel->triton->shared),
                   "from Triton's metadata");
    } else if (kernel->inferred_shared) {
        draft_line(out, "shared", arena_printf(&draft->arena, "%u", kernel->inferred_shared),
                   "as much as the code can reach");
    } else if (kernel->producer == PRODUCER_TRITON &&
               kernel_reach(draft->program, kernel)->uses_dynamic_shared) {
        draft_line(out, "shared", "48KiB", "guess: Triton gives it as metadata.shared");
    } else if (!kernel->function) {
        draft_line(out, "shared", "0", "guess: machine code does not tell");
    } else if (kernel_reach(draft->program, kernel)->uses_dynamic_shared) {
        const Type *type = draft_guess_type(draft->guess.dynamic_shared.element);
        draft_line(out, "shared",
                   arena_printf(&draft->arena, "2 * %u * sizeof(%s)",
                                block[0] * block[1] * block[2], type->name),
                   "guess: two elements a thread");
    }
}

static void add_launch(FirstSpec *draft, Text *out)
{
    const Kernel *kernel = draft->kernel;
    text_add(out, "\n[launch]\n");
    draft_line(out, "kernel", quoted(&draft->arena, program_kernel_name(draft->program, kernel)),
               NULL);
    add_grid(draft, out);
    add_block(draft, out);
    add_shared(draft, out);
    if (kernel->bounds.explicit_cluster && !kernel->bounds.cluster[0] && !kernel->triton)
        draft_line(out, "cluster", "1", "guess");
    if (draft->guess.syncs_grid)
        draft_line(out, "cooperative", "true", "guess: it seems to synchronise the grid");
    if (draft->params.length)
        draft_line(out, "params", text_string(&draft->params), NULL);
}

static void add_checks(const FirstSpec *draft, Text *out)
{
    if (!draft->result)
        return;
    text_printf(out, "\n[output]\nvalues = %s\nwhere  = i < %d\n", draft->result, ROWS_SHOWN);
    text_printf(out,
                "\n; To make this a test, say what each element should be:\n"
                "; [expect %s]\n; equals = old(%s[i])\n",
                draft->result, draft->result);
}

void init_write_spec(const InitRequest *request, Text *out)
{
    FirstSpec draft = {0};
    draft_fill(&draft, request->program, request->kernel);
    add_heading(&draft, out);
    add_module(&draft, request, out);
    add_section("vars", &draft.vars, out);
    add_section("types", &draft.types, out);
    add_section("buffers", &draft.buffers, out);
    add_section("constants", &draft.constants, out);
    add_launch(&draft, out);
    add_checks(&draft, out);
    draft_free(&draft);
}
