#include "tests/unit/support.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/quota.h"

static void put(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void version_2_rounds_up(void **state)
{
    assert_int_equal(quota_cores(*state), 0);
    put(*state, "cpu.max", "max 100000\n");
    assert_int_equal(quota_cores(*state), 0);
    put(*state, "cpu.max", "200000 100000\n");
    assert_int_equal(quota_cores(*state), 2);
    put(*state, "cpu.max", "250000 100000\n");
    assert_int_equal(quota_cores(*state), 3);
    put(*state, "cpu.max", "10000 100000\n");
    assert_int_equal(quota_cores(*state), 1);
    put(*state, "cpu.max", "");
    assert_int_equal(quota_cores(*state), 0);
}

static void version_1_has_two_files(void **state)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/cpu", (const char *)*state);
    assert_int_equal(mkdir(folder, 0700), 0);
    put(folder, "cpu.cfs_period_us", "50000\n");
    put(folder, "cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota_cores(*state), 0);
    put(folder, "cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota_cores(*state), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(version_2_rounds_up),
        scratch_test(version_1_has_two_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
