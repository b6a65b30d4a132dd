#include "run/corrected.h"

#include "project/curation_spec.h"
#include "transform/query.h"

static TvCurationOptions options_of(const TvCall *call)
{
    return (TvCurationOptions){tv_call_option(call, "log"), tv_call_option(call, "user"),
                               tv_call_option(call, "policy")};
}

bool tv_session_open_log(TvSession *session, TvDatabase **log, bool *needs_every_source,
                         GError **error)
{
    TvCurationOptions options = options_of(session->call);
    if (session->curation == NULL)
        session->curation = tv_project_curation(
            session->project, tv_project_section(session->project, "curation"), &options, error);
    const TvCurationSpec *spec = session->curation;
    if (spec == NULL || (spec->log && !tv_log_open(spec->log, session->context, log, error)))
        return false;
    if (*log == NULL && options.log != NULL && !session->is_curating)
        return tv_fail(error, TV_ERROR_INPUT, "there is no log of corrections at %s",
                       spec->log->shown);
    if (*log == NULL || needs_every_source == NULL || session->project->sources->len == 1)
        return true;
    *needs_every_source = tv_curation_spec_looks_wide(spec);
    return *needs_every_source || tv_log_joins_sources(*log, needs_every_source, error);
}

static bool is_open(const TvCatalog *catalog, const char *name)
{
    for (unsigned i = 0; i < catalog->sources->len; i++)
        if (g_str_equal(((const TvSource *)catalog->sources->pdata[i])->name, name))
            return true;
    return false;
}

static TvTable *expand_view(const TvTable *view, const char *select, const TvCatalog *catalog,
                            GError **error)
{
    TvSqlQuery query = {select, .catalog = catalog, .source = view->source,
                        .context = view->source->context};
    return tv_sql_query_table(&query, view->name, error);
}

bool tv_session_correct(TvSession *session, TvDatabase *log, GError **error)
{
    if (log == NULL && !session->is_curating)
        return true;
    session->corrections =
        tv_corrections_new(session->curation, log, session->catalog, session->context);
    if (session->is_curating)
        return true;
    if (!tv_corrections_read_log(session->corrections, error) ||
        !tv_corrections_apply(session->corrections, expand_view, error))
        return false;
    g_autoptr(GPtrArray) closed = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (unsigned i = 0; i < session->project->sources->len; i++) {
        TvProjectSource *source = session->project->sources->pdata[i];
        if (!is_open(session->catalog, source->name))
            g_ptr_array_add(closed, source->name);
    }
    tv_corrections_warn(session->corrections, (const char *const *)closed->pdata);
    return true;
}

json_t *tv_session_record_corrections(const TvSession *session)
{
    const TvCurationSpec *spec = session->curation;
    if (session->corrections == NULL)
        return NULL;
    bool is_file = spec->log->kind == TV_PLACE_SQLITE;
    g_autofree char *log =
        is_file ? g_canonicalize_filename(spec->log->text, NULL) : g_strdup(spec->log->shown);
    g_autoptr(json_t) settings = tv_curation_settings(spec);
    g_autofree char *text = tv_json_dump(settings, false);
    return json_pack("{so sb so ss ss}", "log", tv_json_text(log), "is_file", is_file, "user",
                     tv_json_text(spec->user), "policy", tv_policies[spec->policy], "settings",
                     text);
}

/* A server is reached only where the user names it: a manifest holds no password for it. */
static TvPlace *recall_log(const json_t *record, GError **error)
{
    const char *log = json_string_value(json_object_get(record, "log"));
    if (log != NULL && json_is_true(json_object_get(record, "is_file")) &&
        g_file_test(log, G_FILE_TEST_IS_REGULAR))
        return g_memdup2(&(TvPlace){TV_PLACE_SQLITE, g_strdup(log), g_strdup(log)},
                         sizeof(TvPlace));
    tv_fail(error, TV_ERROR_INPUT, "the target holds corrections from the log %s", log ? log : "");
    tv_error_hint(error, "say where it is with --log, or verify with the project file");
    return NULL;
}

bool tv_session_recall_corrections(TvSession *session, const json_t *record, GError **error)
{
    const char *settings = json_string_value(json_object_get(record, "settings"));
    if (settings == NULL)
        return true;
    TvCurationOptions options = options_of(session->call);
    options.user = options.user ? options.user : json_string_value(json_object_get(record, "user"));
    if (options.policy == NULL)
        options.policy = json_string_value(json_object_get(record, "policy"));
    const TvProject *project = session->project;
    const TvYaml *section = tv_project_section(project, "curation");
    g_autoptr(TvYaml) recalled = NULL;
    if (project->path == NULL) {
        g_autoptr(json_t) parsed = json_loads(settings, 0, NULL);
        section = recalled = parsed != NULL ? tv_yaml_from_json(parsed, (TvPosition){0}) : NULL;
    }
    TvCurationSpec *spec = session->curation =
        tv_project_curation(project, section, &options, error);
    if (spec == NULL || spec->log != NULL)
        return spec != NULL;
    spec->user = g_strdup(options.user ? options.user : "");
    spec->log = recall_log(record, error);
    return spec->log != NULL;
}
