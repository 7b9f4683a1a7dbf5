// The moves with which the current function starts and ends.
#ifndef PTXRUN_CPU_OPS_CONTROL_CALL_H
#define PTXRUN_CPU_OPS_CONTROL_CALL_H

#include "cpu/decode/decoder.h"

void receive_arguments(Decoder *decoder);
void emit_return(Decoder *decoder);

#endif
