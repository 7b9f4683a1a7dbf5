// Whether a program's PTX is valid, for where there is no driver to judge it.
#ifndef PTXRUN_MODULE_VERIFY_H
#define PTXRUN_MODULE_VERIFY_H

#include "module/program.h"

// Puts each file's PTX to ptx_verify. Worked out on the first call, so not thread-safe.
bool program_verify(const Program *program, Error *error);

#endif
