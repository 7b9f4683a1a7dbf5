// A worker of `ptxrun warm`. It opens the device once, and then serves one client after another.
//
// From the server it gets a MESSAGE_SETUP and the file for taking turns, and then a socket for each
// lease. It sends an int whenever it is free: at first, and as each lease ends, that lease's wait
// status. Where a lease leaves the process unfit for another, the process ends instead.
#ifndef PTXRUN_COMMANDS_WARM_RESIDENT_H
#define PTXRUN_COMMANDS_WARM_RESIDENT_H

#include "worker/perform.h"

// Its argv[0]; see worker_spawn.
#define RESIDENT_NAME "ptxrun-warm-worker"

// Does all that `ptxrun` does for this command line, on these devices.
typedef Status (*CommandRunner)(char **argv, Workbench *workbench);

// Returns the status with which the process must end.
Status resident_serve(int server, CommandRunner run_command);

#endif
