// Comparing elements with what was expected of them.
#ifndef PTXRUN_VALUE_COMPARE_H
#define PTXRUN_VALUE_COMPARE_H

#include "value/type.h"

// Zeroed: exact, and a NaN fails. Scalars agree if abs(got - want) <= atol + rtol*abs(want) or
// they are at most `ulp` steps apart. An infinity agrees only with itself; -0 equals 0.
typedef struct Tolerance {
    double atol;
    double rtol;
    uint64_t ulp;
    bool nan_equal;
} Tolerance;

// One scalar that differs.
typedef struct Difference {
    uint64_t index;
    const Leaf *leaf;
    unsigned char got[LARGEST_SCALAR];
    unsigned char want[LARGEST_SCALAR];
    double error; // abs(got - want); infinite where a NaN is involved
} Difference;

enum { SHOWN_DIFFERENCES = 5 };

// Zeroed, nothing has been compared.
typedef struct Comparison {
    uint64_t compared; // elements, as are the next three
    uint64_t different;
    uint64_t different_zero;  // ... in which every scalar is 0
    uint64_t different_undef; // ... in which every byte is 0xFF
    Difference first[SHOWN_DIFFERENCES];
    size_t first_count;
    Difference largest;
} Comparison;

typedef struct CompareBlock {
    const Type *type;
    uint64_t first; // the index of the block's first element
    size_t count;
    const void *got;
    const void *want;
    const uint8_t *selected; // 0 or 1 for each element; NULL selects all
    void (*on_difference)(void *context, uint64_t index); // may be NULL
    void *context;
} CompareBlock;

// Adds a block to `comparison`. Blocks come in rising order. Padding is not compared.
void compare_block(const CompareBlock *block, const Tolerance *tolerance, Comparison *comparison);
// Adds `part` to `total`, with the same outcome in whatever order parts come.
void comparison_merge(Comparison *total, const Comparison *part);

#endif
