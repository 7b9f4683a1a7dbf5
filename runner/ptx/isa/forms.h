// The forms that each opcode may take, as rows of text in forms_*.def. ptx/verify interprets them,
// and tests/ptxas draws its valid instructions from them.
//
//   INSTRUCTIONS("add sub")    The rows that follow are theirs. A name is the words that must come
//                              first and in order, such as mul.lo; a final * matches any ending.
//   FORM(modifiers, operands)  One form; a third column may give its own conditions.
//   NEEDS(if, then)            Where all the conditions of `if` hold, those of `then` must.
//   IGNORES("a|b")             ptxas passes over these modifiers, though the ISA has no such form.
//   REPEATS("a|b")             It takes these twice wherever it takes them once.
//   SET(name, text)            <name> stands for the text anywhere, even within a word.
//
// Modifiers are slots: "[rn|rz] [ftz] f32|f64" has two that may be left out and one that may not.
// They come in any order, except that types, state spaces and layouts keep theirs.
//
// A condition is a modifier, a least version (7.8) or a least target (sm_90). sm_90a is that target
// alone, and sm_100f its family. "a|b" holds if either does, and "!a|b" if neither does.
//
// Operands are separated by commas; opcodes.def says which are results. Each is some of these
// words:
//
//   u32, pred, ...   its type
//   T, U, V, W       the first to fourth type among the modifiers: 2T is twice as wide, T/2 half as
//                    wide, T* the register that a matrix packs T into, and T+ may be a wider
//                    register
//   {4}              a vector. The count may be a letter, then *N, /N or -N: v of .v4, x of .x2, d
//   of
//                    .3d, g and o for a texture's coordinates and offsets, A, B and C for fragments
//   []               an address in the state space that the modifiers name
//   [tmem]           an address in tensor memory
//   [texture], [surface], [tensormap]   that object; a vector after it goes inside the brackets
//   label, labels    a label, or a .branchtargets list
//   call             all the operands of a call
//   _                only _ will do
//   optional         it may be left out
//   if a|b           it is there only with one of those modifiers
//   const, reg       it must be a constant, or must not
//   0..7, 4|8, *16   what a constant may be: a range, a list, a multiple
//   sink             it may be _
//   |pred, |pred?    a second result follows a bar, or may
//   symbol, special  it may be a variable's address, or a special register
//   shared           the variable that it names must be in .shared
//   padded           the vector may be longer, up to 4, as coordinates always may
//   since 4.3 sm_30  its presence, or that of the |pred before this, needs that version and target
//   unified          the address may end in .unified
//   minus, part, halves, bytes   a video instruction's sign and selectors
#ifndef PTXRUN_PTX_ISA_FORMS_H
#define PTXRUN_PTX_ISA_FORMS_H

#include <stddef.h>

typedef enum PtxRowKind {
    PTX_ROW_INSTRUCTIONS,
    PTX_ROW_FORM,
    PTX_ROW_NEEDS,
    PTX_ROW_IGNORES,
    PTX_ROW_REPEATS,
    PTX_ROW_SET,
} PtxRowKind;

typedef struct PtxRow {
    PtxRowKind kind;
    const char *columns[3]; // NULL where the row has fewer
} PtxRow;

extern const PtxRow PTX_ROWS[];
extern const size_t PTX_ROW_COUNT;

#endif
