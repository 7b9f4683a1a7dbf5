// Borrowing a worker from `ptxrun warm`, which commands/warm/server.c describes from its side.
//
// A client connects, and sends one end of a new socket pair and its library variables. The server
// hands that end to a worker, with which the client then talks directly: first its surroundings,
// then a command or jobs. Over the first connection the client may send signals for the worker, a
// byte each, and the server sends one int when the lease is over: a wait status, or LEASE_REFUSED.
// If the client hangs up before that, the worker is killed.
#ifndef PTXRUN_WORKER_LEASE_H
#define PTXRUN_WORKER_LEASE_H

#include <sys/socket.h>
#include <sys/un.h>

#include "worker/wire.h"
#include "worker/worker.h"

// Holds the name of the server, in every process under it.
#define WARM_VARIABLE "PTXRUN_WARM"

enum {
    LEASE_REFUSED = -1, // no worker could be started, so nothing was done
    LEASE_CUT = -2,     // the server has gone
};

// The address of the server of this name, for processes like this one. It depends on all that a
// process cannot take on from another: the executable, the user, limits, and what the driver reads
// from the environment as it starts. So a client that differs in any of them finds no server.
socklen_t warm_address(const char *name, struct sockaddr_un *address);
// Whether the process at the other end belongs to this one's user.
bool peer_is_own(int socket);

// Whether NAME=VALUE says where libraries or compilers are. Workers are kept apart by such
// variables, since a shell's start-up file often changes them.
bool is_library_variable(const char *variable);
Strings library_variables(Arena *arena);

// False where there is no server for this process. The worker may come only later.
bool lease_worker(Worker *worker);

// Has a warm worker run this command line as if it were this process, and passes signals on to it.
// Gives how it ended: a wait status or LEASE_CUT; or LEASE_REFUSED if this process must do the
// work.
int lease_run_command(char **argv);

#endif
