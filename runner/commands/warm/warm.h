// `ptxrun warm`: runs a command, and keeps a context ready for every ptxrun under it.
#ifndef PTXRUN_COMMANDS_WARM_WARM_H
#define PTXRUN_COMMANDS_WARM_WARM_H

#include "backends/backends.h"
#include "plan/options.h"

// Without words it runs the user's shell. `*ending` is the command's wait status.
bool warm_run(const Strings *words, DeviceChoice device, int *ending, Error *error);

#endif
