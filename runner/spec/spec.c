// inih parses the spec, but stock inih cuts long lines, splits `ns::name` at the colon, ends a
// value at a ` ;` inside quotes, and reports neither an empty nor a repeated section. So it is fed
// one clean logical line at a time, and what would not come through intact is kept aside.
#include "spec/spec.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/map.h"
#include "spec/lines.h"
#include "spec/schema.h"
#include "spec/structure.h"

// Stands in for a key or value that is kept aside.
#define KEPT_ASIDE "\x01"

// The longest key, value or section word that goes through inih, well within its line and its
// section name.
enum { LONGEST_PASSED = 48 };

typedef struct Parser {
    Spec *spec;
    LineReader reader;
    Line line;
    bool announcing; // a header was just passed; a stand-in key follows, so that inih reports it
    Arena scratch;
    Map keys; // of the last section, to the Location of each
    Error *error;
    bool failed;
} Parser;

static const char *passable(const Text *text, const char *troublesome)
{
    const char *string = text_string(text);
    bool passes = text->length <= LONGEST_PASSED && !strpbrk(string, troublesome);
    return passes ? string : KEPT_ASIDE;
}

static const char *restored(const char *passed, const Text *kept)
{
    return string_equals(passed, KEPT_ASIDE) ? text_string(kept) : passed;
}

static char *feed_inih(char *buffer, int size, void *context)
{
    Parser *parser = context;
    Line *line = &parser->line;
    if (parser->announcing) {
        snprintf(buffer, (size_t)size, "name=%s", passable(&line->value, ";"));
        return buffer;
    }
    parser->failed = parser->failed || !line_read(&parser->reader, line, parser->error);
    if (parser->failed || line->kind == LINE_END)
        return NULL;
    parser->announcing = line->kind == LINE_HEADER;
    if (parser->announcing)
        snprintf(buffer, (size_t)size, "[%s]", passable(&line->key, ";"));
    else
        snprintf(buffer, (size_t)size, "%s=%s", passable(&line->key, ";:="),
                 passable(&line->value, ";\n"));
    return buffer;
}

static bool add_section(Parser *parser, const char *word, const char *name)
{
    Location where = parser->line.where;
    const SectionRule *rule = schema_find_section(word, strlen(word));
    if (!rule)
        return schema_refuse_section(word, where, parser->error);
    if (*name && !(rule->traits & (SECTION_MAY_BE_NAMED | SECTION_NEEDS_NAME)))
        return INVALID(parser->error, parser->line.value_where, "[%s] takes no name; write [%s]",
                       rule->word, rule->word);
    if (!*name && (rule->traits & SECTION_NEEDS_NAME))
        return INVALID(parser->error, where, "[%s] needs a name, as in [%s NAME]", rule->word,
                       rule->word);

    Spec *spec = parser->spec;
    Section *section = LIST_ADD(&spec->arena, &spec->sections);
    section->kind = rule->kind;
    section->name = *name ? arena_string(&spec->arena, name) : NULL;
    section->where = where;
    parser->keys = (Map){0};
    arena_free(&parser->scratch);
    return true;
}

static bool add_entry(Parser *parser, const char *key, const char *value)
{
    Spec *spec = parser->spec;
    Location where = parser->line.where;
    if (spec->sections.count == 0)
        return INVALID(parser->error, where,
                       "'%.*s' stands above the first section; put a header such as [module] or "
                       "[vars] above it",
                       LONGEST_PASSED, key);
    Section *section = &spec->sections.items[spec->sections.count - 1];
    const SectionRule *home = schema_section(section->kind);
    const KeyRule *rule = schema_find_key(section->kind, key);
    if (!rule && !(home->traits & SECTION_USER_KEYS))
        return schema_refuse_key(section->kind, key, where, parser->error);

    key = rule ? rule->key : arena_string(&spec->arena, key);
    const Location *first = map_get(&parser->keys, key);
    if (first)
        return INVALID(parser->error, where,
                       "'%s' is given twice in this [%s], first on line %u; remove one", key,
                       home->word, first->line);
    if (!*value && !(rule && rule->use == KEY_MAY_BE_EMPTY))
        return INVALID(parser->error, where,
                       "'%s' has no value; start one on this line, or write \"\" for empty text",
                       key);
    map_put(&parser->keys, &parser->scratch, key,
            arena_copy(&parser->scratch, &where, sizeof where));
    *LIST_ADD(&spec->arena, &section->entries) =
        (Entry){key, arena_string(&spec->arena, value), where, parser->line.value_where};
    return true;
}

static int hear_inih(void *context, const char *section, const char *key, const char *value)
{
    Parser *parser = context;
    const Line *line = &parser->line;
    value = restored(value, &line->value);
    bool ok = parser->announcing ? add_section(parser, restored(section, &line->key), value)
                                 : add_entry(parser, restored(key, &line->key), value);
    parser->announcing = false;
    parser->failed = !ok;
    return ok;
}

static bool parse_text(Spec *spec, size_t length, Error *error)
{
    Parser parser = {
        .spec = spec,
        .reader = {.next = spec->text, .end = spec->text + length, .where = {spec->path, 1, 1}},
        .error = error,
    };
    int refused = ini_parse_stream(feed_inih, &parser, hear_inih, &parser);
    line_free(&parser.line);
    arena_free(&parser.scratch);
    if (refused && !parser.failed)
        return INVALID(error, ((Location){.file = spec->path}), "this is not an INI file");
    return !parser.failed && structure_check(spec, error);
}

bool spec_parse(const char *path, const char *bytes, size_t size, Spec *spec, Error *error)
{
    bool is_dash = string_equals(path, "-");
    int descriptor = is_dash ? STDIN_FILENO : path_descriptor(path);
    spec->from_stdin = descriptor == STDIN_FILENO;
    spec->path = arena_string(&spec->arena, is_dash ? "<stdin>" : path);
    // A shell's <(...) lies in no folder, just as standard input does not.
    spec->folder = descriptor >= 0 ? "." : path_folder(&spec->arena, path);
    if (size > LARGEST_SPEC)
        return INVALID(error, NOWHERE, "the spec '%s' is larger than the limit of %s", spec->path,
                       byte_size(LARGEST_SPEC).text);
    Text text = {0};
    bool decoded = encoding_decode(spec->path, bytes, size, &text, error);
    size_t length = text.length;
    spec->text = text_finish(&text, &spec->arena);
    return decoded && parse_text(spec, length, error);
}

bool spec_read(const char *path, Spec *spec, Error *error)
{
    static const char *const MODULES[] = {".ptx", ".cubin", ".fatbin", ".cu"};
    for (size_t i = 0; i < COUNT_OF(MODULES); i++) {
        if (path_has_extension(path, MODULES[i]))
            return INVALID(error, NOWHERE,
                           "'%s' is a module, not a spec; `ptxrun init` writes a spec for it",
                           path);
    }
    Text contents = {0};
    bool ok = file_read(path, "spec", LARGEST_SPEC, &contents, error) &&
              spec_parse(path, text_string(&contents), contents.length, spec, error);
    text_free(&contents);
    return ok;
}

void spec_free(Spec *spec)
{
    arena_free(&spec->arena);
    *spec = (Spec){0};
}

const Entry *section_find(const Section *section, const char *key)
{
    for (size_t i = 0; i < section->entries.count; i++) {
        if (string_equals(section->entries.items[i].key, key))
            return &section->entries.items[i];
    }
    return NULL;
}
