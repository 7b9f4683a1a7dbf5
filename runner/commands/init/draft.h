// The declarations of a spec that `ptxrun init` is writing: a value for each parameter and symbol.
#ifndef PTXRUN_COMMANDS_INIT_DRAFT_H
#define PTXRUN_COMMANDS_INIT_DRAFT_H

#include "commands/init/geometry.h"

// Each Text holds the lines of one section.
typedef struct FirstSpec {
    Arena arena;
    const Program *program;
    const Kernel *kernel;
    Guess guess;
    GuessedGeometry geometry;
    Map names;   // those in use
    Map structs; // those of the source that `types` has; see layout_format
    Text types;
    Text vars;
    Text buffers;
    Text constants;
    Text params;
    const char *result; // a buffer that the kernel writes; NULL for none
} FirstSpec;

// `draft` starts zeroed.
void draft_fill(FirstSpec *draft, const Program *program, const Kernel *kernel);
void draft_free(FirstSpec *draft);

// "key = value", with the comment, if any, in a column of its own.
void draft_line(Text *out, const char *key, const char *value, const char *comment);
// The scalar type that an input was used as; f32 where nothing is known.
const Type *draft_guess_type(const KernelInput *input);

#endif
