#include "plan/shell.h"

#include <string.h>

#include "base/encoding.h"

static bool is_printable(const char *word)
{
    Text shown = {0};
    encoding_add_printable(&shown, word, strlen(word));
    bool same = string_equals(text_string(&shown), word) && !strpbrk(word, "\t\n");
    text_free(&shown);
    return same;
}

void shell_add_word(Text *out, const char *word)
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

void shell_add_flag(Text *out, const char *flag, const char *value)
{
    if (value) {
        shell_add_word(out, flag);
        shell_add_word(out, value);
    }
}

void shell_add_defines(Text *out, const Assignments *defines)
{
    Arena arena = {0};
    for (size_t i = 0; i < defines->count; i++) {
        const Assignment *define = &defines->items[i];
        shell_add_flag(out, "-D", arena_printf(&arena, "%s=%s", define->name, define->value));
    }
    arena_free(&arena);
}
