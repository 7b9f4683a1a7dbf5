#include "value/compare.h"

#include <math.h>
#include <string.h>

#include "base/vectorized.h"

// Elements go through a quick vector test in runs of this many. Only a run that holds a suspect is
// then looked at one by one.
enum { RUN = 512 };

// An infinity or a NaN on either side makes `gap` one too, which fails the last test.
static inline bool is_near(double got, double want, double atol, double rtol)
{
    double gap = fabs(got - want);
    return (gap <= atol + rtol * fabs(want)) & (gap < INFINITY);
}

VECTORIZED static bool all_near(const double *got, const double *want, size_t count, double atol,
                                double rtol)
{
    int64_t suspects = 0;
    for (size_t i = 0; i < count; i++)
        suspects += !is_near(got[i], want[i], atol, rtol);
    return suspects == 0;
}

// The power of two at or below a magnitude.
static inline double binade(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= (uint64_t)0x7FF << 52;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// No step between two numbers is smaller than that at the lesser, so this errs only toward false.
// `share` is at most 1, which keeps the two on one side of zero.
VECTORIZED static bool all_within_steps(const double *got, const double *want, size_t count,
                                        double share)
{
    int64_t suspects = 0;
    for (size_t i = 0; i < count; i++) {
        suspects += !is_near(got[i], want[i], share * binade(got[i]), 0);
        suspects += !is_near(got[i], want[i], share * binade(want[i]), 0);
    }
    return suspects == 0;
}

static bool run_surely_agrees(const Type *type, const char *got, const char *want, size_t count,
                              const Tolerance *tolerance)
{
    bool same_bytes = memcmp(got, want, count * type->size) == 0;
    for (const Leaf *leaf = type->leaves; leaf < type->leaves + type->leaf_count; leaf++) {
        bool is_real = scalar_info(leaf->scalar)->is_real;
        if (same_bytes && (!is_real || tolerance->nan_equal))
            continue;
        if (!is_real)
            return false;
        double got_reals[RUN];
        double want_reals[RUN];
        scalar_load_reals(leaf->scalar, got + leaf->offset, type->size, count, got_reals);
        scalar_load_reals(leaf->scalar, want + leaf->offset, type->size, count, want_reals);
        double share = fmin((double)tolerance->ulp * scalar_info(leaf->scalar)->epsilon, 1);
        if (!all_near(got_reals, want_reals, count, tolerance->atol, tolerance->rtol) &&
            !all_within_steps(got_reals, want_reals, count, share))
            return false;
    }
    return true;
}

// A real's place in the row of all values of its type; both zeros are at 0.
static Integer rank_of_real(Scalar scalar, const char *element)
{
    unsigned size = scalar_info(scalar)->size;
    uint64_t bits = 0;
    memcpy(&bits, element, size);
    uint64_t sign = (uint64_t)1 << (scalar == SCALAR_E2M1 ? 3 : 8 * size - 1);
    Integer magnitude = bits & (sign - 1);
    return bits & sign ? -magnitude : magnitude;
}

static Integer distance(Integer a, Integer b)
{
    return a < b ? b - a : a - b;
}

static bool reals_agree(Scalar scalar, const char *got, const char *want,
                        const Tolerance *tolerance, double *gap)
{
    double got_real = scalar_real(scalar, got);
    double want_real = scalar_real(scalar, want);
    if (!isfinite(got_real) || !isfinite(want_real)) {
        *gap = INFINITY;
        return got_real == want_real ||
               (tolerance->nan_equal && isnan(got_real) && isnan(want_real));
    }
    *gap = fabs(got_real - want_real);
    return is_near(got_real, want_real, tolerance->atol, tolerance->rtol) ||
           (tolerance->ulp > 0 &&
            distance(rank_of_real(scalar, got), rank_of_real(scalar, want)) <= tolerance->ulp);
}

static bool scalars_agree(Scalar scalar, const char *got, const char *want,
                          const Tolerance *tolerance, double *gap)
{
    if (scalar_info(scalar)->is_real)
        return reals_agree(scalar, got, want, tolerance, gap);
    Integer a = scalar_integer(scalar, got);
    Integer b = scalar_integer(scalar, want);
    bool is_less = scalar == SCALAR_U128 ? (Unsigned128)a < (Unsigned128)b : a < b;
    Unsigned128 steps = is_less ? (Unsigned128)b - (Unsigned128)a : (Unsigned128)a - (Unsigned128)b;
    *gap = (double)steps;
    return steps <= tolerance->ulp ||
           *gap <= tolerance->atol + tolerance->rtol * fabs(scalar_real(scalar, want));
}

static bool comes_before(const Difference *a, const Difference *b)
{
    return a->index != b->index ? a->index < b->index : a->leaf < b->leaf;
}

static void keep_if_largest(Comparison *comparison, const Difference *difference)
{
    const Difference *largest = &comparison->largest;
    if (!largest->leaf || difference->error > largest->error ||
        (difference->error == largest->error && comes_before(difference, largest)))
        comparison->largest = *difference;
}

static void keep_if_early(Comparison *comparison, const Difference *difference)
{
    size_t place = comparison->first_count;
    for (; place > 0 && comes_before(difference, &comparison->first[place - 1]); place--) {
        if (place < SHOWN_DIFFERENCES)
            comparison->first[place] = comparison->first[place - 1];
    }
    if (place < SHOWN_DIFFERENCES)
        comparison->first[place] = *difference;
    comparison->first_count = MIN_OF(comparison->first_count + 1, SHOWN_DIFFERENCES);
}

static bool is_filled_with(const Type *type, const char *element, char byte)
{
    for (const Leaf *leaf = type->leaves; leaf < type->leaves + type->leaf_count; leaf++) {
        for (size_t i = scalar_info(leaf->scalar)->size; i-- > 0;) {
            if (element[leaf->offset + i] != byte)
                return false;
        }
    }
    return true;
}

static void compare_element(const CompareBlock *block, size_t index, const Tolerance *tolerance,
                            Comparison *comparison)
{
    const Type *type = block->type;
    const char *got = (const char *)block->got + index * type->size;
    const char *want = (const char *)block->want + index * type->size;
    bool differs = false;
    for (const Leaf *leaf = type->leaves; leaf < type->leaves + type->leaf_count; leaf++) {
        Difference difference = {.index = block->first + index, .leaf = leaf};
        if (scalars_agree(leaf->scalar, got + leaf->offset, want + leaf->offset, tolerance,
                          &difference.error))
            continue;
        differs = true;
        if (comparison->first_count == SHOWN_DIFFERENCES &&
            difference.error <= comparison->largest.error)
            continue;
        memcpy(difference.got, got + leaf->offset, scalar_info(leaf->scalar)->size);
        memcpy(difference.want, want + leaf->offset, scalar_info(leaf->scalar)->size);
        keep_if_early(comparison, &difference);
        keep_if_largest(comparison, &difference);
    }
    if (differs) {
        comparison->different++;
        comparison->different_zero += is_filled_with(type, got, '\0');
        comparison->different_undef += is_filled_with(type, got, '\xFF');
        if (block->on_difference)
            block->on_difference(block->context, block->first + index);
    }
}

VECTORIZED static size_t count_selected(const uint8_t *selected, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += selected[i];
    return total;
}

void compare_block(const CompareBlock *block, const Tolerance *tolerance, Comparison *comparison)
{
    for (size_t start = 0; start < block->count; start += RUN) {
        size_t count = MIN_OF(block->count - start, RUN);
        size_t offset = start * block->type->size;
        size_t selected = block->selected ? count_selected(block->selected + start, count) : count;
        comparison->compared += selected;
        if (selected == 0 ||
            run_surely_agrees(block->type, (const char *)block->got + offset,
                              (const char *)block->want + offset, count, tolerance))
            continue;
        for (size_t i = start; i < start + count; i++) {
            if (!block->selected || block->selected[i])
                compare_element(block, i, tolerance, comparison);
        }
    }
}

void comparison_merge(Comparison *total, const Comparison *part)
{
    total->compared += part->compared;
    total->different += part->different;
    total->different_zero += part->different_zero;
    total->different_undef += part->different_undef;
    for (size_t i = 0; i < part->first_count; i++)
        keep_if_early(total, &part->first[i]);
    if (part->largest.leaf)
        keep_if_largest(total, &part->largest);
}
