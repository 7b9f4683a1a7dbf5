// The text of source lines, for showing beside their numbers.
#ifndef PTXRUN_REPORT_SOURCES_H
#define PTXRUN_REPORT_SOURCES_H

#include "base/error.h"
#include "base/map.h"

// Each file is read once. Zeroed, it is empty; its arena is the caller's to free.
typedef struct Sources {
    Arena arena;
    Map files;
} Sources;

// Without its indentation; "" where the file is not at hand. A relative path is looked for from the
// working folder, and from the folder of `module_path` upward; failing that, any path by its last
// part beside the module.
const char *sources_line(Sources *sources, Location where, const char *module_path);

#endif
