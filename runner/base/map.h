// A hash table from names to pointers, in an arena. Zeroed, it is empty.
#ifndef PTXRUN_BASE_MAP_H
#define PTXRUN_BASE_MAP_H

#include <stdint.h>

#include "base/memory.h"

typedef struct Map {
    struct MapSlot *slots;
    size_t count;
    size_t capacity;
} Map;

// NULL where the name is absent.
void *map_get(const Map *map, const char *name);
void *map_get_slice(const Map *map, const char *name, size_t length);

// Adds or replaces. The name is not copied, and must outlive the map.
void map_put(Map *map, Arena *arena, const char *name, void *value);
void map_put_slice(Map *map, Arena *arena, const char *name, size_t length, void *value);

// 64-bit FNV-1a, for names. Random streams and shards are derived from it, so it must never change.
uint64_t hash_bytes(const void *bytes, size_t length);

#endif
