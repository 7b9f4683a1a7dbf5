// The `options` of a [module], written as for nvcc and sorted by who must act on them.
// A spec may come from a stranger, so only options that are known to be harmless get through.
#ifndef PTXRUN_COMPILE_OPTIONS_H
#define PTXRUN_COMPILE_OPTIONS_H

#include "base/error.h"
#include "base/text.h"

// What a compiler's messages call the lines that `options` adds to a source.
#define OPTIONS_FILE "options"

typedef struct Macro {
    const char *name;
    const char *definition; // what follows #define: "TILE 16"
    bool is_mentioned;
} Macro;

typedef struct CompileOptions {
    LIST(Macro) macros;
    Strings early_macros; // "-DNDEBUG", "-UX": for the command line, not for the text
    Strings include_folders;
    Strings first_includes; // -include
    const char *arch;       // "90a"; NULL where none is named
    const char *standard;   // "c++20"; likewise
    bool hides_warnings;
    bool sets_debug_info;
    bool sets_relocatable;
    Strings for_nvrtc; // the rest, as each compiler takes them
    Strings for_nvcc;
} CompileOptions;

// Splits `text` as a shell would. Paths in it are relative to `folder`. `options` starts zeroed.
bool compile_options_parse(Arena *arena, const char *text, const char *folder,
                           CompileOptions *options, Error *error);

// The lines that define `macros`.
void compile_options_write_macros(const CompileOptions *options, Text *out);

// Whether it holds only letters, digits, _ and the given punctuation.
bool word_is_plain(const char *word, const char *punctuation);

typedef const char *(*MoveFolder)(void *context, Arena *arena, const char *folder);
// The same options, which must be valid, with each -I folder replaced by what `move` makes of it.
char *compile_options_move(Arena *arena, const char *text, MoveFolder move, void *context);

#endif
