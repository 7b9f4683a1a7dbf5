// Messages on a socket. Both the library and ptxrun are built with this file.
#ifndef PTXRUN_INJECT_CHANNEL_H
#define PTXRUN_INJECT_CHANNEL_H

#include "base/text.h"
#include "inject/protocol.h"

// Each returns false once the other end is gone.
bool channel_send(int socket, PacketKind kind, const void *bytes, size_t size);
// Replaces the contents of `body`.
bool channel_receive(int socket, PacketKind *kind, Text *body);

#endif
