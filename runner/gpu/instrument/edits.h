// Changes to a text, gathered in any order and made at once.
#ifndef PTXRUN_GPU_INSTRUMENT_EDITS_H
#define PTXRUN_GPU_INSTRUMENT_EDITS_H

#include "base/text.h"
#include "ptx/parse/module.h"

// Zeroed, it is empty.
typedef struct Edits {
    Arena arena;
    Text pending; // write the new text here, then say where it goes
    size_t placed;
    LIST(struct Edit) list;
} Edits;

// What was added to `pending` since the last call replaces `span`. Spans may not overlap, and
// insertions at one place keep their order.
void edits_replace(Edits *edits, PtxSpan span);
void edits_insert(Edits *edits, uint32_t at);

// The changed text, with a terminator beyond `*size`. Frees the edits.
char *edits_apply(Edits *edits, const char *text, size_t *size, Arena *arena);

#endif
