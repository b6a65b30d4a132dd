/* transvase warehouse check */
#include "check/result.h"
#include "run/warehouse.h"
#include "run/warehouse_check_report.h"
#include "run/warehouse_pipeline.h"
#include "run/warehouse_reproduction.h"

enum { MOST_IN_SCOPE = 20, MOST_CELLS = 1000, MOST_SECONDS = 100000000 };

static bool read_bound(const TvCall *call, const char *name, int64_t least, int64_t most,
                       unsigned *bound, GError **error)
{
    int64_t given = *bound;
    bool read = tv_call_integer(call, name, least, most, &given, error);
    *bound = (unsigned)given;
    return read;
}

static bool read_options(const TvCall *call, TvScope *scope, TvSearchOptions *options,
                         GError **error)
{
    *scope = (TvScope){.keys = 2, .values = 2, .loads = 2, .changes = 4, .cells = 2};
    scope->widens = tv_call_option(call, "cells") == NULL;
    *options = (TvSearchOptions){.built_in = tv_call_option(call, "find") == NULL,
                                 .reduce = !tv_call_flag(call, "unreduced"),
                                 .seconds = 60};
    if (!read_bound(call, "keys", 1, MOST_IN_SCOPE, &scope->keys, error) ||
        !read_bound(call, "values", 1, MOST_IN_SCOPE, &scope->values, error) ||
        !read_bound(call, "loads", 1, MOST_IN_SCOPE, &scope->loads, error) ||
        !read_bound(call, "changes", 1, MOST_IN_SCOPE, &scope->changes, error) ||
        !read_bound(call, "cells", 0, MOST_CELLS, &scope->cells, error) ||
        !tv_call_number(call, "seconds", &options->seconds, error))
        return false;
    if (!(options->seconds > 0 && options->seconds <= MOST_SECONDS))
        return tv_fail(error, TV_ERROR_INPUT, "--seconds must be above 0 and at most %d",
                       MOST_SECONDS);
    return tv_call_option(call, "save") == NULL ||
           tv_reproduction_check_folder(tv_call_option(call, "save"), error);
}

/* The queries are in the dialect of the warehouse's database. */
static TvModel *new_model(const TvPipeline *pipeline, TvScope scope, const GArray *queries,
                          GError **error)
{
    g_autoptr(TvPlace) place =
        tv_project_place(pipeline->session->project, pipeline->spec->to, error);
    if (place == NULL)
        return NULL;
    TvDialect dialect = place->kind == TV_PLACE_POSTGRESQL ? TV_DIALECT_POSTGRESQL
                        : place->kind == TV_PLACE_MYSQL    ? TV_DIALECT_MYSQL
                                                           : TV_DIALECT_SQLITE;
    return tv_model_new(pipeline->etl, scope, queries, dialect, error);
}

static bool save(const TvSession *session, const TvSearchOutcome *outcome, json_t *result,
                 GError **error)
{
    const char *folder = tv_call_option(session->call, "save");
    const TvModel *model = outcome->model;
    for (unsigned i = 0; folder != NULL && i < TV_PROPERTY_COUNT + model->assertions->len; i++) {
        if (outcome->findings[i].verdict != TV_VERDICT_COUNTEREXAMPLE)
            continue;
        g_autofree char *script = tv_reproduction_save(session, outcome, i, folder, error);
        if (script == NULL)
            return false;
        json_t *findings =
            json_object_get(result, i < TV_PROPERTY_COUNT ? "properties" : "assertions");
        json_object_set_new(json_object_get(findings, tv_property_name(model, i)), "reproduce",
                            tv_json_text(script));
    }
    return true;
}

static TvReport *run_check(const TvCall *call, GError **error)
{
    TvScope scope;
    TvSearchOptions options;
    g_auto(TvPipeline) pipeline = {0};
    if (!read_options(call, &scope, &options, error) || !tv_pipeline_open(&pipeline, call, error))
        return NULL;
    g_autoptr(GArray) sought = g_array_new(FALSE, FALSE, sizeof(TvPair));
    g_array_append_val(sought, ((TvPair){{"find"}, {(char *)tv_call_option(call, "find")}}));
    g_autoptr(TvModel) model =
        new_model(&pipeline, scope, options.built_in ? pipeline.spec->assertions : sought, error);
    g_autoptr(TvSearchOutcome) outcome =
        model != NULL ? tv_search_histories(model, options, call->context, error) : NULL;
    g_autoptr(json_t) result =
        outcome != NULL ? tv_search_outcome_to_json(outcome, options, call->context, error) : NULL;
    if (result == NULL || !save(pipeline.session, outcome, result, error))
        return NULL;
    TvReport *report = tv_report_new();
    json_object_update(report->result, result);
    report->found_fault =
        !g_str_equal(json_string_value(json_object_get(result, "verdict")), "holds");
    report->is_summary = !report->found_fault;
    tv_check_report(report, !options.built_in);
    return report;
}

static const TvOption options[] = {
    {"keys", "N", "rows in each source table; default: 2"},
    {"values", "N", "ordinary values in each column; default: 2"},
    {"loads", "N", "loads in a history; default: 2"},
    {"changes", "N", "rows inserted, updated or deleted; default: 4"},
    {"cells", "N", "cells altered, plus one for each unused change; default: 2 or more"},
    {"find", "SQL", "look only for a history in which this query has rows"},
    {"save", "FOLDER", "write each counterexample as files to load"},
    {"seconds", "N", "stop as incomplete after this long; default: 60"},
    {"unreduced", NULL, "vary all tables and columns together; very slow"},
    {0},
};

const TvCommand tv_warehouse_check_command = {
    .name = "check",
    .summary = "try every small history of changes on the pipeline",
    .description =
        "Runs the real tasks in memory, on made-up rows, and judges every load by the\n"
        "built-in properties and the project's assertions. The warehouse is not touched.\n"
        "The exit status is 1 unless the verdict is \"holds\".",
    .example = "transvase warehouse check --save counterexamples\n"
               "transvase warehouse check --find \"select * from fact_sales where value < 0\"",
    .options = options,
    .run = run_check,
};
