/* The page's unsaved changes: tried on a copy of the project file's text, or saved. */
#include "connect/password.h"
#include "format/schema_text.h"
#include "project/edit.h"
#include "project/workload_edit.h"
#include "project/workload_spec.h"
#include "run/workbench/answers.h"

typedef struct {
    const char *path;
    GString *text;
} Copy;

/* A NULL `value` changes nothing. */
static bool put(Copy copy, const char *const *keys, const json_t *value, GError **error)
{
    if (value == NULL)
        return true;
    for (const char *const *key = keys; *key != NULL; key++)
        if (**key == '\0')
            return tv_fail(error, TV_ERROR_INPUT, "give it a name");
    g_autofree char *edited = tv_project_edit_text(copy.text->str, copy.path, keys, value, error);
    if (edited != NULL)
        g_string_assign(copy.text, edited);
    return edited != NULL;
}

/* The page has *** for a password that the file spells out, so saving would lose it. */
static bool check_password(const char *text, GError **error)
{
    g_autoptr(GString) filled = g_string_new(text);
    g_string_replace(filled, "***", "x", 0);
    g_autofree char *hidden = tv_passwords_hide_within(filled->str);
    if (g_str_equal(hidden, filled->str))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "a step holds an address with a password");
    return tv_error_hint(error, "change this transform in the project file");
}

/* Only the file itself may choose machine code to load. */
static bool check_steps(json_t *json, const char *saved, GError **error)
{
    if (json_is_string(json))
        return check_password(json_string_value(json), error);
    const char *native = tv_member_text(json, "native");
    if (strstr(saved, native) == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "the page cannot add the native function \"%s\"", native);
        return tv_error_hint(error, "write it in the project file");
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!check_steps(json_array_get(json, i), saved, error))
            return false;
    for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at))
        if (!check_steps(json_object_iter_value(at), saved, error))
            return false;
    return true;
}

static bool put_transform(Copy copy, const json_t *transform, GError **error)
{
    const char *name = tv_member_text(transform, "name");
    json_t *steps = json_object_get(transform, "steps");
    return check_steps(steps, copy.text->str, error) &&
           put(copy, TV_KEYS("transforms", name, "from"), json_object_get(transform, "from"),
               error) &&
           put(copy, TV_KEYS("transforms", name, "steps"), steps, error);
}

static bool put_source(Copy copy, const json_t *source, GError **error)
{
    const char *name = tv_member_text(source, "name");
    const char *at = tv_member_text(source, "at");
    tv_passwords_remember(at);
    g_autofree char *safe = tv_place_for_file(at, "PASSWORD");
    if (!g_str_equal(safe, at)) {
        tv_fail(error, TV_ERROR_INPUT, "a password is never written to the project file");
        return tv_error_hint(
            error,
            "write ${PASSWORD} in its place, and start \"transvase ui\" with that variable set");
    }
    g_autoptr(TvProject) project =
        tv_project_parse(copy.text->str, copy.text->len, copy.path, error);
    if (project == NULL)
        return false;
    if (tv_project_find_source(project, name, NULL) != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "the project already has a source \"%s\"", name);
    g_autoptr(json_t) value = json_is_true(json_object_get(source, "infer_links"))
                                  ? json_pack("{ss sb}", "at", at, "infer_links", true)
                                  : json_string(at);
    return put(copy, TV_KEYS("sources", name), value, error);
}

static bool put_weights(Copy copy, json_t *weights, GError **error)
{
    for (void *at = json_object_iter(weights); at != NULL; at = json_object_iter_next(weights, at))
        if (!put(copy, TV_KEYS("weights", json_object_iter_key(at)), json_object_iter_value(at),
                 error))
            return false;
    return true;
}

char *tv_draft_project_text(const TvCall *call, const json_t *draft, GError **error)
{
    const json_t *schema = json_object_get(draft, "schema");
    const json_t *source = json_object_get(draft, "source");
    const char *path = tv_call_project_path(call);
    g_autoptr(GString) text = tv_project_read_text(path, error);
    Copy copy = {path, text};
    bool ok = text != NULL &&
              put(copy, TV_KEYS("schemas", tv_member_text(schema, "name")),
                  json_object_get(schema, "trees"), error) &&
              put_weights(copy, json_object_get(draft, "weights"), error) &&
              put_transform(copy, json_object_get(draft, "transform"), error) &&
              (source == NULL || put_source(copy, source, error));
    return ok ? g_strdup(text->str) : NULL;
}

TvSchema *tv_request_schema(const TvRequest *request, GError **error)
{
    const json_t *schema = json_object_get(json_object_get(request->body, "draft"), "schema");
    json_t *tree = json_object_get(request->body, "tree");
    g_autoptr(json_t) trees =
        tree ? json_pack("[O]", tree) : json_incref(json_object_get(schema, "trees"));
    if (trees != NULL)
        return tv_schema_from_json(tv_member_text(schema, "name"), trees, NULL, error);
    tv_fail(error, TV_ERROR_INPUT, "the request has no tree");
    return NULL;
}

/* The project as the draft would leave it, with its sources open. */
static TvSession *try_draft(const TvCall *call, GError **error)
{
    g_autoptr(TvSession) session = tv_session_start(call, NULL, error);
    TvWeights weights;
    return session && tv_project_weights(session->project, &weights, error)
               ? g_steal_pointer(&session)
               : NULL;
}

static bool save_query_weights(const TvSession *session, json_t *weights, GError **error)
{
    for (void *at = json_object_iter(weights); at != NULL; at = json_object_iter_next(weights, at))
        if (!tv_workload_set_weight(session->project, session->catalog, json_object_iter_key(at),
                                    MAX(json_number_value(json_object_iter_value(at)), 0), error))
            return false;
    return true;
}

/* A second schema must not leave "migrate" without the choice that it had. */
static bool keep_choice(Copy copy, const TvProject *drafted, GError **error)
{
    g_autoptr(TvProject) saved = tv_project_read(copy.path, error);
    if (saved == NULL || saved->schemas->len != 1 || drafted->schemas->len == 1 ||
        saved->migrate.schema.text != NULL)
        return saved != NULL;
    g_autoptr(json_t) name = tv_json_text(((const TvSchema *)saved->schemas->pdata[0])->name);
    return put(copy, TV_KEYS("migrate", "schema"), name, error);
}

bool tv_answer_save(const TvRequest *request, const TvCall *call, TvReport *report, GError **error)
{
    const json_t *draft = json_object_get(request->body, "draft");
    g_autofree char *drafted = tv_draft_project_text(call, draft, error);
    TvCall trial = *call;
    trial.project_text = drafted;
    g_autoptr(TvSession) session = drafted != NULL ? try_draft(&trial, error) : NULL;
    if (session == NULL)
        return false;
    g_autoptr(GString) text = g_string_new(drafted);
    Copy copy = {tv_call_project_path(call), text};
    tv_report_set(report, "saved", tv_json_text(copy.path));
    return keep_choice(copy, session->project, error) &&
           save_query_weights(session, json_object_get(draft, "query_weights"), error) &&
           tv_project_save(copy.path, text->str, error);
}

bool tv_answer_add_query(const TvRequest *request, const TvCall *call,
                         G_GNUC_UNUSED TvReport *report, GError **error)
{
    g_autoptr(TvSession) session = tv_session_start(call, NULL, error);
    return session != NULL && tv_workload_append(session->project, session->catalog,
                                                 tv_member_text(request->body, "name"),
                                                 tv_member_text(request->body, "sql"), error);
}
