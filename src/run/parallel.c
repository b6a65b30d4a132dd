#include "run/parallel.h"

#include "cluster/launch.h"
#include "project/project.h"

#define RANK_ARGUMENT "--as-rank"
#define WORDS_VARIABLE "TRANSVASE_RANK_WORDS"
#define REPORT_MARK "transvase-report:"

bool tv_parallel_is_asked(const TvCall *call)
{
    return tv_call_option(call, "ranks") != NULL || tv_ranks_are_launched();
}

GStrv tv_parallel_words(const char *const *words)
{
    const char *joined = g_getenv(WORDS_VARIABLE);
    if (g_strcmp0(words[0], RANK_ARGUMENT) != 0 || joined == NULL)
        return NULL;
    GStrv parts = g_strsplit(joined, ",", -1);
    for (GStrv part = parts; *part != NULL; part++) {
        g_autofree char *escaped = *part;
        *part = g_uri_unescape_string(escaped, NULL);
        *part = *part != NULL ? *part : g_strdup("");
    }
    return parts;
}

static char *words_setting(const TvCall *call)
{
    GString *setting = g_string_new(WORDS_VARIABLE "=");
    for (GStrv word = call->words; *word != NULL; word++)
        g_string_append_uri_escaped(g_string_append(setting, word > call->words ? "," : ""), *word,
                                    " ()=*'", FALSE);
    return g_string_free(setting, FALSE);
}

/* The members of the result travel as text, which keeps every digit of a number. */
char *tv_parallel_wrap(const TvReport *report, const GError *failure)
{
    json_t *members = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(report->result, name, value)
    {
        g_autofree char *text = tv_json_dump(value, false);
        json_object_set_new(members, name, json_string_nocheck(text));
    }
    g_autofree char *text = tv_report_render(report, false);
    g_autoptr(json_t) wrapped = json_pack(
        "{s:o, s:o, s:O?, s:b, s:b, s:o, s:i}", "members", members, "text", tv_json_text(text),
        "notes", json_object_get(report->result, "notes"), "fault", report->found_fault, "summary",
        report->is_summary, "error", tv_json_text(failure ? failure->message : NULL), "code",
        failure ? failure->code : 0);
    g_autofree char *line = tv_json_dump(wrapped, false);
    return g_strconcat(REPORT_MARK, line, "\n", NULL);
}

static TvReport *unwrap(const char *output, TvContext *context, GError **error)
{
    const char *start = strstr(output, REPORT_MARK);
    g_autoptr(json_t) wrapped =
        start ? json_loads(start + strlen(REPORT_MARK), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const json_t *notes = json_object_get(wrapped, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        tv_context_note(context, "%s", json_string_value(json_array_get(notes, i)));
    const char *failure = json_string_value(json_object_get(wrapped, "error"));
    if (wrapped == NULL || failure != NULL) {
        tv_fail(error,
                failure ? (TvErrorCode)json_integer_value(json_object_get(wrapped, "code"))
                        : TV_ERROR_SYSTEM,
                "%s", failure ? failure : "the ranks ended without a report");
        return NULL;
    }
    TvReport *report = tv_report_new();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(wrapped, "members"), name, value) tv_report_set(
        report, name, tv_json_raw(json_string_value(value), json_string_length(value)));
    tv_report_raw(report, json_string_value(json_object_get(wrapped, "text")));
    report->found_fault = json_is_true(json_object_get(wrapped, "fault"));
    report->is_summary = json_is_true(json_object_get(wrapped, "summary"));
    return report;
}

/* Those that the call or the project names as ${NAME}, and those of the databases' clients. */
static GStrv variables_to_forward(const TvCall *call)
{
    const char *path = tv_call_option(call, "project");
    g_autoptr(GString) project = tv_project_read_text(path ? path : TV_PROJECT_FILE, NULL);
    g_autofree char *words = g_strjoinv(" ", call->words);
    g_auto(GStrv) names = g_listenv();
    g_autoptr(GStrvBuilder) wanted = g_strv_builder_new();
    for (GStrv name = names; *name != NULL; name++) {
        g_autofree char *use = g_strdup_printf("${%s}", *name);
        if (g_str_has_prefix(*name, "PG") || g_str_has_prefix(*name, "MYSQL_") ||
            strstr(words, use) != NULL || (project != NULL && strstr(project->str, use) != NULL))
            g_strv_builder_add(wanted, *name);
    }
    return g_strv_builder_end(wanted);
}

static TvReport *start_job(const TvCall *call, unsigned ranks, GError **error)
{
    g_autofree char *words = words_setting(call);
    g_auto(GStrv) forwarded = variables_to_forward(call);
    TvLaunch launch = {ranks, tv_call_option(call, "hostfile"), RANK_ARGUMENT,
                       (const char *[]){words, NULL}, (const char *const *)forwarded};
    if (launch.hostfile != NULL && !g_file_test(launch.hostfile, G_FILE_TEST_IS_REGULAR)) {
        tv_fail(error, TV_ERROR_INPUT, "the hostfile %s does not exist", launch.hostfile);
        return NULL;
    }
    g_autofree char *output = tv_launch(&launch, call->context, error);
    return output != NULL ? unwrap(output, call->context, error) : NULL;
}

/* --threads and --memory are for each rank; their defaults are the machine's. */
static void share_machine(const TvCall *call, const TvRanks *ranks)
{
    TvContext *context = call->context;
    if (tv_call_option(call, "threads") == NULL)
        context->threads = MAX(1, context->threads / ranks->on_host);
    if (tv_call_option(call, "memory") == NULL)
        context->memory /= ranks->on_host;
}

static TvReport *be_rank(const TvCall *call, int64_t asked, TvRankWork work, GError **error)
{
    g_autoptr(TvRanks) ranks = tv_ranks_join(!tv_ranks_are_launched(), call->context, error);
    if (ranks == NULL)
        return NULL;
    share_machine(call, ranks);
    g_autoptr(TvReport) report = NULL;
    if (asked > 0 && asked != ranks->count)
        tv_fail(error, TV_ERROR_INPUT, "-n is %u, but the launcher started %u ranks",
                (unsigned)asked, ranks->count);
    else
        report = work(call, ranks, error);
    bool succeeded = tv_ranks_agree(ranks, report != NULL, error);
    if (ranks->rank == 0)
        return succeeded ? g_steal_pointer(&report) : NULL;
    g_clear_error(error);
    TvReport *nothing = tv_report_new();
    nothing->is_silent = true;
    return nothing;
}

TvReport *tv_parallel_run(const TvCall *call, TvRankWork work, GError **error)
{
    int64_t ranks = 0;
    if (!tv_call_integer(call, "ranks", 1, TV_MOST_RANKS, &ranks, error))
        return NULL;
    if (!tv_parallel_is_asked(call)) {
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" needs the number of ranks", call->path);
        tv_error_hint(error, "add -n RANKS, or start it under mpirun or srun");
        return NULL;
    }
    if (tv_ranks_are_launched() || (ranks == 1 && tv_call_option(call, "hostfile") == NULL))
        return be_rank(call, ranks, work, error);
    return start_job(call, (unsigned)ranks, error);
}
