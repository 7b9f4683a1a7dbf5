#include "worker/wire.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct Header {
    uint64_t kind;
    uint64_t size;
} Header;

// NULL where so many bytes are not left.
static const char *take(Wire *wire, size_t size)
{
    wire->is_short |= size > wire->bytes.length - wire->position;
    if (wire->is_short)
        return NULL;
    wire->position += size;
    return text_string(&wire->bytes) + wire->position - size;
}

void wire_bytes(Wire *wire, void *bytes, size_t size)
{
    if (!wire->arena) {
        text_append(&wire->bytes, bytes, size);
        return;
    }
    const char *from = take(wire, size);
    if (from)
        memcpy(bytes, from, size);
    else
        memset(bytes, 0, size);
}

void wire_string(Wire *wire, const char **string)
{
    size_t size = !wire->arena && *string ? strlen(*string) + 1 : 0;
    WIRE(wire, size);
    if (wire->arena) {
        const char *from = size ? take(wire, size) : NULL;
        *string = from ? arena_slice(wire->arena, from, size - 1) : NULL;
    } else if (size) {
        text_append(&wire->bytes, *string, size);
    }
}

void wire_text(Wire *wire, Text *text)
{
    size_t size = text->length;
    WIRE(wire, size);
    const char *from = wire->arena ? take(wire, size) : text->bytes;
    if (from && size)
        text_append(wire->arena ? text : &wire->bytes, from, size);
}

void *wire_list(Wire *wire, void *items, size_t *count, size_t *capacity, size_t item_size)
{
    WIRE(wire, *count);
    if (!wire->arena)
        return items;
    // Each item takes a byte at least.
    wire->is_short |= *count > wire->bytes.length - wire->position;
    *capacity = *count = wire->is_short ? 0 : *count;
    return *count ? arena_alloc(wire->arena, *count, item_size) : NULL;
}

void wire_strings(Wire *wire, Strings *strings)
{
    WIRE_EACH (wire, string, *strings)
        wire_string(wire, string);
}

void message_format(MessageKind kind, Wire *wire, Text *out)
{
    Header header = {kind, wire->bytes.length};
    text_append(out, (const char *)&header, sizeof header);
    text_append(out, text_string(&wire->bytes), wire->bytes.length);
    text_free(&wire->bytes);
}

// In one piece, so that the other side wakes once.
bool message_send(int socket, MessageKind kind, Wire *wire)
{
    Text whole = {0};
    message_format(kind, wire, &whole);
    size_t done = 0;
    while (done < whole.length) {
        ssize_t count = send(socket, whole.bytes + done, whole.length - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            break;
        done += (size_t)MAX_OF(count, 0);
    }
    bool sent = done == whole.length;
    text_free(&whole);
    return sent;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(socket, (char *)bytes + done, size - done, MSG_WAITALL);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX_OF(count, 0);
    }
    return true;
}

bool message_receive(int socket, MessageKind *kind, Wire *wire)
{
    Header header = {0};
    if (!receive_all(socket, &header, sizeof header))
        return false;
    *kind = (MessageKind)header.kind;
    wire->bytes = (Text){memory_alloc(header.size + 1, 1), header.size, header.size + 1};
    return receive_all(socket, wire->bytes.bytes, header.size);
}

bool message_peek(int socket, MessageKind *kind)
{
    Header header = {0};
    ssize_t count = TEMP_FAILURE_RETRY(recv(socket, &header, sizeof header, MSG_PEEK));
    *kind = (MessageKind)header.kind;
    return count == sizeof header;
}

// Descriptors travel beside one byte.
typedef struct Parcel {
    char byte;
    struct iovec part;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_SENT_DESCRIPTORS * sizeof(int))];
} Parcel;

static void parcel_init(Parcel *parcel, size_t count)
{
    assert(count > 0 && count <= MOST_SENT_DESCRIPTORS);
    *parcel = (Parcel){.part = {&parcel->byte, 1},
                       .message = {.msg_iov = &parcel->part,
                                   .msg_iovlen = 1,
                                   .msg_control = parcel->control,
                                   .msg_controllen = CMSG_SPACE(count * sizeof(int))}};
}

bool descriptors_send(int socket, const int *descriptors, size_t count)
{
    Parcel parcel;
    parcel_init(&parcel, count);
    struct cmsghdr *header = (struct cmsghdr *)parcel.control;
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), descriptors, count * sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(socket, &parcel.message, MSG_NOSIGNAL)) == 1;
}

bool descriptors_receive(int socket, int *descriptors, size_t count)
{
    Parcel parcel;
    parcel_init(&parcel, count);
    const struct cmsghdr *header = (const struct cmsghdr *)parcel.control;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &parcel.message, MSG_CMSG_CLOEXEC)) != 1 ||
        header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(count * sizeof(int)))
        return false;
    memcpy(descriptors, CMSG_DATA(header), count * sizeof(int));
    return true;
}
