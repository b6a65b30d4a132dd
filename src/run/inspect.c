/* transvase inspect: tables, keys, links, sizes, fan-outs and anomalies. */
#include "base/text.h"
#include "profile/infer.h"
#include "run/catalog_json.h"
#include "run/session.h"

typedef struct {
    TvSession *session;
    TvReport *report;
    json_t *anomalies;
} Inspection;

static void add_anomaly(Inspection *inspection, const char *kind, const char *subject,
                        uint64_t rows, const char *fault)
{
    if (rows == 0)
        return;
    g_autofree char *count = tv_text_count(rows);
    g_autofree char *text =
        g_strdup_printf("%s: %s %s %s", subject, count, rows == 1 ? "row has" : "rows have", fault);
    json_array_append_new(inspection->anomalies,
                          json_pack("{sssososo}", "kind", kind, "subject", tv_json_text(subject),
                                    "rows", tv_json_count(rows), "text", tv_json_text(text)));
}

static json_t *table_name(const Inspection *inspection, const TvTable *table)
{
    g_autofree char *name = tv_catalog_table_name(inspection->session->catalog, table);
    return tv_json_text(name);
}

/* `measures` is NULL for a table that was not read. */
static json_t *describe_columns(Inspection *inspection, const TvTable *table, const char *name,
                                const TvColumnMeasure *measures)
{
    json_t *columns = json_array();
    for (unsigned i = 0; i < table->column_count; i++) {
        const TvColumn *column = &table->columns[i];
        g_autofree char *type = tv_type_name(column->type);
        json_t *entry = json_pack("{sosssb}", "name", tv_json_text(column->name), "type", type,
                                  "not_null", column->not_null);
        json_array_append_new(columns, entry);
        if (measures == NULL)
            continue;
        json_object_set_new(entry, "nulls", tv_json_count(measures[i].nulls));
        json_object_set_new(entry, "misfits", tv_json_count(measures[i].misfits));
        g_autofree char *subject = g_strconcat(name, ".", column->name, NULL);
        g_autofree char *fault = g_strconcat("a value that does not fit the type ", type, NULL);
        add_anomaly(inspection, "misfit", subject, measures[i].misfits, fault);
    }
    return columns;
}

static bool check_key(Inspection *inspection, const TvTable *table, const char *name,
                      GError **error)
{
    TvKeyMeasure measure;
    if (table->key.count == 0 || table->key_enforced)
        return true;
    if (!tv_measure_key(table, table->key, inspection->session->context, &measure, error))
        return false;
    add_anomaly(inspection, "null_key", name, measure.null_rows, "a NULL in the key");
    add_anomaly(inspection, "duplicate_key", name, measure.repeated_rows,
                "the key of an earlier row");
    return true;
}

static void add_table_row(TvGrid *grid, const TvTable *table, const char *name,
                          const TvTableMeasure *measure)
{
    g_autofree char *key = tv_table_column_names(table, table->key);
    tv_grid_add(grid, "%s", name);
    if (measure != NULL) {
        tv_grid_add_count(grid, measure->rows);
        tv_grid_add_size(grid, measure->bytes);
    } else {
        tv_grid_add(grid, "%s", table->is_view ? "(view)" : "(system)");
        tv_grid_add(grid, "-");
    }
    tv_grid_add_count(grid, table->column_count);
    tv_grid_add(grid, "%s", table->key.count > 0 ? key : "-");
}

static bool inspect_table(Inspection *inspection, const TvTable *table, TvGrid *grid, json_t *all,
                          GError **error)
{
    g_autofree char *name = tv_catalog_table_name(inspection->session->catalog, table);
    g_auto(TvTableMeasure) measure = {0};
    bool is_read = !table->is_view && !table->is_system;
    if (is_read && (!tv_measure_table(table, inspection->session->context, &measure, error) ||
                    !check_key(inspection, table, name, error)))
        return false;
    add_table_row(grid, table, name, is_read ? &measure : NULL);
    json_object_set_new(
        all, name,
        json_pack("{so?so?sbsoso}", "rows", is_read ? tv_json_count(measure.rows) : NULL, "bytes",
                  is_read ? tv_json_count(measure.bytes) : NULL, "view", table->is_view, "key",
                  tv_column_names_json(table, table->key), "columns",
                  describe_columns(inspection, table, name, measure.columns)));
    return true;
}

static bool inspect_tables(Inspection *inspection, GError **error)
{
    const GPtrArray *tables = inspection->session->catalog->tables;
    json_t *all = json_object();
    tv_report_set(inspection->report, "tables", all);
    tv_report_heading(inspection->report, "Tables");
    TvGrid *grid =
        tv_report_table(inspection->report, "table", ">rows", ">size", ">columns", "key", NULL);
    for (unsigned i = 0; i < tables->len; i++)
        if (((const TvTable *)tables->pdata[i])->source != NULL &&
            !inspect_table(inspection, tables->pdata[i], grid, all, error))
            return false;
    return true;
}

static void draw_columns(TvReport *report)
{
    tv_report_heading(report, "Columns");
    TvGrid *grid = tv_report_table(report, "column", "type", ">nulls", NULL);
    const char *name = NULL;
    json_t *table = NULL;
    json_object_foreach(json_object_get(report->result, "tables"), name, table)
    {
        const json_t *columns = json_object_get(table, "columns");
        for (size_t i = 0; i < json_array_size(columns); i++) {
            const json_t *column = json_array_get(columns, i);
            const json_t *nulls = json_object_get(column, "nulls");
            tv_grid_add(grid, "%s.%s", name, json_string_value(json_object_get(column, "name")));
            tv_grid_add(grid, "%s", json_string_value(json_object_get(column, "type")));
            if (nulls != NULL)
                tv_grid_add_count(grid, (uint64_t)json_integer_value(nulls));
            else
                tv_grid_add(grid, "-");
        }
    }
}

static TvGrid *start_links(TvReport *report, const char *heading)
{
    tv_report_heading(report, "%s", heading);
    return tv_report_table(report, "link", ">match", ">nulls", ">mean fan-out", ">largest", NULL);
}

static json_t *describe_link(Inspection *inspection, TvGrid *grid, const TvLink *link,
                             const TvLinkMeasure *measure)
{
    g_autofree char *text = tv_link_text(link);
    uint64_t matched = measure->rows - measure->null_rows - measure->orphans;
    double mean = (double)matched / (double)MAX(measure->parents, 1);
    double share = tv_link_match_share(measure);
    tv_grid_add(grid, "%s", text);
    /* One orphan in a million must not be rounded to 100%. */
    tv_grid_add(grid, "%.1f%%", measure->orphans > 0 ? MIN(100 * share, 99.9) : 100);
    tv_grid_add_count(grid, measure->null_rows);
    tv_grid_add(grid, "%.1f", mean);
    tv_grid_add_count(grid, measure->most_rows);
    add_anomaly(inspection, "orphan", text, measure->orphans, "no parent (orphans)");
    add_anomaly(inspection, "duplicate_parent", text, measure->repeated_parents,
                "the same value as an earlier parent");
    return json_pack("{so so so so so sb sf so so s{sf so}}", "link", tv_json_text(text), "table",
                     table_name(inspection, link->table), "columns",
                     tv_column_names_json(link->table, link->columns), "target",
                     table_name(inspection, link->target), "target_columns",
                     tv_column_names_json(link->target, link->target_columns), "declared_by_source",
                     link->declared_by_source, "match", share, "orphans",
                     tv_json_count(measure->orphans), "nulls", tv_json_count(measure->null_rows),
                     "fan_out", "mean", mean, "max", tv_json_count(measure->most_rows));
}

static bool inspect_links(Inspection *inspection, GError **error)
{
    const GPtrArray *tables = inspection->session->catalog->tables;
    json_t *all = json_array();
    tv_report_set(inspection->report, "links", all);
    TvGrid *grid = NULL;
    for (unsigned i = 0; i < tables->len; i++) {
        const GPtrArray *links = ((const TvTable *)tables->pdata[i])->links;
        for (unsigned j = 0; j < links->len; j++) {
            TvLinkMeasure measure;
            if (!tv_measure_link(links->pdata[j], false, inspection->session->context, &measure,
                                 error))
                return false;
            grid = grid != NULL ? grid : start_links(inspection->report, "Links");
            json_array_append_new(all, describe_link(inspection, grid, links->pdata[j], &measure));
        }
    }
    return true;
}

static void describe_inference(Inspection *inspection, const TvInference *found, json_t *keys,
                               json_t *links)
{
    TvReport *report = inspection->report;
    if (found->keys->len > 0)
        tv_report_heading(report, "Proposed keys");
    for (unsigned i = 0; i < found->keys->len; i++) {
        const TvInferredKey *key = &g_array_index(found->keys, TvInferredKey, i);
        g_autofree char *name = tv_catalog_table_name(inspection->session->catalog, key->table);
        g_autofree char *columns = tv_table_column_names(key->table, key->columns);
        tv_report_text(report, "%s(%s)", name, columns);
        json_object_set_new(keys, name, tv_column_names_json(key->table, key->columns));
    }
    TvGrid *grid = found->links->len > 0 ? start_links(report, "Proposed links") : NULL;
    for (unsigned i = 0; i < found->links->len; i++) {
        const TvInferredLink *link = &g_array_index(found->links, TvInferredLink, i);
        json_array_append_new(links, describe_link(inspection, grid, &link->link, &link->measure));
    }
    if (found->links->len > 0)
        tv_report_text(report,
                       "To use them, add --infer-links or declare them in the project file.");
}

static bool propose(Inspection *inspection, GError **error)
{
    const GPtrArray *sources = inspection->session->catalog->sources;
    json_t *keys = json_object();
    json_t *links = json_array();
    tv_report_set(inspection->report, "proposed_keys", keys);
    tv_report_set(inspection->report, "proposed_links", links);
    for (unsigned i = 0; i < sources->len; i++) {
        if (!tv_source_lacks_links(sources->pdata[i]))
            continue;
        g_autoptr(TvInference) found =
            tv_infer(sources->pdata[i], inspection->session->context, error);
        if (found == NULL)
            return false;
        describe_inference(inspection, found, keys, links);
    }
    return true;
}

static void list_sources(const Inspection *inspection)
{
    const GPtrArray *sources = inspection->session->catalog->sources;
    json_t *all = json_object();
    tv_report_set(inspection->report, "sources", all);
    for (unsigned i = 0; i < sources->len; i++) {
        const TvSource *source = sources->pdata[i];
        tv_report_text(inspection->report, "Source %s: %s", source->name, source->shown);
        json_object_set_new(all, source->name, tv_json_text(source->shown));
    }
}

static void list_anomalies(const Inspection *inspection)
{
    tv_report_heading(inspection->report, "Anomalies");
    for (size_t i = 0; i < json_array_size(inspection->anomalies); i++) {
        const json_t *text = json_object_get(json_array_get(inspection->anomalies, i), "text");
        tv_report_text(inspection->report, "%s", json_string_value(text));
    }
    if (json_array_size(inspection->anomalies) == 0)
        tv_report_text(inspection->report, "None found.");
}

static bool inspect(TvSession *session, void *result, GError **error)
{
    g_autoptr(TvReport) report = tv_report_new();
    g_autoptr(json_t) anomalies = json_array();
    Inspection inspection = {session, report, anomalies};
    list_sources(&inspection);
    if (!inspect_tables(&inspection, error))
        return false;
    if (tv_call_flag(session->call, "columns"))
        draw_columns(report);
    if (!inspect_links(&inspection, error) || !propose(&inspection, error))
        return false;
    list_anomalies(&inspection);
    tv_report_set(report, "anomalies", json_incref(anomalies));
    *(TvReport **)result = g_steal_pointer(&report);
    return true;
}

/* The argument is a place, or else the name of one of the project's sources. */
static TvSession *start(const TvCall *call, GError **error)
{
    const char *source = tv_call_argument(call, 0);
    bool may_be_name = source != NULL && !g_file_test(source, G_FILE_TEST_EXISTS);
    g_autoptr(TvSession) session = may_be_name ? tv_session_new(call, NULL, NULL) : NULL;
    if (session == NULL || tv_project_find_source(session->project, source, NULL) == NULL)
        return tv_session_start(call, source, error);
    g_autofree char *tables = g_strconcat(source, ".*", NULL);
    return tv_session_open(session, TV_KEYS(tables), error) ? g_steal_pointer(&session) : NULL;
}

static TvReport *run(const TvCall *call, GError **error)
{
    g_autoptr(TvSession) session = start(call, error);
    TvReport *report = NULL;
    return session != NULL && tv_session_run(session, inspect, (void *)&report, error) ? report
                                                                                       : NULL;
}

static const TvOption options[] = {
    {"columns", NULL, "also list each column, with its type and its NULLs"},
    {0},
};

const TvCommand tv_inspect_command = {
    .name = "inspect",
    .summary = "show tables, keys, links, sizes, fan-outs and anomalies",
    .usage = "[SOURCE]",
    .description = "Reads every row of SOURCE, or of the project's sources, and changes nothing.\n"
                   "For a source with no foreign keys, it proposes keys and links.",
    .example = "transvase inspect shop.db",
    .most_arguments = 1,
    .options = options,
    .reads_sources = true,
    .run = run,
};
