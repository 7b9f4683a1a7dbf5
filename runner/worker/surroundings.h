// What a process inherits from its parent and a warm worker must take on for a client: the working
// folder, the umask, the environment and every open descriptor, each under its own number.
#ifndef PTXRUN_WORKER_SURROUNDINGS_H
#define PTXRUN_WORKER_SURROUNDINGS_H

#include "worker/wire.h"

// A worker keeps the numbers below this for its clients. Its own files, the driver's too, lie
// above.
enum { CLIENT_DESCRIPTORS = 256 };

typedef struct Surroundings {
    Arena arena;
    unsigned umask;
    Strings environment; // ends with NULL
    LIST(int) numbers;   // of the descriptors
} Surroundings;

// Those of this process, into a zeroed struct whose arena the caller frees either way. False if
// they are more than a worker can take on.
bool surroundings_capture(Surroundings *surroundings);
bool surroundings_send(int socket, Surroundings *surroundings);

// In a worker, before it opens anything: closes what it inherited, and holds the low numbers.
// `*kept` is a descriptor that moves above them.
bool surroundings_reserve(int *kept);
// Receives a client's, and takes them on. `surroundings_leave` follows either way.
bool surroundings_enter(int socket, Surroundings *surroundings);
void surroundings_leave(Surroundings *surroundings);

#endif
