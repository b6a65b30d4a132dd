/* The program: words in, a report out. */
#include "config.h"

#include "cli/progress.h"
#include "web/server.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static TransvaseRun *_Atomic current_run;

static void cancel(G_GNUC_UNUSED int signal_number)
{
    TransvaseRun *run = current_run;
    if (run != NULL)
        transvase_run_cancel(run);
}

/* The first signal lets the run clean up, and a second one ends it at once. */
static void handle_signals(void)
{
    struct sigaction stop = {.sa_handler = cancel, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    /* A closed connection or a file size limit then fails a write, which is reported. */
    struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGPIPE, &ignore, NULL);
    sigaction(SIGXFSZ, &ignore, NULL);
}

static bool is_terminal(int file)
{
    return isatty(file) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool wants_colour(int file)
{
    const char *refusal = g_getenv("NO_COLOR");
    return is_terminal(file) && (refusal == NULL || refusal[0] == '\0');
}

static void print_messages(const char *messages)
{
    g_autoptr(GString) text = g_string_new("\n");
    g_string_append(text, messages);
    if (wants_colour(STDERR_FILENO)) {
        g_string_replace(text, "\nerror:", "\n\033[1;31merror:\033[0m", 0);
        g_string_replace(text, "\nhint:", "\n\033[1;36mhint:\033[0m", 0);
        g_string_replace(text, "\nnote:", "\n\033[1;33mnote:\033[0m", 0);
    }
    (void)fputs(text->str + 1, stderr);
}

/* A reader that has seen enough, such as `head`, is no failure. */
static bool print_output(const char *output)
{
    if ((fputs(output, stdout) >= 0 && fflush(stdout) == 0) || errno == EPIPE)
        return true;
    (void)fprintf(stderr, "error: cannot write the result: %s\n", g_strerror(errno));
    return false;
}

#if TV_WITH_PAGE
static bool serve(const TvCall *call, unsigned port, GError **error)
{
    return tv_server_run(call, port, print_output, error);
}
#endif

int main(int argc, char **argv)
{
#if TV_WITH_PAGE
    tv_ui_serve = serve;
#endif
    TransvaseRun *run = transvase_run_new((const char *const *)argv + MIN(argc, 1));
    current_run = run;
    handle_signals();
    bool shows_progress = is_terminal(STDERR_FILENO) && !transvase_run_is_quiet(run);
    TvProgressLine *line = shows_progress ? tv_progress_line_start(run) : NULL;
    TransvaseStatus status = transvase_run_execute(run);
    g_clear_pointer(&line, tv_progress_line_stop);
    if (!print_output(transvase_run_output(run, wants_colour(STDOUT_FILENO))))
        status = TRANSVASE_FAILED;
    print_messages(transvase_run_messages(run));
    current_run = NULL;
    transvase_run_free(run);
    return (int)status;
}
