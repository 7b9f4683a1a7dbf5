// A cluster's blocks, run in turn on one host thread. A launch without clusters has one block in
// each.
#ifndef PTXRUN_CPU_MACHINE_CLUSTER_H
#define PTXRUN_CPU_MACHINE_CLUSTER_H

#include "cpu/machine/machine.h"

typedef enum ClusterState {
    CLUSTER_BUSY,
    CLUSTER_WAITING, // perhaps for another cluster
    CLUSTER_ENDED,   // or stopped by a fault
} ClusterState;

// NULL where there is no memory.
Cluster *cluster_create(Grid *grid);
void cluster_free(Cluster *cluster);

void cluster_start(Cluster *cluster, uint64_t index);
// Runs for a bounded time.
ClusterState cluster_run(Cluster *cluster);
// Due after each start, whether or not it ran to its end.
void cluster_end(Cluster *cluster);

#endif
