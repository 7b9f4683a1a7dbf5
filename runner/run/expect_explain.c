#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "run/expect.h"
#include "run/reader.h"

typedef struct Explanation {
    const ExpectStep *expect;
    const Comparison *comparison;
    const char *name;
    Arena *arena;
    Text *text;
    Reader reader;
    Error error; // an explanation does without what it cannot read
} Explanation;

static void add_tolerance(const Tolerance *tolerance, Text *text)
{
    const char *separator = " (";
    if (tolerance->atol > 0) {
        text_printf(text, "%satol %g", separator, tolerance->atol);
        separator = ", ";
    }
    if (tolerance->rtol > 0) {
        text_printf(text, "%srtol %g", separator, tolerance->rtol);
        separator = ", ";
    }
    if (tolerance->ulp > 0) {
        text_printf(text, "%sulp %" PRIu64, separator, tolerance->ulp);
        separator = ", ";
    }
    text_add(text, separator[0] == ',' ? ")" : " (exact)");
}

static void add_headline(const Explanation *explanation)
{
    uint64_t compared = explanation->comparison->compared;
    uint64_t different = explanation->comparison->different;
    Text *text = explanation->text;
    text_printf(text, "%s: ", explanation->name);
    if (explanation->expect->holds)
        text_add(text, different ? "the condition fails for " : "the condition holds for ");
    if (different)
        text_printf(text, "%" PRIu64 " of ", different);
    text_printf(text, "%" PRIu64 " element%s", compared, plural(compared));
    if (explanation->expect->holds)
        return;
    if (different)
        text_add(text, different == 1 ? " differs" : " differ");
    else
        text_add(text, compared == 1 ? " matches" : " match");
    add_tolerance(&explanation->expect->tolerance, text);
}

static const char *element_name(const Explanation *explanation, const Difference *difference)
{
    Text text = {0};
    text_add(&text, explanation->name);
    shape_format_index(&explanation->expect->type.shape, (int64_t)difference->index, &text);
    if (!explanation->expect->holds)
        text_add(&text, difference->leaf->path);
    return text_finish(&text, explanation->arena);
}

static const void *read_element(Explanation *explanation, uint64_t index)
{
    const ExpectStep *expect = explanation->expect;
    return reader_elements(&explanation->reader, &expect->subject->array, expect->type.element,
                           (Span){.first = index, .count = 1}, &explanation->error);
}

static ShownDifference show(Explanation *explanation, const Difference *difference)
{
    Arena *arena = explanation->arena;
    ShownDifference shown = {.index = difference->index,
                             .element = element_name(explanation, difference)};
    if (explanation->expect->holds) {
        Text value = {0};
        const void *element = read_element(explanation, difference->index);
        if (element)
            type_format_element(explanation->expect->type.element, element, &value);
        shown.got = text_finish(&value, arena);
        return shown;
    }
    shown.got = arena_string(arena, scalar_format(difference->leaf->scalar, difference->got).text);
    shown.want =
        arena_string(arena, scalar_format(difference->leaf->scalar, difference->want).text);
    // Only two NaNs can differ and yet print alike.
    if (string_equals(shown.got, shown.want))
        shown.want = "a number (a NaN matches only with nan = equal)";
    return shown;
}

// Whether the elements shown still hold what they were first filled with.
static bool keeps_first_contents(Explanation *explanation)
{
    const Variable *subject = explanation->expect->subject;
    const Contents *first = &subject->contents;
    const Comparison *comparison = explanation->comparison;
    if (!subject->entry || subject->is_rewritten || (first->needs & NEEDS_MEMORY) ||
        first->type.element != explanation->expect->type.element)
        return false;
    size_t size = first->type.element->size;
    void *original = reader_scratch(&explanation->reader, 0, size, &explanation->error);
    for (size_t i = 0; i <= comparison->first_count; i++) {
        uint64_t index =
            i < comparison->first_count ? comparison->first[i].index : comparison->largest.index;
        if (!original ||
            !contents_produce(first, first->file, &explanation->reader.evaluator,
                              (Span){.first = index, .count = 1}, original, &explanation->error))
            return false;
        const void *now = read_element(explanation, index);
        if (!now || memcmp(now, original, size) != 0)
            return false;
    }
    return true;
}

static void add_unwritten_hint(Explanation *explanation)
{
    const Comparison *comparison = explanation->comparison;
    const Variable *subject = explanation->expect->subject;
    bool starts_zero = subject->entry ? subject->contents.kind == CONTENTS_ZERO
                                      : !subject->symbol->has_initializer;
    bool starts_undef = subject->entry && subject->contents.kind == CONTENTS_UNDEF;
    const char *sign = NULL;
    if (starts_undef && comparison->different_undef > 0)
        sign = arena_printf(explanation->arena, "%" PRIu64 " of them still undef",
                            comparison->different_undef);
    else if (starts_zero && comparison->different_zero == comparison->different)
        sign = "all of them still 0";
    else if (!starts_zero && keeps_first_contents(explanation))
        sign = "those shown still as first filled";
    if (sign)
        text_printf(explanation->text,
                    "\n%s looks %sunwritten, with %s; check the grid size and the order of params",
                    explanation->name,
                    comparison->different < comparison->compared ? "partly " : "", sign);
}

static void add_formula_hints(const Explanation *explanation)
{
    const ExpectStep *expect = explanation->expect;
    for (size_t i = 0; i < expect->equals->reads.count; i++) {
        if (expect->equals->reads.items[i] == &expect->subject->array) {
            text_printf(explanation->text,
                        "\n'equals' reads %s as it is now; old(%s[i]) is what it held at the start",
                        explanation->name, explanation->name);
            return;
        }
    }
    const Difference *largest = &explanation->comparison->largest;
    const Tolerance *tolerance = &expect->tolerance;
    Scalar scalar = largest->leaf->scalar;
    bool is_exact = tolerance->atol == 0 && tolerance->rtol == 0 && tolerance->ulp == 0;
    if (is_exact && scalar_info(scalar)->is_real &&
        largest->error <= 1e-4 * fabs(scalar_real(scalar, largest->want)))
        text_add(explanation->text, "\nthat may be rounding; allow for it with rtol, atol or ulp");
    if (expect->subject->array.is_sign_unknown &&
        scalar_has_top_bit(scalar, scalar_integer(scalar, largest->got)))
        text_printf(explanation->text,
                    "\nPTX does not tell whether %s is signed; say so with %s(...) or %s(...)",
                    explanation->name, scalar_info(scalar_as_signed(scalar))->name,
                    scalar_info(scalar_as_unsigned(scalar))->name);
}

static void add_differences(Explanation *explanation, Verdict *verdict)
{
    const Comparison *comparison = explanation->comparison;
    Text *text = explanation->text;
    for (size_t i = 0; i < comparison->first_count; i++) {
        ShownDifference shown = show(explanation, &comparison->first[i]);
        *LIST_ADD(explanation->arena, &verdict->differences) = shown;
        text_printf(text, "\n%s: got %s", shown.element, shown.got);
        if (shown.want)
            text_printf(text, ", want %s", shown.want);
    }
    if (comparison->different > comparison->first_count)
        text_add(text, "\n...");
    if (explanation->expect->equals) {
        ShownDifference largest = show(explanation, &comparison->largest);
        verdict->largest_error = comparison->largest.error;
        text_printf(text, "\nlargest error %g, at %s: got %s, want %s", comparison->largest.error,
                    largest.element, largest.got, largest.want);
    }
}

void expect_explain(Session *session, const ExpectStep *expect, const Comparison *comparison,
                    Verdict *verdict, Text *message)
{
    Explanation explanation;
    explanation.expect = expect;
    explanation.comparison = comparison;
    explanation.name = expect->subject->array.name;
    explanation.arena = &session->result->arena;
    explanation.text = message;
    verdict->compared = comparison->compared;
    verdict->different = comparison->different;
    add_headline(&explanation);
    if (comparison->different == 0)
        return;

    Mirrors mirrors = MIRRORS_NONE;
    reader_open(&explanation.reader, &session->storage, &mirrors);
    add_differences(&explanation, verdict);
    add_unwritten_hint(&explanation);
    if (expect->equals)
        add_formula_hints(&explanation);
    reader_close(&explanation.reader);
    mirrors_free(&mirrors);
}
