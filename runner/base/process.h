// Ending the process.
#ifndef PTXRUN_BASE_PROCESS_H
#define PTXRUN_BASE_PROCESS_H

// Flushes the streams and ends at once, without the exit handlers of the driver.
_Noreturn void process_exit(int status);

// Ends as the signal would have, had it not been caught, so that a calling shell stops too.
_Noreturn void process_die_of(int signal_number);

#endif
