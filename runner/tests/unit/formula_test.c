// The formula language: values, refusals, and blocks against one element at a time.
#include "support.h"

#include <math.h>

#include "plan/names.h"

typedef struct Bench {
    Spec spec;
    Arena arena;
    Names names;
    Source source;
    Shape shape;
    Error error;
} Bench;

static const char VARS[] = "[vars]\nn = 10\nhalf = n / 4\nsum = 3\nmode = \"fast\"\nT = \"float\"\n"
                           "[types]\nBody = { f32 pos[3], f64 mass, ptr next }\n";

static void open_bench(Bench *bench, const char *seed)
{
    Assignment define = {"seed", seed};
    Assignments defines = {&define, 1, 1};
    memset(bench, 0, sizeof *bench);
    assert_true(spec_parse("t.ini", VARS, strlen(VARS), &bench->spec, &bench->error));
    assert_true(names_open(&bench->names, &bench->spec, &defines, &bench->arena, &bench->error));
}

static void close_bench(Bench *bench)
{
    names_close(&bench->names);
    arena_free(&bench->arena);
    spec_free(&bench->spec);
}

static Expr *compile_for(Bench *bench, const char *text, const Shape *shape)
{
    bench->source = (Source){text, {"t.ini", 1, 1}};
    Setting setting = {.shape = shape, .fills = "x"};
    Compiler compiler = compiler_start(&bench->names.scope, &bench->source, setting, &bench->error);
    const Node *node = parse_value(&bench->arena, &bench->source, &bench->error);
    return node ? compile(&compiler, node) : NULL;
}

// The value as text, a real marked by a trailing "r"; or the message.
static void describe(const char *text, char *out, size_t size)
{
    Bench bench;
    Number number;
    open_bench(&bench, "0");
    const Expr *expr = compile_for(&bench, text, NULL);
    if (expr && evaluate_number(&bench.names.scope.evaluator, expr, &number, &bench.error))
        snprintf(out, size, "%s%s", number_format(number).text,
                 number.kind == NUMBER_REAL ? "r" : "");
    else
        snprintf(out, size, "column %u: %.400s", bench.error.column, bench.error.message);
    close_bench(&bench);
}

TEST(values)
{
    static const char *const CASES[][2] = {
        {"1 + 2*3", "7"},
        {"7 / 2", "3.5r"},
        {"-7 // 2", "-4"},
        {"-7 % 3", "2"},
        {"7 % -3", "-2"},
        {"-7.5 % 2", "0.5r"},
        {"1 // 0.1", "9r"},
        {"2**3**2", "512"},
        {"-2**2", "-4"},
        {"2**-1", "0.5r"},
        {"2**(n - 12)", "0.25r"},
        {"2**63 + (2**63 - 1)", "18446744073709551615"},
        {"-2**63", "-9223372036854775808"},
        {"1 << 2 + 1", "8"},
        {"-9 >> 1", "-5"},
        {"1 | 6 & 3", "3"},
        {"n > 1 & n < 20 & n != 3", "1"},
        {"(n & 1) == 0", "1"},
        {"u128(-1) >> 100", "268435455"},
        {"i128(2**127) >> 120", "-128"},
        {"i8(i128(-129))", "127"},
        {"i128(-7) // 2 * 10 + i128(-7) % 3", "-38"},
        {"u128(2**64 - 1) * (2**64 - 1) % 1000000007", "114944269"},
        {"u64(u128(3**1000) >> 64)", "14164960295646559678"},
        {"340282366920938463463374607431768211455 == 2**128 - 1", "1"},
        {"1.0 * (u128(1) << 100)", "1.2676506002282294e+30r"},
        {"i128(-1e30) % 1000", "344"},
        {"sum(t, 0, 4, u128(2**63) * t) >> 63", "6"},
        {"maxof(t, 1, 4, -i128(t)) + abs(i128(-5)) + cdiv(i128(7), 2)", "8"},
        {"~5", "-6"},
        {"!3", "0"},
        {"xor(6, 3)", "5"},
        {"1 < 2 == 1", "1"},
        {"0 && 1//0", "0"},
        {"2 || 1//0", "1"},
        {"n > 0 ? 5 : 1//0", "5"},
        {"0 ? 1 : 0 ? 2 : 3", "3"},
        {"1 ? 1 : 2.5", "1r"},
        {"0x10 + 0b11 + 1_000", "1019"},
        {"48KiB", "49152"},
        {"1.5MiB", "1572864r"},
        {"0f3F800000", "1r"},
        {"0d4000000000000000", "2r"},
        {"0.1f", "0.10000000149011612r"},
        {"0x1p-2", "0.25r"},
        {"0xe+1", "15"},
        {"10u + 1ull", "11"},
        {"u8(300)", "44"},
        {"i8(200)", "-56"},
        {"u32(-1)", "4294967295"},
        {"i32(-2.9)", "-2"},
        {"unsigned long long(-1)", "18446744073709551615"},
        {"u64(0xFFFFFFFFFFFFFFFF * 0xFFFFFFFFFFFFFFFF)", "1"},
        {"u32(3**100)", "3476558801"},
        {"f16(2049)", "2048r"},
        {"T(16777217)", "16777216r"},
        {"bool(0.5)", "1"},
        {"TRUE", "1"},
        {"cdiv(10, 4)", "3"},
        {"cdiv(-10, 4)", "-2"},
        {"cdiv(1e3, 256)", "4"},
        {"abs(-2**63)", "9223372036854775808"},
        {"min(3, 1, 2)", "1"},
        {"max(1, nan)", "nanr"},
        {"clamp(n, 0, 4)", "4"},
        {"isnan(nan) + isinf(1)", "1"},
        {"sqrtf(2)", "1.4142135381698608r"},
        {"fma(2, 3, 4)", "10r"},
        {"sizeof(Body)", "32"},
        {"sizeof(float3)", "12"},
        {"sum(t, 0, 1001, t) + sum", "500503"},
        {"sum(t, 5, 5, 1)", "0"},
        {"sum(a, 0, 40, sum(b, 0, a, 1))", "780"},
        {"maxof(t, -3, 2, t*t)", "9"},
        {"minof(t, 1, 5, 1/t)", "0.25r"},
        {"half * 2", "5r"},
        {"mode == \"fast\" ? 1 : 2", "1"},
        {"ptr(16) == null", "0"},
        {"1 / -0.0", "-infr"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char got[512];
        describe(CASES[i][0], got, sizeof got);
        if (!string_equals(got, CASES[i][1]))
            fail_msg("%s gives %s, not %s", CASES[i][0], got, CASES[i][1]);
    }
}

TEST(refusals)
{
    static const char *const CASES[][2] = {
        {"2 ^ 3", "column 3: '^' could mean two things"},
        {"0 < n < 5", "do not chain"},
        {"n & 1 == 0", "write (n & 1) == 0, or as C reads it, n & (1 == 0)"},
        {"n >> 1 & 1 != 0", "write (n >> 1 & 1) != 0"},
        {"0 == n & 1", "write 0 == (n & 1)"},
        {"3/n == 0", "write //"},
        {"010", "octal"},
        {"2n", "a product needs its *"},
        {"18446744073709551616", "more than 64 bits"},
        {"0x100000000000000000000000000000000", "largest integer"},
        {"u128(3) ** 5000 > 0", "more than 4096 bits"},
        {"i128(1) // 0", "divides by zero"},
        {"i128(1e39)", "no integer can hold"},
        {"2**64", "leaves the integers"},
        {"-2**63 - 1", "leaves the integers"},
        {"1 << 64", "leaves the integers"},
        {"1 // 0", "divides by zero"},
        {"1 << -1", "negative amount"},
        {"2.5 & 1", "is 2.5, but an integer is needed"},
        {"i32(nan)", "no integer can hold"},
        {"1e999", "too large"},
        {"1 +", "found the end"},
        {"(1", "expected ')'"},
        {"1,5", "decimal point"},
        {"n = 3", "write =="},
        {"1 and 2", "&&"},
        {"1 + haff", "column 5: unknown name 'haff'; did you mean 'half'?"},
        {"sqr(2)", "did you mean 'sqrt'?"},
        {"n(2)", "not a function"},
        {"sin(1, 2)", "takes 1 argument"},
        {"cdiv(1)", "write cdiv(a, b)"},
        {"i", "single value"},
        {"rand()", "only fills arrays"},
        {"null + 4", "is an address"},
        {"u32(null)", "is an address"},
        {"n ? null : 1", "an address is needed"},
        {"mode + 1", "is the text"},
        {"minof(t, 3, 3, t)", "has no terms"},
        {"sum(i, 0, 3, i)", "a name of its own"},
        {"n[0]", "not a buffer"},
        {"float2(1, 2)", "braces"},
        {"1 + file(\"x\")", "whole array"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char got[512];
        describe(CASES[i][0], got, sizeof got);
        assert_contains(got, CASES[i][1]);
    }
}

static void describe_repeated(const char *before, const char *after, int count, char *out,
                              size_t size)
{
    Text text = {0};
    for (int i = 0; i < count; i++)
        text_add(&text, before);
    text_add(&text, "1");
    for (int i = 0; i < count; i++)
        text_add(&text, after);
    describe(text_string(&text), out, size);
    text_free(&text);
}

TEST(depth_has_limits)
{
    static const char *const SHAPES[][2] = {{"(", ")"},  {"-", ""},    {"", "+1"},
                                            {"", "**1"}, {"0?0:", ""}, {"abs(", ")"}};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        char got[512];
        describe_repeated(SHAPES[i][0], SHAPES[i][1], MAX_NESTING, got, sizeof got);
        assert_string_equal(got, string_equals(SHAPES[i][1], "+1") ? "201" : "1");
        describe_repeated(SHAPES[i][0], SHAPES[i][1], 100000, got, sizeof got);
        assert_contains(got, "more than");
    }
}

static bool fill(Bench *bench, const Expr *expr, Scalar scalar, uint64_t first, size_t count,
                 void *out)
{
    Span span = {&bench->shape, first, count, NULL};
    return evaluate_into(&bench->names.scope.evaluator, expr, span, (Store){.scalar = scalar}, out,
                         sizeof(uint64_t), &bench->error);
}

static double element(const char *text, const char *seed, uint64_t index)
{
    Bench bench;
    double value = 0;
    open_bench(&bench, seed);
    bench.shape = (Shape){1, {index + 1}};
    Expr *expr = compile_for(&bench, text, &bench.shape);
    assert_non_null(expr);
    assert_true(fill(&bench, expr, SCALAR_F64, index, 1, &value));
    close_bench(&bench);
    return value;
}

// From a separate implementation of the definition in docs/values.md. These may never change.
TEST(random_streams_are_fixed)
{
    static const struct {
        uint64_t index;
        double uniform, normal, integer, second_call;
    } CASES[] = {
        {0, 0.6610789926472028, -0.365687038097515, 611, 0.0812661515041953},
        {1, 0.4758599513574007, 0.047313460082762965, 425, 0.6046120707107675},
        {1000, 0.6855850413066804, -1.4060877424739147, 635, 0.7112667163701866},
        {4294967301, 0.3514372191691693, -0.44100360619104256, 301, 0.866241283740159},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(element("rand()", "0", CASES[i].index) == CASES[i].uniform);
        assert_true(fabs(element("randn()", "0", CASES[i].index) - CASES[i].normal) < 1e-12);
        assert_true(element("1.0 * randint(-50, 950)", "0", CASES[i].index) == CASES[i].integer);
        assert_true(element("0*rand() + rand()", "7", CASES[i].index) == CASES[i].second_call);
    }
}

TEST(normal_numbers_have_the_moments_of_a_normal)
{
    enum { COUNT = 400000 };
    Bench bench;
    open_bench(&bench, "1");
    bench.shape = (Shape){1, {COUNT}};
    double *values = calloc(COUNT, sizeof *values);
    assert_true(
        fill(&bench, compile_for(&bench, "randn()", &bench.shape), SCALAR_F64, 0, COUNT, values));
    double moments[5] = {0};
    for (size_t k = 0; k < COUNT; k++) {
        for (int power = 1; power <= 4; power++)
            moments[power] += pow(values[k], power) / COUNT;
    }
    // Five standard errors each.
    assert_true(fabs(moments[1]) < 0.008 && fabs(moments[2] - 1) < 0.012);
    assert_true(fabs(moments[3]) < 0.031 && fabs(moments[4] - 3) < 0.078);
    free(values);
    close_bench(&bench);
}

static void add_random_formula(Text *text, uint64_t *seed, int depth, bool in_sum)
{
    static const char *const LEAVES[] = {"i",
                                         "i",
                                         "i0",
                                         "i1",
                                         "3",
                                         "7",
                                         "64",
                                         "0",
                                         "-5",
                                         "4294967296",
                                         "0x7FFFFFFFFFFFFF00",
                                         "0xFFFFFFFFFFFFFF00",
                                         "(i - 700)",
                                         "t"};
    static const char *const FORMS[] = {"(@ + @)",
                                        "(@ - @)",
                                        "(@ * @)",
                                        "(@ // @)",
                                        "(@ % @)",
                                        "(@ & @)",
                                        "(@ | @)",
                                        "xor(@, @)",
                                        "(@ << @ % 9)",
                                        "(@ >> @ % 70)",
                                        "(@ < @)",
                                        "(@ == @)",
                                        "(@ ? @ : @)",
                                        "(@ && +@)",
                                        "min(@, @)",
                                        "max(@, @)",
                                        "abs(@)",
                                        "cdiv(@, @)",
                                        "u64(@)",
                                        "i64(@)",
                                        "i8(@)",
                                        "i64(i128(@) * @ >> 7)",
                                        "u32(@)",
                                        "i32(@ / 7)",
                                        "sum(t, @ % 3, @ % 50, #)",
                                        "maxof(t, 0, 40, #)"};
    if (depth == 0 || next_random(seed) % 8 == 0) {
        text_add(text, LEAVES[next_random(seed) % (COUNT_OF(LEAVES) - !in_sum)]);
        return;
    }
    for (const char *at = FORMS[next_random(seed) % (COUNT_OF(FORMS) - (in_sum ? 2 : 0))]; *at;
         at++) {
        if (*at == '@' || *at == '#')
            add_random_formula(text, seed, depth - 1, in_sum || *at == '#');
        else
            text_add_char(text, *at);
    }
}

// One element at a time takes exact 128-bit arithmetic; a block takes bounds, masks and vectors.
static bool compare_block_with_elements(const char *formula)
{
    enum { FIRST = 630, COUNT = 150 };
    Bench bench;
    uint64_t block[COUNT];
    uint64_t single[COUNT];
    open_bench(&bench, "0");
    bench.shape = (Shape){2, {100, strlen(formula) % 2 ? 100 : 9}};
    const Expr *expr = compile_for(&bench, formula, &bench.shape);
    assert_non_null(expr);
    bool all_valid = true;
    for (size_t k = 0; all_valid && k < COUNT; k++)
        all_valid = fill(&bench, expr, SCALAR_U64, FIRST + k, 1, &single[k]);
    evaluator_free(&bench.names.scope.evaluator); // or the block would only recall the sums
    if (fill(&bench, expr, SCALAR_U64, FIRST, COUNT, block) != all_valid ||
        (all_valid && memcmp(block, single, sizeof block) != 0))
        fail_msg("a block differs from its elements for %s", formula);
    close_bench(&bench);
    return all_valid;
}

TEST(blocks_agree_with_single_elements)
{
    enum { FORMULAS = 4000 };
    uint64_t seed = 1;
    int valid = 0;
    for (int i = 0; i < FORMULAS; i++) {
        Text text = {0};
        // The remainder lets all 65 bits reach the result.
        text_add(&text, "(");
        add_random_formula(&text, &seed, 1 + i % 4, false);
        text_add(&text, ") % 1000000007");
        valid += compare_block_with_elements(text_string(&text));
        text_free(&text);
    }
    assert_true(valid > FORMULAS / 2);
}

static void forget_keys(Expr *expr)
{
    expr->sum_keys = NULL;
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        if (expr->operands[i])
            forget_keys(expr->operands[i]);
    }
}

// Fills an array in uneven pieces, and returns how many blocks of terms that took.
static unsigned fill_in_pieces(const char *formula, Shape shape, bool remembers, double *out)
{
    Bench bench;
    open_bench(&bench, "0");
    bench.shape = shape;
    Expr *expr = compile_for(&bench, formula, &bench.shape);
    assert_non_null(expr);
    if (!remembers)
        forget_keys(expr);
    for (size_t first = 0, count = shape_count(&shape); first < count; first += 777) {
        if (!fill(&bench, expr, SCALAR_F64, first, MIN_OF(777, count - first), out + first))
            fail_msg("%s: %s", formula, bench.error.message);
    }
    unsigned blocks = bench.names.scope.evaluator.ticks;
    close_bench(&bench);
    return blocks;
}

TEST(remembered_sums_have_the_same_bits)
{
    static const char *const FORMULAS[] = {
        "sum(t, 0, 40, 1/(1 + i0 + t))",
        "sum(t, 0, 17, 1/(1 + i1 + t)) + sum(t, 0, 40, 1/(1 + i1*t))",
        "sum(t, 0, 40, sqrt(t)) * i",
        "sum(t, i - i%50, i - i%50 + 50, sqrt(t))",
        "sum(t, 0, 20, sqrt(i//7*7 + t) + i%3)",
        "sum(t, 0, i0 + 1, sqrt(t + floor(i/64)))",
        "sum(t, 0, 20, (sqrt(i0 + t) - sum(u, 0, 20, sqrt(i0 + u))/20)**2)",
        "sum(t, 0, 6, sqrt(i1) * sum(u, 0, t + 15, sqrt(i0*t + u)))",
        "sum(t, 0, 5, sqrt(t + maxof(u, 0, 16, sqrt(i + u)) + i1))",
        "i%5 > 1 ? sum(t, 0, 40, sqrt(t + 99 // (i%5))) : 0.5",
        "sum(t, 0, 40, i0 > 0 ? sqrt(t + 99 // i0) : 0.5)",
        "1.0 * (sum(t, 0, 16, (i1 - 3) * 2**49 + t) % 1000003)",
        "1.0 * (maxof(t, 0, 16, i1%2 ? 2**64 - 1 - t : -1 - t) % 1000003)",
        "sum(t, 0, 16, sqrt(t + (i1%2 ? 2**64 - 1 : -1) % 1000))",
        "sum(t, 0, randint(14, 19), sqrt(t + i0))",
        "sum(t, 0, i32(rand() * sum(u, 0, 8, u)), sqrt(t))",
    };
    static const Shape SHAPES[] = {{2, {30, 70}}, {2, {300, 7}}, {2, {3, 700}}};
    enum { COUNT = 2100 };
    static double plain[COUNT];
    static double remembered[COUNT];
    for (size_t i = 0; i < COUNT_OF(FORMULAS) * COUNT_OF(SHAPES); i++) {
        const char *formula = FORMULAS[i / COUNT_OF(SHAPES)];
        fill_in_pieces(formula, SHAPES[i % COUNT_OF(SHAPES)], false, plain);
        fill_in_pieces(formula, SHAPES[i % COUNT_OF(SHAPES)], true, remembered);
        for (size_t k = 0; k < COUNT; k++) {
            if (plain[k] != remembered[k])
                fail_msg("%s differs at %zu", formula, k);
        }
    }
}

TEST(a_sum_is_worked_out_once_for_each_value_of_its_keys)
{
    enum { SIDE = 256, COUNT = SIDE * SIDE };
    static const char *const FORMULAS[] = {
        "sum(t, 0, 65536, 0.5*t) + i",
        "sum(t, 0, 256, 0.5*i0 + t)",
        "sum(t, 0, 256, 0.5*i1 + t)",
        "sum(t, 0, 256, i//256*256 + 0.5*t)",
        "sum(t, 0, 256, t*256 + 0.5*(i%256))",
        "sum(t, 0, 256, exp(i0 + t - maxof(u, 0, 256, i0 + u)))",
        "sum(t, 0, 256, (i1*t - sum(u, 0, 256, i1*u)/256)**2)",
    };
    double *values = calloc(COUNT, sizeof *values);
    // Without the memo, each takes at least SIDE blocks for every block of elements.
    for (size_t i = 0; i < COUNT_OF(FORMULAS); i++)
        assert_in_range(fill_in_pieces(FORMULAS[i], (Shape){2, {SIDE, SIDE}}, true, values), 1,
                        5 * SIDE);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values),
        cmocka_unit_test(refusals),
        cmocka_unit_test(depth_has_limits),
        cmocka_unit_test(random_streams_are_fixed),
        cmocka_unit_test(normal_numbers_have_the_moments_of_a_normal),
        cmocka_unit_test(blocks_agree_with_single_elements),
        cmocka_unit_test(remembered_sums_have_the_same_bits),
        cmocka_unit_test(a_sum_is_worked_out_once_for_each_value_of_its_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
