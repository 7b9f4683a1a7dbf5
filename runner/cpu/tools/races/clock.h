// Vector clocks: which accesses, of all in the launch, are known to lie in the past.
//
// Each block counts its own time. An access is stamped with its block, its agent and that time, and
// a clock holds, for each block that it has heard of, up to what time it knows each agent's lanes.
// A launch may have millions of blocks and as many clocks, so a clock is immutable and shares its
// parts with those that it was joined from: it is a Patricia tree over the blocks, after Okasaki
// and Gill, "Fast Mergeable Integer Maps" (1998). NULL is the clock that knows nothing.
#ifndef PTXRUN_CPU_TOOLS_RACES_CLOCK_H
#define PTXRUN_CPU_TOOLS_RACES_CLOCK_H

#include "cpu/machine/instruction.h"

// A block ticks less than once in 10 ns, so these bits last for more than a month.
typedef uint64_t Time;
enum { TIME_BITS = 48 };

// Who makes an access: `channel * WARP_SIZE + warp`. The threads themselves are channel 0. Their
// asynchronous work has channels of its own, since it is not ordered with what they do next.
typedef uint32_t Agent;
enum { AGENT_BITS = 12 };
typedef enum Channel {
    CHANNEL_THREADS,
    CHANNEL_COPY,
    CHANNEL_BULK_READ,
    CHANNEL_BULK_WRITE,
    CHANNEL_WGMMA,
    CHANNEL_MBARRIERS, // the first of many: one for each mbarrier that copies signal
    CHANNEL_COUNT = (1 << AGENT_BITS) / WARP_SIZE,
} Channel;

static inline Agent agent_of(unsigned channel, unsigned warp)
{
    return channel * WARP_SIZE + warp;
}

typedef struct Timestamp {
    uint64_t block;
    Agent agent;
    Time time;
} Timestamp;

// What these lanes of the agent did before `time`.
typedef struct Epoch {
    Time time;
    Lanes lanes;
    Agent agent;
} Epoch;

// A clock knows the past once for ordinary accesses, and once for each proxy that sees only what a
// proxy fence has shown it.
typedef enum Proxy { PROXY_GENERIC, PROXY_ASYNC, PROXY_TENSORMAP } Proxy;

// Counted references, which host threads may share. Each `Clock **` below owns one.
typedef struct Clock Clock;

void clock_clear(Clock **clock);
void clock_join(Clock **clock, Clock *other);
// Adds the epoch, and all that the block's threads did before `floor`.
void clock_add(Clock **clock, uint64_t block, Time floor, Epoch epoch);
// Lets the proxy see all that `seen` knows.
void clock_show(Clock **clock, const Clock *seen, Proxy proxy);

// The lanes whose accesses with this stamp are known.
Lanes clock_lanes(const Clock *clock, Proxy proxy, Timestamp stamp);

#endif
