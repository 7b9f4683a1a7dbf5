#include "base/litter.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/memory.h"

// Fixed, because a signal handler reads it. A file past these is only ever hidden litter.
enum { MOST_FILES = 256 };

static _Atomic(const char *) files[MOST_FILES];

static void swap_first(const char *old, const char *new)
{
    for (size_t i = 0; i < MOST_FILES; i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&files[i], &expected, new))
            return;
    }
}

void litter_remove_all(void)
{
    for (size_t i = 0; i < MOST_FILES; i++) {
        const char *path = atomic_exchange(&files[i], NULL);
        if (path)
            unlink(path);
    }
}

static void clean_up_and_die(int signal_number)
{
    litter_remove_all();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void litter_add(const char *path)
{
    static const int FATAL[] = {SIGINT, SIGTERM, SIGHUP};
    swap_first(NULL, path);
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction before;
        if (sigaction(FATAL[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            signal(FATAL[i], clean_up_and_die);
    }
}

void litter_forget(const char *path)
{
    swap_first(path, NULL);
}
