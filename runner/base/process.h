// Ending the process.
#ifndef PTXRUN_BASE_PROCESS_H
#define PTXRUN_BASE_PROCESS_H

#include <stdbool.h>

// Whether a sanitizer will look for leaks at exit. Otherwise a device need not be closed before
// process_exit: the kernel reclaims it much faster than the driver does.
bool process_checks_leaks(void);

// Flushes the streams and ends at once, without the exit handlers of the driver.
_Noreturn void process_exit(int status);

// Ends as the signal would have, had it not been caught, so that a calling shell stops too.
_Noreturn void process_die_of(int signal_number);
// The same after some seconds, whatever the process is then waiting for. Uses SIGALRM.
void process_die_later(int signal_number, unsigned seconds);

#endif
