// A formula whose names are resolved and whose operations have types.
#ifndef PTXRUN_FORMULA_EVAL_EXPR_H
#define PTXRUN_FORMULA_EVAL_EXPR_H

#include "formula/syntax/syntax.h"
#include "value/type.h"

#define INTEGER_LOWEST ((Integer)INT64_MIN)
#define INTEGER_HIGHEST ((Integer)UINT64_MAX)

static inline bool integer_in_range(Integer value)
{
    return value >= INTEGER_LOWEST && value <= INTEGER_HIGHEST;
}

// Of two kinds, the later one is what both convert to.
typedef enum NumberKind { NUMBER_INTEGER, NUMBER_REAL, NUMBER_ADDRESS } NumberKind;

typedef struct Number {
    NumberKind kind;
    Integer integer; // also an address
    double real;
} Number;

// What a formula says about its own type.
typedef struct TypeHint {
    const Type *type; // NULL where it says nothing
    // A cast insists on its type. An element read or 1.5f only offers it to a place that has none.
    bool insists;
} TypeHint;

// A buffer or a module's variable, as formulas see it.
typedef struct Array {
    const char *name;
    ArrayType type; // its element is NULL while a symbol has no known type
    size_t index;   // among the arrays of its plan
    bool needs_old; // some formula reads it inside old(...)
    // A scalar that PTX declares unsigned, as it does an int, while no value has shown which it is.
    bool is_sign_unknown;
    bool is_handle; // of a texture: its bare name is its value, even in `params`
} Array;

// What a formula's value depends on. With none of these it is known while planning.
enum {
    NEEDS_INDEX = 1 << 0,
    NEEDS_COUNTER = 1 << 1, // of a [repeat]
    NEEDS_ADDRESS = 1 << 2,
    NEEDS_MEMORY = 1 << 3,
    NEEDS_DEVICE = NEEDS_ADDRESS | NEEDS_MEMORY,
};

// Whether all of a formula's elements can be worked out while planning.
static inline bool needs_only_index(unsigned needs)
{
    return (needs & ~(unsigned)NEEDS_INDEX) == 0;
}

// The lanes that evaluation binds: the flat index, then the variable of each enclosing sum.
enum { INDEX_SLOT = 0, MAX_SLOTS = 16 };

typedef enum ExprKind {
    EXPR_CONSTANT, // an integer may be out of range, as 2**64 is on the way to 2**64 - 1
    EXPR_SLOT,
    EXPR_AXIS, // i0, i1, ...
    EXPR_COUNTER,
    EXPR_TO_REAL,
    EXPR_TO_WHOLE, // a real that has to be an integer
    EXPR_CAST,
    EXPR_BINARY,
    EXPR_CHOICE,
    EXPR_FUNCTION,
    EXPR_RANDOM,
    EXPR_REDUCE,    // operands: from, to, term
    EXPR_SUBSCRIPT, // operands: flat index so far (or none), index along one axis
    EXPR_LOAD,      // operand: offset in the array, counted in `stride`s
    EXPR_ADDRESS,
} ExprKind;

typedef enum Distribution { RANDOM_UNIFORM, RANDOM_NORMAL, RANDOM_INTEGER } Distribution;

// A function of reals, with as many arguments as the pointer that is set takes.
typedef struct RealFunction {
    const char *name;
    double (*one)(double);
    double (*two)(double, double);
    double (*three)(double, double, double);
    bool gives_integer;
} RealFunction;

static inline size_t real_function_arity(const RealFunction *function)
{
    return function->one ? 1 : function->two ? 2 : 3;
}

enum { MAX_OPERANDS = 3, MAX_SUM_KEYS = 8 };

// What a sum's result can be remembered by: see sum_keys.c.
typedef struct SumKeys {
    uint64_t id; // unique among the sums of a scope
    // Integer formulas of the enclosing variables. Equal values of them give equal sums. The last
    // is the one that changes fastest.
    const struct Expr *keys[MAX_SUM_KEYS];
    size_t count;
    uint64_t data_size; // the elements of the largest array that the formula reads or runs over
} SumKeys;

typedef struct Expr {
    ExprKind kind;
    NumberKind gives;
    Operator op;    // of EXPR_BINARY and EXPR_REDUCE
    bool wraps;     // only its low bits matter, since an integer cast follows
    bool is_costly; // it holds a sum
    bool is_wide;   // it works on integers of more than 64 bits: see wide.c
    unsigned needs;
    unsigned slots; // a bit for each slot that it reads and does not bind itself
    TypeHint hint;
    const Source *source;
    const Node *node;
    struct Expr *operands[MAX_OPERANDS];
    const SumKeys *sum_keys; // of EXPR_REDUCE; NULL where no result would be needed twice
    union {
        Number constant;
        unsigned slot; // also the depth of a counter, and the slot that a sum binds
        Scalar cast;
        const RealFunction *function;
        struct {
            uint64_t stride;
            uint64_t extent;
        } axis;
        struct {
            Distribution distribution;
            uint64_t key;
        } random;
        struct {
            const Array *array;
            uint64_t extent;
            bool may_be_end; // &x[n]
        } subscript;
        struct {
            const Array *array;
            bool is_old;
            bool is_sign_unknown;
            Scalar scalar;
            uint64_t stride; // in bytes, as is the offset
            uint64_t offset;
        } access;
    };
} Expr;

static inline Location expr_location(const Expr *expr)
{
    return source_location(expr->source, expr->node->start);
}

// The kind of number that an element of this type reads as.
static inline NumberKind number_kind_of(Scalar scalar)
{
    if (scalar == SCALAR_PTR)
        return NUMBER_ADDRESS;
    return scalar_info(scalar)->is_real ? NUMBER_REAL : NUMBER_INTEGER;
}

// What a real becomes when it is stored as a `scalar`, which is a real type.
static inline double round_real(Scalar scalar, double real)
{
    unsigned char stored[sizeof(double)];
    scalar_store_reals(scalar, &real, 1, stored, 0);
    return scalar_real(scalar, stored);
}

static inline NumberText number_format(Number number)
{
    return number.kind == NUMBER_REAL ? real_format(number.real) : integer_format(number.integer);
}

#endif
