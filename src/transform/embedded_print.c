/* An embedded query's SQL, and the columns that its tables must hold for it. */
#include "sql/walk.h"
#include "transform/computing.h"
#include "transform/embedding.h"

typedef struct {
    TvEmbedded *embedded;
    GHashTable *terms; /* of indexes: those that are not yet printed */
    TvComputing computing;
} Printing;

static unsigned hold_table(TvEmbedded *embedded, const TvTable *table)
{
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (((TvHeldTable *)embedded->tables->pdata[i])->table == table)
            return i;
    TvHeldTable held = {table, g_array_new(FALSE, FALSE, sizeof(TvHeldColumn))};
    g_ptr_array_add(embedded->tables, g_memdup2(&held, sizeof held));
    return embedded->tables->len - 1;
}

static unsigned hold_column(TvEmbedded *embedded, const TvTable *table, TvHeldColumn wanted)
{
    unsigned number = hold_table(embedded, table);
    GArray *columns = ((TvHeldTable *)embedded->tables->pdata[number])->columns;
    for (unsigned i = 0; i < columns->len; i++) {
        TvHeldColumn held = g_array_index(columns, TvHeldColumn, i);
        if (held.column == wanted.column && held.form == wanted.form)
            return i;
    }
    return g_array_append_val(columns, wanted)->len - 1;
}

static bool print_table(GString *out, const TvRelation *relation, void *data)
{
    if (relation->table != NULL)
        g_string_append_printf(out, "t%u",
                               hold_table(((Printing *)data)->embedded, relation->table));
    return relation->table != NULL;
}

static bool is_column(const TvExpr *expr, void *data G_GNUC_UNUSED)
{
    return expr->kind == TV_EXPR_COLUMN;
}

static void print_column(GString *out, const TvExpr *expr, TvDecimalForm form, void *data)
{
    Printing *printing = data;
    const TvRelation *relation = expr->relation;
    if (relation->table != NULL)
        g_string_append_printf(
            out, "r%u.s%u", relation->number,
            hold_column(printing->embedded, relation->table, (TvHeldColumn){expr->column, form}));
    else if (form == TV_FORM_EXACT && tv_forms_are_doubled(relation->select))
        g_string_append_printf(out, "r%u.c%u", relation->number,
                               relation->select->outputs->len + expr->column);
    else if (tv_computing_converts(expr, form))
        tv_computing_print_site(&printing->computing, out, expr, form, true);
    else
        tv_computing_pass(&printing->computing, out, expr);
}

/* SQLite passes an argument's collation on to the result, so there it is taken back. */
static const char *collation_after(const TvPlan *plan, const TvExpr *expr, const char *sql)
{
    TvKind kind = expr->type.kind;
    if (kind == TV_INTERVAL)
        return " COLLATE " TV_INTERVAL_COLLATION;
    if (kind == TV_JSON && plan->dialect != TV_DIALECT_SQLITE)
        return " COLLATE " TV_JSON_COLLATION;
    bool may_be_text = kind != TV_BOOLEAN && kind != TV_INTEGER && kind != TV_FLOAT;
    return may_be_text && !tv_expr_is_call(expr, TV_FN_ROW) &&
                   (strstr(sql, TV_INTERVAL_COLLATION) || strstr(sql, TV_JSON_COLLATION))
               ? " COLLATE BINARY"
               : "";
}

static bool print_expr(GString *out, const TvExpr *expr, void *data)
{
    Printing *printing = data;
    const TvExpr *bare = expr;
    void *found = NULL;
    size_t start = out->len;
    TvDecimalForm form = tv_forms_unmark(&bare);
    g_hash_table_steal_extended(printing->terms, bare, NULL, &found);
    bool printed = tv_computing_print(&printing->computing, out, expr);
    if (printed && form != TV_FORM_ORDERED && !tv_expr_is_call(bare, TV_FN_COLLATE))
        g_string_append(out, collation_after(printing->embedded->plan, bare, out->str + start));
    TvHeldIndex *index = found;
    if (printed && index != NULL) {
        index->table = hold_table(printing->embedded, index->relation->table);
        tv_held_index_add_term(index, out->str + start);
    }
    return printed;
}

static const TvSelect *mark_select(const TvSelect *select, void *printing)
{
    return tv_forms_of_select(&((Printing *)printing)->embedded->forms, select);
}

bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error)
{
    g_autoptr(GHashTable) terms = tv_embedded_choose_indexes(embedded);
    Printing printing = {embedded, terms};
    embedded->forms.plan = embedded->plan;
    printing.computing = (TvComputing){{TV_DIALECT_SQLITE, .expr = print_expr, .table = print_table,
                                        .data = &printing, .select = mark_select},
                                       is_column,
                                       print_column,
                                       &embedded->sites,
                                       &embedded->forms};
    bool printed = tv_print_select(sql, embedded->plan->select, &printing.computing.printer, error);
    if (printing.computing.error == NULL)
        return printed;
    g_propagate_error(printed ? error : NULL, printing.computing.error);
    return false;
}
