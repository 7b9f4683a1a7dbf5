// Finds the specs under some paths.
#ifndef PTXRUN_COMMANDS_TEST_DISCOVER_H
#define PTXRUN_COMMANDS_TEST_DISCOVER_H

#include "run/run.h"

typedef struct SpecFile {
    const char *path;
    const char *below; // the end of `path` that lies below the path given: the same in any checkout
} SpecFile;

typedef LIST(SpecFile) SpecFiles;

// Each file that is named, and each *.ini within a folder that is, once and sorted by path. Links
// are followed; what is hidden within a folder is passed over. A folder without any gets a warning.
bool discover_specs(const Strings *paths, Arena *arena, SpecFiles *files, Error *error);

#endif
