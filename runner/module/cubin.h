// The interface of machine code, from the symbols and .nv.info sections of its ELF file.
#ifndef PTXRUN_MODULE_CUBIN_H
#define PTXRUN_MODULE_CUBIN_H

#include "base/text.h"
#include "ptx/parse/module.h"

// Describes the cubin as a module without text or bodies, in which everything is an array of
// bytes. `module` starts zeroed and is freed by the caller either way; it borrows from `bytes`.
bool cubin_read(const char *path, const Text *bytes, PtxModule *module, Error *error);

#endif
