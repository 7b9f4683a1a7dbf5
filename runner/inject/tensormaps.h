// The latest tensor maps that the program has encoded, and from what. Not thread-safe.
#ifndef PTXRUN_INJECT_TENSORMAPS_H
#define PTXRUN_INJECT_TENSORMAPS_H

#include "inject/abi.h"
#include "inject/protocol.h"

void tensor_maps_add(const cuTensorMapEncodeTiled_params *call);
// NULL for bytes that are no such map.
const TensorMapRecord *tensor_maps_find(const void *map);

#endif
