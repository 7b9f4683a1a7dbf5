// One load of a program: its global and const variables, each placed when first asked for.
#ifndef PTXRUN_CPU_MACHINE_IMAGE_H
#define PTXRUN_CPU_MACHINE_IMAGE_H

#include "cpu/machine/memory.h"
#include "module/program.h"

// Start with `{.program = ..., .memory = ...}`. Without memory, nothing is placed and every
// address is null, which serves for finding out whether a kernel can be decoded.
typedef struct Image {
    const Program *program;
    Memory *memory;
    Arena arena;
    Map places;
    LIST(struct PlacedVariable *) placed;
    size_t initialized; // how many of those
    uint64_t const_size;
} Image;

// The generic address of a variable as `file` declares it, linked to its definition.
bool image_find_variable(Image *image, const ProgramFile *file, const PtxVariable *variable,
                         uint64_t *address, Error *error);
void image_free(Image *image);

// What a pointer to a defined function holds. No memory lies there.
uint64_t function_address(const ProgramFile *file, const PtxFunction *function);

#endif
