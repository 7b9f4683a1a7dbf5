#include "base/process.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A sanitizer looks for leaks in an exit handler.
static bool checks_leaks(void)
{
    return dlsym(RTLD_DEFAULT, "__lsan_do_leak_check") != NULL;
}

void process_exit(int status)
{
    if (checks_leaks())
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
