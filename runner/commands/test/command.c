// The command that runs one case again.
#include <string.h>

#include "base/encoding.h"
#include "commands/test/state.h"

static bool is_printable(const char *word)
{
    Text shown = {0};
    encoding_add_printable(&shown, word, strlen(word));
    bool same = string_equals(text_string(&shown), word) && !strpbrk(word, "\t\n");
    text_free(&shown);
    return same;
}

// In single quotes where a shell would make anything of it, and in $'...' where it is not text.
static void add_word(Text *out, const char *word)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+=.,:/@%";
    text_add(out, out->length ? " " : "");
    if (*word && !word[strspn(word, PLAIN)]) {
        text_add(out, word);
        return;
    }
    bool printable = is_printable(word);
    text_add(out, printable ? "'" : "$'");
    for (const char *c = word; *c; c++) {
        if (!printable && !strchr(PLAIN, *c))
            text_printf(out, "\\%03o", (unsigned char)*c);
        else if (*c == '\'')
            text_add(out, "'\\''");
        else
            text_add_char(out, *c);
    }
    text_add_char(out, '\'');
}

static void add_flag(Text *out, const char *flag, const char *value)
{
    if (value) {
        add_word(out, flag);
        add_word(out, value);
    }
}

void case_format_rerun(const SuiteCase *test, const SuiteOptions *options, Text *out)
{
    Arena arena = {0};
    const char *path = test->path;
    add_word(out, options->program);
    // Only a suite reads [sweep], or refuses a skip.
    if (test->unreadable || test->outcome.skip_refused)
        add_word(out, "test");
    bool is_ambiguous = path[0] == '-' || !strpbrk(path, "./");
    add_word(out, is_ambiguous ? arena_printf(&arena, "./%s", path) : path);
    for (size_t i = 0; i < test->defines.count; i++) {
        const Assignment *define = &test->defines.items[i];
        add_flag(out, "-D", arena_printf(&arena, "%s=%s", define->name, define->value));
    }
    add_flag(out, "--device", test->outcome.device ? test->outcome.device : options->device_name);
    add_flag(out, "--out-dir", options->run.out_dir);
    if (test->outcome.status == STATUS_TIMEOUT)
        add_flag(out, "--timeout", real_format(test->timeout).text);
    if (options->run.check)
        add_word(out, "--check");
    if (options->run.no_check)
        add_word(out, "--no-check");
    if (options->run.allow_host)
        add_word(out, "--allow-host");
    if (options->run.strict)
        add_word(out, "--strict");
    if (test->outcome.skip_refused)
        add_word(out, "--no-skip");
    arena_free(&arena);
}
