/* Which of a layout's nodes have all the rows that a query wants of a table. */
#include "translate/flow.h"

#include "model/key.h"

static const TvNode *filter_above(const TvNode *node)
{
    while (node != NULL && node->where_slot < 0)
        node = node->parent;
    return node;
}

/* Whether the query's `condition` on a column leaves only rows that meet `required`. */
static bool implies(TvTranslator *t, const TvExpr *condition, const TvRelation *relation,
                    const TvExpr *required)
{
    if (required->kind != TV_EXPR_CALL || condition->kind != TV_EXPR_CALL ||
        required->function < TV_FN_EQUAL || required->function > TV_FN_GREATER_EQUAL ||
        required->args[0]->kind != TV_EXPR_COLUMN || required->args[1]->kind != TV_EXPR_LITERAL)
        return false;
    TvFunction wanted = required->function;
    TvFunction given = condition->function;
    bool upper = wanted == TV_FN_LESS || wanted == TV_FN_LESS_EQUAL;
    unsigned side = given == TV_FN_BETWEEN && upper ? 2 : 1;
    given = given != TV_FN_BETWEEN ? given : upper ? TV_FN_LESS_EQUAL : TV_FN_GREATER_EQUAL;
    if (given < TV_FN_EQUAL || given > TV_FN_GREATER_EQUAL ||
        condition->args[0]->relation != relation ||
        condition->args[0]->column != required->args[0]->column ||
        condition->args[side]->kind != TV_EXPR_LITERAL)
        return false;
    TvTerm column = tv_term_column(t, relation->table, required->args[0]->column, "c", "us");
    TvComparison stated =
        tv_comparison(t, given, column, tv_term_constant(t, condition->args[side]->value));
    if (stated.left.path == NULL || stated.right.constant == NULL || column.form == TV_FORM_ANY ||
        (column.form == TV_FORM_TEXT && wanted > TV_FN_NOT_EQUAL))
        return false;
    int order =
        tv_value_compare(stated.right.constant, &required->args[1]->value) * (upper ? -1 : 1);
    given = stated.function;
    if (wanted <= TV_FN_NOT_EQUAL)
        return given == wanted && order == 0;
    bool strict = given == TV_FN_LESS || given == TV_FN_GREATER;
    bool same_way =
        given == TV_FN_EQUAL || (given != TV_FN_NOT_EQUAL && (given < TV_FN_GREATER) == upper);
    return same_way && (order > 0 || (order == 0 && (strict || wanted == TV_FN_LESS_EQUAL ||
                                                     wanted == TV_FN_GREATER_EQUAL)));
}

static bool keeps_wanted_rows(TvTranslator *t, const TvNode *root, const TvRelation *relation,
                              TvList conditions)
{
    if (root->where_slot < 0)
        return true;
    g_autoptr(TvPlan) plan =
        tv_plan_new_expression(root->tree->where.text, root->tree->where.at, root->table, NULL);
    TvList required = plan ? tv_conjuncts(t, plan->expr) : (TvList){0};
    for (unsigned i = 0; i < required.count; i++) {
        bool implied = false;
        for (unsigned j = 0; j < conditions.count; j++)
            implied = implied || implies(t, conditions.at[j], relation, required.at[i]);
        if (!implied)
            return false;
    }
    return plan != NULL;
}

/* Sources let rows break a foreign key, as SQLite does by default, so the rows are asked too. */
static bool every_row_points(TvTranslator *t, const TvLink *link)
{
    const TvTable *table = link->table;
    if (!link->declared_by_source || !tv_table_keeps_constraints(table) ||
        !tv_table_keeps_constraints(link->target) || table->source != t->source)
        return false;
    for (unsigned i = 0; i < link->columns.count; i++) {
        unsigned own = link->columns.at[i];
        unsigned other = link->target_columns.at[i];
        if (tv_term_column(t, table, own, "c", "us").nullable ||
            !tv_are_stored_alike(t, table, own, link->target, other))
            return false;
    }
    bool holds = false;
    return t->failure == NULL && tv_survey_link(t->survey, link, &holds, &t->failure) && holds;
}

bool tv_node_has_every_row(TvTranslator *t, const TvNode *node)
{
    if (node->where_slot >= 0 || node->parent == NULL)
        return node->where_slot < 0;
    return node->points_to_parent && node->shape != TV_SHAPE_JUNCTION &&
           node->own_side.no_link == NULL && tv_node_has_every_row(t, node->parent) &&
           every_row_points(t, node->link);
}

static bool can_read_home(TvTranslator *t, const TvNode *home, const TvRelation *relation)
{
    const char *name = relation->table->name;
    t->at = relation->at;
    if (home == NULL)
        tv_refuse(t, "the schema leaves out table \"%s\"", name);
    else if (filter_above(home) != NULL)
        tv_refuse(t, "the schema filters out rows of \"%s\", by \"where: %s\"", name,
                  filter_above(home)->tree->where.text);
    else if (home->unattached == NULL && !tv_node_has_every_row(t, home))
        tv_refuse(t, "\"unattached: drop\" leaves out the rows of \"%s\" that no document holds",
                  name);
    return !tv_stopped(t);
}

TvList tv_table_sources(TvTranslator *t, const TvRelation *relation, TvList conditions)
{
    TvList whole = {0};
    TvList partial = {0};
    const GPtrArray *rooted = g_hash_table_lookup(t->roots->by_table, relation->table);
    for (unsigned i = 0; rooted != NULL && i < rooted->len; i++) {
        const TvCollection *collection = rooted->pdata[i];
        const TvNode *root = collection->root;
        if (collection->completes == NULL && keeps_wanted_rows(t, root, relation, conditions))
            tv_list_add(t, tv_node_holds(t, root, relation, true) ? &whole : &partial, root);
    }
    if (whole.count > 0 || partial.count > 0)
        return whole.count > 0 ? whole : partial;
    const TvNode *home = tv_layout_home(t->layout, relation->table);
    if (can_read_home(t, home, relation))
        tv_list_add(t, &whole, home);
    return whole;
}
