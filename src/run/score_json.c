#include "design/prices.h"
#include "design/reasons.h"
#include "format/schema_text.h"
#include "profile/infer.h"
#include "run/score_report.h"

#include <math.h>

static json_t *rounded(double number)
{
    return json_integer((json_int_t)MIN(round(number), 9e18));
}

static json_t *column_json(const TvFactsTable *table, int column)
{
    return tv_json_text(column >= 0 ? table->table->columns[column].name : NULL);
}

static json_t *collection_name_json(const TvSpot *spot)
{
    return tv_json_text(tv_spot_name(spot->outline->root));
}

static void add_filters(json_t *filters, const TvUse *use, const TvSpot *spot)
{
    for (unsigned i = 0; i < use->filters->len; i++) {
        const TvFilter *filter = use->filters->pdata[i];
        json_array_append_new(filters,
                              json_pack("{so so so ss sf}", "table", tv_json_text(use->table->name),
                                        "column", column_json(use->table, filter->column),
                                        "collection", collection_name_json(spot), "place",
                                        tv_spot_place(spot), "selectivity", filter->share));
    }
}

static void add_pipeline(json_t *json, const TvQueryScore *score)
{
    json_t *filters = json_array();
    json_t *collections = json_array();
    for (unsigned i = 0; i < score->steps->len; i++) {
        const TvStep *step = &g_array_index(score->steps, TvStep, i);
        if (step->kind != TV_STEP_INDEX)
            add_filters(filters, &score->access->uses[step->use], step->spot);
        if (step->kind == TV_STEP_START || step->kind == TV_STEP_LOOKUP)
            json_array_append_new(collections, collection_name_json(step->spot));
    }
    const TvCost *cost = &score->cost;
    json_object_set_new(json, "collections", collections);
    json_object_set_new(json, "filters", filters);
    json_object_set_new(json, "cost",
                        json_pack("{sf so so si si sf}", "units", cost->time / TV_COST_UNIT,
                                  "documents", rounded(cost->documents), "bytes",
                                  rounded(cost->bytes), "stages", (int)cost->stages, "lookups",
                                  (int)cost->lookups, "copies_written", cost->copies));
}

static json_t *query_json(const TvSketch *sketch, const TvQueryScore *score)
{
    const TvMetrics *metrics = &score->metrics;
    json_t *json = json_object();
    if (score->access->written == NULL)
        json_object_update_new(
            json,
            json_pack("{sf sf sf sf sf sf so s{sf sb}}", "path", metrics->path, "sub_path",
                      metrics->sub_path, "ind_path", metrics->ind_path, "paths", metrics->paths,
                      "dir_edge", metrics->dir_edge, "all_edge", metrics->all_edge, "req_colls",
                      metrics->req_colls > 0 ? json_integer(metrics->req_colls) : json_null(),
                      "column_families", "families", metrics->families, "by_row_key",
                      score->by_row_key));
    json_object_set_new(json, "weight", json_real(score->access->query->weight));
    const TvFactsTable *missing = tv_missing_table(sketch, score->access);
    g_autofree char *why = missing ? g_strdup_printf("\"%s\" is left out", missing->name) : NULL;
    if (why != NULL)
        json_object_set_new(json, "unanswerable", tv_json_text(why));
    else
        add_pipeline(json, score);
    return json;
}

static json_t *queries_json(const TvScorecard *card, bool writes)
{
    json_t *json = json_object();
    for (unsigned i = 0; i < card->queries->len; i++) {
        const TvQueryScore *score = &g_array_index(card->queries, TvQueryScore, i);
        if ((score->access->written != NULL) == writes)
            json_object_set_new(json, score->access->query->name, query_json(card->sketch, score));
    }
    return json;
}

/* Generated trees repeat a table many times for one reason, so equal objects are made once. */
static json_t *reason_json(const TvSpot *spot, const TvReasons *reasons, json_t *made)
{
    g_autofree char *reason = tv_reasons_for_spot(reasons, spot);
    const TvFactsTable *parent = spot->parent != NULL ? spot->parent->table : NULL;
    g_autofree char *key = g_strdup_printf("%u %d %s", spot->table->number,
                                           parent != NULL ? (int)parent->number : -1, reason);
    if (json_object_get(made, key) == NULL)
        json_object_set_new_nocheck(
            made, key,
            json_pack("{so so so}", "table", tv_json_text(spot->table->name), "in",
                      tv_json_text(parent ? parent->name : NULL), "reason", tv_json_text(reason)));
    return json_object_get(made, key);
}

static json_t *collection_json(const TvOutline *outline, const TvReasons *reasons, json_t *made)
{
    json_t *indexes = json_array();
    json_t *choices = json_array();
    for (unsigned i = 0; i < outline->spots->len; i++) {
        const TvSpot *spot = outline->spots->pdata[i];
        for (unsigned j = 0; j < spot->index_count; j++) {
            g_autofree char *path = tv_spot_describe_index(spot, j);
            json_array_append_new(indexes, tv_json_text(path));
        }
        json_array_append(choices, reason_json(spot, reasons, made));
    }
    return json_pack("{so so so so so so}", "documents", rounded(outline->documents), "bytes",
                     rounded(outline->root->bytes), "mean_document",
                     rounded(outline->root->bytes / MAX(outline->documents, 1)), "largest_document",
                     rounded(outline->largest), "indexes", indexes, "reasons", choices);
}

static json_t *collections_json(const TvScorecard *card)
{
    g_autoptr(TvReasons) reasons = tv_reasons_new(card);
    g_autoptr(json_t) made = json_object();
    json_t *json = json_object();
    for (unsigned i = 0; i < card->sketch->outlines->len; i++) {
        const TvOutline *outline = card->sketch->outlines->pdata[i];
        json_object_set_new(json, tv_spot_name(outline->root),
                            collection_json(outline, reasons, made));
    }
    return json;
}

static json_t *structure_json(const TvCandidate *candidate)
{
    const TvSketch *sketch = candidate->sketch;
    json_t *copies = json_object();
    for (unsigned i = 0; i < sketch->facts->tables->len; i++)
        if (sketch->places[i]->len > 0)
            json_object_set_new(copies,
                                ((const TvFactsTable *)sketch->facts->tables->pdata[i])->name,
                                json_integer(sketch->places[i]->len));
    return json_pack("{si so sf si}", "depth", (int)candidate->card->depth, "copies", copies,
                     "redundancy", candidate->growth, "references",
                     (int)candidate->card->references);
}

static json_t *links_json(const GPtrArray *links)
{
    json_t *json = json_array();
    for (unsigned i = 0; i < links->len; i++) {
        g_autofree char *text = tv_link_text(links->pdata[i]);
        json_array_append_new(json, tv_json_text(text));
    }
    return json;
}

json_t *tv_candidate_json(const TvCandidate *candidate)
{
    const TvScorecard *card = candidate->card;
    json_t *json = json_pack(
        "{so so so s{sf sf sf sf} so sf so so s{sf sf}}", "trees",
        tv_schema_to_json(candidate->schema), "queries", queries_json(card, false), "writes",
        queries_json(card, true), "score", "paths", card->paths, "dir_edge", card->dir_edge,
        "all_edge", card->all_edge, "req_colls", card->req_colls, "estimated_bytes",
        rounded(candidate->sketch->bytes), "cost", card->time / TV_COST_UNIT, "collections",
        collections_json(card), "structure", structure_json(candidate), "column_families",
        "families", card->families, "by_row_key", card->by_row_key);
    if (candidate->rule != NULL)
        json_object_update_new(json, json_pack("{ss sb so}", "rule", candidate->rule, "fits",
                                               candidate->fits, "links",
                                               links_json(candidate->new_links)));
    return json;
}

json_t *tv_candidates_json(const GPtrArray *candidates)
{
    json_t *json = json_object();
    for (unsigned i = 0; i < candidates->len; i++) {
        const TvCandidate *candidate = candidates->pdata[i];
        /* As text it takes far less memory, which counts with thousands of tables. */
        g_autoptr(json_t) whole = tv_candidate_json(candidate);
        g_autofree char *text = tv_json_dump(whole, false);
        json_object_set_new(json, candidate->schema->name, tv_json_raw(text, strlen(text)));
    }
    return json;
}

json_t *tv_left_out_json(const TvWorkload *workload)
{
    json_t *json = json_array();
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvQuery *query = workload->queries->pdata[i];
        g_auto(GStrv) parts = query->problem != NULL ? tv_error_split(query->problem) : NULL;
        if (parts != NULL)
            json_array_append_new(json, json_pack("{so so so}", "name", tv_json_text(query->name),
                                                  "place", tv_json_text(parts[1]), "error",
                                                  tv_json_text(parts[0])));
    }
    return json;
}
