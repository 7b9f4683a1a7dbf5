#include "inject/channel.h"

#include <errno.h>
#include <sys/socket.h>

static bool send_all(int socket, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t sent = send(socket, bytes, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent <= 0)
            return false;
        bytes += sent;
        size -= (size_t)sent;
    }
    return true;
}

static bool receive_all(int socket, char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t received = recv(socket, bytes, size, MSG_WAITALL);
        if (received < 0 && errno == EINTR)
            continue;
        if (received <= 0)
            return false;
        bytes += received;
        size -= (size_t)received;
    }
    return true;
}

bool channel_send(int socket, PacketKind kind, const void *bytes, size_t size)
{
    PacketHeader header = {kind, size};
    return send_all(socket, (const char *)&header, sizeof header) && send_all(socket, bytes, size);
}

bool channel_receive(int socket, PacketKind *kind, Text *body)
{
    PacketHeader header;
    if (!receive_all(socket, (char *)&header, sizeof header) || header.size > UINT32_MAX)
        return false;
    *kind = (PacketKind)header.kind;
    if (body->capacity <= header.size) {
        body->capacity = header.size + 1;
        body->bytes = memory_resize(body->bytes, body->capacity);
    }
    body->length = header.size;
    body->bytes[body->length] = '\0';
    return receive_all(socket, body->bytes, body->length);
}
