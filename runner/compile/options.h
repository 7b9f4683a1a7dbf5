// The `options` of a [module], written as for nvcc and sorted by who must act on them.
#ifndef PTXRUN_COMPILE_OPTIONS_H
#define PTXRUN_COMPILE_OPTIONS_H

#include "base/error.h"

typedef LIST(const char *) Words;

typedef struct Macro {
    const char *name;
    const char *definition; // what follows #define: "TILE 16"
    bool is_mentioned;
} Macro;

typedef struct CompileOptions {
    LIST(Macro) macros;
    Words include_folders;
    Words first_includes; // -include
    const char *arch;     // "90a"; NULL where none is named
    bool hides_warnings;
    bool sets_debug_info;
    bool sets_relocatable;
    Words others; // for NVRTC, as they are
} CompileOptions;

// Splits `text` as a shell would. Paths in it are relative to `folder`. `options` starts zeroed.
bool compile_options_parse(Arena *arena, const char *text, const char *folder,
                           CompileOptions *options, Error *error);

typedef const char *(*MoveFolder)(void *context, Arena *arena, const char *folder);
// The same options, which must be valid, with each -I folder replaced by what `move` makes of it.
char *compile_options_move(Arena *arena, const char *text, MoveFolder move, void *context);

#endif
