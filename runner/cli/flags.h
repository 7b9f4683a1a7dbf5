// The table of flags, which drives parsing, --help and suggestions.
#ifndef PTXRUN_CLI_FLAGS_H
#define PTXRUN_CLI_FLAGS_H

#include "cli/cli.h"

// Reads `text` into a member of Arguments. A failure says what was expected, to follow "takes".
typedef bool (*FlagStore)(void *member, const char *text, Arena *arena, Error *error);

typedef struct Flag {
    const char *name;  // without its dashes
    char letter;       // 0 for none
    const char *value; // what help calls it; NULL for a switch
    unsigned commands;
    FlagStore store;
    size_t member;
    const char *help;
} Flag;

extern const Flag FLAGS[];
extern const size_t FLAG_COUNT;

#endif
