// Checks what the kernels have printed.
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "run/golden.h"
#include "run/steps.h"
#include "run/vacuity.h"

enum { LARGEST_FILE = 1 << 30, SHOWN_BYTES = 100, SHOWN_BEFORE = 40 };

// With its line break, where it has one.
typedef struct Line {
    const char *bytes;
    size_t length;
} Line;

typedef LIST(Line) Lines;

static Lines split_lines(Arena *arena, const Text *text, bool keep_breaks)
{
    Lines lines = {0};
    const char *end = text_string(text) + text->length;
    for (const char *at = text_string(text); at < end;) {
        const char *line_break = memchr(at, '\n', (size_t)(end - at));
        const char *next = line_break ? line_break + 1 : end;
        *LIST_ADD(arena, &lines) =
            (Line){at, (size_t)((line_break && !keep_breaks ? line_break : next) - at)};
        at = next;
    }
    return lines;
}

static int compare_lines(const void *left, const void *right)
{
    const Line *a = left;
    const Line *b = right;
    int order = memcmp(a->bytes, b->bytes, MIN_OF(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static Lines sorted_lines(Arena *arena, const Text *text)
{
    Lines lines = split_lines(arena, text, false);
    if (lines.count > 1)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    return lines;
}

// As a spec would quote it, so that white space shows.
static void add_quoted(Text *out, Line line, size_t from)
{
    text_add(out, from ? "...\"" : "\"");
    size_t end = MIN_OF(line.length, from + SHOWN_BYTES);
    for (size_t i = from; i < end; i++) {
        static const char SPECIAL[] = "\n\t\r\"\\";
        const char *special = memchr(SPECIAL, line.bytes[i], sizeof SPECIAL - 1);
        if (special)
            text_printf(out, "\\%c", "ntr\"\\"[special - SPECIAL]);
        else if (line.bytes[i] == '\0')
            text_add(out, "\\0");
        else
            text_add_char(out, line.bytes[i]);
    }
    text_add(out, end < line.length ? "\"..." : "\"");
}

static void add_side(Text *out, const char *label, const Lines *lines, size_t index, size_t from)
{
    text_printf(out, "\n%s", label);
    if (index < lines->count)
        add_quoted(out, lines->items[index], from);
    else
        text_add(out, index ? "no more lines" : "nothing");
}

static bool match_in_order(Arena *arena, const Text *printed, const Text *wanted, Text *why)
{
    Lines got = split_lines(arena, printed, true);
    Lines want = split_lines(arena, wanted, true);
    size_t both = MIN_OF(got.count, want.count);
    size_t index = 0;
    while (index < both && compare_lines(&got.items[index], &want.items[index]) == 0)
        index++;
    if (index == got.count && index == want.count)
        return true;

    size_t same = 0;
    while (index < both && same < MIN_OF(got.items[index].length, want.items[index].length) &&
           got.items[index].bytes[same] == want.items[index].bytes[same])
        same++;
    size_t from = same > SHOWN_BYTES - SHOWN_BEFORE ? same - SHOWN_BEFORE : 0;
    text_printf(why, "stdout differs at line %zu", index + 1);
    add_side(why, "got  ", &got, index, from);
    add_side(why, "want ", &want, index, from);
    return false;
}

// With `allows_more`, other lines may have been printed too.
static bool match_any_order(Arena *arena, const Text *printed, const Text *wanted, bool allows_more,
                            Text *why)
{
    Lines got = sorted_lines(arena, printed);
    Lines want = sorted_lines(arena, wanted);
    Lines missing = {0};
    Lines extra = {0};
    for (size_t g = 0, w = 0; g < got.count || w < want.count;) {
        int order = g == got.count    ? 1
                    : w == want.count ? -1
                                      : compare_lines(&got.items[g], &want.items[w]);
        if (order > 0)
            *LIST_ADD(arena, &missing) = want.items[w];
        else if (order < 0 && !allows_more)
            *LIST_ADD(arena, &extra) = got.items[g];
        g += order <= 0;
        w += order >= 0;
    }
    if (missing.count == 0 && extra.count == 0)
        return true;
    text_printf(why, "stdout lacks %zu line%s and has %zu too many", missing.count,
                plural(missing.count), extra.count);
    if (missing.count)
        add_side(why, "missing    ", &missing, 0, 0);
    if (extra.count)
        add_side(why, "unexpected ", &extra, 0, 0);
    return false;
}

static bool match_part(const Text *printed, const Text *wanted, Text *why)
{
    if (wanted->length > 0 &&
        memmem(text_string(printed), printed->length, wanted->bytes, wanted->length))
        return true;
    text_add(why, "stdout does not contain ");
    add_quoted(why, (Line){text_string(wanted), wanted->length}, 0);
    text_add(why, printed->length ? "\nit is " : "\nnothing was printed");
    if (printed->length)
        add_quoted(why, (Line){printed->bytes, printed->length}, 0);
    return false;
}

static bool match(const StdoutStep *step, const Text *printed, const Text *wanted, Text *why)
{
    Arena arena = {0};
    bool is_lines = !step->contains || memchr(text_string(wanted), '\n', wanted->length);
    text_truncate(why, 0);
    bool matches = step->any_order && is_lines
                       ? match_any_order(&arena, printed, wanted, step->contains, why)
                   : step->contains ? match_part(printed, wanted, why)
                                    : match_in_order(&arena, printed, wanted, why);
    arena_free(&arena);
    return matches;
}

// `equals` is its texts joined; `contains` wants each.
static bool match_texts(Session *session, const StdoutStep *step, Text *why)
{
    const Text *printed = &session->result->printed;
    Arena arena = {0};
    Text wanted = {0};
    bool matches = true;
    for (size_t i = 0; matches && i < step->texts.count; i++) {
        if (step->contains)
            text_truncate(&wanted, 0);
        text_add(&wanted,
                 template_render(&step->texts.items[i], session->storage.counters, &arena));
        matches = !step->contains || match(step, printed, &wanted, why);
    }
    if (!step->contains) {
        if (step->is_bare && printed->length > 0 && printed->bytes[printed->length - 1] == '\n')
            text_add_char(&wanted, '\n');
        matches = match(step, printed, &wanted, why);
    }
    text_free(&wanted);
    arena_free(&arena);
    return matches;
}

// The file may hold the very bytes, or the text as an editor has saved it since.
static bool match_file(Session *session, const StdoutStep *step, const char *path, bool *matches,
                       Text *why, Error *error)
{
    const Text *printed = &session->result->printed;
    Text bytes = {0};
    Text decoded = {0};
    bool ok = file_read(path, "expected output", LARGEST_FILE, &bytes, error);
    if (!ok && !step->contains)
        explain_missing_golden(path, error);
    *matches = ok && match(step, printed, &bytes, why);
    if (ok && !*matches &&
        encoding_decode(path, text_string(&bytes), bytes.length, &decoded, error))
        *matches = match(step, printed, &decoded, why);
    text_free(&decoded);
    text_free(&bytes);
    return ok;
}

static bool check_file(Session *session, const Step *step, bool *matches, Text *why, Error *error)
{
    const StdoutStep *expect = &step->printed;
    const Text *printed = &session->result->printed;
    Golden *golden = expect->contains ? NULL : golden_find(session, step, expect->file);
    if (golden && golden->file) {
        Text recorded = {.bytes = printed->bytes, .length = golden->printed_length};
        *matches = match(expect, printed, &recorded, why);
        return !golden->elements.address || golden_refuse_other_kind(golden, error);
    }
    const char *path = file_call_path(expect->file, session->plan.spec->folder,
                                      session->storage.counters, &session->plan.arena);
    bool ok = match_file(session, expect, path, matches, why, error);
    bool records = golden && !golden->is_settled && !*matches;
    if (golden)
        golden->is_settled = true;
    if (!records) {
        if (!*matches && !expect->contains)
            golden_explain(session, expect->file, why);
        return ok;
    }
    *matches = true;
    golden->printed_length = printed->length;
    return golden_start(session, golden, error) &&
           outfile_write(golden->file, text_string(printed), printed->length, error);
}

bool run_expect_stdout(Session *session, const Step *step, Error *error)
{
    Text message = {0};
    bool matches = false;
    bool ok = true;
    if (step->printed.file)
        ok = check_file(session, step, &matches, &message, error);
    else
        matches = match_texts(session, &step->printed, &message);
    if (matches) {
        if (session->result->printed.length > 0)
            vacuity_note_effect(session);
        text_truncate(&message, 0);
        text_add(&message, step->printed.contains ? "stdout contains the text" : "stdout matches");
    }
    Verdict *verdict = ok ? verdict_start(session, step, "stdout") : NULL;
    if (verdict)
        verdict_finish(session, step, verdict, matches, &message);
    text_free(&message);
    return ok;
}
