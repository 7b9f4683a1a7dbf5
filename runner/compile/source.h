// Which files are CUDA sources, and which compilers can be asked to take them.
#ifndef PTXRUN_COMPILE_SOURCE_H
#define PTXRUN_COMPILE_SOURCE_H

#include <stdbool.h>

typedef enum CompilerChoice {
    COMPILER_AUTO, // NVRTC, and nvcc where that cannot serve
    COMPILER_NVRTC,
    COMPILER_NVCC,
    COMPILER_CHOICE_COUNT,
} CompilerChoice;

// As a spec writes them.
extern const char *const COMPILER_CHOICES[COMPILER_CHOICE_COUNT];

// By its extension: .cu, .cuh, or one of C++, which is compiled as by `nvcc -x cu`.
bool path_is_source(const char *path);

#endif
