// The arithmetic of a statement.
#ifndef PTXRUN_CPU_TOOLS_COUNTS_FLOPS_H
#define PTXRUN_CPU_TOOLS_COUNTS_FLOPS_H

#include "ptx/parse/body.h"

// Floating-point operations for each thread that executes it. A multiply-add is two, and a thread
// has its share of a matrix product, of integers too.
uint32_t statement_flops(const PtxInstruction *statement);

#endif
