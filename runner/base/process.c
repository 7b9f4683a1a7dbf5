#include "base/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Defined only where a sanitizer is linked in, which looks for leaks in an exit handler.
void __lsan_do_leak_check(void) __attribute__((weak));

void process_exit(int status)
{
    if (__lsan_do_leak_check)
        exit(status);
    fflush(stdout);
    fflush(stderr);
    _exit(status);
}

void process_die_of(int signal_number)
{
    fflush(stdout);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    _exit(128 + signal_number);
}
