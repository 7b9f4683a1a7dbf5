#include "tests/differential/forms.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"

typedef struct Reader {
    Arena *arena;
    Forms *forms;
    Map definitions;
    Location where;
    Error *error;
} Reader;

static bool add_operands(Reader *reader, const char **cursor, Form *form, Text *code)
{
    bool is_input = **cursor == '?';
    Operands *operands = is_input ? &form->inputs : &form->outputs;
    const char *name = *cursor + 1;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789");
    const Kind *kind = kind_find(name, length);
    char *end = (char *)name + length;
    unsigned long count = *end == '*' ? strtoul(end + 1, &end, 10) : 1;
    if (!kind || operands->count + count > FORM_MAX_OPERANDS)
        return INVALID(reader->error, reader->where, "bad operand in %s", form->text);
    for (unsigned long i = 0; i < count; i++) {
        text_printf(code, "%s%%%c%u", i ? ", " : "", is_input ? 'i' : 'o', operands->count);
        operands->kinds[operands->count++] = kind;
    }
    *cursor = end;
    return true;
}

static bool add_form(Reader *reader, const char *text)
{
    Form *form = LIST_ADD(reader->arena, reader->forms);
    form->where = reader->where;
    form->text = text;
    Text code = {0};
    bool ok = true;
    for (const char *cursor = text; ok && *cursor;) {
        if (*cursor == '?' || *cursor == '=')
            ok = add_operands(reader, &cursor, form, &code);
        else
            text_add_char(&code, *cursor++);
    }
    form->code = text_finish(&code, reader->arena);
    return ok;
}

// `line` with its group at `open` and each $`number` replaced by `length` bytes of `choice`.
static char *choose(Arena *arena, const char *line, const char *open, unsigned number,
                    const char *choice, size_t length)
{
    Text text = {0};
    for (const char *cursor = line; *cursor; cursor++) {
        if (cursor == open || (cursor[0] == '$' && cursor[1] == (char)('0' + number))) {
            text_append(&text, choice, length);
            cursor = cursor == open ? strchr(open, '>') : cursor + 1;
        } else {
            text_add_char(&text, *cursor);
        }
    }
    return text_finish(&text, arena);
}

static bool expand_choices(Reader *reader, const char *line, unsigned number)
{
    const char *open = strchr(line, '<');
    if (!open)
        return add_form(reader, line);
    if (!strchr(open, '>'))
        return INVALID(reader->error, reader->where, "a < is never closed");
    for (const char *before = open; *before != '>';) {
        size_t length = strcspn(before + 1, ",>");
        char *chosen = choose(reader->arena, line, open, number, before + 1, length);
        if (!expand_choices(reader, chosen, number + 1))
            return false;
        before += length + 1;
    }
    return true;
}

static size_t name_length(const char *name)
{
    return strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
}

static char *expand_definitions(Reader *reader, const char *line)
{
    Text text = {0};
    while (*line) {
        size_t length = *line == '$' ? name_length(line + 1) : 0;
        const char *value = length ? map_get_slice(&reader->definitions, line + 1, length) : NULL;
        if (value)
            text_add(&text, value);
        else
            text_add_char(&text, *line);
        line += value ? length + 1 : 1;
    }
    return text_finish(&text, reader->arena);
}

static bool read_line(Reader *reader, const char *raw)
{
    if (raw[0] == '#' || raw[0] == '\0')
        return true;
    char *line = expand_definitions(reader, raw);
    if (!string_starts_with(line, "define "))
        return expand_choices(reader, line, 1);
    char *name = line + strlen("define ");
    size_t length = name_length(name);
    map_put_slice(&reader->definitions, reader->arena, name, length, name + length + 1);
    return true;
}

// Moves one line and its continuations into `line`, and returns how many lines those were.
static unsigned take_line(const char **cursor, Text *line)
{
    text_truncate(line, 0);
    for (unsigned count = 1;; count++) {
        size_t length = strcspn(*cursor, "\n");
        text_append(line, *cursor, length);
        *cursor += length + ((*cursor)[length] == '\n');
        if (**cursor != ' ')
            return count;
        *cursor += strspn(*cursor, " ") - 1;
    }
}

bool forms_read(Arena *arena, const char *path, Forms *forms, Error *error)
{
    Reader reader = {.arena = arena, .forms = forms, .where = {path, 1, 0}, .error = error};
    Text contents = {0};
    Text line = {0};
    bool ok = file_read(path, "list of forms", 1 << 20, &contents, error);
    for (const char *cursor = text_string(&contents); ok && *cursor;) {
        unsigned lines = take_line(&cursor, &line);
        ok = read_line(&reader, text_string(&line));
        reader.where.line += lines;
    }
    text_free(&line);
    text_free(&contents);
    return ok;
}

static const char PROLOGUE[] =
    "(.param .u64 inputs, .param .u64 outputs, .param .u64 scratch)\n"
    "{\n"
    ".reg .pred %p; .reg .b16 %h; .reg .b32 %r, %s;\n"
    ".reg .b64 %x, %in, %out, %step, %global, %shared, %global_tile, %shared_tile;\n"
    "mov.u32 %r, %nctaid.x; mul.wide.u32 %step, %r, 1024;\n"
    "mov.u32 %r, %tid.x; mov.u32 %s, %ctaid.x; mad.lo.u32 %s, %s, 128, %r;\n"
    "ld.param.u64 %in, [inputs]; mad.wide.u32 %in, %s, 8, %in;\n"
    "ld.param.u64 %out, [outputs]; mad.wide.u32 %out, %s, 8, %out;\n";

static const char SCRATCH_PROLOGUE[] =
    ".shared .align 128 .b8 tiles[8192];\n"
    "ld.param.u64 %x, [scratch]; mad.wide.u32 %global, %s, 64, %x;\n"
    "and.b32 %s, %s, -32; mad.wide.u32 %global_tile, %s, 64, %x;\n"
    "mov.u64 %x, tiles; mad.wide.u32 %shared, %r, 64, %x;\n"
    "and.b32 %r, %r, -32; mad.wide.u32 %shared_tile, %r, 64, %x;\n";

_Static_assert(FORM_BLOCK == 128 && FORM_SCRATCH_BYTES == 64, "the prologues rely on these");

static void write_input(unsigned number, unsigned bits, Text *ptx)
{
    if (bits == 1)
        text_printf(ptx, ".reg .pred %%i%u; ld.global.b32 %%r, [%%in]; setp.ne.b32 %%i%u, %%r, 0;",
                    number, number);
    else
        text_printf(ptx, ".reg .b%u %%i%u; ld.global.b%u %%i%u, [%%in];", bits, number, bits,
                    number);
    text_add(ptx, " add.u64 %in, %in, %step;\n");
}

static void declare_output(unsigned number, unsigned bits, Text *ptx)
{
    if (bits == 1)
        text_printf(ptx, ".reg .pred %%o%u; mov.pred %%o%u, 0;\n", number, number);
    else
        text_printf(ptx, ".reg .b%u %%o%u; mov.b%u %%o%u, 0;\n", bits, number, bits, number);
}

static void write_output(unsigned number, unsigned bits, Text *ptx)
{
    if (bits == 1)
        text_printf(ptx, "selp.b32 %%r, 1, 0, %%o%u; st.global.b32 [%%out], %%r;", number);
    else
        text_printf(ptx, "st.global.b%u [%%out], %%o%u;", bits, number);
    text_add(ptx, " add.u64 %out, %out, %step;\n");
}

void forms_write_module(const Form *forms, size_t count, Text *ptx)
{
    text_add(ptx, ".version 8.7\n.target sm_90\n.address_size 64\n");
    for (size_t index = 0; index < count; index++) {
        const Form *form = &forms[index];
        text_printf(ptx, "\n.visible .entry form%zu%s", index, PROLOGUE);
        if (strstr(form->code, "%global") || strstr(form->code, "%shared"))
            text_add(ptx, SCRATCH_PROLOGUE);
        for (unsigned i = 0; i < form->inputs.count; i++)
            write_input(i, form->inputs.kinds[i]->bits, ptx);
        for (unsigned i = 0; i < form->outputs.count; i++)
            declare_output(i, form->outputs.kinds[i]->bits, ptx);
        text_printf(ptx, "%s; // line %u\n", form->code, form->where.line);
        for (unsigned i = 0; i < form->outputs.count; i++)
            write_output(i, form->outputs.kinds[i]->bits, ptx);
        text_add(ptx, "ret;\n}\n");
    }
}
