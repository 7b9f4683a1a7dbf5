// A progress bar on standard error. It appears only on a terminal, and only once work has lasted.
#ifndef PTXRUN_BASE_PROGRESS_H
#define PTXRUN_BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Progress Progress;

// Bars are off until this turns them on: workers and -q runs draw none.
void progress_enable(bool enabled);

// NULL where no bar will be drawn, or another is active; the other calls accept that.
Progress *progress_start(const char *label, uint64_t total);
// Thread-safe.
void progress_advance(Progress *progress, uint64_t amount);
// Wipes the bar, so that a line can be printed; the next advance draws it again.
void progress_hide(Progress *progress);
// Wipes the bar and frees it.
void progress_finish(Progress *progress);

#endif
