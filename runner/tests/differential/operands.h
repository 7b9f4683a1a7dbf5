// The values that the differential suite feeds to instructions. They depend on nothing but their
// arguments: changing them means recording the GPU's answers again.
#ifndef PTXRUN_TESTS_DIFFERENTIAL_OPERANDS_H
#define PTXRUN_TESTS_DIFFERENTIAL_OPERANDS_H

#include <stddef.h>

#include "value/minifloat.h"

typedef enum Family {
    FAMILY_INTEGER,
    FAMILY_FLOAT,
    FAMILY_UNIFORM,
    FAMILY_EACH, // every value in turn, given enough cases
    FAMILY_PREDICATE,
    FAMILY_RANGE,      // from `least` to `most`
    FAMILY_COUNT,      // mostly in that range
    FAMILY_COORDINATE, // an f32 in that range, often at the edge of a filter's weight
    FAMILY_METADATA, // of a sparse matrix: groups from number `least` to `most` of METADATA_GROUPS
    FAMILY_TILE,     // a descriptor of 2 KiB without a swizzle, the same for a whole block
    FAMILY_LAYOUT,   // likewise, with every field random, for a matrix within 8 KiB
} Family;

typedef struct Kind {
    const char *name;
    unsigned bits;  // of the register; 1 for a predicate
    unsigned parts; // how many values are packed into it
    Family family;
    const Minifloat *format; // NULL for f64
    int least;
    int most;
} Kind;

// With more, a form does not start with pairs of edge values.
enum { MOST_INPUTS_WITH_EDGES = 4 };

// NULL where there is none.
const Kind *kind_find(const char *name, size_t length);

// Input number `position` of `count`, in case number `index`. The first cases pair up edge values.
// After them each run of 32 cases, a warp, draws its values in one style.
uint64_t operand_value(const Kind *kind, unsigned position, unsigned count, unsigned index);

#endif
