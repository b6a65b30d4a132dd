/* SQLite makes its own index only for an equality with a plain column, and never in a right or a
 * full join. These serve the other joins and correlated subqueries, which would be quadratic. */
#include "sql/walk.h"
#include "transform/embedding.h"

typedef struct {
    GPtrArray *indexes;
    GHashTable *terms;
    const TvSelect *select;
    GPtrArray *equalities; /* TvHeldIndex *: this select's, which have several terms */
} Choice;

static void free_index(void *index)
{
    g_string_free(((TvHeldIndex *)index)->terms, TRUE);
    g_free(index);
}

GPtrArray *tv_held_indexes_new(void)
{
    return g_ptr_array_new_with_free_func(free_index);
}

static TvHeldIndex *find_equality(const Choice *choice, const TvRelation *one,
                                  const TvRelation *other)
{
    for (unsigned i = 0; i < choice->equalities->len; i++) {
        TvHeldIndex *index = choice->equalities->pdata[i];
        if (index->relation == one && index->other == other)
            return index;
    }
    return NULL;
}

/* `is_equality` is for one that every pair must pass, which makes other indexes needless. */
static void consider(const Choice *choice, const TvExpr *side, const TvExpr *facing,
                     bool is_equality)
{
    g_autoptr(GPtrArray) own = tv_expr_relations(side);
    g_autoptr(GPtrArray) others = tv_expr_relations(facing);
    const TvRelation *relation = own->len == 1 ? own->pdata[0] : NULL;
    if (relation == NULL || relation->table == NULL || relation->owner != choice->select ||
        others->len == 0 || g_ptr_array_find(others, relation, NULL))
        return;
    TvHeldIndex *index = find_equality(choice, relation, others->pdata[0]);
    if (index != NULL && !is_equality)
        return;
    if (index == NULL) {
        index = g_new(TvHeldIndex, 1);
        *index = (TvHeldIndex){relation, others->pdata[0], .terms = g_string_new(NULL)};
        g_ptr_array_add(choice->indexes, index);
        if (is_equality)
            g_ptr_array_add(choice->equalities, index);
    }
    g_hash_table_insert(choice->terms, (void *)side, index);
}

static bool consider_comparison(const TvExpr *expr, void *choice)
{
    bool compares = expr->kind == TV_EXPR_CALL && expr->function >= TV_FN_EQUAL &&
                    expr->function <= TV_FN_GREATER_EQUAL && expr->function != TV_FN_NOT_EQUAL;
    if (compares || tv_expr_is_call(expr, TV_FN_BETWEEN))
        consider(choice, expr->args[0], expr->args[1], false);
    if (compares)
        consider(choice, expr->args[1], expr->args[0], false);
    return tv_expr_is_call(expr, TV_FN_AND) || tv_expr_is_call(expr, TV_FN_OR);
}

static void consider_select(const TvSelect *select, void *data)
{
    Choice *choice = data;
    g_autoptr(GPtrArray) conditions = tv_select_conjuncts(select);
    choice->select = select;
    g_ptr_array_set_size(choice->equalities, 0);
    for (unsigned i = 0; i < conditions->len; i++) {
        const TvExpr *condition = conditions->pdata[i];
        for (int side = 0; side < 2 && tv_expr_is_call(condition, TV_FN_EQUAL); side++)
            consider(choice, condition->args[side], condition->args[!side], true);
    }
    for (unsigned i = 0; i < conditions->len; i++)
        tv_expr_walk(conditions->pdata[i], consider_comparison, choice);
}

GHashTable *tv_embedded_choose_indexes(TvEmbedded *embedded)
{
    g_autoptr(GPtrArray) equalities = g_ptr_array_new();
    Choice choice = {embedded->indexes, g_hash_table_new(NULL, NULL), NULL, equalities};
    tv_select_walk(embedded->plan->select, consider_select, &choice);
    return choice.terms;
}

void tv_held_index_add_term(TvHeldIndex *index, const char *sql)
{
    g_autofree char *qualifier = g_strdup_printf("r%u.", index->relation->number);
    g_string_append_printf(index->terms, "%s%s", index->terms->len > 0 ? ", " : "", sql);
    g_string_replace(index->terms, qualifier, "", 0);
}

/* One may fail on a row that the query would never look at. The result is the same without it. */
void tv_embedded_create_indexes(TvEmbedded *embedded)
{
    for (unsigned i = 0; i < embedded->indexes->len; i++) {
        const TvHeldIndex *index = embedded->indexes->pdata[i];
        g_autofree char *sql =
            g_strdup_printf("CREATE INDEX i%u ON t%u (%s)", i, index->table, index->terms->str);
        tv_sqlite_execute(embedded->handle, sql, NULL);
        g_clear_error(&embedded->sites.error);
    }
    if (embedded->indexes->len > 0)
        tv_sqlite_execute(embedded->handle, "ANALYZE temp", NULL);
}
