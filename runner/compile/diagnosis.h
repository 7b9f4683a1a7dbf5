// What a compiler's log means for the user.
#ifndef PTXRUN_COMPILE_DIAGNOSIS_H
#define PTXRUN_COMPILE_DIAGNOSIS_H

#include "compile/options.h"

// Fails where the source has given a macro of `options` another value.
bool log_check_macros(Arena *arena, const CompileOptions *options, const char *log, Error *error);

// Whether NVRTC's complaint is of host code or of the host's headers, which nvcc would take.
bool log_shows_host_code(Arena *arena, const char *log);
bool log_shows_missing_header(const char *log);

#endif
