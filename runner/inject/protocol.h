// What passes between `ptxrun capture` and the library that it puts into a program.
//
// The library decides nothing and writes no file. It connects to the socket that
// CAPTURE_SOCKET_VARIABLE names, one connection for each process, and holds a launch back while
// ptxrun asks what it needs to know:
//
//   library                       ptxrun
//   OFFER           ->
//                   <-            any number of requests, each of which gets an ANSWER
//                   <-            DECISION
//   (the launch runs; the rest only if the decision was to follow it)
//   OUTCOME         ->
//                   <-            requests
//                   <-            DECISION
//
// Both ends are built together and run on one machine, so structs are sent as they lie in memory.
#ifndef PTXRUN_INJECT_PROTOCOL_H
#define PTXRUN_INJECT_PROTOCOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The name of a socket in Linux's abstract namespace.
#define CAPTURE_SOCKET_VARIABLE "PTXRUN_CAPTURE_SOCKET"

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_AXES = 5, READ_CHUNK = 4 << 20 };

typedef enum PacketKind {
    PACKET_ATTACHED, // empty, or why the library cannot watch this process
    PACKET_OFFER,    // an Offer, then for each step a StepRecord, its name and its parameters
    PACKET_OUTCOME,  // a Settled
    PACKET_ANSWER,   // empty where the request cannot be met
    PACKET_DECISION, // a Decision

    REQUEST_SETTLE,      // double seconds -> Settled, once the GPU has nothing left to do
    REQUEST_IMAGE,       // uint32_t step -> the cubin, fatbin or PTX that the program loaded
    REQUEST_VARIABLE,    // uint32_t step, name -> its ByteRange in that step's module
    REQUEST_ALLOCATIONS, // uint64_t addresses[] -> Allocation[], those that hold any of them
    REQUEST_READ,        // ByteRange of at most READ_CHUNK bytes -> the bytes
    REQUEST_READ_HOST,   // the same for memory that the driver does not know
    REQUEST_TENSOR_MAP,  // a CUtensorMap -> the TensorMapRecord that it was encoded from
    REQUEST_ENVIRONMENT, // name -> value
} PacketKind;

typedef struct PacketHeader {
    uint64_t kind;
    uint64_t size; // of what follows
} PacketHeader;

// A launch of a kernel or of a graph.
typedef struct Offer {
    uint64_t ordinal; // what it would be among this process's launches that count, from 1
    uint32_t step_count;
    uint32_t arch; // 90 for sm_90
    uint64_t stack_limit;
    uint64_t heap_limit;
    bool is_graph;
    bool during_stream_capture; // of another stream, which waiting for the GPU would break
} Offer;

typedef enum StepKind {
    STEP_KERNEL,
    STEP_MEMSET,
    STEP_MEMCPY,
    STEP_ALLOCATE, // memory that a graph makes for itself
    STEP_HOST,     // a callback
    STEP_UNKNOWN,  // its name says what it is
} StepKind;

typedef struct Geometry {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3]; // zeros for none
    uint32_t shared;
    uint32_t is_cooperative;
} Geometry;

// `rows` runs of `width` bytes.
typedef struct Transfer {
    uint64_t to;
    uint64_t to_pitch;
    uint64_t from;
    uint64_t from_pitch;
    uint64_t width;
    uint64_t rows;
    uint32_t pattern; // of a memset: the four bytes that repeat
} Transfer;

typedef struct StepRecord {
    StepKind kind;
    uint32_t image; // equal for kernels that this process loaded together; 0 if it was not seen to
    uint32_t name_size;
    uint32_t params_size; // without padding between them
    Geometry geometry;
    Transfer transfer;
} StepRecord;

// What the library does with further launches of the same kernel and shape.
typedef enum Interest {
    INTEREST_OFFER,
    INTEREST_COUNT, // offer one only when the count reaches `next_ordinal`
    INTEREST_NONE,
} Interest;

typedef struct Decision {
    bool follows;     // send the OUTCOME
    bool is_finished; // no further launch is wanted
    Interest interest;
    bool is_for_any_shape; // of the same kernel
    uint64_t next_ordinal;
    double patience; // seconds to wait for the outcome
} Decision;

typedef enum Ending { ENDING_DONE, ENDING_FAULT, ENDING_STILL_RUNNING } Ending;

typedef struct Settled {
    Ending ending;
    char fault[64]; // "CUDA_ERROR_ILLEGAL_ADDRESS"
} Settled;

typedef struct ByteRange {
    uint64_t address;
    uint64_t size;
} ByteRange;

typedef enum MemoryKind { MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_HOST } MemoryKind;

typedef struct Allocation {
    uint64_t address;
    uint64_t size;
    MemoryKind kind;
} Allocation;

// The arguments of cuTensorMapEncodeTiled, whose axes go from the innermost out.
typedef struct TensorMapRecord {
    uint64_t address;
    uint32_t data_type, rank, interleave, swizzle, promotion, fill;
    uint64_t extents[TENSOR_MAP_AXES];
    uint64_t strides[TENSOR_MAP_AXES]; // in bytes, from the second axis on
    uint32_t box[TENSOR_MAP_AXES];
    uint32_t steps[TENSOR_MAP_AXES];
} TensorMapRecord;

#endif
