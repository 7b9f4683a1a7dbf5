// Finding that nothing in a cluster can go on, and telling who waits for what.
#ifndef PTXRUN_CPU_MACHINE_DEADLOCK_H
#define PTXRUN_CPU_MACHINE_DEADLOCK_H

#include "cpu/machine/machine.h"

// To be asked after each slice of a block: whether it has long done nothing but wait for mbarriers.
bool stall_is_endless(Block *block);

// Every live block is parked, or in an endless stall.
void report_deadlock(Cluster *cluster);

#endif
