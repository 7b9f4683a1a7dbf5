#include "commands/capture/peer.h"

#include <string.h>
#include <unistd.h>

#include "inject/channel.h"

static const char *take(const Text *message, size_t *at, size_t size)
{
    if (size > message->length - *at)
        return NULL;
    *at += size;
    return text_string(message) + *at - size;
}

bool offer_parse(const Text *message, Arena *arena, OfferedLaunch *launch)
{
    size_t at = 0;
    const char *offer = take(message, &at, sizeof(Offer));
    if (!offer)
        return false;
    memcpy(&launch->offer, offer, sizeof(Offer));
    if (launch->offer.step_count > message->length / sizeof(StepRecord))
        return false;
    launch->steps = ARENA_ARRAY(arena, OfferedStep, launch->offer.step_count);
    for (size_t i = 0; i < launch->offer.step_count; i++) {
        OfferedStep *step = &launch->steps[i];
        const char *record = take(message, &at, sizeof(StepRecord));
        if (!record)
            return false;
        memcpy(&step->record, record, sizeof(StepRecord));
        const char *name = take(message, &at, step->record.name_size);
        const char *params = take(message, &at, step->record.params_size);
        if (!name || !params)
            return false;
        step->name = arena_slice(arena, name, step->record.name_size);
        step->params = (const unsigned char *)arena_slice(arena, params, step->record.params_size);
    }
    return true;
}

const Text *peer_ask(Peer *peer, PacketKind request, const void *bytes, size_t size)
{
    PacketKind kind = request;
    peer->is_gone = peer->is_gone || !channel_send(peer->socket, request, bytes, size) ||
                    !channel_receive(peer->socket, &kind, &peer->answer) || kind != PACKET_ANSWER;
    if (peer->is_gone)
        text_truncate(&peer->answer, 0);
    return &peer->answer;
}

bool peer_ask_for(Peer *peer, PacketKind request, const void *bytes, size_t size, void *answer,
                  size_t answer_size)
{
    if (peer_ask(peer, request, bytes, size)->length != answer_size)
        return false;
    memcpy(answer, peer->answer.bytes, answer_size);
    return true;
}

bool peer_read(Peer *peer, ByteRange range, bool is_host, unsigned char *to)
{
    for (uint64_t done = 0; done < range.size; done += READ_CHUNK) {
        ByteRange part = {range.address + done, MIN_OF(range.size - done, READ_CHUNK)};
        if (!peer_ask_for(peer, is_host ? REQUEST_READ_HOST : REQUEST_READ, &part, sizeof part,
                          to + done, part.size))
            return false;
    }
    return true;
}

bool peer_find_variable(Peer *peer, uint32_t step, const char *name, ByteRange *range)
{
    Text request = {0};
    text_append(&request, (const char *)&step, sizeof step);
    text_add(&request, name);
    bool found =
        peer_ask_for(peer, REQUEST_VARIABLE, request.bytes, request.length, range, sizeof *range);
    text_free(&request);
    return found;
}

const char *peer_environment(Peer *peer, Arena *arena, const char *name)
{
    const Text *value = peer_ask(peer, REQUEST_ENVIRONMENT, name, strlen(name));
    return value->length ? arena_string(arena, value->bytes) : NULL;
}

void peer_decide(Peer *peer, Decision decision)
{
    peer->is_gone =
        peer->is_gone || !channel_send(peer->socket, PACKET_DECISION, &decision, sizeof decision);
}

void peer_close(Peer *peer)
{
    close(peer->socket);
    text_free(&peer->answer);
    *peer = (Peer){.socket = -1, .is_gone = true};
}
