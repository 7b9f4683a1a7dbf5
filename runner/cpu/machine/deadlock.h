// Telling who waits for what, once nothing in a cluster can go on.
#ifndef PTXRUN_CPU_MACHINE_DEADLOCK_H
#define PTXRUN_CPU_MACHINE_DEADLOCK_H

#include "cpu/machine/machine.h"

// Every live thread is parked, or polls an mbarrier in vain.
void report_deadlock(Cluster *cluster);

#endif
