// What is worked out about a program when it is first asked for. Private to this folder.
#ifndef PTXRUN_MODULE_MEMO_H
#define PTXRUN_MODULE_MEMO_H

#include "module/store.h"

typedef struct KernelMemo {
    bool is_analysed;
    const PtxUsage *usage;
} KernelMemo;

typedef struct ProgramMemo {
    KernelMemo *kernels;
} ProgramMemo;

#endif
