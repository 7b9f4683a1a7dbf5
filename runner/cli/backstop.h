// Keeps a time limit for a process that is stuck where it cannot look at the clock: in a read, or
// in the driver. Shortly after the limit it reports the timeout and ends the process.
//
// It is a thread, so a command that forks workers leaves their limits to the pool.
#ifndef PTXRUN_CLI_BACKSTOP_H
#define PTXRUN_CLI_BACKSTOP_H

#include "cli/cli.h"

// The limit counts from now. Does nothing for 0 seconds, or if it is armed already.
void backstop_arm(const Arguments *arguments, double seconds);
// Call before printing the outcome. Does not return if the backstop is printing its own.
void backstop_disarm(void);

#endif
