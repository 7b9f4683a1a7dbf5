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

void github_add_annotations(Text *out, const Suite *suite)
{
    for (size_t i = 0; i < suite->cases.count; i++) {
        const SuiteCase *test = &suite->cases.items[i];
        if (!case_failed(test))
            continue;
        Location where = test->outcome.where;
        text_add(out, "::error file=");
        add_file(out, where.file ? where.file : test->path);
        text_printf(out, ",line=%u,title=", MAX_OF(where.line, 1));
        add_escaped(out, test->name, ":,");
        text_add(out, "::");
        add_escaped(out, test->outcome.message, "");
        text_add_char(out, '\n');
    }
}
