// Comparison and selection. Every comparison is one of four tests, perhaps with its operands
// swapped or its answer inverted, and f16 and bf16 are widened to f32 first.
#include "cpu/ops/arithmetic/lanewise.h"

typedef enum Test { TEST_EQUAL, TEST_LESS, TEST_UNEQUAL, TEST_AT_MOST, TEST_ORDERED } Test;

typedef struct ComparisonForm {
    Test test;
    bool swapped;
    bool inverted;
} ComparisonForm;

// The mode is all ones to invert the answer.
#define TEST(name, T, condition)                                                                   \
    LANE_FUNCTION bool name##_lane(Value##T a, Value##T b)                                         \
    {                                                                                              \
        return condition;                                                                          \
    }                                                                                              \
    VECTORIZED HANDLER(name)                                                                       \
    {                                                                                              \
        const Stored##T *a = OPERAND(1), *b = OPERAND(2);                                          \
        Lanes holds = 0;                                                                           \
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)                                          \
            holds |= LANE_BITS[lane] & -(Lanes)name##_lane((Value##T)a[lane], (Value##T)b[lane]);  \
        blend_predicate(OPERAND(0), holds ^ instruction->mode, lanes);                             \
    }

TEST(equal_16, U16, a == b)
TEST(equal_32, U32, a == b)
TEST(equal_64, U64, a == b)
TEST(less_u16, U16, a < b)
TEST(less_s16, S16, a < b)
TEST(less_u32, U32, a < b)
TEST(less_s32, S32, a < b)
TEST(less_u64, U64, a < b)
TEST(less_s64, S64, a < b)

#define FLOAT_TESTS(T)                                                                             \
    TEST(equal_##T, T, a == b)                                                                     \
    TEST(less_##T, T, a < b)                                                                       \
    TEST(unequal_##T, T, (a < b) | (b < a))                                                        \
    TEST(at_most_##T, T, a <= b)                                                                   \
    TEST(ordered_##T, T, !isunordered(a, b))                                                       \
    static const Handler T##_TESTS[] = {equal_##T, less_##T, unequal_##T, at_most_##T, ordered_##T};

FLOAT_TESTS(F32)
FLOAT_TESTS(F64)

// Takes the comparison's name; false if the type has no such one.
static bool take_comparison(Decoder *decoder, PtxType type, ComparisonForm *comparison)
{
    static const ComparisonForm INTEGER[] = {
        {TEST_EQUAL, false, false}, {TEST_EQUAL, false, true}, {TEST_LESS, false, false},
        {TEST_LESS, true, true},    {TEST_LESS, true, false},  {TEST_LESS, false, true},
    };
    static const ComparisonForm FLOAT[] = {
        {TEST_EQUAL, false, false},   {TEST_UNEQUAL, false, false}, {TEST_LESS, false, false},
        {TEST_AT_MOST, false, false}, {TEST_LESS, true, false},     {TEST_AT_MOST, true, false},
        {TEST_UNEQUAL, false, true},  {TEST_EQUAL, false, true},    {TEST_AT_MOST, true, true},
        {TEST_LESS, true, true},      {TEST_AT_MOST, false, true},  {TEST_LESS, false, true},
        {TEST_ORDERED, false, false}, {TEST_ORDERED, false, true},
    };
    int choice = -1;
    if (type == PTX_F32 || type == PTX_F64 || is_half_type(type))
        choice = take_choice(decoder, "eq ne lt le gt ge equ neu ltu leu gtu geu num nan");
    else if (is_integer_type(type))
        choice = take_choice(decoder, "eq ne lt le gt ge");
    if (choice < 0 && is_integer_type(type) && scalar_class(type) != PTX_CLASS_SIGNED)
        choice = take_choice(decoder, "eq ne lo ls hi hs");
    if (choice >= 0)
        *comparison = is_integer_type(type) ? INTEGER[choice] : FLOAT[choice];
    return choice >= 0;
}

static Handler find_test(Test test, PtxType type)
{
    static const Handler INTEGER_TESTS[2][6] = {
        {equal_16, equal_16, equal_32, equal_32, equal_64, equal_64},
        {less_u16, less_s16, less_u32, less_s32, less_u64, less_s64},
    };
    if (is_integer_type(type))
        return INTEGER_TESTS[test == TEST_LESS][integer_type_index(type)];
    return type == PTX_F64 ? F64_TESTS[test] : F32_TESTS[test];
}

// Keep the order of values as f32, subnormals flushed under MODE_FTZ. MODE_HIGH takes the upper
// half of a pair.
VECTOR1(widen_f32, U32, U32, f32_flush(a, mode))
VECTOR1(widen_bf16, U32, U32, mode &MODE_HIGH ? a & 0xFFFF0000 : a << 16)
VECTOR1(widen_f16, U32, U32, f16_to_f32(f16_flush(a >> (mode & MODE_HIGH ? 16 : 0), mode)))

typedef struct Compared {
    ComparisonForm comparison;
    PtxType type;
    bool ftz;
    int combination; // with the last operand: and, or, xor; -1 for none
} Compared;

static bool take_compared(Decoder *decoder, PtxType type, Compared *compared)
{
    compared->type = type;
    compared->ftz =
        (type == PTX_F32 || float_format(type) == &MINIFLOAT_F16) && take_modifier(decoder, "ftz");
    compared->combination = take_choice(decoder, "and or xor");
    return take_comparison(decoder, type, &compared->comparison);
}

static Temporary emit_widened(Decoder *decoder, const Compared *compared, unsigned index, bool high)
{
    Handler widen = float_format(compared->type) == &MINIFLOAT_F16 ? widen_f16 : widen_bf16;
    Temporary wide = add_temporary_result(decoder, PTX_F32);
    add_source(decoder, index, compared->type);
    emit(decoder, compared->type == PTX_F32 ? widen_f32 : widen,
         (compared->ftz ? MODE_FTZ : 0U) | (high ? MODE_HIGH : 0U));
    return wide;
}

// Compares operands 1 and 2, or one half of each, into operand 0 if `answer` is NULL.
static void emit_test(Decoder *decoder, const Compared *compared, bool high, Temporary *answer)
{
    ComparisonForm comparison = compared->comparison;
    const unsigned order[2] = {1U + comparison.swapped, 2U - comparison.swapped};
    bool widens = compared->ftz || is_half_type(compared->type);
    Temporary wide[2] = {0};
    for (unsigned i = 0; widens && i < 2; i++)
        wide[i] = emit_widened(decoder, compared, order[i], high);

    if (answer)
        *answer = add_temporary_result(decoder, PTX_PRED);
    else
        add_result(decoder, 0, PTX_PRED);
    for (unsigned i = 0; i < 2; i++) {
        if (widens)
            add_temporary_source(decoder, wide[i]);
        else
            add_source(decoder, order[i], compared->type);
    }
    emit(decoder, find_test(comparison.test, compared->type), comparison.inverted ? ALL_LANES : 0);
}

// The mode of the two handlers below, whose sources are two answers and perhaps a predicate.
enum { COMBINE_NONE, COMBINE_AND, COMBINE_OR, COMBINE_XOR, COMBINE_MASK = 3, INVERT_SECOND = 4 };

static Lanes combined_answer(Warp *warp, const Instruction *instruction, unsigned which)
{
    Lanes answer = PREDICATE(2 + which);
    if (which == 1 && instruction->mode & INVERT_SECOND)
        answer = ~answer;
    switch (instruction->mode & COMBINE_MASK) {
    case COMBINE_AND:
        return answer & PREDICATE(4);
    case COMBINE_OR:
        return answer | PREDICATE(4);
    case COMBINE_XOR:
        return answer ^ PREDICATE(4);
    default:
        return answer;
    }
}

HANDLER(set_predicates)
{
    Lanes first = combined_answer(warp, instruction, 0);
    Lanes second = combined_answer(warp, instruction, 1);
    blend_predicate(OPERAND(0), first, lanes);
    blend_predicate(OPERAND(1), second, lanes);
}

// Operand 1 is the value for true. Each answer governs 16 bits of it.
HANDLER(set_halves)
{
    Lanes low = combined_answer(warp, instruction, 0);
    Lanes high = combined_answer(warp, instruction, 1);
    const LaneU32 *truth = OPERAND(1);
    SET_RESULT(LaneU32, truth[lane] & ((low & LANE_BITS[lane] ? 0xFFFFU : 0) |
                                       (high & LANE_BITS[lane] ? 0xFFFF0000U : 0)));
}

// The answers for both halves of a pair; for other types the same one twice.
static void emit_tests(Decoder *decoder, const Compared *compared, Temporary answers[2])
{
    emit_test(decoder, compared, false, &answers[0]);
    answers[1] = answers[0];
    if (is_pair_type(compared->type))
        emit_test(decoder, compared, true, &answers[1]);
}

// Adds the sources of the two handlers above, and gives their mode.
static uint32_t add_answers(Decoder *decoder, const Compared *compared, const Temporary answers[2])
{
    add_temporary_source(decoder, answers[0]);
    add_temporary_source(decoder, answers[1]);
    if (compared->combination >= 0)
        add_source(decoder, 3, PTX_PRED);
    return (uint32_t)(compared->combination + 1);
}

void decode_setp(Decoder *decoder)
{
    Compared compared;
    if (!take_compared(decoder, take_type(decoder), &compared))
        return;
    bool two_results = operand_parts(decoder, 0) == 2;
    if (!two_results && compared.combination < 0) {
        emit_test(decoder, &compared, false, NULL);
        return;
    }
    Temporary answers[2];
    emit_tests(decoder, &compared, answers);
    add_result_part(decoder, 0, 0, PTX_PRED);
    if (two_results)
        add_result_part(decoder, 0, 1, PTX_PRED);
    else
        add_temporary_result(decoder, PTX_PRED);
    uint32_t mode = add_answers(decoder, &compared, answers);
    emit(decoder, set_predicates, is_pair_type(compared.type) ? mode : mode | INVERT_SECOND);
}

void decode_set(Decoder *decoder)
{
    static const uint32_t TRUTHS[PTX_TYPE_COUNT] = {
        [PTX_U16] = UINT32_MAX, [PTX_S16] = UINT32_MAX,   [PTX_U32] = UINT32_MAX,
        [PTX_S32] = UINT32_MAX, [PTX_F32] = F32_ONE,      [PTX_F16] = 0x3C00,
        [PTX_BF16] = 0x3F80,    [PTX_F16X2] = 0x3C003C00, [PTX_BF16X2] = 0x3F803F80,
    };
    PtxType result = take_type(decoder);
    Compared compared;
    if (!take_compared(decoder, take_type(decoder), &compared) || !TRUTHS[result])
        return;
    Temporary answers[2];
    emit_tests(decoder, &compared, answers);
    add_result(decoder, 0, result);
    add_constant(decoder, TRUTHS[result], PTX_B32);
    emit(decoder, set_halves, add_answers(decoder, &compared, answers));
}

#define SELECT(name, Element, pick)                                                                \
    VECTORIZED HANDLER(name)                                                                       \
    {                                                                                              \
        const Element *a = OPERAND(1), *b = OPERAND(2);                                            \
        Lanes first = PREDICATE(3);                                                                \
        SET_RESULT(Element, pick((first & LANE_BITS[lane]) != 0, a[lane], b[lane]));               \
    }

SELECT(select_32, LaneU32, pick32)
SELECT(select_64, LaneU64, pick64)

// Adds d, a and b, and gives the handler that selects between them.
static Handler add_selected(Decoder *decoder, PtxType type)
{
    if (!is_integer_type(type) && type != PTX_F32 && type != PTX_F64) {
        reject_unsupported(decoder);
        return NULL;
    }
    add_result(decoder, 0, type);
    add_source(decoder, 1, type);
    add_source(decoder, 2, type);
    return data_bits(type) == 64 ? select_64 : select_32;
}

void decode_selp(Decoder *decoder)
{
    Handler select = add_selected(decoder, take_type(decoder));
    add_source(decoder, 3, PTX_PRED);
    emit(decoder, select, 0);
}

HANDLER(not_negative_s32)
{
    const LaneS32 *c = OPERAND(1);
    SET_PREDICATE(c[lane] >= 0);
}

HANDLER(not_negative_f32)
{
    const LaneU32 *c = OPERAND(1);
    SET_PREDICATE(f32_source(c[lane], instruction->mode) >= 0);
}

void decode_slct(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    PtxType tested = take_type(decoder);
    if (tested != PTX_S32 && tested != PTX_F32)
        return;
    Temporary first = add_temporary_result(decoder, PTX_PRED);
    add_source(decoder, 3, tested);
    emit(decoder, tested == PTX_S32 ? not_negative_s32 : not_negative_f32,
         take_flag(decoder, "ftz", MODE_FTZ));
    Handler select = add_selected(decoder, type);
    add_temporary_source(decoder, first);
    emit(decoder, select, 0);
}

// To testp, zero is normal.
enum { IS_NORMAL = 1, IS_SUBNORMAL = 2, IS_INFINITE = 4, IS_NAN = 8 };

#define CLASSIFY(value)                                                                            \
    __builtin_fpclassify(IS_NAN, IS_INFINITE, IS_NORMAL, IS_SUBNORMAL, IS_NORMAL, value)

// The mode is the set of classes that pass.
HANDLER(testp_f32)
{
    const LaneF32 *a = OPERAND(1);
    SET_PREDICATE(((uint32_t)CLASSIFY(a[lane]) & instruction->mode) != 0);
}

HANDLER(testp_f64)
{
    const LaneF64 *a = OPERAND(1);
    SET_PREDICATE(((uint32_t)CLASSIFY(a[lane]) & instruction->mode) != 0);
}

void decode_testp(Decoder *decoder)
{
    static const uint32_t CLASSES[] = {IS_NORMAL | IS_SUBNORMAL,
                                       IS_INFINITE,
                                       IS_NORMAL | IS_SUBNORMAL | IS_INFINITE,
                                       IS_NAN,
                                       IS_NORMAL,
                                       IS_SUBNORMAL};
    int test = take_choice(decoder, "finite infinite number notanumber normal subnormal");
    PtxType type = take_type(decoder);
    if (test >= 0 && (type == PTX_F32 || type == PTX_F64))
        emit_typed(decoder, type == PTX_F32 ? testp_f32 : testp_f64, CLASSES[test],
                   (Signature){PTX_PRED, {type}});
}
