// Whether a program's PTX is valid, for where there is no driver to judge it.
#ifndef PTXRUN_MODULE_VERIFY_H
#define PTXRUN_MODULE_VERIFY_H

#include "module/program.h"

// Puts each file's PTX to ptx_verify. Worked out on the first call, so not thread-safe.
bool program_verify(const Program *program, Error *error);
// The same, except that of a large program only the kernel's own code is checked: for a quick look.
bool program_verify_kernel(const Program *program, const Kernel *kernel, Error *error);

#endif
