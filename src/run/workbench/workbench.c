#include "run/workbench/answers.h"

typedef enum {
    SHARED,   /* runs beside others */
    ALONE,    /* takes the lock */
    STUDIED,  /* takes the lock, and needs a reading */
    SURVEYED, /* takes the survey and its lock */
} Need;

typedef struct TvRequestKind {
    const char *name;
    const char *command;
    unsigned most_arguments;
    const char *const *options; /* those of the command that the page may give, or NULL */
    bool takes_draft;           /* it writes no data, so it may run on an unsaved project */
    Need need;
    TvAnswer *answer; /* in place of the command, or NULL */
} Kind;

static const Kind kinds[] = {
    {"project", "ui", .answer = tv_answer_project},
    {"save", "ui", .need = ALONE, .answer = tv_answer_save},
    {"study", "ui", .answer = tv_answer_study},
    {"score", "ui", .need = STUDIED, .answer = tv_answer_score},
    {"rivals", "ui", .need = STUDIED, .answer = tv_answer_rivals},
    {"links", "ui", .need = STUDIED, .answer = tv_answer_links},
    {"tree-sql", "ui", .need = STUDIED, .answer = tv_answer_tree_sql},
    {"add-query", "ui", .need = ALONE, .answer = tv_answer_add_query},
    {"sample", "ui", .answer = tv_answer_sample},
    {"init", "init", 1, TV_KEYS("infer-links"), .need = ALONE},
    {"inspect", "inspect"},
    {"adopt", "design", 0, TV_KEYS("pick", "save"), .need = ALONE},
    {"translate", "translate", 0, TV_KEYS("schema", "query"), .takes_draft = true,
     .need = SURVEYED},
    {"migrate", "migrate", 0, TV_KEYS("schema", "to", "format", "replace", "verify")},
    {"verify", "verify", 0, TV_KEYS("to")},
    {"sql", "sql --limit=500", 1},
    {"preview", "transform --limit=20", 1, .takes_draft = true},
    {"transform", "transform", 1},
    {"tasks", "warehouse export --format=mermaid"},
    {"load", "warehouse load"},
    {"loads", "warehouse status"},
    {"quarantine", "warehouse quarantine --limit=100"},
    {"check", "warehouse check", 0, TV_KEYS("keys", "values", "loads", "changes", "find")},
    {"diff", "curate diff --limit=200", 0, TV_KEYS("all")},
    {"edit", "curate edit", 4, TV_KEYS("null")},
    {"copy", "curate copy", 3, TV_KEYS("from", "from-key")},
    {"why", "curate why", 3},
    {"conflicts", "curate status --limit=200"},
    {"prefer", "curate prefer", 1},
    {"undo", "curate undo", 1},
    {"reaffirm", "curate reaffirm", 1},
    {"advise", "cluster advise", 0, TV_KEYS("ranks", "network")},
};

TvWorkbench *tv_workbench_new(const TvCall *call)
{
    TvWorkbench *bench = g_new0(TvWorkbench, 1);
    bench->call = call;
    g_mutex_init(&bench->lock);
    g_mutex_init(&bench->survey_lock);
    return bench;
}

void tv_workbench_free(TvWorkbench *bench)
{
    if (bench->reading != NULL)
        tv_reading_free(bench->reading);
    g_clear_pointer(&bench->survey, tv_survey_free);
    g_mutex_clear(&bench->survey_lock);
    g_mutex_clear(&bench->lock);
    g_free(bench);
}

const char *tv_member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

static TvReport *run_command(const TvRequest *request, TvCall *call, GError **error)
{
    const json_t *draft =
        request->kind->takes_draft ? json_object_get(request->body, "draft") : NULL;
    g_autofree char *text = draft != NULL ? tv_draft_project_text(call, draft, error) : NULL;
    if (draft != NULL && text == NULL)
        return NULL;
    call->project_text = text;
    TvReport *report = call->command->run(call, error);
    call->project_text = NULL;
    return report;
}

static TvReport *run_with_survey(const TvRequest *request, TvCall *call, GError **error)
{
    TvWorkbench *bench = request->bench;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&bench->survey_lock);
    unsigned reading = bench->readings;
    if (bench->surveyed_reading != reading)
        g_clear_pointer(&bench->survey, tv_survey_free);
    bench->surveyed_reading = reading;
    call->survey = &bench->survey;
    return run_command(request, call, error);
}

static TvReport *perform(TvCall *call, void *data, GError **error)
{
    const TvRequest *request = data;
    const Kind *kind = request->kind;
    if (kind->need == SURVEYED)
        return run_with_survey(request, call, error);
    g_autoptr(TvReport) report = tv_report_new();
    if (kind->need == STUDIED && request->bench->reading == NULL &&
        !tv_answer_study(request, call, report, error))
        return NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held =
        kind->need != SHARED ? g_mutex_locker_new(&request->bench->lock) : NULL;
    if (kind->answer == NULL)
        return run_command(request, call, error);
    return kind->answer(request, call, report, error) ? g_steal_pointer(&report) : NULL;
}

static void add_option(GPtrArray *words, const char *name, const char *value)
{
    if (value != NULL)
        g_ptr_array_add(words, g_strdup_printf("--%s=%s", name, value));
}

static bool add_options(GPtrArray *words, const Kind *kind, json_t *options)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(options, name, value)
    {
        if (kind->options == NULL || !g_strv_contains(kind->options, name))
            return false;
        if (json_is_true(value))
            g_ptr_array_add(words, g_strconcat("--", name, NULL));
        add_option(words, name, json_string_length(value) > 0 ? json_string_value(value) : NULL);
    }
    return true;
}

static bool add_arguments(GPtrArray *words, const Kind *kind, const json_t *arguments)
{
    g_ptr_array_add(words, g_strdup("--"));
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *argument = json_string_value(json_array_get(arguments, i));
        if (argument == NULL || i >= kind->most_arguments)
            return false;
        g_ptr_array_add(words, g_strdup(argument));
    }
    return true;
}

static TransvaseRun *new_run(const TvCall *served, const Kind *kind, const json_t *body)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) command = g_strsplit(kind->command, " ", -1);
    for (char **word = command; *word != NULL; word++)
        g_ptr_array_add(words, g_strdup(*word));
    g_ptr_array_add(words, g_strdup("--json"));
    for (const char *const *name = TV_KEYS("project", "threads", "memory"); *name != NULL; name++)
        add_option(words, *name, tv_call_option(served, *name));
    if (!add_options(words, kind, json_object_get(body, "options")) ||
        !add_arguments(words, kind, json_object_get(body, "arguments")))
        return NULL;
    g_ptr_array_add(words, NULL);
    return transvase_run_new((const char *const *)words->pdata);
}

TvRequest *tv_request_new(TvWorkbench *bench, const char *name, const json_t *body)
{
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        TransvaseRun *run = g_str_equal(kind->name, name) ? new_run(bench->call, kind, body) : NULL;
        if (run == NULL)
            continue;
        TvRequest *request = g_new(TvRequest, 1);
        *request = (TvRequest){bench, kind, body, run};
        tv_run_divert(run, perform, request);
        return request;
    }
    return NULL;
}

void tv_request_free(TvRequest *request)
{
    transvase_run_free(request->run);
    g_free(request);
}
