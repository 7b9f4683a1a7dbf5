// Starts the program with the library in it.
#ifndef PTXRUN_COMMANDS_CAPTURE_CHILD_H
#define PTXRUN_COMMANDS_CAPTURE_CHILD_H

#include <signal.h>

#include "commands/capture/options.h"

typedef struct Child {
    pid_t pid;
    int listener; // the socket that its processes connect to
    int signals;  // a signalfd for SIGCHLD, SIGINT, SIGTERM and SIGHUP, which are blocked meanwhile
    sigset_t earlier_mask;
} Child;

bool child_start(const CaptureOptions *options, Child *child, Error *error);
// A connection from a process of this user, or -1.
int child_accept(const Child *child, pid_t *pid);
// Once it has ended.
void child_close(const Child *child);

#endif
