/* The calls of Open MPI that a job needs. The library is loaded by `tv_mpi_start`, so that no other
 * command waits for it. A broken job is ended by MPI itself. Private to this folder. */
#pragma once

#include "base/error.h"

bool tv_mpi_start(unsigned *rank, unsigned *count, GError **error);
void tv_mpi_stop(void);
/* `size` bytes to and from each rank. A long wait is spent asleep. */
void tv_mpi_swap_fixed(const void *out, void *in, int size);
void tv_mpi_swap(const void *out, const int *out_sizes, const int *out_starts, void *in,
                 const int *in_sizes, const int *in_starts);
