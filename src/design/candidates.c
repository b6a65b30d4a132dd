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

static double flat_bytes(const TvFacts *facts)
{
    double flat = 0;
    for (unsigned i = 0; i < facts->tables->len; i++) {
        const TvFactsTable *table = facts->tables->pdata[i];
        flat += table->is_migrated ? table->rows * (table->row_bytes + table->id_bytes) : 0;
    }
    return flat;
}

static bool fits(const TvSketch *sketch, TvGoal goal)
{
    return sketch->bytes <= flat_bytes(sketch->facts) * goal.max_growth + 0.5;
}

static void score(TvCandidate *candidate, const TvRuleInput *input, TvGoal goal)
{
    double flat = flat_bytes(input->facts);
    candidate->card = tv_scorecard_new(candidate->sketch, input->demand, goal.weights);
    candidate->growth = flat > 0 ? candidate->sketch->bytes / flat : 1;
    candidate->fits = fits(candidate->sketch, goal);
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

static GPtrArray *follow_rules(const TvRuleInput *input)
{
    GPtrArray *sketches = g_ptr_array_new_with_free_func((GDestroyNotify)tv_sketch_free);
    for (unsigned i = 0; generators[i].generate != NULL; i++) {
        g_autoptr(TvSketch) sketch = generators[i].generate(input);
        g_ptr_array_add(sketches, tv_sketch_copy(sketch));
    }
    return sketches;
}

/* The search comes first, and so wins a tie. */
static GPtrArray *rank(const TvRuleInput *input, TvGoal goal, bool with_oversized)
{
    g_autoptr(GPtrArray) rivals = follow_rules(input);
    g_autoptr(TvSketch) found = tv_search(rivals, input->demand, goal);
    GPtrArray *candidates = g_ptr_array_new_with_free_func((GDestroyNotify)tv_candidate_free);
    g_ptr_array_add(candidates, propose(rivals->len, found, input, goal));
    for (unsigned i = 0; rivals->len > 0; i++) {
        g_autoptr(TvSketch) rival = g_ptr_array_steal_index(rivals, 0);
        if (with_oversized || fits(rival, goal))
            g_ptr_array_add(candidates, propose(i, rival, input, goal));
    }
    g_ptr_array_sort_with_data(candidates, best_first, &goal);
    return candidates;
}

GPtrArray *tv_candidates_generate(const TvRuleInput *input, TvGoal goal)
{
    return rank(input, goal, true);
}

TvCandidate *tv_candidate_generate(const TvRuleInput *input, TvGoal goal, const char *generator)
{
    for (unsigned i = 0; generators[i].generate != NULL; i++) {
        if (g_strcmp0(generator, tv_generator_names[i]) != 0)
            continue;
        g_autoptr(TvSketch) sketch = generators[i].generate(input);
        return propose(i, sketch, input, goal);
    }
    g_autoptr(GPtrArray) candidates = rank(input, goal, false);
    unsigned chosen = 0;
    if (generator != NULL)
        g_ptr_array_find(candidates, tv_candidates_find(candidates, generator), &chosen);
    return g_ptr_array_steal_index(candidates, chosen);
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
