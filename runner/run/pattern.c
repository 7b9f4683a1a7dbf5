#include "run/pattern.h"

#include <inttypes.h>

// Fewer elements than this lie at even steps by chance.
enum { FEWEST_IN_SERIES = 4, FEWEST_IN_LOOSE_PATTERN = 8 };

static uint64_t gcd(uint64_t a, uint64_t b)
{
    while (b != 0 && a != 1) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void widen(Progression *total, Progression part, bool is_first)
{
    if (is_first) {
        *total = part;
        return;
    }
    uint64_t gap = MAX_OF(total->first, part.first) - MIN_OF(total->first, part.first);
    *total = (Progression){MIN_OF(total->first, part.first), MAX_OF(total->last, part.last),
                           gcd(gcd(total->step, part.step), gap)};
}

void index_summary_add(void *summary, uint64_t index)
{
    IndexSummary *set = summary;
    const Shape *shape = set->shape;
    bool is_first = set->count++ == 0;
    widen(&set->flat, (Progression){index, index, 0}, is_first);
    set->residues[index % LONGEST_PERIOD / 64] |= UINT64_C(1) << index % 64;
    if (shape->rank < 2)
        return;
    uint64_t at[MAX_RANK] = {0}, rest = index;
    for (unsigned axis = shape->rank; axis-- > 0;) {
        at[axis] = axis > 0 ? rest % shape->extents[axis] : rest;
        rest = axis > 0 ? rest / shape->extents[axis] : 0;
        widen(&set->axes[axis], (Progression){at[axis], at[axis], 0}, is_first);
    }
    set->on_border += at[0] == 0 || at[1] == 0 || at[0] + 1 == shape->extents[0] ||
                      at[1] + 1 == shape->extents[1];
    set->on_diagonal += at[0] == at[1];
    set->in_top_row += at[0] == 0;
    set->in_left_column += at[1] == 0;
    set->sum += index;
}

void index_summary_merge(IndexSummary *total, const IndexSummary *part)
{
    if (part->count == 0)
        return;
    widen(&total->flat, part->flat, total->count == 0);
    for (unsigned axis = 0; axis < MAX_RANK; axis++)
        widen(&total->axes[axis], part->axes[axis], total->count == 0);
    for (size_t i = 0; i < COUNT_OF(total->residues); i++)
        total->residues[i] |= part->residues[i];
    total->shape = part->shape;
    total->count += part->count;
    total->on_border += part->on_border;
    total->on_diagonal += part->on_diagonal;
    total->in_top_row += part->in_top_row;
    total->in_left_column += part->in_left_column;
    total->sum += part->sum;
}

static uint64_t length_of(Progression series)
{
    return series.step ? (series.last - series.first) / series.step + 1 : 1;
}

static const char *ordinal_suffix(uint64_t number)
{
    static const char *const SUFFIXES[] = {"th", "st", "nd", "rd"};
    return number % 10 > 3 || number % 100 / 10 == 1 ? "th" : SUFFIXES[number % 10];
}

// "the last 4 rows", "column 3", "every 2nd element from 1 to 99".
static void add_series(Progression series, uint64_t extent, const char *noun, Text *out)
{
    uint64_t length = length_of(series);
    if (length == 1)
        text_printf(out, "%s %" PRIu64 "%s", noun, series.first,
                    series.last + 1 == extent ? " (the last)" : "");
    else if (series.step > 1 && length == 2)
        text_printf(out, "%ss %" PRIu64 " and %" PRIu64, noun, series.first, series.last);
    else if (series.step > 1)
        text_printf(out, "every %" PRIu64 "%s %s from %" PRIu64 " to %" PRIu64, series.step,
                    ordinal_suffix(series.step), noun, series.first, series.last);
    else if (series.last + 1 == extent)
        text_printf(out, "the last %" PRIu64 " %ss, from %" PRIu64 " on", length, noun,
                    series.first);
    else if (series.first == 0)
        text_printf(out, "the first %" PRIu64 " %ss", length, noun);
    else
        text_printf(out, "%ss %" PRIu64 " to %" PRIu64, noun, series.first, series.last);
}

// Each of these describes a set that holds all the wrong elements, and gives its size; or 0.
typedef uint64_t Shaper(const IndexSummary *wrong, Text *out);

static uint64_t as_box(const IndexSummary *wrong, Text *out)
{
    const Shape *shape = wrong->shape;
    uint64_t size = shape->rank >= 2 && wrong->count > 1;
    for (unsigned axis = 0; size && axis < shape->rank; axis++) {
        Progression series = wrong->axes[axis];
        size *= length_of(series);
        if (length_of(series) == shape->extents[axis])
            continue;
        if (series.step > 1 && wrong->count < FEWEST_IN_SERIES)
            return 0;
        text_add(out, out->length ? ", within " : "");
        add_series(series, shape->extents[axis],
                   axis + 1 == shape->rank   ? "column"
                   : axis + 2 == shape->rank ? "row"
                                             : "slice",
                   out);
        if (axis + 2 < shape->rank)
            text_printf(out, " along i%u", axis);
    }
    return size;
}

static uint64_t as_series(const IndexSummary *wrong, Text *out)
{
    Progression series = wrong->flat;
    uint64_t extent = shape_count(wrong->shape);
    bool is_tail = series.step <= 1 && series.last + 1 == extent;
    if (wrong->count < FEWEST_IN_SERIES && (!is_tail || extent < FEWEST_IN_SERIES))
        return 0;
    text_add(out, is_tail ? "a tail, " : "");
    if (wrong->count == 1)
        text_add(out, "the last element");
    else
        add_series(series, extent, "element", out);
    return length_of(series);
}

static bool has_residue(const IndexSummary *wrong, uint64_t index)
{
    return wrong->residues[index % LONGEST_PERIOD / 64] >> index % 64 & 1;
}

// How many of the indices below `end` have a remainder from `first` to `last`.
static uint64_t count_in_runs(uint64_t end, uint64_t period, uint64_t first, uint64_t last)
{
    uint64_t rest = MIN_OF(MAX_OF(end % period, first), last + 1) - first;
    return end / period * (last + 1 - first) + rest;
}

// The same part of each warp or block, say.
static uint64_t as_runs(const IndexSummary *wrong, Text *out)
{
    enum { FEWEST_PERIODS = 2 };
    uint64_t extent = shape_count(wrong->shape), best = 0;
    for (uint64_t period = 4; period <= MIN_OF(LONGEST_PERIOD, extent / FEWEST_PERIODS);
         period *= 2) {
        uint64_t first = period, last = 0;
        for (uint64_t i = 0; i < LONGEST_PERIOD; i++) {
            first = has_residue(wrong, i) ? MIN_OF(first, i % period) : first;
            last = has_residue(wrong, i) ? MAX_OF(last, i % period) : last;
        }
        uint64_t size = count_in_runs(extent, period, first, last);
        if (wrong->count < FEWEST_IN_SERIES || (best && size >= best))
            continue;
        best = size;
        text_truncate(out, 0);
        text_printf(out, "elements %" PRIu64 " to %" PRIu64 " of every %" PRIu64, first, last,
                    period);
    }
    return best;
}

static bool is_matrix(const IndexSummary *wrong)
{
    const Shape *shape = wrong->shape;
    return shape->rank == 2 && shape->extents[0] > 2 && shape->extents[1] > 2;
}

static uint64_t as_border(const IndexSummary *wrong, Text *out)
{
    const uint64_t *extents = wrong->shape->extents;
    text_add(out, "the border, that is the first and last rows and columns");
    return is_matrix(wrong) && wrong->on_border == wrong->count ? 2 * (extents[0] + extents[1]) - 4
                                                                : 0;
}

static uint64_t as_diagonal(const IndexSummary *wrong, Text *out)
{
    const uint64_t *extents = wrong->shape->extents;
    text_add(out, "the diagonal");
    return is_matrix(wrong) && wrong->on_diagonal == wrong->count ? MIN_OF(extents[0], extents[1])
                                                                  : 0;
}

// Of the flat indices in the top left corner of a matrix that is `width` wide.
static uint64_t corner_sum(uint64_t rows, uint64_t columns, uint64_t width)
{
    Unsigned128 downward = (Unsigned128)rows * (rows - 1) / 2;
    Unsigned128 across = (Unsigned128)columns * (columns - 1) / 2;
    return (uint64_t)(downward * columns * width + across * rows);
}

// What a grid that is too small in both directions leaves. It is recognised by the number of the
// indices and their sum.
static uint64_t as_two_tails(const IndexSummary *wrong, Text *out)
{
    uint64_t height = wrong->shape->extents[0], width = wrong->shape->extents[1];
    uint64_t rows = height - wrong->in_left_column, columns = width - wrong->in_top_row;
    if (!is_matrix(wrong) || rows == 0 || columns == 0 ||
        wrong->count != height * width - rows * columns ||
        wrong->sum != corner_sum(height, width, width) - corner_sum(rows, columns, width))
        return 0;
    text_printf(out, "two tails, the rows from %" PRIu64 " on and the columns from %" PRIu64 " on",
                rows, columns);
    return wrong->count;
}

// The smallest set wins, and of equals the first. It may hold a few elements that are right by
// chance, as where 0 is expected of one that was never written.
void index_summary_describe(const IndexSummary *summary, Text *out)
{
    static Shaper *const SHAPERS[] = {as_box,    as_diagonal, as_series,
                                      as_border, as_runs,     as_two_tails};
    if (summary->count == 0)
        return;
    uint64_t best = shape_count(summary->shape);
    Text chosen = {0};
    for (size_t i = 0; i < COUNT_OF(SHAPERS); i++) {
        Text text = {0};
        uint64_t size = SHAPERS[i](summary, &text);
        bool fits = size == summary->count || (summary->count >= FEWEST_IN_LOOSE_PATTERN &&
                                               summary->count >= size - size / 4);
        if (size > 0 && size < best && fits) {
            best = size;
            text_truncate(&chosen, 0);
            text_add(&chosen, text_string(&text));
        }
        text_free(&text);
    }
    if (chosen.length > 0 && best == summary->count)
        text_printf(out, "\nthe wrong elements form a pattern: %s", text_string(&chosen));
    else if (chosen.length > 0)
        text_printf(out, "\nthe wrong elements form a pattern: %s, but for %" PRIu64 " there",
                    text_string(&chosen), best - summary->count);
    text_free(&chosen);
}
