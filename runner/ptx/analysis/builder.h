// What graph.c and pointers.c share.
#ifndef PTXRUN_PTX_ANALYSIS_BUILDER_H
#define PTXRUN_PTX_ANALYSIS_BUILDER_H

#include "ptx/analysis/graph.h"

PtxValue *ptx_graph_add(PtxGraph *graph, PtxValueKind kind, size_t room_for_inputs);
void ptx_graph_connect(PtxGraph *graph, PtxValue *user, PtxValue *input);

// Works out `pointer` and `escapes` for every value. False where it gives up.
bool ptx_graph_trace_pointers(PtxGraph *graph);

#endif
