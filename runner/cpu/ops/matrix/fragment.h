// How a matrix is spread over the registers of a warp. The ISA fixes this for mma and leaves it
// open for wmma, where it is that of an sm_80 or sm_90.
#ifndef PTXRUN_CPU_OPS_MATRIX_FRAGMENT_H
#define PTXRUN_CPU_OPS_MATRIX_FRAGMENT_H

#include "cpu/numeric/tensor.h"
#include "cpu/ops/arithmetic/lanewise.h"

// The leftmost modifier that is an element type.
Element take_element(Decoder *decoder);

// D is m by n, A is m by k, and B is k by n.
typedef struct MatrixShape {
    unsigned m, n, k;
} MatrixShape;

// A number below 32 for matrix_shape, or -1 if no modifier is a shape.
int take_matrix_shape(Decoder *decoder);
MatrixShape matrix_shape(unsigned number);

typedef enum MatrixRole { ROLE_A, ROLE_B, ROLE_C } MatrixRole;

// A matrix as `lines` lines of `length` elements. The lines of A and B run along k. Those of C and
// D are its rows, or its columns where `transposed`.
typedef struct Fragment {
    Element element;
    unsigned bits;
    unsigned lines;
    unsigned length;
    bool transposed;    // the lines are columns
    unsigned run;       // how many neighbours in a line one lane holds
    unsigned stacked;   // how many groups of 8 lines come before the next part of the same lines
    unsigned count;     // elements in each lane
    unsigned registers; // that hold them
} Fragment;

Fragment fragment_of(MatrixRole role, MatrixShape shape, Element element);

// Where a lane's element number `index` stands: line * length + place in the line.
unsigned fragment_position(const Fragment *fragment, unsigned lane, unsigned index);

// The type to add each of its registers as.
PtxType fragment_register_type(const Fragment *fragment);

// Move all elements between the registers from operand `first` on and `matrix`, by position.
void fragment_gather(Warp *warp, const Instruction *instruction, unsigned first,
                     const Fragment *fragment, uint64_t *matrix);
void fragment_scatter(Warp *warp, const Instruction *instruction, Lanes lanes, unsigned first,
                      const Fragment *fragment, const uint64_t *matrix);

// Adds its registers, from the vector that is operand `index`. With `repeats` the vector has eight
// registers, of which the later ones are copies.
void add_fragment_source(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats);
void add_fragment_result(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats);

enum { REPEATED_REGISTERS = 8 };

// wmma.mma, once `mma` has been taken.
void decode_wmma_product(Decoder *decoder);

#endif
