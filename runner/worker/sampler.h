// Timing several combinations in turns, so that a drift in clocks falls on all alike.
#ifndef PTXRUN_WORKER_SAMPLER_H
#define PTXRUN_WORKER_SAMPLER_H

#include "worker/perform.h"

// jobs_perform for JOB_TIME. Jobs that do not fit the device together are timed in several batches.
bool sampler_run(const Jobs *jobs, Workbench *workbench, const JobListener *listener);

#endif
