// Command lines for the user to paste into a shell.
#ifndef PTXRUN_PLAN_SHELL_H
#define PTXRUN_PLAN_SHELL_H

#include "plan/options.h"

// In single quotes where a shell would make anything of it, and in $'...' where it is not text. A
// space goes before it unless `out` is empty.
void shell_add_word(Text *out, const char *word);
// Nothing where `value` is NULL.
void shell_add_flag(Text *out, const char *flag, const char *value);
void shell_add_defines(Text *out, const Assignments *defines);

#endif
