// How much dynamic shared memory a kernel can reach, for when nothing else says how much it needs.
#ifndef PTXRUN_PTX_ANALYSIS_EXTENT_H
#define PTXRUN_PTX_ANALYSIS_EXTENT_H

#include "ptx/analysis/graph.h"

// An upper bound in bytes, for blocks of `threads`. False where some address has none, as when it
// depends on data, on a parameter or on a loop's counter.
bool ptx_dynamic_shared_extent(PtxGraph *graph, uint32_t threads, uint32_t *bytes);

#endif
