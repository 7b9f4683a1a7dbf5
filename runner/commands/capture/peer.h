// One process of the program, and what can be asked of it while it holds a launch back. See
// inject/protocol.h. Once the process is gone, every answer is empty.
#ifndef PTXRUN_COMMANDS_CAPTURE_PEER_H
#define PTXRUN_COMMANDS_CAPTURE_PEER_H

#include <sys/types.h>

#include "base/map.h"
#include "base/text.h"
#include "inject/protocol.h"

typedef struct Peer {
    int socket;
    pid_t pid;
    bool is_gone;
    Text answer;
    Map images; // from the serial of each that it has sent to its Blob
} Peer;

typedef struct OfferedStep {
    StepRecord record;
    const char *name; // mangled
    const unsigned char *params;
} OfferedStep;

typedef struct OfferedLaunch {
    Offer offer;
    OfferedStep *steps;
} OfferedLaunch;

// Copies a PACKET_OFFER into `arena`. False if it is not one.
bool offer_parse(const Text *message, Arena *arena, OfferedLaunch *launch);

// The answer is valid until the next request.
const Text *peer_ask(Peer *peer, PacketKind request, const void *bytes, size_t size);
// For an answer of a fixed size. False if there is none.
bool peer_ask_for(Peer *peer, PacketKind request, const void *bytes, size_t size, void *answer,
                  size_t answer_size);
bool peer_read(Peer *peer, ByteRange range, bool is_host, unsigned char *to);
bool peer_find_variable(Peer *peer, uint32_t step, const char *name, ByteRange *range);
// NULL where it is unset or empty.
const char *peer_environment(Peer *peer, Arena *arena, const char *name);
void peer_decide(Peer *peer, Decision decision);
void peer_close(Peer *peer);

#endif
