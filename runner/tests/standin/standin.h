// A stand-in for libcuda that keeps its memory on the host and runs no code. Tests find it through
// LD_LIBRARY_PATH, and script it through the environment:
//
//   STANDIN_FAIL       "cuInit=999": that call gives that result
//   STANDIN_TRACE      a file that gains a line for each call
//   STANDIN_VERSION    of the driver (13000)
//   STANDIN_PTX        the newest .version that it reads (90)
//   STANDIN_GPUS       how many there are (1)
//   STANDIN_BROKEN     the one that refuses a context (none)
//   STANDIN_ARCH       theirs (90)
//   STANDIN_SHARED     their shared memory for a block (232448)
//   STANDIN_FREE       the bytes that can be allocated in all (no limit, but 512 MiB at a time)
//   STANDIN_REGISTERS  that each kernel takes (32)
//   STANDIN_STATIC     bytes of shared memory that each kernel declares (0)
//   STANDIN_STACK      bytes of stack that each launch raises the limit to (0)
//   STANDIN_SYMBOL     the size of each variable (4)
//   STANDIN_PARAMS     the sizes of each kernel's parameters, as "4,4,8,8"
//   STANDIN_PRINT      how many lines each kernel prints (0)
//   STANDIN_RESULT     how each kernel ends (0); with 600, CUDA_ERROR_NOT_READY, it never does
//   STANDIN_ASSERTS    1: each kernel prints failed assertions (1 with the result 710, else 0)
//   STANDIN_BLOCK      the nanoseconds that each block along x takes (250000)
//   STANDIN_JITTER     by which every other kernel takes longer (0)
//   STANDIN_BLOCKING   1: each launch is waited for, and an event takes 2^-7 ms, not 2^-10 (0)
//
// It refuses to compile PTX that holds the instruction `bogus`.
#ifndef PTXRUN_TESTS_STANDIN_H
#define PTXRUN_TESTS_STANDIN_H

#include "gpu/driver/abi.h"
#include "gpu/driver/calls.h"

// Traces the call, and gives the result that is scripted for it.
CUresult standin_enter(const char *call);
void standin_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
long standin_setting(const char *name, long otherwise);
// Lets the time of a kernel pass.
void standin_spend(unsigned blocks);

#endif
