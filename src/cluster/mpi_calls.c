#include "cluster/mpi_calls.h"

#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>

#define LIBRARY "libmpi.so.40"
#define FUNCTION(name) ((__typeof__(name) *)dlsym(library, #name))

enum { SPIN_MICROSECONDS = 300, LONGEST_NAP_MICROSECONDS = 500 };

static void *library;
/* Open MPI's handles are the addresses of its variables. */
static MPI_Comm world;
static MPI_Datatype byte;

bool tv_mpi_start(unsigned *rank, unsigned *count, GError **error)
{
    if (library != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "a process can join only one MPI job");
    library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (library == NULL) {
        tv_fail(error, TV_ERROR_SYSTEM, "could not load Open MPI: %s", dlerror());
        return tv_error_hint(error, "install it (openmpi-bin), or load its module");
    }
    world = dlsym(library, "ompi_mpi_comm_world");
    byte = dlsym(library, "ompi_mpi_byte");
    int provided = 0;
    FUNCTION(MPI_Init_thread)(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    FUNCTION(MPI_Comm_rank)(world, (int *)rank);
    FUNCTION(MPI_Comm_size)(world, (int *)count);
    return true;
}

void tv_mpi_stop(void)
{
    FUNCTION(MPI_Finalize)();
}

/* MPI's own wait spins, which would take a core from a rank or a server that is still working. */
void tv_mpi_swap_fixed(const void *out, void *in, int size)
{
    __typeof__(MPI_Test) *test = FUNCTION(MPI_Test);
    MPI_Request request = NULL;
    FUNCTION(MPI_Ialltoall)(out, size, byte, in, size, byte, world, &request);
    int64_t started = g_get_monotonic_time();
    for (int done = 0; test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        int64_t waited = g_get_monotonic_time() - started;
        if (waited < SPIN_MICROSECONDS)
            sched_yield();
        else
            g_usleep((gulong)MIN(waited / 16, LONGEST_NAP_MICROSECONDS));
    }
}

void tv_mpi_swap(const void *out, const int *out_sizes, const int *out_starts, void *in,
                 const int *in_sizes, const int *in_starts)
{
    FUNCTION(MPI_Alltoallv)(out, out_sizes, out_starts, byte, in, in_sizes, in_starts, byte, world);
}
