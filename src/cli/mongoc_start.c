/* libmongoc starts itself as it is loaded, in every command, and makes a file of counters in
 * /dev/shm. A killed run would leave that behind, and a later process with the same id would then
 * print a warning. */
#include "config.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#if TV_WITH_MONGODB
__attribute__((constructor)) static void remove_counters(void)
{
    g_autofree char *name = g_strdup_printf("/mongoc-%d", getpid());
    shm_unlink(name);
}
#endif
