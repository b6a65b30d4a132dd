#include "run/study.h"

#include "project/workload_spec.h"
#include "sql/view.h"

static bool read_goal(const TvSession *session, TvGoal *goal, GError **error)
{
    int objective = TV_OBJECTIVE_COST;
    goal->max_growth = TV_DEFAULT_GROWTH;
    if (!tv_call_choice(session->call, "objective", TV_KEYS("cost", "paths"), &objective, error) ||
        !tv_call_number(session->call, "max-growth", &goal->max_growth, error) ||
        !tv_project_weights(session->project, &goal->weights, error))
        return false;
    goal->objective = (TvObjective)objective;
    if (goal->max_growth >= 1)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "--max-growth must be at least 1");
    return tv_error_hint(error, "it is a multiple of the size of one collection a table");
}

static TvFactsTable *find_table(const TvFacts *facts, const char *name, GError **error)
{
    const TvTable *table = tv_catalog_find_table(facts->catalog, name, error);
    return table != NULL ? tv_facts_table(facts, table) : NULL;
}

static bool add_focus(TvStudy *study, const char *name, GError **error)
{
    TvFactsTable *table = find_table(study->facts, name, error);
    if (table != NULL && !g_ptr_array_find(study->focus, table, NULL))
        g_ptr_array_add(study->focus, table);
    return table != NULL;
}

static bool add_frequent_join(TvStudy *study, const char *pair, GError **error)
{
    g_auto(GStrv) names = g_strsplit(pair, "/", 2);
    if (g_strv_length(names) != 2)
        return tv_fail(error, TV_ERROR_INPUT, "--frequent-join must be written as parent/child");
    const TvFactsTable *one = find_table(study->facts, names[0], error);
    const TvFactsTable *other = one ? find_table(study->facts, names[1], error) : NULL;
    if (other == NULL)
        return false;
    for (unsigned i = 0; i < one->ways->len; i++) {
        TvWay *way = one->ways->pdata[i];
        if (way->to != other)
            continue;
        g_ptr_array_add(study->frequent_joins, way->goes_down ? way : way->back);
        return true;
    }
    return tv_fail(error, TV_ERROR_INPUT, "no link joins \"%s\" and \"%s\"", one->name,
                   other->name);
}

static bool read_each(TvStudy *study, const TvCall *call, const char *option,
                      bool (*add)(TvStudy *, const char *, GError **), GError **error)
{
    for (const char *const *value = tv_call_values(call, option); *value != NULL; value++) {
        g_auto(GStrv) items = g_strsplit(*value, ",", -1);
        for (char **item = items; *item != NULL; item++)
            if (!add(study, g_strstrip(*item), error))
                return false;
    }
    return true;
}

static bool fail_unusable(const TvWorkload *workload, GError **error)
{
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvQuery *query = workload->queries->pdata[i];
        if (query->problem == NULL)
            continue;
        g_propagate_error(error, g_error_copy(query->problem));
        return tv_error_prefix(error, "no statement of the workload can be used");
    }
    return tv_fail(error, TV_ERROR_INPUT, "no statement of the workload names a table");
}

static bool has_valid_statement(const TvWorkload *workload)
{
    for (unsigned i = 0; i < workload->queries->len; i++)
        if (((const TvQuery *)workload->queries->pdata[i])->plan != NULL)
            return true;
    return false;
}

/* So far, only the project's own schemas have asked for a view. */
static bool is_stored(const TvTable *view, const void *facts)
{
    return tv_facts_table(facts, view)->is_wanted;
}

static bool read_demand(TvStudy *study, const TvSession *session, TvStudySpec spec, GError **error)
{
    const char *const *files = tv_call_values(session->call, "workload");
    bool needed = spec.needs_workload || *files != NULL ||
                  tv_project_section(session->project, "workload") != NULL;
    study->workload = needed ? tv_project_workload(session->project, files, session->catalog, error)
                             : tv_workload_new();
    if (study->workload == NULL)
        return false;
    for (unsigned i = 0; i < study->workload->queries->len; i++)
        if (!tv_query_expand_views(study->workload->queries->pdata[i], session->catalog, is_stored,
                                   study->facts, error))
            return false;
    study->demand = tv_demand_new(study->workload, study->facts, session->context);
    study->input = (TvRuleInput){study->facts, study->demand, study->focus, study->frequent_joins};
    return !needed || study->demand->len > 0 ||
           (spec.may_serve_nothing && has_valid_statement(study->workload)) ||
           fail_unusable(study->workload, error);
}

TvCandidate *tv_study_score(const TvStudy *study, const TvSession *session, const TvSchema *schema,
                            GError **error)
{
    TvLayout *layout = tv_session_lay_out(session, schema, error);
    return layout != NULL ? tv_candidate_of_layout(layout, &study->input, study->goal) : NULL;
}

static bool choose_own(const TvSession *session, GPtrArray *schemas, GError **error)
{
    const char *name = tv_call_option(session->call, "schema");
    if (name == NULL) {
        g_ptr_array_extend(schemas, session->project->schemas, NULL, NULL);
        return true;
    }
    g_ptr_array_add(schemas, (void *)tv_project_find_schema(session->project, name, error));
    return schemas->pdata[0] != NULL;
}

static bool want_own(TvStudy *study, const TvSession *session, const GPtrArray *own, GError **error)
{
    for (unsigned i = 0; i < own->len; i++) {
        g_autoptr(TvLayout) layout = tv_session_lay_out(session, own->pdata[i], error);
        if (layout == NULL)
            return false;
        tv_facts_want_layout(study->facts, layout);
    }
    return true;
}

static bool gather(TvStudy *study, const TvSession *session, const GPtrArray *own, GError **error)
{
    if (!tv_facts_gather(study->facts, session->context, error))
        return false;
    if (study->facts->is_assumed)
        tv_context_note(session->context,
                        "every table is empty, so sizes and costs are for made-up "
                        "data: 1,000 rows a table, and 4 rows for each parent");
    for (unsigned i = 0; i < own->len; i++) {
        TvCandidate *candidate = tv_study_score(study, session, own->pdata[i], error);
        if (candidate == NULL)
            return false;
        g_ptr_array_add(study->own, candidate);
    }
    return true;
}

TvStudy *tv_study_new(TvSession *session, TvStudySpec spec, GError **error)
{
    g_autoptr(TvStudy) study = g_new(TvStudy, 1);
    *study = (TvStudy){.facts = tv_facts_new(session->catalog, spec.skip),
                       .focus = g_ptr_array_new(),
                       .frequent_joins = g_ptr_array_new(),
                       .own = g_ptr_array_new_with_free_func((GDestroyNotify)tv_candidate_free)};
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    if (!read_goal(session, &study->goal, error) ||
        !read_each(study, session->call, "focus", add_focus, error) ||
        !read_each(study, session->call, "frequent-join", add_frequent_join, error) ||
        (spec.with_own_schemas && !choose_own(session, own, error)) ||
        !want_own(study, session, own, error) || !read_demand(study, session, spec, error))
        return NULL;
    if (spec.reads_nothing)
        tv_facts_assume(study->facts);
    else if (!gather(study, session, own, error))
        return NULL;
    return g_steal_pointer(&study);
}

void tv_study_free(TvStudy *study)
{
    g_ptr_array_unref(study->own);
    g_ptr_array_unref(study->frequent_joins);
    g_ptr_array_unref(study->focus);
    g_clear_pointer(&study->demand, g_array_unref);
    tv_facts_free(study->facts);
    g_clear_pointer(&study->workload, tv_workload_free);
    g_free(study);
}
