// A lock of one byte, for what is held a few nanoseconds and exists by the million. Zeroed, it is
// open.
#ifndef PTXRUN_CPU_TOOLS_RACES_SPINLOCK_H
#define PTXRUN_CPU_TOOLS_RACES_SPINLOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_bool Spinlock;

static inline void spin_lock(Spinlock *lock)
{
    enum { SPINS_BEFORE_YIELDING = 1 << 12 };
    while (atomic_exchange_explicit(lock, true, memory_order_acquire)) {
        for (unsigned spins = 1; atomic_load_explicit(lock, memory_order_relaxed); spins++) {
            if (spins % SPINS_BEFORE_YIELDING == 0)
                sched_yield();
        }
    }
}

static inline void spin_unlock(Spinlock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

#endif
