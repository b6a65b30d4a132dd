/* Reading the source for the design view, while other requests go on with the reading before. */
#include "profile/infer.h"
#include "run/catalog_json.h"
#include "run/score_report.h"
#include "run/workbench/answers.h"

enum { MOST_ROWS_AT_ONCE = 300000 };

void tv_reading_free(TvReading *reading)
{
    g_clear_pointer(&reading->generated, g_ptr_array_unref);
    g_clear_pointer(&reading->study, tv_study_free);
    g_clear_pointer(&reading->session, tv_session_free);
    g_free(reading);
}

/* A saved schema that no longer fits the source must still open, so that it can be mended. */
static bool make_study(TvSession *session, void *data, GError **error)
{
    TvReading *reading = data;
    TvStudySpec spec = {(const char *const *)session->project->migrate.skip, false, true,
                        !reading->is_measured, .may_serve_nothing = true};
    g_autoptr(GError) cause = NULL;
    reading->study = tv_study_new(session, spec, &cause);
    spec.with_own_schemas = false;
    if (g_error_matches(cause, TV_ERROR, TV_ERROR_INPUT))
        reading->study = tv_study_new(session, spec, error);
    else if (cause != NULL)
        g_propagate_error(error, g_steal_pointer(&cause));
    return reading->study != NULL;
}

static json_t *queries_json(const TvWorkload *workload)
{
    json_t *json = json_array();
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvQuery *query = workload->queries->pdata[i];
        if (query->problem == NULL)
            json_array_append_new(json,
                                  json_pack("{so so sf}", "name", tv_json_text(query->name), "sql",
                                            tv_json_text(query->text), "weight", query->weight));
    }
    return json;
}

static json_t *table_json(const TvReading *reading, const TvFactsTable *known)
{
    const TvTable *table = known->table;
    uint64_t count = reading->study->facts->is_assumed ? 0 : (uint64_t)known->rows;
    json_t *rows = table->is_view || table->is_system
                       ? json_null()
                       : tv_json_count(reading->is_measured ? count : table->estimated_rows);
    return json_pack("{so so so}", "rows", rows, "key", tv_column_names_json(table, table->key),
                     "columns", tv_columns_json(table));
}

static json_t *link_json(const TvFacts *facts, const TvWay *down)
{
    g_autofree char *text = tv_link_text(down->link);
    bool is_measured = !facts->is_assumed && down->from->is_wanted && down->to->is_wanted;
    return json_pack(
        "{so so so so?}", "link", tv_json_text(text), "table", tv_json_text(down->to->name),
        "target", tv_json_text(down->from->name), "fan_out",
        is_measured ? json_pack("{sf sf}", "mean", down->fan_out, "max", down->most_rows) : NULL);
}

static void report_source(TvReport *report, const TvReading *reading)
{
    const TvFacts *facts = reading->study->facts;
    json_t *tables = json_object();
    json_t *links = json_array();
    for (unsigned i = 0; i < facts->tables->len; i++) {
        const TvFactsTable *known = facts->tables->pdata[i];
        if (known->table->source == NULL)
            continue;
        json_object_set_new(tables, known->name, table_json(reading, known));
        for (unsigned j = 0; j < known->table->links->len; j++)
            json_array_append_new(
                links, link_json(facts, tv_facts_way(facts, known->table->links->pdata[j], true)));
    }
    tv_report_set(report, "tables", tables);
    tv_report_set(report, "links", links);
}

static bool is_large(const TvCatalog *catalog)
{
    uint64_t rows = 0;
    for (unsigned i = 0; i < catalog->tables->len; i++)
        rows += ((const TvTable *)catalog->tables->pdata[i])->estimated_rows;
    return rows > MOST_ROWS_AT_ONCE;
}

/* Returns the older of it and the workbench's, or NULL. */
static TvReading *put_in_place(TvWorkbench *bench, TvReading *reading)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&bench->lock);
    const TvReading *kept = bench->reading;
    return kept != NULL && kept->number > reading->number
               ? reading
               : atomic_exchange(&bench->reading, reading);
}

bool tv_answer_study(const TvRequest *request, const TvCall *call, TvReport *report, GError **error)
{
    g_autoptr(TvReading) reading = g_new0(TvReading, 1);
    reading->number = ++request->bench->readings;
    TvSession *session = reading->session = tv_session_start(call, NULL, error);
    if (session == NULL)
        return false;
    reading->is_measured =
        !json_is_true(json_object_get(request->body, "quick")) || !is_large(session->catalog);
    if (!tv_session_run(session, make_study, reading, error))
        return false;
    /* An open page must hold no lock on a database that others use. */
    tv_catalog_hang_up(session->catalog);
    session->call = NULL;
    session->context = NULL;
    const TvStudy *study = reading->study;
    reading->generated = reading->is_measured ? tv_candidates_generate(&study->input, study->goal)
                                              : g_ptr_array_new();
    report_source(report, reading);
    tv_report_set(report, "measured", json_boolean(reading->is_measured));
    tv_report_set(report, "queries", queries_json(study->workload));
    tv_report_set(report, "left_out", tv_left_out_json(study->workload));
    reading = put_in_place(request->bench, reading);
    return true;
}
