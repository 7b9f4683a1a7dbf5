// Names one run of one [launch], as the user does: by its label, and "#3" for the third time that a
// launch with this label runs.
#ifndef PTXRUN_RUN_LAUNCH_ID_H
#define PTXRUN_RUN_LAUNCH_ID_H

#include "plan/plan.h"
#include "plan/selector.h"

// Holds the step and the run.
typedef uint64_t LaunchId;

// Counts the runs during one pass over a spec.
typedef struct LaunchNumbering {
    uint64_t **runs; // by step; launches with one label share a number
} LaunchNumbering;

LaunchNumbering launch_numbering_start(const Plan *plan, Arena *arena);
LaunchId launch_numbering_next(LaunchNumbering *numbering, size_t step);

const Step *launch_id_step(const Plan *plan, LaunchId id);
uint64_t launch_id_run(LaunchId id);
bool launch_id_is_selected(const Plan *plan, LaunchId id, const ThreadSelector *selector);

// "saxpy", or "step#3" inside a [repeat] and after the first run.
void launch_id_format(const Plan *plan, LaunchId id, Text *out);

#endif
