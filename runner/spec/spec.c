// inih decides what is a section, a key and a value. It is given one logical line at a time, from
// lines.c. Stock inih cuts long lines and section names, splits `ns::name` at the colon, and ends a
// value at a ` ;` inside quotes, so such parts are kept aside, and put back into what it reports.
#include "spec/spec.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/map.h"
#include "spec/lines.h"
#include "spec/schema.h"
#include "spec/structure.h"

// Stands in for a part of the line that is kept aside.
#define KEPT_ASIDE "\x01"
// inih reports a section only along with a key, so a line is followed by this one.
#define SECTION_PROBE "\nprobe="

// How many bytes of a line inih is shown: within its 50 for a section's name, and 200 for a line.
enum { SHOWN_OF_HEADER = 44, SHOWN_OF_LINE = 180, SHOWN_IN_MESSAGE = 60 };

typedef struct SpecParser {
    Spec *spec;
    Text line;
    Location where;
    Text shown;            // the line as inih sees it
    Text kept;             // what each KEPT_ASIDE in it stands for, with a NUL after each
    const char *next_kept; // the first of those that has not been put back
    Text section, key, value;
    unsigned reports; // how many keys inih found, the probe included
    Arena scratch;
    Map keys; // of the last section, to the Location of each
    Error *error;
} SpecParser;

static void keep_aside_what_inih_would_cut(SpecParser *parser)
{
    const char *line = parser->line.bytes;
    const char *shown_end =
        line + MIN_OF(parser->line.length, *line == '[' ? SHOWN_OF_HEADER : SHOWN_OF_LINE);
    const char *first_equals = strchr(line, '=');
    const char *last_bracket = strrchr(line, ']');
    text_truncate(&parser->shown, 0);
    text_truncate(&parser->kept, 0);
    bool was_kept = false;
    for (const char *at = line; *at; at++) {
        bool is_kept = at != first_equals && at != last_bracket &&
                       (at >= shown_end || strchr(":;]\n" KEPT_ASIDE, *at));
        if (is_kept && !was_kept)
            text_add(&parser->shown, KEPT_ASIDE);
        if (was_kept && !is_kept)
            text_add_char(&parser->kept, '\0');
        text_add_char(is_kept ? &parser->kept : &parser->shown, *at);
        was_kept = is_kept;
    }
    parser->next_kept = text_string(&parser->kept);
}

// Sets `out` to what inih reported, with the parts put back, and without white space at its end.
static void restore(SpecParser *parser, const char *reported, Text *out)
{
    text_truncate(out, 0);
    for (; *reported; reported++) {
        if (*reported == *KEPT_ASIDE) {
            text_add(out, parser->next_kept);
            parser->next_kept += strlen(parser->next_kept) + 1;
        } else {
            text_add_char(out, *reported);
        }
    }
    while (out->length > 0 && isspace((unsigned char)out->bytes[out->length - 1]))
        text_truncate(out, out->length - 1);
}

static int hear_inih(void *context, const char *section, const char *key, const char *value)
{
    SpecParser *parser = context;
    if (parser->reports++ == 0) {
        restore(parser, section, &parser->section);
        restore(parser, key, &parser->key);
        restore(parser, value, &parser->value);
    }
    return true;
}

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t\f\v");
}

// The place of the last `length` bytes of the line.
static Location place_of_last(const SpecParser *parser, size_t length)
{
    const Text *line = &parser->line;
    Location where = parser->where;
    where.column +=
        (unsigned)(utf8_length(line->bytes) - utf8_length(line->bytes + line->length - length));
    return where;
}

static bool add_section(SpecParser *parser)
{
    Location where = parser->where;
    const char *rest = strrchr(parser->line.bytes, ']') + 1;
    if (*rest)
        return INVALID(parser->error, where,
                       "unexpected '%.*s' after the section's header; keys go on lines of their "
                       "own, and a comment needs a space before its ';' or '#'",
                       SHOWN_IN_MESSAGE, rest);
    const char *header = after_blanks(text_string(&parser->section));
    const char *word = arena_slice(&parser->scratch, header, strcspn(header, " \t\f\v"));
    const char *name = after_blanks(header + strlen(word));
    const SectionRule *rule = schema_find_section(word, strlen(word));
    if (!rule)
        return schema_refuse_section(word, where, parser->error);
    if (*name && !(rule->traits & (SECTION_MAY_BE_NAMED | SECTION_NEEDS_NAME)))
        return INVALID(parser->error, place_of_last(parser, strlen(name) + 1),
                       "[%s] takes no name; write [%s]", rule->word, rule->word);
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

static bool add_entry(SpecParser *parser)
{
    Spec *spec = parser->spec;
    Location where = parser->where;
    const char *key = text_string(&parser->key);
    const char *value = after_blanks(text_string(&parser->value));
    if (!*key)
        return INVALID(parser->error, where, "the key before '=' is missing");
    if (spec->sections.count == 0)
        return INVALID(parser->error, where,
                       "'%.*s' stands above the first section; put a header such as [module] or "
                       "[vars] above it",
                       SHOWN_IN_MESSAGE, key);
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
    *LIST_ADD(&spec->arena, &section->entries) = (Entry){
        key, arena_string(&spec->arena, value), where, place_of_last(parser, strlen(value))};
    return true;
}

static const char *cure_for_stray_line(const char *text)
{
    if (string_starts_with(text, "//") || string_starts_with(text, "/*"))
        return "a comment starts with ';' or '#'";
    if (text[strcspn(text, ":([{")] == ':' && !strstr(text, "::"))
        return "write '=' after the key, not ':'";
    if (isalpha((unsigned char)*text) && !strpbrk(text, ",()[]{}+*/"))
        return "put '=' and a value after the key";
    return "a value goes on to the next line only while a bracket is open or its line ends in ','";
}

static bool parse_line(SpecParser *parser)
{
    const char *line = parser->line.bytes;
    keep_aside_what_inih_would_cut(parser);
    text_add(&parser->shown, SECTION_PROBE);
    parser->reports = 0;
    bool is_valid = ini_parse_string(parser->shown.bytes, hear_inih, parser) == 0;
    if (is_valid && !string_starts_with(line, "//"))
        return parser->reports == 1 ? add_section(parser) : add_entry(parser);
    if (*line == '[')
        return INVALID(parser->error, parser->where, "this section's header lacks its closing ']'");
    return INVALID(parser->error, parser->where,
                   "expected 'key = value' or '[section]', found '%.*s'; %s", SHOWN_IN_MESSAGE,
                   line, cure_for_stray_line(line));
}

static bool parse_text(Spec *spec, size_t length, Error *error)
{
    LineReader reader = {
        .next = spec->text, .end = spec->text + length, .where = {spec->path, 1, 1}};
    SpecParser parser = {.spec = spec, .error = error};
    bool ok = line_read(&reader, &parser.line, &parser.where, error);
    while (ok && parser.line.length > 0)
        ok = parse_line(&parser) && line_read(&reader, &parser.line, &parser.where, error);
    Text *texts[] = {&parser.line,    &parser.shown, &parser.kept,
                     &parser.section, &parser.key,   &parser.value};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
    arena_free(&parser.scratch);
    return ok && structure_check(spec, error);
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
    static const char *const MODULES[] = {".ptx", ".cubin", ".fatbin", ".cu", ".cuh"};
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
