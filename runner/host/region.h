// How ptxrun and the process of a [host] call talk: through one region of shared memory.
//
//     RegionHeader, values | gap | buffer | gap | buffer | gap | library | request
//
// The request is JSON, and its offset is the process's only argument. Every place in it, and every
// pointer among the values, is an offset from the start of the region:
//
//     parent      ptxrun's process, which the child must not outlive
//     file, function
//     arguments   for each: "at", "type", "shape", and in Python "kind" and perhaps "name"
//     result      the same, for what the function returns; null where it is not wanted
//     pointers    for C: the places of the pointers that are not null
//     protect     for C: [start, size, whether it can be read], for gaps and const buffers
//     library     for C: [start, size]
//
// For Python, a type is a description for numpy.dtype. For C it is the name of a scalar, or for a
// struct an object with "size", "alignment" and "scalars".
#ifndef PTXRUN_HOST_REGION_H
#define PTXRUN_HOST_REGION_H

#include <stdint.h>

// What the child tells.
typedef enum CallOutcome {
    CALL_UNFINISHED,
    CALL_RETURNED,
    CALL_RAISED,      // the last line of its output is the exception
    CALL_REFUSED,     // the last line says what is wrong with the spec
    CALL_UNAVAILABLE, // the last line says what is not installed
    CALL_BAD_ACCESS,
} CallOutcome;

typedef struct RegionHeader {
    uint64_t outcome;
    uint64_t bad_offset; // for CALL_BAD_ACCESS; it may lie outside the region
} RegionHeader;

#endif
