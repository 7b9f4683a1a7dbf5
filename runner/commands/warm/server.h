// Lends workers, whose devices are open already, to the ptxrun processes under `ptxrun warm`.
#ifndef PTXRUN_COMMANDS_WARM_SERVER_H
#define PTXRUN_COMMANDS_WARM_SERVER_H

#include "backends/backends.h"

typedef struct Server Server;

// Listens, starts a first worker, and puts its name into this process's environment.
Server *server_start(DeviceChoice device, Error *error);
// Serves until `descriptor` can be read.
void server_run(Server *server, int descriptor);
void server_signal_workers(const Server *server, int signal_number);
// No worker outlives the call. A run that one of them was doing fails.
void server_stop(Server *server);

#endif
