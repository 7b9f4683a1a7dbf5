// Keeps the other runs under one `ptxrun warm` off the device while a benchmark times it.
#ifndef PTXRUN_WORKER_TURNS_H
#define PTXRUN_WORKER_TURNS_H

#include <stdbool.h>

// `file` is one that all the workers have open. These do nothing where it is -1. Waiting ends early
// on an interrupt.
void turn_take(int file, bool is_alone);
void turn_end(int file);

#endif
