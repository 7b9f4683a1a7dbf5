#include "tests/differential/forms.h"

#include <stdio.h>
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
    if (*end == '/')
        count /= strtoul(end + 1, &end, 10);
    if (!kind || operands->count + count > FORM_MAX_OPERANDS)
        return INVALID(reader->error, reader->where, "bad operand in %s", form->text);
    for (unsigned long i = 0; i < count; i++) {
        text_printf(code, "%s%%%c%u", i ? ", " : "", is_input ? 'i' : 'o', operands->count);
        operands->kinds[operands->count++] = kind;
    }
    *cursor = end;
    return true;
}

static bool take_word(char **rest, const char *word)
{
    size_t length = strlen(word);
    bool found = strncmp(*rest, word, length) == 0;
    *rest += found ? length + ((*rest)[length] == ' ') : 0;
    return found;
}

// "texture float2 5x7 filter normalized wrap mirror: ", up to and with the colon.
static bool read_object(Reader *reader, const char **cursor, Form *form)
{
    char *rest = (char *)*cursor;
    bool is_texture = take_word(&rest, "texture ");
    if (!is_texture && !take_word(&rest, "surface "))
        return true;
    FormObject *added = ARENA_NEW(reader->arena, FormObject);
    added->object =
        (DeviceObject){is_texture ? OBJECT_TEXTURE : OBJECT_SURFACE, .buffer = &added->buffer};
    added->buffer.name = "texels";
    ArrayType *array = &added->buffer.type;
    char name[16] = "";
    sscanf(rest, "%15s", name);
    array->element = type_find_builtin(name);
    rest += strlen(name);
    do
        array->shape.extents[array->shape.rank++] = strtoul(rest + 1, &rest, 10);
    while (*rest == 'x' && array->shape.rank < TEXTURE_MAX_RANK);
    take_word(&rest, " ");

    static const char *const MODES[] = {[ADDRESS_CLAMP] = "clamp",
                                        [ADDRESS_WRAP] = "wrap",
                                        [ADDRESS_MIRROR] = "mirror",
                                        [ADDRESS_BORDER] = "border"};
    Texture *texture = &added->object.texture;
    texture->in_linear_memory = take_word(&rest, "linear");
    texture->filters = take_word(&rest, "filter");
    texture->reads_normalized = take_word(&rest, "scaled");
    texture->normalized_coordinates = take_word(&rest, "normalized");
    for (unsigned axis = 0; axis < array->shape.rank; axis++) {
        AddressMode mode = 0;
        while (mode < COUNT_OF(MODES) && !take_word(&rest, MODES[mode]))
            mode++;
        texture->address[axis] =
            mode < COUNT_OF(MODES) ? mode : texture->address[axis ? axis - 1 : 0];
    }
    texture->border = strtod(rest, &rest);
    if (!array->element || !take_word(&rest, ":"))
        return INVALID(reader->error, reader->where, "bad object in %s", form->text);
    const ScalarInfo *channel = scalar_info(array->element->leaves[0].scalar);
    const char *kind = channel->is_real ? channel->name : channel->size == 4 ? "b32" : "b16";
    added->channel = kind_find(kind, strlen(kind));
    form->object = added;
    form->stores = strstr(rest, "sust.") || strstr(rest, "sured.");
    *cursor = rest;
    return object_check(&added->object, reader->error);
}

static bool add_form(Reader *reader, const char *text)
{
    Form *form = LIST_ADD(reader->arena, reader->forms);
    form->where = reader->where;
    form->text = text;
    Text code = {0};
    const char *cursor = string_starts_with(text, "of ") ? text + strcspn(text, ":") + 1 : text;
    bool ok = read_object(reader, &cursor, form);
    while (ok && *cursor) {
        if (*cursor == '?' || *cursor == '=')
            ok = add_operands(reader, &cursor, form, &code);
        else
            text_add_char(&code, *cursor++);
    }
    if (form->stores && form->outputs.count < FORM_MAX_OPERANDS)
        form->outputs.kinds[form->outputs.count++] = kind_find("b64", 3);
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
    "(.param .u64 inputs, .param .u64 outputs, .param .u64 scratch, .param .u64 object)\n"
    "{\n"
    ".reg .pred %p; .reg .b16 %h; .reg .b32 %r, %s;\n"
    ".reg .b64 %x, %in, %out, %step, %global, %shared, %global_tile, %shared_tile;\n"
    ".reg .b64 %y, %descriptor, %object; ld.param.u64 %object, [object];\n"
    "mov.u32 %r, %nctaid.x; mul.wide.u32 %step, %r, 1024;\n"
    "mov.u32 %r, %tid.x; mov.u32 %s, %ctaid.x; mad.lo.u32 %s, %s, 128, %r;\n"
    "ld.param.u64 %in, [inputs]; mad.wide.u32 %in, %s, 8, %in;\n"
    "ld.param.u64 %out, [outputs]; mad.wide.u32 %out, %s, 8, %out;\n";

static const char SCRATCH_PROLOGUE[] =
    ".shared .align 1024 .b8 tiles[8192];\n"
    "ld.param.u64 %x, [scratch]; mad.wide.u32 %global, %s, 64, %x;\n"
    "and.b32 %s, %s, -32; mad.wide.u32 %global_tile, %s, 64, %x;\n"
    "mov.u64 %x, tiles; mad.wide.u32 %shared, %r, 64, %x;\n"
    "and.b32 %r, %r, -32; mad.wide.u32 %shared_tile, %r, 64, %x;\n"
    "shr.u64 %descriptor, %x, 4; and.b64 %descriptor, %descriptor, 0x3FFF;\n";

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
    text_add(ptx, ".version 8.7\n.target sm_90a\n.address_size 64\n");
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
