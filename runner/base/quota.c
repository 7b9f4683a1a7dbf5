#include "base/quota.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// The first or second number in a file; 0 where it has none.
static long read_number(const char *folder, const char *name, unsigned position)
{
    char path[PATH_MAX];
    char line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    long number = 0;
    for (unsigned i = 0; rest && i <= position; i++)
        number = strtol(rest, &rest, 10);
    return number;
}

// Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two, and -1 for no limit.
unsigned quota_cores(const char *folder)
{
    long quota = read_number(folder, "cpu.max", 0);
    long period = read_number(folder, "cpu.max", 1);
    if (quota <= 0) {
        quota = read_number(folder, "cpu/cpu.cfs_quota_us", 0);
        period = read_number(folder, "cpu/cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? (unsigned)((quota - 1) / period + 1) : 0;
}
