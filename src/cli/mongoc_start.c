/* libmongoc starts itself as it is loaded, in every command. It then makes a file of counters in
 * /dev/shm, which a killed run would leave behind, or prints a warning where it cannot. */
#include "config.h"

#if TV_WITH_MONGODB
#include <glib.h>
#include <mongoc/mongoc.h>
#include <sys/mman.h>
#include <unistd.h>

static void silence_log(void)
{
    mongoc_log_set_handler(NULL, NULL);
}

/* Only this section, which only a program may have, runs before any library's constructors. */
__attribute__((section(".preinit_array"),
               used)) static void (*before_libraries)(void) = silence_log;

__attribute__((constructor)) static void remove_counters(void)
{
    g_autofree char *name = g_strdup_printf("/mongoc-%d", getpid());
    shm_unlink(name);
}
#endif
