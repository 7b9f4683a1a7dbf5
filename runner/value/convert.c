#include "value/convert.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/vectorized.h"

enum { RUN = 1024, E5M2_INFINITY = 0x7C, E5M2_SIGN = 0x80 };

static Strided skip(Strided scalars, size_t count)
{
    scalars.bytes = (char *)scalars.bytes + count * scalars.stride;
    return scalars;
}

VECTORIZED static bool any_reaches(const double *values, size_t count, double limit)
{
    int64_t reaching = 0;
    for (size_t i = 0; i < count; i++)
        reaching += !(fabs(values[i]) < limit);
    return reaching != 0;
}

VECTORIZED static bool any_outside(const int64_t *values, size_t count, int64_t lowest,
                                   int64_t highest)
{
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside += (values[i] < lowest) | (values[i] > highest);
    return outside != 0;
}

static size_t reals_to_reals(const double *values, Strided to, size_t count)
{
    scalar_store_reals(to.scalar, values, count, to.bytes, to.stride);
    double overflow = scalar_info(to.scalar)->overflow;
    if (!any_reaches(values, count, overflow))
        return count;
    for (size_t i = 0; i < count; i++) {
        if (!scalar_holds_real(to.scalar, values[i]))
            return i;
        // The store saturated it, though the type has an infinity.
        if (isinf(values[i]) && to.scalar == SCALAR_E5M2)
            *(uint8_t *)skip(to, i).bytes = E5M2_INFINITY | (values[i] < 0 ? E5M2_SIGN : 0);
    }
    return count;
}

static size_t reals_to_integers(const double *values, Strided to, size_t count)
{
    double lowest = (double)scalar_info(to.scalar)->lowest;
    double beyond = (double)(scalar_info(to.scalar)->highest + 1);
    int64_t integers[RUN];
    size_t done = 0;
    for (; done < count; done++) {
        double value = values[done];
        if (!(value >= lowest && value < beyond) || value != trunc(value))
            break;
        integers[done] = value < 0 ? (int64_t)value : (int64_t)(uint64_t)value;
    }
    if (done > 0)
        scalar_store_integers(to.scalar, integers, done, to.bytes, to.stride);
    return done;
}

static size_t integers_to_integers(Strided from, Strided to, size_t count)
{
    int64_t values[RUN];
    scalar_load_integers(from.scalar, from.bytes, from.stride, count, values);
    scalar_store_integers(to.scalar, values, count, to.bytes, to.stride);
    const ScalarInfo *info = scalar_info(to.scalar);
    // The upper half of u64 loads as negative numbers, so it too is looked at one by one.
    int64_t lowest = scalar_info(from.scalar)->is_signed ? (int64_t)info->lowest : 0;
    if (!any_outside(values, count, lowest, (int64_t)MIN_OF(info->highest, INT64_MAX)))
        return count;
    for (size_t i = 0; i < count; i++) {
        Integer value = scalar_integer(from.scalar, skip(from, i).bytes);
        if (value < info->lowest || value > info->highest)
            return i;
    }
    return count;
}

// Where one side is i128 or u128, and the target is no real.
static size_t convert_wide(Strided from, Strided to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const void *source = skip(from, i).bytes;
        WideInteger value = {0};
        if (!scalar_info(from.scalar)->is_real)
            value = scalar_load_wide(from.scalar, source);
        else if (!wide_from_real(scalar_real(from.scalar, source), &value))
            return i;
        if (!scalar_store_wide(to.scalar, value, skip(to, i).bytes))
            return i;
    }
    return count;
}

static size_t convert_run(Strided from, Strided to, size_t count)
{
    const ScalarInfo *info = scalar_info(to.scalar);
    if (from.scalar == to.scalar) {
        for (size_t i = 0; i < count; i++)
            memcpy(skip(to, i).bytes, skip(from, i).bytes, info->size);
        return count;
    }
    if (!info->is_real && (scalar_is_wide(from.scalar) || scalar_is_wide(to.scalar)))
        return convert_wide(from, to, count);
    if (!info->is_real && !scalar_info(from.scalar)->is_real)
        return integers_to_integers(from, to, count);
    double values[RUN];
    scalar_load_reals(from.scalar, from.bytes, from.stride, count, values);
    return info->is_real ? reals_to_reals(values, to, count) : reals_to_integers(values, to, count);
}

size_t convert_scalars(Strided from, Strided to, size_t count)
{
    for (size_t start = 0; start < count; start += RUN) {
        size_t length = MIN_OF(count - start, RUN);
        size_t done = convert_run(skip(from, start), skip(to, start), length);
        if (done < length)
            return start + done;
    }
    return count;
}

void convert_explain(Scalar to, bool is_whole, Error *error)
{
    const ScalarInfo *info = scalar_info(to);
    if (info->is_real)
        error_append(error, "is too large for %s; declare a wider type", info->name);
    else if (!is_whole)
        error_append(error, "is not a whole number, as %s needs; declare a floating-point type",
                     info->name);
    else
        error_append(error, "does not fit %s, which holds %s to %s; declare a type that does",
                     info->name, integer_format(info->lowest).text, scalar_format_highest(to).text);
}

// A spreadsheet's X is a vector's x.
static const Leaf *find_leaf(const Map *leaves, Arena *arena, const char *name)
{
    const Leaf *leaf = map_get(leaves, name);
    char *lower = arena_string(arena, name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return leaf ? leaf : map_get(leaves, lower);
}

bool convert_match_names(const char *const *names, const Type *element, size_t *order, Error *error)
{
    Arena arena = {0};
    Map leaves = {0};
    size_t count = element->leaf_count;
    for (size_t i = 0; i < count && !type_is_scalar(element); i++)
        map_put(&leaves, &arena, element->leaves[i].path + 1, (void *)&element->leaves[i]);

    bool *taken = ARENA_ARRAY(&arena, bool, count);
    size_t matched = 0;
    size_t moved = count;
    for (size_t column = 0; column < count; column++) {
        const Leaf *leaf = find_leaf(&leaves, &arena, names[column]);
        order[column] = leaf ? (size_t)(leaf - element->leaves) : column;
        matched += leaf && !taken[order[column]];
        taken[order[column]] = true;
        if (order[column] != column)
            moved = column;
    }
    arena_free(&arena);
    if (matched == count || moved == count)
        return true;
    return INVALID(error, NOWHERE,
                   "'%s' comes at place %zu in the file but at place %zu in %s, and the other "
                   "names do not all match; use the same names or the same order in both",
                   names[moved], moved + 1, order[moved] + 1, element->name);
}
