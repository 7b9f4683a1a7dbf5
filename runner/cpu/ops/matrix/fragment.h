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

// Of mma and wmma, whose product is transposed where it is wider than it is tall.
Fragment fragment_of(MatrixRole role, MatrixShape shape, Element element);
// Of a product as it stands, such as one warp's 16 rows of a wgmma.
Fragment upright_fragment(MatrixRole role, MatrixShape shape, Element element);

// Where a lane's element number `index` stands: line * length + place in the line.
unsigned fragment_position(const Fragment *fragment, unsigned lane, unsigned index);

// The type to add each of its registers as.
PtxType fragment_register_type(const Fragment *fragment);

// A fragment in the registers of a warp, from operand `first` on.
typedef struct HeldFragment {
    Warp *warp;
    const Instruction *instruction;
    unsigned first;
    Fragment fragment;
} HeldFragment;

// These move a matrix between registers and the layout of a Product. The words of a factor are
// `stride` apart along k.
void gather_factor(const HeldFragment *held, void *words, unsigned stride);
void gather_accumulator(const HeldFragment *held, void *tiles);
void scatter_accumulator(const HeldFragment *held, Lanes lanes, const void *tiles);

// The metadata of the 16 rows of a sparse A, which is `fragment`, from the lanes that `selector`
// picks of operand `first`. Warns of a pattern that the ISA leaves undefined, unless its row is all
// zeros in `a`.
void gather_metadata(const HeldFragment *held, unsigned selector, const uint32_t *a,
                     unsigned stride, uint64_t *metadata);

// Adds its registers, from the vector that is operand `index`. With `repeats` the vector has eight
// registers, of which the later ones are copies.
void add_fragment_source(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats);
void add_fragment_result(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats);

enum { REPEATED_REGISTERS = 8 };

#endif
