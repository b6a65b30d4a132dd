/* The public API. Every message leaves the library here, so passwords are scrubbed here. */
#include "run/api.h"

#include "base/text.h"
#include "config.h"
#include "connect/password.h"
#include "connect/place.h"
#include "run/call.h"
#include "run/help.h"
#include "run/parallel.h"

#include <string.h>

enum { MOST_THREADS = 1024, LEAST_MEMORY = 64 << 10 };

struct TransvaseRun {
    TvCall *call; /* NULL if the words were wrong */
    TvContext *context;
    bool wants_json;
    bool is_rank;   /* that another run started, and reports to */
    TvRunWork work; /* in place of the command, or NULL */
    void *data;
    TvReport *report; /* once it has run */
    GError *error;
    char *json;
    char *output;
    char *messages;
};

const char *transvase_version(void)
{
    return TV_VERSION;
}

static bool read_limits(const TvCall *call, int64_t *threads, uint64_t *memory, GError **error)
{
    const char *size = tv_call_option(call, "memory");
    if (size != NULL && (!tv_text_read_size(size, memory) || *memory < LEAST_MEMORY)) {
        tv_fail(error, TV_ERROR_INPUT, "--memory must be a size of at least 64K, not \"%s\"", size);
        return tv_error_hint(error, "write it with its unit, as in 256M or 2G");
    }
    return tv_call_integer(call, "threads", 1, MOST_THREADS, threads, error);
}

TransvaseRun *transvase_run_new(const char *const *words)
{
    TransvaseRun *run = g_new0(TransvaseRun, 1);
    g_auto(GStrv) handed_down = tv_parallel_words(words);
    run->is_rank = handed_down != NULL;
    words = run->is_rank ? (const char *const *)handed_down : words;
    for (const char *const *word = words; *word != NULL; word++)
        tv_passwords_remember(*word);
    int64_t threads = 0;
    uint64_t memory = 0;
    run->call = tv_call_parse(words, &run->error);
    run->wants_json =
        run->call ? tv_call_flag(run->call, "json") : g_strv_contains(words, "--json");
    if (run->call != NULL)
        read_limits(run->call, &threads, &memory, &run->error);
    run->context = tv_context_new((unsigned)threads, memory);
    if (run->call != NULL)
        run->call->context = run->context;
    return run;
}

void transvase_run_free(TransvaseRun *run)
{
    if (run == NULL)
        return;
    g_clear_pointer(&run->call, tv_call_free);
    g_clear_pointer(&run->report, tv_report_free);
    g_clear_error(&run->error);
    tv_context_free(run->context);
    g_free(run->json);
    g_free(run->output);
    g_free(run->messages);
    g_free(run);
}

static TvReport *dispatch(const TvCall *call, GError **error)
{
    if (tv_call_flag(call, "help"))
        return tv_help_report(call->command, call->path);
    if (!tv_call_flag(call, "version"))
        return tv_context_check(call->context, error) ? call->command->run(call, error) : NULL;
    TvReport *report = tv_report_new();
    tv_report_set(report, "version", json_string(TV_VERSION));
    tv_report_text(report, "transvase " TV_VERSION);
    return report;
}

static const char *replace(char **text, char *newer)
{
    g_free(*text);
    return *text = newer;
}

static TransvaseStatus status_of(const TransvaseRun *run)
{
    if (run->is_rank)
        return TRANSVASE_DONE;
    if (run->error == NULL)
        return run->report->found_fault ? TRANSVASE_FOUND_FAULT : TRANSVASE_DONE;
    return g_error_matches(run->error, TV_ERROR, TV_ERROR_INPUT) ? TRANSVASE_WRONG_INPUT
                                                                 : TRANSVASE_FAILED;
}

static void report_error(TransvaseRun *run)
{
    replace(&run->error->message, tv_scrub_passwords(run->error->message));
    g_auto(GStrv) parts = tv_error_split(run->error);
    tv_report_set(run->report, "error", tv_json_text(parts[0]));
    tv_report_set(run->report, "place", tv_json_text(parts[1][0] != '\0' ? parts[1] : NULL));
    tv_report_set(run->report, "hint", tv_json_text(parts[2][0] != '\0' ? parts[2] : NULL));
    tv_report_set(run->report, "status", json_integer(status_of(run)));
}

void tv_run_divert(TransvaseRun *run, TvRunWork work, void *data)
{
    run->work = work;
    run->data = data;
}

TransvaseStatus transvase_run_execute(TransvaseRun *run)
{
    if (run->report != NULL)
        return status_of(run);
    if (run->error == NULL)
        run->report = run->work != NULL ? run->work(run->call, run->data, &run->error)
                                        : dispatch(run->call, &run->error);
    if (run->report == NULL) {
        run->report = tv_report_new();
        report_error(run);
    }
    GPtrArray *notes = run->context->notes;
    for (unsigned i = 0; i < notes->len; i++)
        replace((char **)&notes->pdata[i], tv_scrub_passwords(notes->pdata[i]));
    tv_report_take_notes(run->report, run->context);
    return status_of(run);
}

void transvase_run_cancel(TransvaseRun *run)
{
    atomic_store(&run->context->cancelled, true);
}

TransvaseProgress transvase_run_progress(TransvaseRun *run)
{
    TvProgress inner = tv_progress_read(run->context);
    TransvaseProgress progress = {"", inner.done, inner.total, inner.seconds};
    g_strlcpy(progress.step, inner.step, sizeof progress.step);
    return progress;
}

bool transvase_run_is_quiet(const TransvaseRun *run)
{
    return run->call != NULL && tv_call_flag(run->call, "quiet");
}

static char *json_line(const TransvaseRun *run)
{
    g_autofree char *json = tv_json_dump(run->report->result, false);
    return g_strconcat(json, "\n", NULL);
}

const char *transvase_run_json(TransvaseRun *run)
{
    return run->report != NULL ? replace(&run->json, json_line(run)) : "";
}

const char *transvase_run_output(TransvaseRun *run, bool colour)
{
    if (run->report == NULL || run->report->is_silent)
        return "";
    if (run->is_rank)
        return replace(&run->output, tv_parallel_wrap(run->report, run->error));
    if (run->wants_json)
        return replace(&run->output, json_line(run));
    if (run->report->is_summary && !run->report->found_fault && transvase_run_is_quiet(run))
        return "";
    return replace(&run->output, tv_report_render(run->report, colour));
}

static void append_message(GString *out, const char *label, const char *message)
{
    g_autofree char *printable = tv_text_printable(message, true);
    g_string_append_printf(out, "%s: %s\n", label, printable);
}

const char *transvase_run_messages(TransvaseRun *run)
{
    if (run->report == NULL || run->report->is_silent || run->is_rank)
        return "";
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; !transvase_run_is_quiet(run) && i < run->report->notes->len; i++)
        append_message(out, "note", run->report->notes->pdata[i]);
    if (run->error != NULL)
        append_message(out, "error", run->error->message);
    return replace(&run->messages, g_string_free(out, FALSE));
}
