#include "sql/bind.h"
#include "sql/parse.h"

static TvColumn *make_columns(TvPlan *plan, const GPtrArray *outputs)
{
    TvColumn *columns = tv_plan_alloc(plan, outputs->len * sizeof *columns);
    for (unsigned i = 0; i < outputs->len; i++) {
        const TvOutput *output = outputs->pdata[i];
        columns[i] = (TvColumn){.name = (char *)output->name, .type = output->type};
        if (output->expr != NULL && output->expr->kind == TV_EXPR_COLUMN) {
            const TvColumn *read = &output->expr->relation->columns[output->expr->column];
            columns[i].collation = read->collation;
            columns[i].declared_type = read->declared_type;
        }
    }
    return columns;
}

static bool rename_columns(TvBinder *binder, TvRelation *relation, const GPtrArray *names)
{
    if (names->len == 0)
        return true;
    if (names->len > relation->column_count)
        return tv_fail_at(binder->error, relation->at, "\"%s\" has %u columns, but %u names",
                          relation->alias, relation->column_count, names->len);
    TvColumn *columns = (TvColumn *)tv_arena_copy(&binder->plan->arena, relation->columns,
                                                  relation->column_count * sizeof *columns);
    for (unsigned i = 0; i < names->len; i++)
        columns[i].name = names->pdata[i];
    relation->columns = columns;
    return true;
}

bool tv_bind_relation(TvBinder *binder, TvRelation *relation, const GPtrArray *outputs)
{
    TvSelect *owner = binder->scope->select;
    for (unsigned i = 0; i < owner->relations->len && *relation->alias != '\0'; i++) {
        const TvRelation *other = owner->relations->pdata[i];
        bool distinct = other->table && relation->table && other->table != relation->table &&
                        strchr(relation->name, '.') != NULL;
        if (strcmp(other->alias, relation->alias) == 0 && !distinct) {
            tv_fail_at(binder->error, relation->at, "\"%s\" stands twice in FROM", relation->alias);
            return tv_error_hint(binder->error, "give each its own alias");
        }
    }
    relation->owner = owner;
    relation->number = binder->plan->relations->len;
    relation->columns = outputs ? make_columns(binder->plan, outputs) : relation->table->columns;
    relation->column_count = outputs ? outputs->len : relation->table->column_count;
    g_ptr_array_add(binder->plan->relations, relation);
    g_ptr_array_add(owner->relations, relation);
    return (relation->cte == NULL ||
            rename_columns(binder, relation, relation->cte->column_names)) &&
           rename_columns(binder, relation, relation->column_names) &&
           tv_bind_count(binder, relation->column_count / 16, relation->at);
}

static TvCte *find_cte(const TvBinder *binder, const char *name)
{
    for (const TvScope *scope = binder->scope; scope != NULL; scope = scope->outer)
        for (unsigned i = scope->cte_count; i > 0; i--) {
            TvCte *cte = scope->select->ctes->pdata[i - 1];
            if (tv_names_alike(cte->name, name))
                return cte;
        }
    return NULL;
}

static bool bind_cte_use(TvBinder *binder, TvRelation *relation)
{
    TvCte *cte = relation->cte;
    relation->kind = TV_RELATION_SELECT;
    relation->select = cte->select;
    for (TvScope *scope = binder->scope;
         cte->select->correlated && !g_ptr_array_find(scope->select->ctes, cte, NULL);
         scope = scope->outer)
        scope->select->correlated = true;
    /* A union has outputs only once both its sides are bound. */
    if (cte->select->outputs->len > 0)
        return tv_bind_relation(binder, relation, cte->select->outputs);
    cte->recursive = true;
    const TvScope *scope = binder->scope;
    while (scope != NULL && scope->select != cte->select->left)
        scope = scope->outer;
    if (scope != NULL || cte->select->left->outputs->len == 0)
        return tv_fail_at(binder->error, relation->at,
                          "\"%s\" can read itself only on the right of its UNION", cte->name);
    return tv_bind_relation(binder, relation, cte->select->left->outputs);
}

/* A view reads its own database, whatever the other sources and the datasets are called. */
static TvTable *find_beside_view(const TvBinder *binder, const char *name)
{
    const TvSource *source = binder->view != NULL ? binder->view->source : NULL;
    if (source == NULL || source->name == NULL)
        return NULL;
    g_autofree char *full = g_strconcat(source->name, ".", name, NULL);
    return tv_catalog_find_table(binder->catalog, full, NULL);
}

/* Applications often name the default schema, or the database, which the catalog leaves out. */
static TvTable *find_table(const TvBinder *binder, const char *name)
{
    TvTable *table = tv_catalog_find_table(binder->catalog, name, NULL);
    const char *dot = strchr(name, '.');
    if (table != NULL || dot == NULL)
        return table ? table : tv_catalog_find_table(binder->catalog, name, binder->error);
    g_autofree char *schema = g_strndup(name, (size_t)(dot - name));
    table = tv_catalog_find_table(binder->catalog, dot + 1, NULL);
    g_autofree char *database = g_strconcat("/", schema, NULL);
    if (table != NULL && (tv_names_alike(schema, "public") || tv_names_alike(schema, "main") ||
                          (table->source && table->source->shown &&
                           g_str_has_suffix(table->source->shown, database))))
        return table;
    return tv_catalog_find_table(binder->catalog, name, binder->error);
}

static TvSelect *parse_view(TvPlan *plan, const TvTable *view, const char *definition,
                            GError **error)
{
    TvSelect *statement = plan->select;
    TvPosition at = plan->at;
    g_autofree char *place = g_strconcat("view ", view->name, NULL);
    plan->at = (TvPosition){g_intern_string(place), 1, 1};
    TvSelect *select = tv_parse(plan, definition, error) ? plan->select : NULL;
    plan->select = statement;
    plan->at = at;
    return select;
}

/* A view sees none of the statement's names. */
static bool bind_view(TvBinder *binder, TvRelation *relation, const char *definition)
{
    const TvTable *view = g_steal_pointer(&relation->table);
    relation->kind = TV_RELATION_SELECT;
    relation->select = parse_view(binder->plan, view, definition, binder->error);
    TvScope *scope = g_steal_pointer(&binder->scope);
    const TvTable *outer = binder->view;
    binder->view = view;
    bool bound = relation->select != NULL && tv_bind_select(binder, relation->select);
    binder->view = outer;
    binder->scope = scope;
    for (unsigned i = relation->column_names->len; i < view->column_count; i++)
        g_ptr_array_add(relation->column_names, view->columns[i].name);
    return bound && tv_bind_relation(binder, relation, relation->select->outputs);
}

static bool bind_leaf(TvBinder *binder, TvRelation *relation)
{
    if (relation->kind == TV_RELATION_SELECT) {
        GPtrArray *visible = binder->scope->columns;
        binder->scope->columns = relation->lateral ? visible : NULL;
        bool bound = tv_bind_select(binder, relation->select);
        binder->scope->columns = visible;
        return bound && tv_bind_relation(binder, relation, relation->select->outputs);
    }
    if (relation != binder->plan->target)
        relation->cte = find_cte(binder, relation->name);
    if (relation->cte != NULL)
        return bind_cte_use(binder, relation);
    relation->table = find_beside_view(binder, relation->name);
    if (relation->table == NULL)
        relation->table = find_table(binder, relation->name);
    if (relation->table != NULL && !tv_table_check_readable(relation->table, binder->error))
        return false;
    const char *definition =
        binder->definitions ? g_hash_table_lookup(binder->definitions, relation->table) : NULL;
    if (definition != NULL)
        return bind_view(binder, relation, definition);
    return relation->table ? tv_bind_relation(binder, relation, NULL)
                           : tv_error_locate(binder->error, relation->at);
}

static void mark_nullable(TvRelation *relation)
{
    relation->nullable = true;
    if (relation->kind == TV_RELATION_JOIN) {
        mark_nullable(relation->left);
        mark_nullable(relation->right);
    }
}

static void list_common_names(TvRelation *join, const GPtrArray *left, const GPtrArray *right)
{
    for (unsigned i = 0; i < left->len; i++)
        for (unsigned j = 0; j < right->len; j++) {
            const char *name = ((const TvExpr *)left->pdata[i])->name;
            if (tv_names_alike(name, ((const TvExpr *)right->pdata[j])->name))
                g_ptr_array_add(join->using, (char *)name);
        }
}

/* Makes one column of the two that USING names, and returns their equality. */
static TvExpr *merge_column(TvBinder *binder, const TvRelation *join, unsigned position,
                            GPtrArray *left, GPtrArray *right)
{
    const char *name = join->using->pdata[position];
    TvExpr *pair[2] = {0};
    if (!tv_bind_find_column(binder, left, name, join->at, &pair[0]) ||
        !tv_bind_find_column(binder, right, name, join->at, &pair[1]))
        return NULL;
    if (pair[0] == NULL || pair[1] == NULL) {
        tv_fail_at(binder->error, join->at, "the %s side of the join has no column \"%s\"",
                   pair[0] ? "right" : "left", name);
        return NULL;
    }
    TvExpr *merged = pair[join->join == TV_JOIN_RIGHT];
    if (join->join == TV_JOIN_FULL) {
        merged = tv_bind_new_call(binder, TV_FN_COALESCE, pair, 2, join->at);
        if (merged == NULL)
            return NULL;
        merged->name = pair[0]->name;
    }
    /* SQLite leaves the column where it was; the others move it to the front. */
    unsigned place = 0;
    g_ptr_array_find(left, pair[0], &place);
    g_ptr_array_remove_index(left, place);
    g_ptr_array_insert(
        left, (int)(binder->plan->dialect == TV_DIALECT_SQLITE ? place : MIN(position, left->len)),
        merged);
    g_ptr_array_remove(right, pair[1]);
    return tv_bind_new_call(binder, TV_FN_EQUAL, pair, 2, join->at);
}

static bool bind_using(TvBinder *binder, TvRelation *join, GPtrArray *left, GPtrArray *right)
{
    if (join->natural)
        list_common_names(join, left, right);
    GPtrArray *terms = tv_plan_list(binder->plan);
    for (unsigned i = 0; i < join->using->len; i++) {
        g_ptr_array_add(terms, merge_column(binder, join, i, left, right));
        if (terms->pdata[i] == NULL)
            return false;
    }
    if (terms->len > 0)
        join->on =
            tv_bind_new_call(binder, TV_FN_AND, (TvExpr **)terms->pdata, terms->len, join->at);
    return true;
}

/* Returns the columns that the item shows, or NULL. */
static GPtrArray *bind_item(TvBinder *binder, TvRelation *item)
{
    if (item->kind != TV_RELATION_JOIN)
        return bind_leaf(binder, item) ? tv_bind_columns(binder, item, NULL) : NULL;
    GPtrArray *left = bind_item(binder, item->left);
    binder->scope->columns = left;
    GPtrArray *right = left ? bind_item(binder, item->right) : NULL;
    bool has_condition = item->on != NULL;
    if (right == NULL || !bind_using(binder, item, left, right))
        return NULL;
    g_ptr_array_extend(left, right, NULL, NULL);
    binder->scope->columns = left;
    if (item->join == TV_JOIN_LEFT || item->join == TV_JOIN_FULL)
        mark_nullable(item->right);
    if (item->join == TV_JOIN_RIGHT || item->join == TV_JOIN_FULL)
        mark_nullable(item->left);
    return !has_condition || tv_bind_expr(binder, &item->on) ? left : NULL;
}

bool tv_bind_from(TvBinder *binder)
{
    TvScope *scope = binder->scope;
    scope->clause = "a join's condition";
    scope->columns = tv_plan_list(binder->plan);
    if (scope->select->from != NULL)
        scope->columns = bind_item(binder, scope->select->from);
    return scope->columns != NULL;
}
