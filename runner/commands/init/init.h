// `ptxrun init`: a first spec for a kernel.
#ifndef PTXRUN_COMMANDS_INIT_INIT_H
#define PTXRUN_COMMANDS_INIT_INIT_H

#include "module/program.h"

typedef struct InitRequest {
    const Program *program;
    const Kernel *kernel;
    const char *options; // that its .cu files were compiled with; may be NULL
    const char *folder;  // the real path of the spec's folder; NULL where that is not known
} InitRequest;

void init_write_spec(const InitRequest *request, Text *out);

#endif
