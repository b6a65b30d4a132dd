#include "base/text.h"
#include "design/prices.h"
#include "design/reasons.h"
#include "run/score_report.h"

static char *size_text(double bytes)
{
    return tv_text_size((uint64_t)MIN(bytes, 9e18));
}

static void add_cost(TvGrid *grid, double time)
{
    double units = time / TV_COST_UNIT;
    if (units < 100)
        tv_grid_add(grid, units < 10 ? "%.2f" : "%.1f", units);
    else
        tv_grid_add_count(grid, (uint64_t)MIN(units, 9e18));
}

/* "lines[] (orderlines)" */
static void append_spot(GString *text, const TvSpot *spot)
{
    const char *table = spot->table->table->name;
    bool is_junction = spot->node != NULL && spot->node->shape == TV_SHAPE_JUNCTION;
    bool is_element =
        spot->parent && spot->parent->node && spot->parent->node->shape == TV_SHAPE_JUNCTION;
    const char *name = is_element ? table : tv_spot_name(spot);
    g_string_append_printf(text, "%s%s", name, spot->way && tv_way_is_array(spot->way) ? "[]" : "");
    if (strcmp(name, table) != 0)
        g_string_append_printf(text, " (%s%s)", is_junction ? "through " : "", table);
}

static void append_sizes(GString *text, const TvOutline *outline)
{
    if (outline->documents == 0) {
        g_string_append(text, "  empty");
        return;
    }
    g_autofree char *count = tv_text_count((uint64_t)(outline->documents + 0.5));
    g_autofree char *mean = size_text(outline->root->bytes / MAX(outline->documents, 1));
    g_autofree char *largest = size_text(outline->largest);
    g_autofree char *total = size_text(outline->root->bytes);
    g_string_append_printf(text, "  %s: %s document%s of %s, at most %s", total, count,
                           strcmp(count, "1") == 0 ? "" : "s", mean, largest);
}

static void draw_children(TvBranch *branch, const TvSpot *spot, const TvReasons *reasons)
{
    for (const TvSpot *child = spot->first_child; child != NULL; child = child->next_sibling) {
        g_autoptr(GString) label = g_string_new(NULL);
        append_spot(label, child);
        g_autofree char *reason = reasons ? tv_reasons_for_spot(reasons, child) : NULL;
        if (reason != NULL)
            g_string_append_printf(label, "  %s", reason);
        draw_children(tv_branch_add(branch, "%s", label->str), child, reasons);
    }
}

static void draw_indexes(TvBranch *branch, const TvOutline *outline)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < outline->spots->len; i++) {
        const TvSpot *spot = outline->spots->pdata[i];
        for (unsigned j = 0; j < spot->index_count; j++) {
            g_autofree char *path = tv_spot_describe_index(spot, j);
            g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", path);
        }
    }
    if (list->len > 0)
        tv_branch_add(branch, "indexes: %s", list->str);
}

void tv_report_trees(TvReport *report, const TvCandidate *candidate, bool with_reasons)
{
    g_autoptr(TvReasons) reasons = with_reasons ? tv_reasons_new(candidate->card) : NULL;
    for (unsigned i = 0; i < candidate->sketch->outlines->len; i++) {
        const TvOutline *outline = candidate->sketch->outlines->pdata[i];
        g_autoptr(GString) label = g_string_new(NULL);
        append_spot(label, outline->root);
        append_sizes(label, outline);
        g_autofree char *reason = reasons ? tv_reasons_for_spot(reasons, outline->root) : NULL;
        if (reason != NULL)
            g_string_append_printf(label, "; %s", reason);
        TvBranch *branch = tv_report_tree(report, "%s", label->str);
        draw_children(branch, outline->root, reasons);
        draw_indexes(branch, outline);
    }
}

static void append_outline(GString *text, const TvSpot *spot)
{
    g_string_append(text, spot->table->name);
    for (const TvSpot *child = spot->first_child; child != NULL; child = child->next_sibling) {
        g_string_append(text, child == spot->first_child ? "(" : ", ");
        append_outline(text, child);
    }
    g_string_append(text, spot->first_child != NULL ? ")" : "");
}

GStrv tv_candidate_outline(const TvCandidate *candidate)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) plain = g_string_new(NULL);
    for (unsigned i = 0; i < candidate->sketch->outlines->len; i++) {
        const TvSpot *root = ((const TvOutline *)candidate->sketch->outlines->pdata[i])->root;
        g_autoptr(GString) line = g_string_new(NULL);
        append_outline(line, root);
        if (root->first_child != NULL)
            g_strv_builder_add(lines, line->str);
        else
            g_string_append_printf(plain, "%s%s", plain->len > 0 ? ", " : "", line->str);
    }
    if (plain->len > 0)
        g_strv_builder_add(lines, plain->str);
    return g_strv_builder_end(lines);
}

/* Each place that a filter lands on, once. */
static char *filter_places(const TvQueryScore *score)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < score->steps->len; i++) {
        const TvStep *step = &g_array_index(score->steps, TvStep, i);
        if (step->kind != TV_STEP_INDEX && score->access->uses[step->use].filters->len > 0 &&
            strstr(text->str, tv_spot_place(step->spot)) == NULL)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", tv_spot_place(step->spot));
    }
    return g_string_free(text, FALSE);
}

static void add_query_row(TvGrid *grid, const TvSketch *sketch, const TvQueryScore *score)
{
    const TvMetrics *metrics = &score->metrics;
    bool writes = score->access->written != NULL;
    tv_grid_add(grid, "%s", score->access->query->name);
    double shares[] = {metrics->path,  metrics->sub_path, metrics->ind_path,
                       metrics->paths, metrics->dir_edge, metrics->all_edge};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        tv_grid_add(grid, writes ? "-" : "%.2f", shares[i]);
    tv_grid_add(grid, metrics->req_colls == 0 ? "-" : "%u", metrics->req_colls);
    if (tv_missing_table(sketch, score->access) != NULL) {
        tv_grid_add(grid, "-");
        tv_grid_add(grid, "unanswerable");
        return;
    }
    add_cost(grid, score->cost.time);
    g_autofree char *places = filter_places(score);
    if (writes)
        tv_grid_add(grid, "writes %.0f cop%s", score->cost.copies,
                    score->cost.copies < 1.5 ? "y" : "ies");
    else
        tv_grid_add(grid, "%s", places);
}

void tv_report_queries(TvReport *report, const TvCandidate *candidate)
{
    TvGrid *grid = tv_report_table(report, "query", ">path", ">sub_path", ">ind_path", ">paths",
                                   ">dir_edge", ">all_edge", ">req_colls", ">cost", "filter", NULL);
    const GArray *queries = candidate->card->queries;
    for (unsigned i = 0; i < queries->len; i++)
        add_query_row(grid, candidate->sketch, &g_array_index(queries, TvQueryScore, i));
}

TvGrid *tv_report_schema_table(TvReport *report)
{
    return tv_report_table(report, "schema", ">cost", ">size", ">growth", ">paths", ">dir_edge",
                           ">all_edge", ">req_colls", "", NULL);
}

void tv_report_schema_row(TvGrid *grid, const TvCandidate *candidate, const char *remark)
{
    const TvScorecard *card = candidate->card;
    g_autofree char *size = size_text(candidate->sketch->bytes);
    tv_grid_add(grid, "%s", candidate->schema->name);
    add_cost(grid, card->time);
    tv_grid_add(grid, "%s", size);
    tv_grid_add(grid, "%.1fx", candidate->growth);
    double scores[] = {card->paths, card->dir_edge, card->all_edge, card->req_colls};
    for (size_t i = 0; i < G_N_ELEMENTS(scores); i++)
        tv_grid_add(grid, "%.2f", scores[i]);
    tv_grid_add(grid, "%s", remark);
}

void tv_note_shortcomings(TvContext *context, const TvCandidate *candidate)
{
    const char *name = candidate->schema->name;
    for (unsigned i = 0; i < candidate->card->queries->len; i++) {
        const TvAccess *access = g_array_index(candidate->card->queries, TvQueryScore, i).access;
        const TvFactsTable *missing = tv_missing_table(candidate->sketch, access);
        if (missing != NULL)
            tv_context_note(context, "%s is unanswerable under \"%s\", which leaves out \"%s\"",
                            access->query->name, name, missing->name);
    }
    for (unsigned i = 0; i < candidate->sketch->outlines->len; i++) {
        const TvOutline *outline = candidate->sketch->outlines->pdata[i];
        g_autofree char *size = size_text(outline->largest);
        if (outline->largest > TV_MOST_BSON_BYTES)
            tv_context_note(context,
                            "under \"%s\", a document of \"%s\" may reach %s, and MongoDB's limit "
                            "is 16 MiB",
                            name, tv_spot_name(outline->root), size);
    }
}
