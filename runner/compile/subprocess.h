// Running another program to its end: a compiler, or the process of a [host] step. Thread-safe.
#ifndef PTXRUN_COMPILE_SUBPROCESS_H
#define PTXRUN_COMPILE_SUBPROCESS_H

#include "base/clock.h"
#include "base/text.h"

// The number under which a child finds `Subprocess.descriptor`.
enum { PASSED_DESCRIPTOR = 3 };

typedef struct Subprocess {
    const char *program; // a path; NULL to look `words[0]` up in PATH
    Strings words;
    const char *variable; // NAME=VALUE for its environment, or NULL
    int descriptor;       // 0 for none
    Deadline deadline;
    const char *doing; // completes "timed out while ..."
} Subprocess;

// Appends what it writes to standard output and error to `output`, up to a limit, and gives the
// status of waitpid. Its standard input is empty. Fails only where it cannot be started, or meets
// the deadline; whatever it has started ends with it.
bool subprocess_run(const Subprocess *subprocess, Text *output, int *status, Error *error);

// The path of a program in PATH, or NULL. A name with a slash is its own path.
char *program_in_path(Arena *arena, const char *name);

// A private folder under TMPDIR, and its removal with all that it holds.
char *scratch_folder_create(Arena *arena, Error *error);
void scratch_folder_remove(const char *folder);

#endif
