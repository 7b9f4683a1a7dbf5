// Runs a warp's instructions.
//
// The lanes of a warp that are at the same segment form a group, and a group runs as one. Where a
// branch splits it, the part at the lower segment goes first. The decoder orders segments so that
// this brings the parts together again where their paths meet. Lanes that spin, waiting for others,
// rest until those have had their turn.
#ifndef PTXRUN_CPU_MACHINE_INTERPRETER_H
#define PTXRUN_CPU_MACHINE_INTERPRETER_H

#include "cpu/machine/machine.h"

// Runs until every lane has exited, is parked or spins, or the warp has had its share.
void warp_take_turn(Warp *warp);

#endif
