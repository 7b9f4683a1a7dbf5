// What a form asks of each operand, once the modifiers are known. ptx/isa/forms.h has the notation.
#ifndef PTXRUN_PTX_VERIFY_PATTERN_H
#define PTXRUN_PTX_VERIFY_PATTERN_H

#include "ptx/verify/verifier.h"

typedef enum PatternKind {
    PATTERN_VALUE,
    PATTERN_ADDRESS,
    PATTERN_TMEM,
    PATTERN_TEXTURE,
    PATTERN_SAMPLER,
    PATTERN_SURFACE,
    PATTERN_TENSORMAP,
    PATTERN_LABEL,
    PATTERN_LABELS,
    PATTERN_CALL,
    PATTERN_SINK,
} PatternKind;

// Most stand for one word of the notation: see KEYWORDS in pattern.c.
enum {
    MAY_BE_ABSENT = 1 << 0,
    MAY_BE_WIDER = 1 << 1,
    MAY_BE_SINK = 1 << 2,
    MAY_BE_SYMBOL = 1 << 3,
    MAY_BE_SPECIAL = 1 << 4,
    MAY_BE_UNIFIED = 1 << 5,
    MAY_BE_MINUS = 1 << 6,
    MAY_BE_PAIR = 1 << 7,
    MAY_BE_SCALAR = 1 << 8, // a vector needs no braces
    MAY_BE_NARROW = 1 << 9,
    MAY_BE_PADDED = 1 << 10,
    MAY_BE_ELEMENT = 1 << 11,
    MAY_BE_BARE = 1 << 12,
    MAY_BE_ABSOLUTE = 1 << 13,
    MUST_BE_PAIR = 1 << 14,
    MUST_BE_CONSTANT = 1 << 15,
    MUST_BE_REGISTER = 1 << 16,
    MUST_BE_EXACT = 1 << 17,
    MUST_BE_FRACTION = 1 << 18,
    MUST_BE_DECLARED = 1 << 19,
    MUST_BE_WHOLE = 1 << 20,
    SELECTS_PART = 1 << 21,
    SELECTS_HALVES = 1 << 22,
    SELECTS_BYTES = 1 << 23,
    HAS_FIXED_TYPE = 1 << 24, // rather than one of the instruction's
    IS_RESULT = 1 << 25,
    IS_LAYERED = 1 << 26, // the first coordinate is an integer
    IS_UNTYPED = 1 << 27,
    IS_TYPED = 1 << 28,
    IS_LAX = 1 << 29,
    WRAPS = 1 << 30,
};

typedef struct Pattern {
    PatternKind kind;
    unsigned flags;
    PtxType type;
    unsigned lanes;   // 0 unless it is a vector
    PtxSpace space;   // of an address or a symbol
    PtxSpace home;    // unless it is generic, where a variable that an address names must lie
    unsigned version; // with `arch`, what the operand needs; for a pair, its second half
    unsigned arch;
    Words values;   // if there are any, a constant must be one of them
    int64_t lowest; // and within these,
    int64_t highest;
    int64_t multiple; // and a multiple of this
} Pattern;

typedef LIST(Pattern) Patterns;

// For the verifier's current instruction, whose modifiers are those of `form`.
Patterns patterns_of(Verifier *verifier, const Form *form);

// How many of the current instruction's operands fit, counting from the first; the refusal is that
// of the next. The patterns must allow as many operands as it has.
uint32_t count_fitting_operands(Verifier *verifier, const Patterns *patterns);

#endif
