// A plan as --dry-run shows it.
#ifndef PTXRUN_PLAN_LISTING_H
#define PTXRUN_PLAN_LISTING_H

#include <stdint.h>

#include "base/memory.h"

typedef struct PlannedParam {
    const char *declared; // ".u32", ".b8[16]"
    const char *written;  // as in the spec
    uint32_t offset;
    uint32_t size;
    const unsigned char *bytes; // NULL where they are known only on a device
} PlannedParam;

// A line of the plan that --dry-run shows.
typedef struct PlannedItem {
    const char *kind; // "module", "var", "buffer", "constant", "launch", "expect", ...
    const char *name;
    const char *detail;
    unsigned line;
    unsigned depth; // within [repeat]
    LIST(PlannedParam) params;
} PlannedItem;

typedef LIST(PlannedItem) PlanListing;

#endif
