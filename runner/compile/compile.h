// CUDA C++ to PTX, through NVRTC and a cache on disk.
#ifndef PTXRUN_COMPILE_COMPILE_H
#define PTXRUN_COMPILE_COMPILE_H

#include "module/store.h"

// The settings that the .cu files of one program share.
typedef struct Compiler Compiler;

// `arch` is 0 for the default. The compiler lives in the store's arena.
Compiler *compiler_create(ProgramStore *store, const ProgramRequest *request, unsigned arch,
                          Error *error);
// Replaces the source in `contents` with its PTX. Adds to the store's inputs, instances and notes.
bool compiler_run(Compiler *compiler, const char *path, Text *contents, Error *error);
// Warns of each -D that none of the sources so far has mentioned.
void compiler_finish(const Compiler *compiler);

#endif
