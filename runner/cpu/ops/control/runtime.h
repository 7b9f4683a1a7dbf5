// The functions that the driver supplies: vprintf, malloc, free and __assertfail.
#ifndef PTXRUN_CPU_OPS_CONTROL_RUNTIME_H
#define PTXRUN_CPU_OPS_CONTROL_RUNTIME_H

#include "cpu/machine/instruction.h"

// Its handler has the 32-bit words of the arguments as operands, and leaves the result in the
// first.
typedef struct RuntimeFunction {
    const char *name;
    Handler run;
    unsigned words;
    bool uses_heap;
} RuntimeFunction;

// NULL where there is none.
const RuntimeFunction *runtime_find(const char *name);

#endif
