// The values of one expression for a block of elements.
#ifndef PTXRUN_FORMULA_EVAL_LANES_H
#define PTXRUN_FORMULA_EVAL_LANES_H

#include "formula/eval/expr.h"

// Small enough that the blocks of a formula stay in the first-level cache.
enum { LANE_COUNT = 512 };

typedef enum LaneForm {
    LANES_VARIED,
    LANES_UNIFORM, // lane 0 stands for all
    LANES_RAMP,    // integers that rise by one from lane 0, which alone is stored
} LaneForm;

// Integers are kept as their low 64 bits, with bounds on the block that hold for idle lanes too.
// Where the bounds show that nothing can overflow, an operation is a plain vector loop. The bounds
// also tell signed from unsigned; only a block that has both kinds needs `is_negative`.
typedef struct Lanes {
    union {
        int64_t integers[LANE_COUNT];
        uint64_t bits[LANE_COUNT];
        double reals[LANE_COUNT];
    };
    bool is_negative[LANE_COUNT];
    Integer low;
    Integer high;
    LaneForm form;
    struct Lanes *next_free;
} Lanes;

// Whether integers between these bounds all fit int64_t, or all fit uint64_t.
static inline bool bounds_fit_word(Integer low, Integer high)
{
    return low >= 0 ? high <= INTEGER_HIGHEST : low >= INTEGER_LOWEST && high <= INT64_MAX;
}

static inline Integer lanes_integer(const Lanes *lanes, size_t lane)
{
    if (lanes->form != LANES_VARIED)
        return lanes->low + (lanes->form == LANES_RAMP ? (Integer)lane : 0);
    bool is_signed = lanes->high <= INT64_MAX || (lanes->low < 0 && lanes->is_negative[lane]);
    return is_signed ? (Integer)lanes->integers[lane] : (Integer)lanes->bits[lane];
}

static inline double lanes_real(const Lanes *lanes, size_t lane)
{
    return lanes->reals[lanes->form == LANES_UNIFORM ? 0 : lane];
}

Number lanes_number(const Lanes *lanes, NumberKind kind, size_t lane);

void lanes_set_integer(Lanes *lanes, Integer value);
void lanes_set_real(Lanes *lanes, double value);
void lanes_set_ramp(Lanes *lanes, Integer first, size_t count);
// Takes `count` exact values, and finds their bounds.
void lanes_set_integers(Lanes *lanes, const Integer *values, size_t count);
void lanes_copy(Lanes *to, const Lanes *from, size_t count);

// Stores every lane, so that a loop can read them.
void lanes_spread(Lanes *lanes, size_t count);
// Makes two operands ready for a loop, and gives its length: 1 where both are uniform.
size_t lanes_pair(Lanes *a, Lanes *b, size_t count);
// How many lanes are stored, after spreading a ramp.
size_t lanes_stored(Lanes *lanes, size_t count);

void lanes_to_real(Lanes *lanes, size_t count);

#endif
