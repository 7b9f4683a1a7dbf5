// The forms that each opcode may take, as rows of text in forms_*.def. ptx/verify interprets them,
// and tests/ptxas draws its valid instructions from them. The opcodes, and what they do with their
// operands, are those of opcodes.def; these rows add only how each may be spelled.
//
//   INSTRUCTIONS("add sub")    The rows that follow are theirs. A name is an opcode with any words
//                              that must come next, as in mul.lo; a final * matches any ending.
//   FORM(modifiers, operands)  One form; a third column may give its own conditions.
//   NEEDS(if, then)            Where all the conditions of `if` hold, those of `then` must.
//   IGNORES("a|b")             ptxas passes over these modifiers where no form has them.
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
//   {4}              a vector. The count may be a letter, then *N, /N or -N: v of .v4 (w if a
//   scalar
//                    cannot have braces), x of .x2, d of .3d, g and o for a texture's coordinates
//                    and offsets, A, B and C for fragments
//   []               an address in the state space that the modifiers name
//   [tmem]           an address in tensor memory
//   [texture], [sampler], [surface], [tensormap]
//                    that object; a vector after it goes inside the brackets
//   label, labels    a label, or a .branchtargets list
//   call             all the operands of a call
//   _                only _ will do
//   optional         it may be left out
//   if a|b           it is there only with one of those modifiers
//   since 4.3 sm_30  its presence, or that of the |pred before this, needs that version and target
//   const, reg       it must be a constant, or must not
//   0..7, 4|8, *16   what a constant may be: a range, a list, a multiple
//   fraction         a constant must be above 0 and at most 1
//   sink             it may be _
//   |pred, |pred?    a second result follows a bar, or may
//   symbol, special  it may be a variable's address, or a special register
//   shared, global   the variable that an address names must be in that space
//   element          the address may be written x[i]
//   unified          the address may end in .unified
//   padded           the vector may be longer, up to 4, as coordinates always may
//   minus, part, halves, bytes   a video instruction's sign and selectors
//
// The remaining words record where ptxas is stricter or looser than the ISA's text:
//
//   exact            the register must be declared with that very type
//   typed            integer registers between braces do not pass for reals, as in any fragment
//   declared, whole  it holds no special register, or no lane of a vector register such as v.x
//   untyped          a packed type such as .bf16x2 may be in any register of its size
//   lax              a predicate passes for .b32, and a special register for one of several results
//   scalar           a scalar passes for the vector
//   wraps            only the low 32 bits of a constant count
//   [] 32|64         the widths that an address register may have; outside generic and global
//                    memory 32 is always among them, and with `narrow` any width is
//   bare, absolute   a register without brackets passes for the address, or an integer does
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
