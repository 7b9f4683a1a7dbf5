// The shadow memory: which earlier accesses each byte has to be compared with.
//
// Memory is divided into lines of 64 bytes. What one instruction of a warp does to a line is one
// Record, so a coalesced access costs two of them rather than 32. A line keeps its records in
// groups of equal traits, which lets a read skip all the reads, and an atomic all the atomics.
//
// A record stays until an access is ordered after it that would race with all that it would race
// with. So a line may have many readers. Where only a barrier of the whole block could order two
// warps, or nothing could order two blocks, two of them are enough: any writer is not one of the
// two, or is not the other. Those bytes are "crowded", and take no more records.
#ifndef PTXRUN_CPU_TOOLS_RACES_HISTORY_H
#define PTXRUN_CPU_TOOLS_RACES_HISTORY_H

#include "cpu/tools/races/clock.h"
#include "cpu/tools/races/sites.h"
#include "cpu/tools/races/spinlock.h"

enum { LINE_SIZE = 64 };

// Parts of a line: a bit for each byte, or for each 4 bytes.
typedef uint64_t ByteMask;
typedef uint16_t WordMask;

static inline ByteMask bytes_at(unsigned offset, unsigned size)
{
    assert(size > 0 && size <= LINE_SIZE);
    return UINT64_MAX >> (LINE_SIZE - size) << offset;
}

// The words of which some byte is in the set.
static inline WordMask words_of(ByteMask bytes)
{
    bytes |= bytes >> 1;
    bytes = (bytes | bytes >> 2) & 0x1111111111111111;
    bytes = (bytes | bytes >> 3) & 0x0303030303030303;
    bytes = (bytes | bytes >> 6) & 0x000F000F000F000F;
    bytes = (bytes | bytes >> 12) & 0x000000FF000000FF;
    return (WordMask)(bytes | bytes >> 24);
}

static inline ByteMask bytes_of(WordMask words)
{
    ByteMask bytes = (words | (ByteMask)words << 24) & 0x000000FF000000FF;
    bytes = (bytes | bytes << 12) & 0x000F000F000F000F;
    bytes = (bytes | bytes << 6) & 0x0303030303030303;
    return ((bytes | bytes << 3) & 0x1111111111111111) * 15;
}

// A `shift` that says that each of the lanes accesses all of the bytes.
enum { SHIFT_BROADCAST = 7 };
enum { BLOCK_BITS = 38 };

// Unless it is a broadcast, the bytes are elements of 1 << `shift`, and the nth lane has the nth.
// A record without bytes is an empty slot.
typedef struct Record {
    ByteMask bytes;
    uint64_t time : TIME_BITS;
    uint64_t agent : AGENT_BITS;
    uint64_t shift : 3;
    uint64_t may_be_stale : 1; // a write, of which another block's L1 cache may have the old value
    uint64_t block : BLOCK_BITS;
    uint64_t site : SITE_BITS;
    uint64_t is_agreed : 1; // a write of the same value as another that it is not ordered with
    Lanes lanes;
    WordMask changed; // by a write
    // Of a write: another write of what memory holds now would still race, since this one stored
    // something else, or its thread had just used the old value.
    WordMask contested;
} Record;

static inline Timestamp record_stamp(const Record *record)
{
    return (Timestamp){record->block, record->agent, record->time};
}

// The lanes that access a byte, which must be one of the record's.
Lanes record_lanes_at(const Record *record, unsigned byte);
// Takes out the elements that lie within `bytes`.
void record_remove(Record *record, ByteMask bytes);

enum { SIZE_CLASS_COUNT = 20, SIZE_CLASS_BITS = 5, USED_BITS = 22 };

// The records form a hash table, in which a thread finds its own earlier one from the same site.
typedef struct RecordGroup {
    struct RecordGroup *next;
    ByteMask bytes; // of all its records
    ByteMask crowded;
    uint64_t traits : TRAIT_BITS;
    uint64_t size_class : SIZE_CLASS_BITS;
    uint64_t is_contested : 1; // some record is
    uint64_t is_mixed : 1;     // the records may be of several blocks
    uint64_t is_full : 1;      // accesses were left out that its records cannot stand for
    uint64_t used : USED_BITS; // slots, emptied ones too
    WordMask observed;         // of strong writes: a tested read has come after the last
    Record records[];
} RecordGroup;

static inline size_t group_capacity(const RecordGroup *group)
{
    return (size_t)1 << group->size_class;
}

#define FOR_EACH_RECORD(record, group, overlapping)                                                \
    for (__auto_type(record) = &(group)->records[0];                                               \
         (record) != (group)->records + group_capacity(group); (record)++)                         \
        if ((record)->bytes & (overlapping))

// Most lines are accessed by one warp alone, whole, with its lanes in a row. Such
// a line holds its one record itself, which takes a quarter of the memory.
typedef struct PackedRecord {
    uint64_t time : TIME_BITS;
    uint64_t changed : 16;
    uint64_t block : BLOCK_BITS;
    uint64_t site : SITE_BITS;
    uint64_t shift : 3;
} PackedRecord;

// Zeroed, it has seen no access.
typedef struct ShadowLine {
    union {
        PackedRecord packed;
        struct {
            RecordGroup *groups;
            // Accesses with `quiet_traits` to these bytes race with nothing and need no record.
            // They look here without the lock, so that cores can share a line that all of them
            // read.
            _Atomic ByteMask quiet;
        };
    };
    _Atomic Traits quiet_traits; // with bit TRAIT_BITS set; once it is, they never change
    Spinlock lock;               // for global memory
    uint8_t warp;                // these three of a packed record
    uint8_t first_lane;
    uint8_t packing;
} ShadowLine;

typedef enum Packing {
    PACKED_NOTHING,
    PACKED_READ,
    PACKED_WRITE,
    PACKED_UPDATE, // a write by threads that have just read the old value
} Packing;

// Whose records are enough, two at a time, to stand for those of everyone else.
typedef enum Witnesses { WITNESSES_NONE, WITNESSES_WARPS, WITNESSES_BLOCKS } Witnesses;

// The memory for one host thread's groups. Any thread may free them, into a pool of its own, so all
// pools of a launch end together. Zeroed but for `total`, it is empty.
typedef struct GroupPool {
    atomic_size_t *total; // bytes of all pools
    struct PoolChunk *chunks;
    char *next;
    size_t left;
    RecordGroup *unused[SIZE_CLASS_COUNT];
} GroupPool;

void history_free_pool(GroupPool *pool);

// Turns a packed record into an ordinary one, which most functions below need. Fails for lack of
// memory, and then drops it.
bool history_unpack(ShadowLine *line, GroupPool *pool, const Sites *sites);

// Returns the group that has the record, or needs none; NULL for lack of memory.
RecordGroup *history_add(ShadowLine *line, GroupPool *pool, Traits traits, const Record *record,
                         Witnesses witnesses);
// After records have lost bytes. Frees the group at `link` if it is empty, and returns the link to
// the next.
RecordGroup **history_tidy(RecordGroup **link, GroupPool *pool);
void history_forget(ShadowLine *line, GroupPool *pool, ByteMask bytes);
void history_clear(ShadowLine *line, GroupPool *pool);
// For a block that has ended: forgets its writes of a value that two other blocks have written.
void history_forget_repeats(ShadowLine *line, uint64_t block);

#endif
