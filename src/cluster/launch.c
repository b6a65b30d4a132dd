#include "cluster/launch.h"

#include "cluster/ranks.h"

#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, MOST_QUOTED_BYTES = 1500 };

/* The command holds this code itself, whatever its name. A program that loads it from the library
 * cannot be a rank. */
static char *find_program(void)
{
    static const char here;
    Dl_info ours = {0};
    Dl_info program = {0};
    dladdr(&here, &ours);
    dladdr(GSIZE_TO_POINTER(getauxval(AT_PHDR)), &program);
    char *self =
        ours.dli_fbase == program.dli_fbase ? g_file_read_link("/proc/self/exe", NULL) : NULL;
    return self != NULL ? self : g_strdup("transvase");
}

static void add_setting(GStrvBuilder *words, const char *name, const char *value)
{
    g_autofree char *variable = g_strconcat("OMPI_MCA_", name, NULL);
    if (g_getenv(variable) == NULL)
        g_strv_builder_add_many(words, "--mca", name, value, NULL);
}

static GStrv command_line(const TvLaunch *launch)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *ranks = g_strdup_printf("%u", launch->ranks);
    g_autofree char *program = find_program();
    g_strv_builder_add_many(words, "mpirun", "-n", ranks, "--oversubscribe", "--bind-to", "none",
                            "--stdin", "none", NULL);
    add_setting(words, "mpi_yield_when_idle", "1");
    if (geteuid() == 0)
        g_strv_builder_add(words, "--allow-run-as-root");
    if (launch->hostfile != NULL) {
        g_strv_builder_add_many(words, "--hostfile", launch->hostfile, NULL);
    } else {
        /* Looking for network hardware is most of MPI's start-up. */
        add_setting(words, "pml", "ob1");
        add_setting(words, "btl", "self,vader");
        add_setting(words, "btl_vader_single_copy_mechanism", "none");
    }
    for (const char *const *setting = launch->settings; *setting != NULL; setting++) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));
        g_strv_builder_add_many(words, "-x", name, NULL);
    }
    for (const char *const *name = launch->forwarded; *name != NULL; name++)
        g_strv_builder_add_many(words, "-x", *name, NULL);
    g_strv_builder_add_many(words, program, launch->argument, NULL);
    return g_strv_builder_end(words);
}

static GStrv environment(const TvLaunch *launch)
{
    GStrv variables = g_get_environ();
    for (const char *const *setting = launch->settings; *setting != NULL; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        variables = g_environ_setenv(variables, parts[0], parts[1], TRUE);
    }
    return variables;
}

/* The terminal's interrupt reaches only us, since a second one makes mpirun abandon its ranks. */
static void end_with_parent(G_GNUC_UNUSED void *data)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void collect(GPid child, struct pollfd *pipes, GString **texts, TvContext *context)
{
    for (bool stopped = false; pipes[0].fd >= 0 || pipes[1].fd >= 0;) {
        if (!stopped && !tv_context_check(context, NULL))
            stopped = kill(child, SIGTERM) == 0;
        if (poll(pipes, 2, POLL_MILLISECONDS) <= 0)
            continue;
        for (unsigned i = 0; i < 2; i++) {
            char block[65536];
            ssize_t size = pipes[i].revents != 0 ? read(pipes[i].fd, block, sizeof block) : -1;
            if (size > 0)
                g_string_append_len(texts[i], block, size);
            if (size == 0) {
                close(pipes[i].fd);
                pipes[i].fd = -1;
            }
        }
    }
}

static void fail_job(const GString *messages, GError **error)
{
    g_autofree char *start = g_utf8_make_valid(messages->str, (gssize)messages->len);
    g_autoptr(GRegex) rules = g_regex_new("(\\s|-{10,})+", 0, 0, NULL);
    g_autofree char *words = g_regex_replace_literal(rules, start, -1, 0, " ", 0, NULL);
    tv_fail(error, TV_ERROR_SYSTEM, "a rank failed, and the job has ended: %.*s", MOST_QUOTED_BYTES,
            g_strstrip(words));
    tv_error_hint(error, "what was there before is still whole; run it again");
}

char *tv_launch(const TvLaunch *launch, TvContext *context, GError **error)
{
    if (!tv_ranks_require_mpi(error))
        return NULL;
    g_auto(GStrv) words = command_line(launch);
    g_auto(GStrv) variables = environment(launch);
    struct pollfd pipes[] = {{.events = POLLIN}, {.events = POLLIN}};
    GPid child = 0;
    g_autoptr(GError) cause = NULL;
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD;
    if (!g_spawn_async_with_pipes(NULL, words, variables, flags, end_with_parent, NULL, &child,
                                  NULL, &pipes[0].fd, &pipes[1].fd, &cause)) {
        tv_fail(error, TV_ERROR_SYSTEM, "could not start mpirun: %s", cause->message);
        tv_error_hint(error, "install Open MPI (openmpi-bin), or load its module");
        return NULL;
    }
    tv_progress_begin(context, 0, "running on %u ranks", launch->ranks);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GString) messages = g_string_new(NULL);
    collect(child, pipes, (GString *[]){output, messages}, context);
    int status = 0;
    if (waitpid(child, &status, 0) == child && status == 0)
        return g_string_free(g_steal_pointer(&output), FALSE);
    if (tv_context_check(context, error))
        fail_job(messages, error);
    return NULL;
}
