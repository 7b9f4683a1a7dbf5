// The names of a kernel's arguments, which compiled code has lost, read from its source if at hand.
#ifndef PTXRUN_COMMANDS_INIT_ARGUMENT_NAMES_H
#define PTXRUN_COMMANDS_INIT_ARGUMENT_NAMES_H

#include "module/program.h"

// `count` names, of which any may be NULL. All are unless the source has that many arguments.
const char **argument_names(Arena *arena, const Kernel *kernel, size_t count);

#endif
