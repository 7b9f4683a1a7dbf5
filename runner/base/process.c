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

static _Noreturn void die_now(int signal_number)
{
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    _exit(128 + signal_number);
}

void process_die_of(int signal_number)
{
    fflush(stdout);
    die_now(signal_number);
}

static volatile sig_atomic_t fatal_signal;

static void die_on_alarm(int alarm_signal)
{
    (void)alarm_signal;
    die_now(fatal_signal);
}

void process_die_later(int signal_number, unsigned seconds)
{
    fatal_signal = signal_number;
    signal(SIGALRM, die_on_alarm);
    alarm(seconds);
}
