/* transvase transform: run transforms and write their rows, or show the first few. */
#include "base/file.h"
#include "base/text.h"
#include "project/transform_spec.h"
#include "run/rows_report.h"
#include "run/session.h"
#include "transform/chain.h"
#include "transform/datasets.h"
#include "transform/outlet.h"
#include "transform/stash.h"

enum { USUAL_PREVIEW_ROWS = 20 };

typedef struct {
    const TvCall *call;
    TvSession *session; /* NULL once the sources are closed */
    GPtrArray *transforms;
    GPtrArray *chosen; /* TvTransform * */
    const TvTransform *current;
    int64_t limit; /* -1 where none is given */
    TvPlace *place;
    GPtrArray *staged;     /* TvOutlet *, not yet committed */
    GHashTable *databases; /* from a SQLite file to the one of those that holds it */
    GString *committed;
    TvReport *report;
    json_t *results; /* borrowed */
} Run;

static void run_clear(Run *run)
{
    g_clear_pointer(&run->session, tv_session_free);
    g_ptr_array_unref(run->staged);
    g_ptr_array_unref(run->chosen);
    g_clear_pointer(&run->transforms, g_ptr_array_unref);
    g_clear_pointer(&run->place, tv_place_free);
    g_hash_table_unref(run->databases);
    g_string_free(run->committed, TRUE);
    g_clear_pointer(&run->report, tv_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static TvTransform *find_transform(const GPtrArray *transforms, const char *name)
{
    TvTransform *found = NULL;
    for (unsigned i = 0; i < transforms->len; i++) {
        TvTransform *transform = transforms->pdata[i];
        if (strcmp(transform->name.text, name) == 0 ||
            (found == NULL && tv_names_alike(transform->name.text, name)))
            found = transform;
    }
    return found;
}

static bool fail_unknown(const GPtrArray *transforms, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < transforms->len; i++)
        g_ptr_array_add(names, ((TvTransform *)transforms->pdata[i])->name.text);
    tv_fail(error, TV_ERROR_INPUT, "there is no transform \"%s\"", name);
    return tv_error_suggest(error, name, (const char *const *)names->pdata, names->len);
}

/* With no names: those that have a "to", or all of them for a preview or where none has. */
static bool choose(Run *run, GError **error)
{
    const GPtrArray *all = run->transforms;
    if (all->len == 0) {
        tv_fail(error, TV_ERROR_INPUT, "the project has no transforms");
        return tv_error_hint(error, "add a \"transforms:\" section");
    }
    for (unsigned i = 0; i < run->call->arguments->len; i++) {
        TvTransform *transform = find_transform(all, tv_call_argument(run->call, i));
        if (transform == NULL)
            return fail_unknown(all, tv_call_argument(run->call, i), error);
        if (!g_ptr_array_find(run->chosen, transform, NULL))
            g_ptr_array_add(run->chosen, transform);
    }
    for (unsigned i = 0; run->call->arguments->len == 0 && run->limit < 0 && i < all->len; i++)
        if (((TvTransform *)all->pdata[i])->to.place.text != NULL)
            g_ptr_array_add(run->chosen, all->pdata[i]);
    if (run->chosen->len == 0)
        g_ptr_array_extend(run->chosen, run->transforms, NULL, NULL);
    return true;
}

/* Appends the tables that a transform starts from; false where a query may read any. */
static bool list_tables(const Run *run, const TvTransform *transform, GPtrArray *tables)
{
    for (unsigned depth = 0; depth < run->transforms->len; depth++) {
        for (unsigned i = 0; i < transform->steps->len; i++)
            if (((const TvTransformStep *)transform->steps->pdata[i])->kind == TV_STEP_SQL)
                return false;
        const TvTransform *earlier = find_transform(run->transforms, transform->from.text);
        if (earlier == NULL) {
            g_ptr_array_add(tables, transform->from.text);
            return true;
        }
        transform = earlier;
    }
    return false;
}

static bool open_sources(Run *run, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    bool is_known = true;
    for (unsigned i = 0; i < run->chosen->len; i++)
        is_known = is_known && list_tables(run, run->chosen->pdata[i], tables);
    g_ptr_array_add(tables, NULL);
    return tv_session_open(run->session, is_known ? (const char *const *)tables->pdata : NULL,
                           error);
}

static bool commit(Run *run, GError **error)
{
    g_clear_pointer(&run->session, tv_session_free);
    g_hash_table_remove_all(run->databases);
    for (; run->staged->len > 0; g_ptr_array_remove_index(run->staged, 0)) {
        TvOutlet *outlet = run->staged->pdata[0];
        if (!tv_outlet_commit(outlet, error))
            return false;
        g_string_append_printf(run->committed, "%s%s", run->committed->len > 0 ? ", " : "",
                               outlet->shown);
    }
    return true;
}

static bool preview(TvSession *session, void *data, GError **error)
{
    Run *run = data;
    uint64_t limit = run->limit < 0 ? USUAL_PREVIEW_ROWS : (uint64_t)run->limit;
    g_autoptr(TvChain) chain =
        tv_chain_new(run->current, session->catalog, (TvChainOptions){.most_rows = MAX(limit, 1)},
                     session->context, error);
    /* A restart must come before the report has any of the rows. */
    g_autoptr(TvTable) first =
        chain ? tv_stash_flows(tv_chain_result(chain), MAX(limit, 1), session->context, error)
              : NULL;
    TvScan *scan = first ? tv_table_scan(first, NULL, error) : NULL;
    if (scan == NULL)
        return false;
    g_autoptr(TvStream) rows = tv_scan_to_stream(scan);
    json_t *result = json_object();
    json_object_set_new(run->results, run->current->name.text, result);
    if (run->chosen->len > 1)
        tv_report_heading(run->report, "%s", first->name);
    if (!tv_report_rows(run->report, result, &(TvResult){first, rows}, limit, run->call, error))
        return false;
    if (run->chosen->len == 1)
        json_object_update(run->report->result, result);
    tv_note_rejects(session->context, run->current, tv_chain_rejected(chain), false);
    if (run->limit < 0)
        tv_context_note(session->context, "transform \"%s\" has no \"to\", so nothing was written",
                        run->current->name.text);
    run->report->is_summary = false;
    return true;
}

/* A SQLite file has one writer at a time, so the first outlet to it commits for them all. */
static TvOutlet *find_holder(const Run *run)
{
    GHashTableIter files;
    g_hash_table_iter_init(&files, run->databases);
    void *outlet = NULL;
    for (void *path = NULL; g_hash_table_iter_next(&files, &path, &outlet);)
        if (run->place->kind == TV_PLACE_SQLITE && tv_file_is_same(path, run->place->text))
            return outlet;
    return NULL;
}

static bool join_holder(TvOutlet *outlet, TvOutlet *holder, GError **error)
{
    g_autofree char *earlier = holder->shown;
    holder->shown = g_strconcat(earlier, ", ", outlet->shown, NULL);
    return tv_outlet_commit(outlet, error);
}

static bool stage(TvSession *session, void *data, GError **error)
{
    Run *run = data;
    TvDestination to = run->current->to;
    int mode = (int)to.mode;
    if (!tv_call_choice(run->call, "mode", tv_write_modes, &mode, error))
        return false;
    to.mode = (TvWriteMode)mode;
    g_autoptr(TvChain) chain =
        tv_chain_new(run->current, session->catalog, (TvChainOptions){0}, session->context, error);
    TvOutlet *holder = find_holder(run);
    g_autoptr(TvOutlet) outlet =
        chain ? tv_outlet_fill(&to, run->place, chain, holder, session->context, error) : NULL;
    if (outlet == NULL || !tv_chain_write_rejects(chain, error))
        return false;
    tv_note_rejects(session->context, run->current, tv_chain_rejected(chain), true);
    json_object_set_new(run->results, run->current->name.text,
                        json_pack("{so so so}", "rows", tv_json_count(outlet->rows), "rejected",
                                  tv_json_count(tv_chain_rejected(chain)), "to",
                                  tv_json_text(outlet->shown)));
    g_autofree char *count = tv_text_count(outlet->rows);
    tv_report_text(run->report, "%s: wrote %s row%s to %s.", run->current->name.text, count,
                   outlet->rows == 1 ? "" : "s", outlet->shown);
    if (holder != NULL)
        return join_holder(outlet, holder, error);
    if (run->place->kind == TV_PLACE_SQLITE)
        g_hash_table_insert(run->databases, g_strdup(run->place->text), outlet);
    g_ptr_array_add(run->staged, g_steal_pointer(&outlet));
    return true;
}

static bool run_transform(Run *run, GError **error)
{
    const char *given = tv_call_option(run->call, "to");
    TvWord written = run->current->to.place;
    if (run->limit >= 0 || (given == NULL && written.text == NULL))
        return tv_session_run(run->session, preview, run, error);
    g_clear_pointer(&run->place, tv_place_free);
    run->place = given ? tv_place_new(given, NULL, error)
                       : tv_project_place(run->session->project, written, error);
    return run->place != NULL && tv_session_run(run->session, stage, run, error);
}

/* Everything is staged before anything is committed. */
static bool run_all(Run *run, GError **error)
{
    if (!open_sources(run, error))
        return false;
    for (unsigned i = 0; i < run->chosen->len; i++) {
        run->current = run->chosen->pdata[i];
        if (!run_transform(run, error))
            return false;
    }
    return commit(run, error);
}

static TvReport *transform(const TvCall *call, GError **error)
{
    g_auto(Run) run = {call,
                       tv_session_new(call, NULL, error),
                       .chosen = g_ptr_array_new(),
                       .limit = -1,
                       .staged = g_ptr_array_new_with_free_func((GDestroyNotify)tv_outlet_free),
                       .databases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       .committed = g_string_new(NULL),
                       .report = tv_report_new(),
                       .results = json_object()};
    tv_report_set(run.report, "transforms", run.results);
    run.report->is_summary = true;
    run.transforms = run.session ? tv_project_transforms(run.session->project, error) : NULL;
    if (run.transforms != NULL && tv_call_integer(call, "limit", 0, INT64_MAX, &run.limit, error) &&
        choose(&run, error) && run_all(&run, error))
        return g_steal_pointer(&run.report);
    if (run.committed->len > 0)
        tv_error_prefix(error, "stopped after writing %s", run.committed->str);
    return NULL;
}

static const TvOption options[] = {
    {"limit", "N", "show the first N rows, and write nothing"},
    {"to", "PLACE", "write here: a database, a folder, or a .csv or .jsonl file"},
    {"mode", "MODE", "create, append or replace, whatever the project says"},
    {0},
};

const TvCommand tv_transform_command = {
    .name = "transform",
    .summary = "filter, map and reduce tables, and write the results",
    .usage = "[NAME...]",
    .description = "It runs the named transforms of the project file, or all that have a \"to\".\n"
                   "Each table or file is written whole or not at all.",
    .example = "transvase transform families --limit 10\n"
               "transvase transform",
    .most_arguments = TV_ANY_NUMBER,
    .options = options,
    .reads_sources = true,
    .run = transform,
};
