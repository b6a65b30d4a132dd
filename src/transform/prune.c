/* Turns the outputs of derived tables that nothing reads into NULL, so that their columns are not
 * read either. */
#include "sql/walk.h"
#include "transform/shortcuts.h"

static bool note_column(const TvExpr *expr, void *used)
{
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table == NULL)
        g_hash_table_add(used, expr->relation->select->outputs->pdata[expr->column]);
    return true;
}

static void note_select(const TvSelect *select, void *used)
{
    tv_select_walk_exprs(select, note_column, used);
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        if (key->output >= 0)
            g_hash_table_add(used, select->outputs->pdata[key->output]);
    }
}

/* Returns whether any was dropped. */
static bool drop_unused(TvPlan *plan, const TvSelect *select, GHashTable *used)
{
    bool dropped = false;
    if (select == NULL || select->kind != TV_SELECT_PLAIN || select->distinct || select->grouped)
        return false;
    for (unsigned i = 0; i < select->outputs->len; i++) {
        TvOutput *output = select->outputs->pdata[i];
        if (g_hash_table_contains(used, output) || output->expr->kind == TV_EXPR_LITERAL)
            continue;
        output->expr = tv_plan_literal(plan, tv_null(), output->expr->at);
        dropped = true;
    }
    return dropped;
}

void tv_plan_prune(TvPlan *plan)
{
    for (bool dropped = true; dropped;) {
        g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
        tv_select_walk(plan->select, note_select, used);
        dropped = false;
        for (unsigned i = 0; i < plan->relations->len; i++)
            dropped |= drop_unused(plan, ((TvRelation *)plan->relations->pdata[i])->select, used);
    }
}
