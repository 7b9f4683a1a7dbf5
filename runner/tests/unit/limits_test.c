#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "device/limits.h"

#define ROW(count) ((Dim3){count, 1, 1})

static const Kernel PLAIN = {.source_name = "k"};

static Launch launch_of(const Kernel *kernel, Dim3 grid, Dim3 block)
{
    return (Launch){.kernel = kernel, .grid = grid, .block = block};
}

static void accepts(Launch launch, const CompiledKernel *compiled)
{
    Error error;
    if (!limits_check(&WIDEST_LIMITS, &launch, compiled, &error))
        fail_msg("refused: %s", error.message);
}

static void refuses(Launch launch, const CompiledKernel *compiled, Status status, const char *part)
{
    Error error;
    assert_false(limits_check(&WIDEST_LIMITS, &launch, compiled, &error));
    assert_int_equal(error.status, status);
    if (!strstr(error.message, part))
        fail_msg("'%s' lacks '%s'", error.message, part);
}

static void grids(void **state)
{
    (void)state;
    accepts(launch_of(&PLAIN, (Dim3){INT32_MAX, 65535, 65535}, ROW(1)), NULL);
    refuses(launch_of(&PLAIN, ROW(1U << 31), ROW(1)), NULL, STATUS_INVALID, "2147483647");
    refuses(launch_of(&PLAIN, (Dim3){1, 65536, 1}, ROW(1)), NULL, STATUS_INVALID, "along y");
    refuses(launch_of(&PLAIN, ROW(0), ROW(1)), NULL, STATUS_INVALID, "empty");
    refuses(launch_of(&PLAIN, ROW(1), (Dim3){1, 1, 0}), NULL, STATUS_INVALID, "empty");
}

static void blocks(void **state)
{
    (void)state;
    accepts(launch_of(&PLAIN, ROW(1), (Dim3){4, 4, 64}), NULL);
    refuses(launch_of(&PLAIN, ROW(1), ROW(1025)), NULL, STATUS_INVALID, "fits is 1024");
    refuses(launch_of(&PLAIN, ROW(1), (Dim3){64, 64, 1}), NULL, STATUS_INVALID, "fits is 64 x 16");
    refuses(launch_of(&PLAIN, ROW(1), (Dim3){1, 1, 65}), NULL, STATUS_INVALID, "is 1 x 1 x 64");
    // The product of these is 2^64, which wraps to 0.
    refuses(launch_of(&PLAIN, ROW(1), (Dim3){1U << 31, 1U << 31, 4}), NULL, STATUS_INVALID, "1024");
}

static void bounds_of_the_kernel(void **state)
{
    (void)state;
    Kernel exact = {.source_name = "k", .bounds.reqntid = {16, 8, 1}};
    accepts(launch_of(&exact, ROW(1), (Dim3){16, 8, 1}), NULL);
    refuses(launch_of(&exact, ROW(1), ROW(128)), NULL, STATUS_INVALID, "exactly 16 x 8");
    // .maxntid bounds the product, not each axis.
    Kernel bounded = {.source_name = "k", .bounds.maxntid = {256, 1, 1}};
    accepts(launch_of(&bounded, ROW(1), (Dim3){16, 16, 1}), NULL);
    refuses(launch_of(&bounded, ROW(1), ROW(2048)), NULL, STATUS_INVALID, "fits is 256");
}

static void registers(void **state)
{
    (void)state;
    CompiledKernel heavy = {.registers = 168, .max_block = 384};
    accepts(launch_of(&PLAIN, ROW(1), ROW(384)), &heavy);
    refuses(launch_of(&PLAIN, ROW(1), ROW(385)), &heavy, STATUS_UNAVAILABLE, "168 registers");
    refuses(launch_of(&PLAIN, ROW(1), ROW(2048)), &heavy, STATUS_INVALID, "fits is 384");
}

static void shared_memory(void **state)
{
    (void)state;
    CompiledKernel compiled = {.static_shared = 1024};
    Launch launch = launch_of(&PLAIN, ROW(1), ROW(1024));
    launch.shared = 226 << 10;
    accepts(launch, &compiled);
    launch.shared++;
    refuses(launch, &compiled, STATUS_INVALID, "at most 231424");
    launch.shared = 1024 * 400; // 578 threads' worth fits
    refuses(launch, &compiled, STATUS_INVALID, "fits is 576");
}

static void clusters(void **state)
{
    (void)state;
    Launch launch = launch_of(&PLAIN, ROW(64), ROW(1));
    launch.cluster = ROW(16);
    accepts(launch, NULL);
    launch.cluster = ROW(32);
    refuses(launch, NULL, STATUS_INVALID, "is 16");
    launch.cluster = ROW(3);
    refuses(launch, NULL, STATUS_INVALID, "does not divide");
    Kernel fixed = {.source_name = "k", .bounds.cluster = {2, 1, 1}};
    launch.kernel = &fixed;
    refuses(launch, NULL, STATUS_INVALID, "exactly 2");
    refuses(launch_of(&fixed, ROW(3), ROW(1)), NULL, STATUS_INVALID, "does not divide");
    Kernel explicit = {.source_name = "k", .bounds.explicit_cluster = true};
    refuses(launch_of(&explicit, ROW(2), ROW(1)), NULL, STATUS_INVALID, "`cluster`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids),
        cmocka_unit_test(blocks),
        cmocka_unit_test(bounds_of_the_kernel),
        cmocka_unit_test(registers),
        cmocka_unit_test(shared_memory),
        cmocka_unit_test(clusters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
