// Workflow commands of GitHub Actions.
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "commands/test/views.h"

bool github_is_watching(void)
{
    const char *setting = getenv("GITHUB_ACTIONS");
    return setting && string_equals(setting, "true");
}

// The runner obeys "::" at the start of a line, however indented, and "##[" anywhere.
void github_disarm(Text *text)
{
    Text safe = {0};
    bool at_start = true;
    for (const char *c = text_string(text); *c; c++) {
        text_add_char(&safe, *c);
        if ((at_start && string_starts_with(c, "::")) || string_starts_with(c, "##["))
            text_add_char(&safe, ' ');
        at_start = *c == '\n' || (at_start && (*c == ' ' || *c == '\t'));
    }
    text_free(text);
    *text = safe;
}

static void add_escaped(Text *out, const char *string, const char *special)
{
    Text printable = {0};
    encoding_add_printable(&printable, string, strlen(string));
    for (const char *c = text_string(&printable); *c; c++) {
        if (*c == '%' || *c == '\n' || strchr(special, *c))
            text_printf(out, "%%%02X", (unsigned)*c);
        else
            text_add_char(out, *c);
    }
    text_free(&printable);
}

// GitHub finds a file by its path from the top of the checkout.
static void add_file(Text *out, const char *path)
{
    const char *workspace = getenv("GITHUB_WORKSPACE");
    char *top = workspace ? realpath(workspace, NULL) : NULL;
    char *full = top ? realpath(path, NULL) : NULL;
    if (full && string_starts_with(full, top) && full[strlen(top)] == '/')
        path = full + strlen(top) + 1;
    add_escaped(out, path, ":,");
    free(top);
    free(full);
}

// `test` is NULL for what concerns no single case.
static void add_annotation(Text *out, const char *level, const SuiteCase *test, Location where,
                           const char *message)
{
    text_printf(out, "::%s ", level);
    if (test) {
        text_add(out, "file=");
        add_file(out, where.file ? where.file : test->path);
        text_printf(out, ",line=%u,", MAX_OF(where.line, 1));
    }
    text_add(out, "title=");
    add_escaped(out, test ? test->name : "ptxrun test", ":,");
    text_add(out, "::");
    add_escaped(out, message, "");
    text_add_char(out, '\n');
}

// GitHub shows only ten warnings for a step, so one that a whole sweep shares is given once.
static void add_warnings(Text *out, const SuiteCase *test, Map *told, Arena *arena)
{
    for (size_t i = 0; i < test->outcome.warnings.count; i++) {
        const Note *note = &test->outcome.warnings.items[i];
        const char *key =
            arena_printf(arena, "%s:%u:%s", test->path, note->where.line, note->message);
        if (!map_get(told, key))
            add_annotation(out, "warning", test, note->where, note->message);
        map_put(told, arena, key, told);
    }
}

void github_add_annotations(Text *out, const Suite *suite)
{
    Arena arena = {0};
    Map told = {0};
    const Notes *notes = suite->options->notes;
    for (size_t i = 0; i < notes->list.count; i++) {
        if (notes->list.items[i].level == NOTE_WARNING)
            add_annotation(out, suite->run.strict ? "error" : "warning", NULL, NOWHERE,
                           notes->list.items[i].message);
    }
    for (size_t i = 0; i < suite->cases.count; i++) {
        const SuiteCase *test = &suite->cases.items[i];
        if (case_failed(test))
            add_annotation(out, "error", test, test->outcome.where, test->outcome.message);
        add_warnings(out, test, &told, &arena);
    }
    arena_free(&arena);
}
