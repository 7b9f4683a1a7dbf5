// A container's share of the processor.
#ifndef PTXRUN_BASE_QUOTA_H
#define PTXRUN_BASE_QUOTA_H

// The cores' worth of time, rounded up, that the control group mounted at `folder` allows, as set
// by `docker run --cpus` or a pod's limit. 0 where there is no limit.
unsigned quota_cores(const char *folder);

#endif
