// Which variable a register's address was computed from. Variables lie side by side, so only this
// tells a step out of one from a proper access to the next.
#ifndef PTXRUN_INSTRUMENT_ORIGIN_H
#define PTXRUN_INSTRUMENT_ORIGIN_H

#include "ptx/body.h"

// One entry for each register of the body: the variable that every value of it points into, or
// NULL. The variables given can be named anywhere in the body.
const PtxVariable **origins_trace(Arena *arena, const PtxBody *body);

#endif
