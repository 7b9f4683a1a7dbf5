#include "base/map.h"

#include <string.h>

typedef struct MapSlot {
    const char *name;
    uint32_t length;
    uint32_t hash; // spares a look at the name, which in a large map misses the cache
    void *value;
} MapSlot;

uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static MapSlot make_key(const char *name, size_t length)
{
    uint64_t hash = hash_bytes(name, length);
    return (MapSlot){name, (uint32_t)length, (uint32_t)(hash ^ (hash >> 32)), NULL};
}

// The slot that holds the key's name, or the empty one where it belongs.
static MapSlot *find_slot(const Map *map, MapSlot key)
{
    for (size_t i = key.hash;; i++) {
        MapSlot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->name || (slot->hash == key.hash && slot->length == key.length &&
                            memcmp(slot->name, key.name, key.length) == 0))
            return slot;
    }
}

static void grow(Map *map, Arena *arena)
{
    Map old = *map;
    map->capacity = MAX_OF(2 * old.capacity, 8);
    map->slots = ARENA_ARRAY(arena, MapSlot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].name)
            *find_slot(map, old.slots[i]) = old.slots[i];
    }
}

void *map_get_slice(const Map *map, const char *name, size_t length)
{
    return map->count ? find_slot(map, make_key(name, length))->value : NULL;
}

void *map_get(const Map *map, const char *name)
{
    return map_get_slice(map, name, strlen(name));
}

void map_put_slice(Map *map, Arena *arena, const char *name, size_t length, void *value)
{
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map, arena);
    MapSlot key = make_key(name, length);
    MapSlot *slot = find_slot(map, key);
    map->count += !slot->name;
    *slot = key;
    slot->value = value;
}

void map_put(Map *map, Arena *arena, const char *name, void *value)
{
    map_put_slice(map, arena, name, strlen(name), value);
}
