#include "check/result.h"

#include "check/story.h"
#include "format/report_value.h"

static const char *const verdicts[] = {
    [TV_VERDICT_HOLDS] = "holds",
    [TV_VERDICT_INCOMPLETE] = "incomplete",
    [TV_VERDICT_COUNTEREXAMPLE] = "counterexample",
};

static const char *const reasons[TV_REASON_COUNT] = {
    [TV_REASON_NULL_KEY] = "null key",
    [TV_REASON_SAME_KEY] = "duplicate key",
    [TV_REASON_EXPRESSION] = "cannot be computed",
    [TV_REASON_TYPE] = "wrong type",
    [TV_REASON_REQUIRED] = "required",
    [TV_REASON_RULE] = "rule",
    [TV_REASON_SAME_IDENTITY] = "duplicate identity",
    [TV_REASON_BACKDATED] = "backdated",
    [TV_REASON_UNRESOLVED] = "unresolved",
    [TV_REASON_EDITED] = "edited",
};

static const TvAssertion *assertion_of(const TvModel *model, unsigned property)
{
    return property < TV_PROPERTY_COUNT ? NULL
                                        : model->assertions->pdata[property - TV_PROPERTY_COUNT];
}

const char *tv_property_name(const TvModel *model, unsigned property)
{
    return property < TV_PROPERTY_COUNT ? tv_properties[property].name
                                        : assertion_of(model, property)->name;
}

/* Where no row of a table can be loaded, a search that finds nothing shows nothing. */
static void doubt_vacuous(TvSearchOutcome *outcome, TvContext *context)
{
    const TvModel *model = outcome->model;
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        if (input->is_usable)
            continue;
        tv_context_note(context,
                        "no row of %s was found that passes all its rules; if some can, name a "
                        "valid value in the rule: \"... or COLUMN = 'VALUE'\"",
                        input->name);
        for (unsigned j = 0; j < TV_PROPERTY_COUNT + model->assertions->len; j++)
            if (outcome->findings[j].verdict != TV_VERDICT_COUNTEREXAMPLE)
                outcome->findings[j] = (TvFinding){.verdict = TV_VERDICT_INCOMPLETE, .changes = -1};
    }
}

static json_t *finding_to_json(TvSearchOutcome *outcome, TvPlayer *player, unsigned property)
{
    TvFinding *finding = &outcome->findings[property];
    const TvAssertion *assertion = assertion_of(outcome->model, property);
    json_t *json = json_pack(
        "{ss so s[] so}", "verdict", verdicts[finding->verdict], assertion ? "query" : "meaning",
        tv_json_text(assertion ? assertion->sql : tv_properties[property].meaning), "trace",
        "changes", finding->changes < 0 ? json_null() : json_integer(finding->changes));
    if (finding->verdict == TV_VERDICT_COUNTEREXAMPLE) {
        tv_history_trim(&finding->history, player, property);
        json_object_set_new(json, "cells", json_integer(finding->cells));
        json_object_set_new(json, "trace", tv_history_tell(&finding->history, player));
    }
    return json;
}

static json_t *domains_to_json(const TvModel *model)
{
    json_t *tables = json_object();
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        json_t *columns = json_object();
        for (unsigned j = 0; j < input->table->column_count; j++) {
            const GArray *domain = input->domains[j].values;
            g_autoptr(json_t) values = json_array();
            for (unsigned k = 0; k < domain->len; k++)
                json_array_append_new(values, tv_value_to_json(&g_array_index(domain, TvValue, k)));
            if (domain->len > 0)
                json_object_set(columns, input->table->columns[j].name, values);
        }
        json_object_set_new(tables, input->name, columns);
    }
    return tables;
}

static int compare_firings(const void *left, const void *right)
{
    const TvFiring *first = left;
    const TvFiring *second = right;
    if (first->star != second->star)
        return first->star->number < second->star->number ? -1 : 1;
    if (first->reason != second->reason)
        return first->reason < second->reason ? -1 : 1;
    return g_strcmp0(first->subject, second->subject);
}

/* Every rule and required field is listed, even if it never fired. */
static json_t *firings_to_json(const TvSearchOutcome *outcome, bool is_whole, TvContext *context)
{
    const GPtrArray *stars = outcome->model->etl->stars;
    for (unsigned i = 0; is_whole && i < stars->len; i++) {
        const TvStar *star = stars->pdata[i];
        for (unsigned j = 0; j < star->rule_count; j++)
            tv_firings_add(outcome->firings, (TvFiring){star, TV_REASON_RULE, star->rules[j].name});
        for (unsigned j = 0; j < star->field_count; j++)
            if (star->fields[j].required)
                tv_firings_add(outcome->firings,
                               (TvFiring){star, TV_REASON_REQUIRED, star->fields[j].name});
    }
    g_array_sort(outcome->firings, compare_firings);
    json_t *list = json_array();
    for (unsigned i = 0; i < outcome->firings->len; i++) {
        TvFiring firing = g_array_index(outcome->firings, TvFiring, i);
        if (firing.count == 0 && firing.reason == TV_REASON_RULE && outcome->limit == NULL)
            tv_context_note(context, "no row that was tried broke the rule %s of %s",
                            firing.subject, firing.star->name);
        json_array_append_new(
            list, json_pack("{so ss so so}", "table", tv_json_text(firing.star->name), "reason",
                            reasons[firing.reason], "subject", tv_json_text(firing.subject),
                            "count", tv_json_count(firing.count)));
    }
    return list;
}

static void add_counts(json_t *result, const TvSearchOutcome *outcome, TvContext *context)
{
    TvPartCounts total = {0};
    json_t *parts = json_array();
    for (unsigned i = 0; i < outcome->parts->len; i++) {
        const TvPart *part = outcome->parts->pdata[i];
        TvPartCounts counts = outcome->counts[i];
        total.histories += counts.histories;
        total.states += counts.states;
        json_array_append_new(parts, json_pack("{so so so}", "name", tv_json_text(part->name),
                                               "histories", tv_json_count(counts.histories),
                                               "states", tv_json_count(counts.states)));
        if (part->assertion >= 0 && !part->is_narrow && counts.filled == 0 &&
            outcome->findings[TV_PROPERTY_COUNT + part->assertion].verdict == TV_VERDICT_HOLDS)
            tv_context_note(context, "the tables that \"%s\" reads were empty in every history",
                            part->name);
    }
    json_object_set_new(result, "states", tv_json_count(total.states));
    json_object_set_new(result, "histories", tv_json_count(total.histories));
    json_object_set_new(result, "parts", parts);
}

/* Whether a history within the other bounds may alter more cells than are allowed. */
static bool is_narrowed_by_cells(const TvModel *model)
{
    unsigned widest = 0;
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        unsigned read = 0;
        for (unsigned j = 0; j < input->table->column_count; j++)
            read += input->domains[j].values->len > 0;
        widest = MAX(widest, read);
    }
    return model->scope.cells < model->scope.changes * widest;
}

json_t *tv_search_outcome_to_json(TvSearchOutcome *outcome, TvSearchOptions options,
                                  TvContext *context, GError **error)
{
    const TvModel *model = outcome->model;
    g_autoptr(TvPlayer) player = tv_player_new(model, context, error);
    if (player == NULL)
        return NULL;
    doubt_vacuous(outcome, context);
    TvCheckVerdict verdict = TV_VERDICT_HOLDS;
    json_t *properties = json_object();
    json_t *assertions = json_object();
    for (unsigned i = 0; i < TV_PROPERTY_COUNT + model->assertions->len; i++) {
        bool is_built_in = i < TV_PROPERTY_COUNT;
        if (is_built_in && !options.built_in &&
            outcome->findings[i].verdict != TV_VERDICT_COUNTEREXAMPLE)
            continue;
        verdict = MAX(verdict, outcome->findings[i].verdict);
        json_object_set_new(is_built_in ? properties : assertions, tv_property_name(model, i),
                            finding_to_json(outcome, player, i));
    }
    TvScope scope = model->scope;
    json_t *result = json_pack(
        "{ss so s{si si si si si} so so so so so so}", "verdict", verdicts[verdict], "limit",
        tv_json_text(outcome->limit), "scope", "keys", scope.keys, "values", scope.values, "loads",
        scope.loads, "changes", scope.changes, "cells", scope.cells, "assertions", assertions,
        "properties", properties, "domains", domains_to_json(model), "quarantined",
        firings_to_json(outcome, options.built_in, context), "tasks",
        tv_graph_to_json(model->graph), "run", tv_whole_run_tell(player));
    json_object_set_new(result, "narrowed_by_cells", json_boolean(is_narrowed_by_cells(model)));
    json_object_set_new(result, "reduced", json_boolean(options.reduce));
    add_counts(result, outcome, context);
    return result;
}
