// One call of a [host] function. It runs in a process of its own, so that a crash or an endless
// loop costs only that process, and on copies of the buffers in shared memory; see host/region.h.
#ifndef PTXRUN_HOST_CALL_H
#define PTXRUN_HOST_CALL_H

#include "host/function.h"
#include "host/memo.h"
#include "value/type.h"

typedef struct HostBuffer {
    const char *name;
    ArrayType type;
    uint64_t address; // on the device
    bool may_write;
    unsigned char *bytes; // its copy, from host_call_open
} HostBuffer;

typedef enum Passing {
    PASS_VALUE,
    PASS_BY_REFERENCE, // C++ gets the value's address
    PASS_TEXT,         // u8 with a terminator: a const char * or a str
} Passing;

typedef struct HostArgument {
    const char *name; // for a keyword argument of Python; else NULL
    Passing passing;
    ArrayType type;
    const void *bytes; // a pointer in them is null, or the device's address in one of the buffers
} HostArgument;

typedef struct HostCall {
    const HostFunction *function;
    LIST(HostBuffer) buffers;
    LIST(HostArgument) arguments;
    const HostBuffer *result; // takes what the function returns; may be NULL
    Deadline deadline;
    HostMemo memo;
    Notes *notes; // gain what the function printed
    struct CallRegion *region;
} HostCall;

// Makes room for the buffers' copies, which the caller then fills. `host_call_close` follows either
// way.
bool host_call_open(HostCall *call, Error *error);
// Afterwards the copies hold what the function has left in them.
bool host_call_run(HostCall *call, Error *error);
void host_call_close(HostCall *call);

#endif
