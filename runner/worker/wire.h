// Messages between two processes of the same executable.
//
// A message is a kind and a body. One function lists the members of a body for both directions:
// given a Wire that writes, it appends each member, and given one that reads, it fills each in.
#ifndef PTXRUN_WORKER_WIRE_H
#define PTXRUN_WORKER_WIRE_H

#include "plan/options.h"

// Zeroed, it writes.
typedef struct Wire {
    Text bytes;
    Arena *arena; // if set, the wire reads, and strings and lists go here
    size_t position;
    bool is_short; // a read went past the end, and gave zeros
} Wire;

void wire_bytes(Wire *wire, void *bytes, size_t size);
// For a member that holds no pointer.
#define WIRE(wire, member) wire_bytes(wire, &(member), sizeof(member))
void wire_string(Wire *wire, const char **string); // which may be NULL
void wire_text(Wire *wire, Text *text);
void wire_strings(Wire *wire, Strings *strings);

// Loops over the items of a LIST, for the body to pass each through the wire.
#define WIRE_EACH(wire, item, list)                                                                \
    for (__typeof__((list).items)(item) = (list).items =                                           \
             wire_list(wire, (list).items, &(list).count, &(list).capacity, sizeof *(item));       \
         (item) && (item) < (list).items + (list).count; (item)++)
void *wire_list(Wire *wire, void *items, size_t *count, size_t *capacity, size_t item_size);

typedef enum MessageKind {
    MESSAGE_SPEC, // to a worker: the spec of the jobs that follow
    MESSAGE_JOBS,
    MESSAGE_PROGRESS, // from a worker
    MESSAGE_RESULT,
    MESSAGE_LEASE, // these four are for `ptxrun warm`: see lease.h
    MESSAGE_SETUP,
    MESSAGE_SURROUNDINGS,
    MESSAGE_COMMAND,
} MessageKind;

// Appends what `wire` has written to `out`, as one message, and empties the wire.
void message_format(MessageKind kind, Wire *wire, Text *out);
// Likewise to a socket. These two return false if the other side has gone.
bool message_send(int socket, MessageKind kind, Wire *wire);
// Waits for a whole message. The caller frees `wire->bytes` either way.
bool message_receive(int socket, MessageKind *kind, Wire *wire);
// Waits for the start of the next message, and leaves it to be received.
bool message_peek(int socket, MessageKind *kind);

// The kernel's limit for one message.
enum { MOST_SENT_DESCRIPTORS = 253 };

// Passes open files to another process, where they close on exec. Both sides must know the count.
bool descriptors_send(int socket, const int *descriptors, size_t count);
bool descriptors_receive(int socket, int *descriptors, size_t count);

#endif
