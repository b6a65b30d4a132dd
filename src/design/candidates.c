#include "design/candidates.h"

#include "design/naming.h"

#include <math.h>

const char *const tv_generator_names[] = {"flat", "stanescu",     "zhao", "karnitis",
                                          "jia",  TV_SEARCH_NAME, NULL};

/* In the order of their names. */
static const struct {
    TvSketch *(*generate)(const TvRuleInput *input);
    const char *rule;
} generators[] = {
    {tv_rule_flat, "one collection a table"},
    {tv_rule_stanescu,
     "a table that nothing references goes inside each of its one or two parents"},
    {tv_rule_zhao, "a table that nothing references holds all that it references"},
    {tv_rule_karnitis, "each focus table holds every table that it can reach"},
    {tv_rule_jia,
     "a child that is often joined, and not big or often written, moves into its parent"},
    {NULL, "a search over trees for what serves this workload best within the budget"},
};

static void score(TvCandidate *candidate, const TvRuleInput *input, TvGoal goal)
{
    double flat = 0;
    for (unsigned i = 0; i < input->facts->tables->len; i++) {
        const TvFactsTable *table = input->facts->tables->pdata[i];
        flat += table->is_migrated ? table->rows * (table->row_bytes + table->id_bytes) : 0;
    }
    candidate->card = tv_scorecard_new(candidate->sketch, input->demand, goal.weights);
    candidate->growth = flat > 0 ? candidate->sketch->bytes / flat : 1;
    candidate->fits = candidate->sketch->bytes <= flat * goal.max_growth + 0.5;
}

static TvCandidate *propose(unsigned generator, const TvSketch *sketch, const TvRuleInput *input,
                            TvGoal goal)
{
    TvCandidate *candidate = g_new(TvCandidate, 1);
    *candidate = (TvCandidate){.rule = generators[generator].rule,
                               .sketch = tv_sketch_copy(sketch),
                               .new_links = g_ptr_array_new()};
    tv_choose_indexes(candidate->sketch, input->demand);
    candidate->schema =
        tv_sketch_to_schema(candidate->sketch, tv_generator_names[generator], candidate->new_links);
    score(candidate, input, goal);
    return candidate;
}

static int compare_figures(double one, double other)
{
    return fabs(one - other) <= 1e-9 * MAX(one, other) ? 0 : (one > other) - (one < other);
}

static int best_first(const void *left, const void *right, void *data)
{
    const TvCandidate *one = *(const TvCandidate *const *)left;
    const TvCandidate *other = *(const TvCandidate *const *)right;
    bool by_paths = ((const TvGoal *)data)->objective == TV_OBJECTIVE_PATHS;
    int orders[] = {
        other->fits - one->fits,
        by_paths ? compare_figures(other->card->paths, one->card->paths) : 0,
        by_paths ? compare_figures(other->card->req_colls, one->card->req_colls)
                 : compare_figures(one->card->time, other->card->time),
        compare_figures(one->sketch->bytes, other->sketch->bytes),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return 0;
}

GPtrArray *tv_candidates_generate(const TvRuleInput *input, TvGoal goal)
{
    g_autoptr(GPtrArray) rivals = g_ptr_array_new_with_free_func((GDestroyNotify)tv_sketch_free);
    GPtrArray *candidates = g_ptr_array_new_with_free_func((GDestroyNotify)tv_candidate_free);
    for (unsigned i = 0; generators[i].generate != NULL; i++) {
        g_autoptr(TvSketch) sketch = generators[i].generate(input);
        g_ptr_array_add(rivals, tv_sketch_copy(sketch));
        g_ptr_array_add(candidates, propose(i, sketch, input, goal));
    }
    g_autoptr(TvSketch) found = tv_search(rivals, input->demand, goal);
    g_ptr_array_insert(candidates, 0, propose(rivals->len, found, input, goal));
    g_ptr_array_sort_with_data(candidates, best_first, &goal);
    return candidates;
}

TvCandidate *tv_candidate_of_layout(TvLayout *layout, const TvRuleInput *input, TvGoal goal)
{
    TvCandidate *candidate = g_new(TvCandidate, 1);
    *candidate = (TvCandidate){.schema = layout->schema,
                               .layout = layout,
                               .sketch = tv_sketch_of_layout(input->facts, layout),
                               .new_links = g_ptr_array_new()};
    score(candidate, input, goal);
    return candidate;
}

void tv_candidate_free(TvCandidate *candidate)
{
    tv_scorecard_free(candidate->card);
    tv_sketch_free(candidate->sketch);
    if (candidate->layout != NULL)
        tv_layout_free(candidate->layout);
    else
        tv_schema_free(candidate->schema);
    g_ptr_array_unref(candidate->new_links);
    g_free(candidate);
}

const TvCandidate *tv_candidates_find(const GPtrArray *candidates, const char *name)
{
    for (unsigned i = 0; i < candidates->len; i++) {
        const TvCandidate *candidate = candidates->pdata[i];
        if (g_ascii_strcasecmp(candidate->schema->name, name) == 0)
            return candidate;
    }
    return NULL;
}
