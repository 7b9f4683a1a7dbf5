// What the instructions on textures and on surfaces share: from a handle to the texels behind it.
#ifndef PTXRUN_CPU_OPS_TEXTURE_VIEW_H
#define PTXRUN_CPU_OPS_TEXTURE_VIEW_H

#include "cpu/machine/access.h"
#include "cpu/numeric/sampler.h"
#include "cpu/ops/arithmetic/lanewise.h"

// Of the object that the lane's handle names. False, after a fault, if that is none of this kind.
bool find_sampler(Warp *warp, const Instruction *instruction, unsigned lane, uint64_t handle,
                  ObjectKind kind, Sampler *sampler);

// Reports an instruction whose geometry the object does not have. `cure` may be empty.
void report_geometry(Warp *warp, const Instruction *instruction, unsigned lane,
                     const Sampler *sampler, const char *cure);

// The global address of a row.
uint64_t row_address(const Sampler *sampler, int64_t y, int64_t z);

// The number of axes, from .1d, .2d or .3d; 0 for layers, cubes and multisampling, which no object
// of a spec has.
unsigned take_geometry(Decoder *decoder);
// Adds the handle and three coordinates, of which those beyond `rank` are zero.
void add_handle_and_coordinates(Decoder *decoder, unsigned index, unsigned rank, PtxType type);

#endif
