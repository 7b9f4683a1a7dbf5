// The special function unit against mathematics, within the bounds that the PTX ISA states. The
// differential suite checks that its bits are the GPU's.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "cpu/numeric/sfu.h"

// Prime, so that a sweep meets every pattern of low bits.
enum { STEP = 1021 };

typedef struct Bound {
    double relative;
    double absolute;
} Bound;

static void sweep(uint32_t (*unit)(uint32_t), double (*exact)(double), float from, float to,
                  Bound bound)
{
    for (uint32_t x = f32_bits(from); x < f32_bits(to); x += STEP) {
        double want = exact(f32_value(x));
        double got = f32_value(unit(x));
        if (!(fabs(got - want) <= MAX_OF(bound.relative * fabs(want), bound.absolute)))
            fail_msg("at %a: %a, but the exact value is %a", f32_value(x), got, want);
    }
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double reciprocal_root(double x)
{
    return 1 / sqrt(x);
}

static void reciprocals_and_roots(void **state)
{
    (void)state;
    sweep(sfu_rcp, reciprocal, 0x1p-126F, 0x1p126F, (Bound){0x1p-23, 0});
    sweep(sfu_rcp, reciprocal, -1, -2, (Bound){0x1p-23, 0});
    sweep(sfu_sqrt, sqrt, 0x1p-126F, INFINITY, (Bound){0x1p-23, 0});
    sweep(sfu_rsqrt, reciprocal_root, 0x1p-126F, INFINITY, (Bound){exp2(-22.9), 0});
}

static void powers_and_logarithms(void **state)
{
    (void)state;
    sweep(sfu_ex2, exp2, 0, 128, (Bound){0x1p-22, 0});
    sweep(sfu_ex2, exp2, -0.0F, -126, (Bound){0x1p-22, 0});
    sweep(sfu_lg2, log2, 0x1p-126F, INFINITY, (Bound){0x1p-22, 0x1p-22});
    sweep(sfu_tanh, tanh, 0, INFINITY, (Bound){0x1p-11, 0});
    sweep(sfu_tanh, tanh, -0.0F, -INFINITY, (Bound){0x1p-11, 0});
}

static uint32_t unit_sine(uint32_t x)
{
    return sfu_sine(sfu_turns(f32_value(x)), false);
}

static uint32_t unit_cosine(uint32_t x)
{
    return sfu_sine(sfu_turns(f32_value(x)), true);
}

static void sines_and_cosines(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        float zero = 0.0F * (float)sign;
        float pi = (float)(M_PI * sign);
        sweep(unit_sine, sin, zero, pi, (Bound){0, exp2(-20.5)});
        sweep(unit_cosine, cos, zero, pi, (Bound){0, exp2(-20.5)});
        sweep(unit_sine, sin, pi, 100 * pi, (Bound){0, exp2(-14.7)});
        sweep(unit_cosine, cos, pi, 100 * pi, (Bound){0, exp2(-14.7)});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reciprocals_and_roots),
        cmocka_unit_test(powers_and_logarithms),
        cmocka_unit_test(sines_and_cosines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
