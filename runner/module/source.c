// Reads a kernel's declaration from the C++ or Python file that its line information names. That
// needs no compiler, and gives names and built-in types. The file may have been edited since it
// was compiled, so it counts only where the kernel is defined on the very line that the PTX gives,
// with parameters that fit. What the text leaves open is asked of the compiler: see layout.c.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "module/memo.h"
#include "module/names.h"
#include "module/triton.h"

enum { LARGEST_SOURCE = 16 << 20, MOST_SOURCES = 64, LONGEST_LIST = 256 /* lines */ };
enum { SHORTEST_MISSPELT = 4 }; // BM and BMN are different macros

typedef struct SourceText {
    const char *text; // with comments blanked out; NULL where there is no such file
    bool is_python;
    LIST(const char *) lines;
} SourceText;

typedef struct WrittenParam {
    const char *name; // NULL where it has none
    const char *type; // NULL in Python, and where the name lies within the type
} WrittenParam;

typedef LIST(WrittenParam) WrittenParams;

// Where the comment that starts at `at` ends; `at` where none does.
static char *comment_end(char *at, bool is_python)
{
    if (is_python ? *at == '#' : string_starts_with(at, "//"))
        return strchrnul(at, '\n');
    if (is_python || !string_starts_with(at, "/*"))
        return at;
    char *end = strstr(at + strlen("/*"), "*/");
    return end ? end + strlen("*/") : strchr(at, '\0');
}

static void blank_comments(char *at, bool is_python)
{
    for (bool is_quoted = false; *at;) {
        char *end = is_quoted ? at : comment_end(at, is_python);
        if (end == at) {
            is_quoted = *at != '\n' && is_quoted != (*at == '"');
            at++;
        }
        for (; at < end; at++)
            *at = *at == '\n' ? '\n' : ' ';
    }
}

static const SourceText *read_text(const Program *program, const char *path)
{
    ProgramStore *store = program->store;
    SourceText *source = map_get(&program->memo->sources, path);
    if (source)
        return source;
    source = ARENA_NEW(&store->arena, SourceText);
    path = arena_string(&store->arena, path);
    source->is_python = path_has_extension(path, ".py");
    map_put(&program->memo->sources, &store->arena, path, source);
    struct stat status;
    if (!stamps_add(&store->inputs, &store->arena, path) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return source;
    Text text = {0};
    Error *ignored = memory_alloc(1, sizeof *ignored);
    if (file_read(path, "source", LARGEST_SOURCE, &text, ignored)) {
        char *copy = arena_string(&store->arena, text_string(&text));
        blank_comments(copy, source->is_python);
        source->text = copy;
        *LIST_ADD(&store->arena, &source->lines) = copy;
        for (const char *at = copy; (at = strchr(at, '\n'));)
            *LIST_ADD(&store->arena, &source->lines) = ++at;
    }
    free(ignored);
    text_free(&text);
    return source;
}

// The file of a .file directive: where that says, or else beside the module.
static const SourceText *find_text(const Program *program, const ProgramFile *file,
                                   const char *path)
{
    Arena arena = {0};
    const char *folder = path_folder(&arena, file->path);
    const SourceText *source =
        read_text(program, file->is_compiled ? path : path_join(&arena, folder, path));
    if (!source->text)
        source = read_text(program, path_join(&arena, folder, path_name(path)));
    arena_free(&arena);
    return source->text ? source : NULL;
}

// The file and line of the kernel's first .loc, which compilers put at its definition.
static const SourceText *find_definition_line(const Program *program, const Kernel *kernel,
                                              size_t *line)
{
    if (!kernel->function || !kernel->file->ptx->files.count)
        return NULL;
    const char *text = kernel->file->ptx->text;
    const char *end = text + kernel->function->body.end;
    const char *loc = text + kernel->function->body.start;
    while ((loc = memmem(loc + 1, (size_t)(end - loc - 1), ".loc", strlen(".loc"))) &&
           !isspace((unsigned char)loc[strlen(".loc")]))
        ;
    if (!loc)
        return NULL;
    char *rest = NULL;
    const char *path =
        ptx_source_file(kernel->file->ptx, (uint32_t)strtoul(loc + strlen(".loc"), &rest, 10));
    *line = strtoul(rest, NULL, 10);
    const SourceText *source = path ? find_text(program, kernel->file, path) : NULL;
    return source && *line > 0 && *line <= source->lines.count ? source : NULL;
}

static const char *skip_space(const char *at)
{
    while (isspace((unsigned char)*at))
        at++;
    return at;
}

static const char *skip_word(const char *at)
{
    while (is_word_char(*at))
        at++;
    return at;
}

// The next place from `at` up to `end` where `word` stands as a whole word, or NULL.
static const char *find_word(const char *text, const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    for (; length && at < end && (at = memmem(at, (size_t)(end - at), word, length)); at++) {
        if ((at == text || !is_word_char(at[-1])) && !is_word_char(at[length]))
            return at;
    }
    return NULL;
}

// The comma or closing bracket that ends the item at `at`; else the end of the text.
static const char *item_end(const char *at)
{
    for (long depth = 0; *at; at++) {
        if (depth <= 0 && strchr(",)}", *at))
            break;
        depth += (strchr("([{<", *at) != NULL) - (strchr(")]}>", *at) != NULL);
    }
    return at;
}

// The name is the last word before any default, but for one in brackets, as in `float (*p)[4]`.
static WrittenParam read_cpp_param(Arena *arena, const char *item)
{
    const char *end = strchrnul(item, '=');
    const char *name = NULL;
    long depth = 0;
    for (const char *at = item; at < end; at = MAX_OF(skip_word(at), at + 1)) {
        if (is_word_char(*at) && (depth == 0 || (depth == 1 && at[-1] == '*')))
            name = at;
        depth += (strchr("([<", *at) != NULL) - (strchr(")]>", *at) != NULL);
    }
    const char *whole = name_normalize(arena, arena_slice(arena, item, (size_t)(end - item)));
    if (!name || name == skip_space(item) || source_builtin_type(whole, strlen(whole)) ||
        string_ends_with(whole, "*"))
        return (WrittenParam){.type = whole};
    WrittenParam param = {.name = arena_slice(arena, name, (size_t)(skip_word(name) - name))};
    const char *after = skip_space(skip_word(name));
    const char *type = arena_slice(arena, item, (size_t)(name - item));
    if (after >= end || *after == '[')
        param.type =
            name_normalize(arena, arena_printf(arena, "%s%s", type, after < end ? "*" : " "));
    return param;
}

// Leaves out Triton's constexpr arguments, which are compiled in. Gives the closing parenthesis.
static const char *read_params(Arena *arena, const SourceText *source, const char *at,
                               WrittenParams *params)
{
    for (; *at == '(' || *at == ','; at = item_end(at + 1)) {
        const char *start = skip_space(at + 1);
        const char *item = arena_slice(arena, start, (size_t)(item_end(start) - start));
        if (strchr(item, '#')) // the preprocessor decides
            return NULL;
        if (source->is_python && *item && !strstr(item, "constexpr"))
            LIST_ADD(arena, params)->name =
                arena_slice(arena, item, (size_t)(skip_word(item) - item));
        else if (!source->is_python && *item)
            *LIST_ADD(arena, params) = read_cpp_param(arena, item);
    }
    return *at == ')' ? at : NULL;
}

static const char *line_start(const SourceText *source, size_t line)
{
    return line <= source->lines.count ? source->lines.items[MAX_OF(line, 1) - 1]
                                       : strchr(source->lines.items[source->lines.count - 1], '\0');
}

// The parameters of the definition whose heading takes in `line`. The line of a Python function
// may also be that of its decorator.
static bool read_definition(Arena *arena, const SourceText *source, const Kernel *kernel,
                            size_t line, WrittenParams *params)
{
    const char *name = name_without_scopes(arena_slice(
        arena, kernel->source_name, name_length_without_arguments(kernel->source_name)));
    const char *end = line_start(source, line + 1 + source->is_python);
    const char *latest = NULL;
    for (const char *at = line_start(source, line - MIN_OF(line, LONGEST_LIST));
         (at = find_word(source->text, at, end, name)); at++) {
        if (*skip_space(at + strlen(name)) == '(')
            latest = at;
    }
    const char *closing =
        latest ? read_params(arena, source, skip_space(latest + strlen(name)), params) : NULL;
    const char *body = closing ? skip_space(closing + 1) : NULL;
    return body && *body && strchr(source->is_python ? ":-" : "{", *body) &&
           body >= line_start(source, line - source->is_python);
}

static bool fits(const Param *compiled, const char *type)
{
    Param written = {.size = compiled->size};
    if (!type)
        return true;
    param_apply_source_type(&written, type);
    bool is_real = compiled->type && scalar_info(compiled->type->leaves[0].scalar)->is_real;
    if (written.is_pointer)
        return compiled->size == sizeof(uint64_t) && !is_real;
    if (!source_builtin_type(type, strlen(type)))
        return true;
    return written.value_type &&
           (!compiled->type ||
            is_real == scalar_info(written.value_type->leaves[0].scalar)->is_real);
}

static bool apply_text(const Program *program, Kernel *kernel)
{
    Arena *arena = &program->store->arena;
    size_t line = 0;
    WrittenParams written = {0};
    const SourceText *source = find_definition_line(program, kernel, &line);
    if (!source || !read_definition(arena, source, kernel, line, &written))
        return false;
    // Without its metadata, only the source says where Triton's own parameters start.
    if (kernel->producer == PRODUCER_TRITON && !kernel->triton &&
        written.count > kernel_visible_params(kernel) && written.count <= kernel->param_count)
        kernel->hidden_params = kernel->param_count - written.count;
    if (written.count != kernel_argument_count(kernel))
        return false;
    for (size_t i = 0; !source->is_python && i < written.count; i++) {
        if (!kernel->params[i].source_type && !fits(&kernel->params[i], written.items[i].type))
            return false;
    }
    for (size_t i = 0, at = 0; i < written.count; i++, at = kernel_next_argument(kernel, at)) {
        Param *param = &kernel->params[at];
        param->source_name = param->source_name ? param->source_name : written.items[i].name;
        if (!param->source_type && written.items[i].type)
            param_apply_source_type(param, written.items[i].type);
    }
    return true;
}

static bool has_open_type(const Kernel *kernel)
{
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        if (!param->value_type && !param->pointee && !param_points_at_void(param))
            return true;
    }
    return false;
}

void kernel_read_source(const Program *program, const Kernel *found)
{
    KernelMemo *memo = &program->memo->kernels[found->index];
    Kernel *kernel = &program->kernels.items[found->index];
    if (memo->has_read_source)
        return;
    memo->has_read_source = true;
    if (kernel->producer == PRODUCER_TRITON)
        triton_complete(program, kernel);
    bool has_text = apply_text(program, kernel);
    if (kernel->producer == PRODUCER_OTHER && kernel->param_count &&
        (!has_text || has_open_type(kernel)))
        kernel_apply_declaration(program, kernel);
    // Compilers number them; PTX written by hand has real names.
    for (size_t i = 0; kernel->producer == PRODUCER_OTHER && i < kernel->param_count; i++) {
        Param *param = &kernel->params[i];
        if (!param->source_name && param->name && !strstr(param->name, "param"))
            param->source_name = param->name;
    }
}

// Where the statement or block that `at` lies in starts.
static const char *statement_start(const char *text, const char *at)
{
    while (at > text && !strchr(";{}", at[-1]))
        at--;
    return at;
}

// Finds the next place where `word` stands in the user's files of a module. Starts zeroed.
typedef struct WordSearch {
    size_t next_file;
    const SourceText *source;
    const char *at;
} WordSearch;

static bool find_next(const Program *program, const ProgramFile *file, const char *word,
                      WordSearch *search)
{
    for (;;) {
        const SourceText *source = search->source;
        if (source &&
            (search->at = find_word(source->text, search->at ? search->at + 1 : source->text,
                                    line_start(source, SIZE_MAX), word)))
            return true;
        if (!file->ptx || search->next_file >= MIN_OF(file->ptx->files.count, MOST_SOURCES))
            return false;
        const char *path = file->ptx->files.items[search->next_file++].path;
        search->source = ptx_is_toolkit_file(path) ? NULL : find_text(program, file, path);
    }
}

static const char *symbol_keyword(const Symbol *symbol)
{
    return symbol->space == PTX_CONST ? "__constant__" : "__device__";
}

bool symbol_has_source_initializer(const Program *program, const Symbol *symbol)
{
    const char *name = name_without_scopes(symbol->source_name);
    for (WordSearch search = {0}; find_next(program, symbol->file, name, &search);) {
        const char *after = skip_space(search.at + strlen(name));
        while (*after == '[' && strchr(after, ']'))
            after = skip_space(strchr(after, ']') + 1);
        if (*after != '{' && (*after != '=' || after[1] == '='))
            continue;
        const char *text = search.source->text;
        if (find_word(text, statement_start(text, search.at), search.at, symbol_keyword(symbol)))
            return true;
    }
    return false;
}

// The type in front of the name that `search` has found, if that is a declaration after `keyword`.
static const char *declared_spelling(Arena *arena, const WordSearch *search, const char *keyword)
{
    const char *text = search->source->text;
    const char *at = find_word(text, statement_start(text, search->at), search->at, keyword);
    if (!at)
        return NULL;
    at += strlen(keyword);
    return name_normalize(arena, arena_slice(arena, at, (size_t)(search->at - at)));
}

const Type *symbol_source_integer(const Program *program, const Symbol *symbol)
{
    const char *name = name_without_scopes(symbol->source_name);
    Arena arena = {0};
    const Type *type = NULL;
    size_t declarations = 0; // several namespaces may have the name
    for (WordSearch search = {0}; find_next(program, symbol->file, name, &search);) {
        const char *spelling = declared_spelling(&arena, &search, symbol_keyword(symbol));
        if (spelling && declarations++ == 0)
            type = source_builtin_type(spelling, strlen(spelling));
    }
    arena_free(&arena);
    bool fits = type && type_is_scalar(type) && type->size == symbol->size &&
                !scalar_info(type->leaves[0].scalar)->is_real;
    return fits && declarations == 1 ? type : NULL;
}

// One of the files that the program was made from; NULL where it is not the user's.
static const SourceText *read_input(const Program *program, size_t index)
{
    Stamp input = program->store->inputs.items[index];
    const SourceText *source = input.state.size && !ptx_is_toolkit_file(input.path)
                                   ? read_text(program, input.path)
                                   : NULL;
    return source && source->text ? source : NULL;
}

// The text from `template` to the name at `at`, on one line, if that declares a kernel.
static const char *template_heading(const char *text, const char *at, const char *name,
                                    Arena *arena)
{
    const char *end = at + strlen(name);
    const char *start =
        *skip_space(end) == '(' ? find_word(text, statement_start(text, at), at, "template") : NULL;
    if (!start || !find_word(text, start, at, "__global__"))
        return NULL;
    Text line = {0};
    for (; start < end; start = MAX_OF(skip_space(start), start + 1))
        text_add_char(&line, isspace((unsigned char)*start) ? ' ' : *start);
    return text_finish(&line, arena);
}

const char *program_find_template(const Program *program, const char *name, Arena *arena)
{
    const Stamps *inputs = &program->store->inputs;
    size_t count = program->store->compiler ? inputs->count : 0; // reading a file adds it again
    for (size_t i = 0; i < count; i++) {
        const SourceText *source = read_input(program, i);
        const char *end = source ? line_start(source, SIZE_MAX) : NULL;
        for (const char *at = source ? source->text : NULL;
             at && (at = find_word(source->text, at, end, name)); at++) {
            const char *heading = template_heading(source->text, at, name, arena);
            if (heading)
                return heading;
        }
    }
    return NULL;
}

// Another letter or digit in one place makes another macro, as with USE_FP16 and USE_BF16.
static bool is_misspelling(const char *typed, const char *name)
{
    size_t same = 0;
    while (typed[same] && tolower((unsigned char)typed[same]) == tolower((unsigned char)name[same]))
        same++;
    const char *a = typed + same;
    const char *b = name + same;
    bool is_extra = *a && !isdigit((unsigned char)*a) && strcasecmp(a + 1, b) == 0;
    bool is_missing = *b && !isdigit((unsigned char)*b) && strcasecmp(a, b + 1) == 0;
    bool is_swapped = a[0] && b[0] && a[0] == b[1] && a[1] == b[0] && strcasecmp(a + 2, b + 2) == 0;
    return (!*a && !*b) ||
           (strlen(typed) >= SHORTEST_MISSPELT && (is_extra || is_missing || is_swapped));
}

// Among the macros that the preprocessor is asked about.
static const char *find_misspelt_in(const SourceText *source, const char *typed, Arena *arena)
{
    static const char *const TESTS[] = {"ifndef", "ifdef", "defined"};
    const char *end = line_start(source, SIZE_MAX);
    for (size_t i = 0; i < COUNT_OF(TESTS); i++) {
        for (const char *at = source->text; (at = find_word(source->text, at, end, TESTS[i]));) {
            at += strlen(TESTS[i]);
            at += strspn(at, " \t(");
            const char *name = arena_slice(arena, at, (size_t)(skip_word(at) - at));
            if (is_misspelling(typed, name))
                return name;
        }
    }
    return NULL;
}

const char *program_find_misspelt_macro(const Program *program, const char *typed, Arena *arena)
{
    const Stamps *inputs = &program->store->inputs;
    size_t count = inputs->count; // reading a file adds it again
    for (size_t i = 0; i < count; i++) {
        const SourceText *source = read_input(program, i);
        const char *name = source ? find_misspelt_in(source, typed, arena) : NULL;
        if (name)
            return name;
    }
    return NULL;
}

// Counts from the start of the braces. False where some value is not a plain number.
static bool count_enumerators(const char *at, const char *wanted, long long *value)
{
    for (*value = 0; at <= wanted; at = item_end(at) + 1, ++*value) {
        const char *after = skip_space(skip_word(skip_space(at)));
        char *end = (char *)after;
        if (*after == '=')
            *value = strtoll(after + 1, &end, 0);
        if (skip_space(end) != item_end(at) || llabs(*value / 2) > INT32_MAX)
            return false;
        if (skip_space(at) == wanted)
            return true;
    }
    return false;
}

bool kernel_find_enumerator(const Program *program, const Kernel *kernel, const char *type,
                            const char *name, long long *value)
{
    for (WordSearch search = {0};
         find_next(program, kernel->file, name_without_scopes(name), &search);) {
        const char *text = search.source->text;
        const char *list = statement_start(text, search.at);
        const char *heading =
            list > text && list[-1] == '{' ? statement_start(text, list - 1) : NULL;
        if (heading && find_word(text, heading, list, "enum") &&
            find_word(text, heading, list, name_without_scopes(type)))
            return count_enumerators(list, search.at, value);
    }
    return false;
}
