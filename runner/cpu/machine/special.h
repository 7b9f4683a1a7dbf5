// Special registers.
#ifndef PTXRUN_CPU_MACHINE_SPECIAL_H
#define PTXRUN_CPU_MACHINE_SPECIAL_H

#include "cpu/decode/statement.h"

// A row of the table in special.c, with an axis.
typedef uint32_t Special;

// Whether it is a vector, as %tid is.
bool special_has_axes(const char *name);
// `selector` is "x" for %tid.x, or NULL.
Register special_register(Decoder *decoder, const char *name, const char *selector, Width width);

// Whether it differs from block to block.
bool special_varies(Special special);
void special_fill(Warp *warp, Special special, Width width, void *to);

#endif
