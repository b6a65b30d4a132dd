/* Where a layout keeps a table's rows and columns. */
#include "translate/flow.h"

#include "model/key.h"
#include "sql/quote.h"

static const TvNode *only_child(const TvNode *junction)
{
    return junction->children->pdata[0];
}

const TvNode *tv_node_shown(const TvNode *node)
{
    return node->shape == TV_SHAPE_JUNCTION ? only_child(node) : node;
}

static int position_in(TvColumns columns, unsigned column)
{
    for (unsigned i = 0; i < columns.count; i++)
        if (columns.at[i] == column)
            return (int)i;
    return -1;
}

bool tv_are_stored_alike(TvTranslator *t, const TvTable *table, unsigned column,
                         const TvTable *other, unsigned other_column)
{
    TvTerm left = tv_term_column(t, table, column, "left", "us");
    TvTerm right = tv_term_column(t, other, other_column, "right", "us");
    if (left.form != right.form || left.form == TV_FORM_ANY || left.form == TV_FORM_OPAQUE)
        return false;
    if (left.spelling != NULL)
        return tv_comparison(t, TV_FN_EQUAL, left, right).left.form == left.form;
    return (left.collation == NULL && right.collation == NULL) || (left.folded && right.folded);
}

/* Only a key that is sure to have become `_id`, which is always indexed. */
static const char *key_path(TvTranslator *t, const TvNode *node, unsigned column, bool has_field)
{
    const TvTable *table = node->table;
    int position = position_in(table->key, column);
    if (node->parent != NULL || node->key_count == 0 || position < 0 ||
        !tv_table_facts(t, table)->key_holds || node->key[position].micros_name != NULL)
        return NULL;
    TvKind kind = table->columns[column].type.kind;
    unsigned kinds = tv_table_facts(t, table)->columns[column].kinds;
    if (table->key_enforced && (kinds & ~(1U << kind)) != 0)
        return NULL;
    if (node->key_count == 1 &&
        (table->source->dialect != TV_DIALECT_SQLITE || kind == TV_INTEGER || kind == TV_TEXT))
        return "_id";
    return has_field || node->key_count == 1 ? NULL
                                             : tv_path_join(t, "_id", node->key[position].name);
}

/* A column of a link is known from the row at the link's other end. */
static TvTerm linked_column(TvTranslator *t, const TvBinding *binding, unsigned column)
{
    const TvNode *node = binding->node;
    TvBinding other = {0};
    unsigned source = 0;
    int position = node->parent ? position_in(node->own_side.columns, column) : -1;
    if (position >= 0 && binding->above != NULL) {
        other = *binding->above;
        source = node->parent_side.columns.at[position];
    } else if (node->shape == TV_SHAPE_JUNCTION &&
               (position = position_in(only_child(node)->parent_side.columns, column)) >= 0) {
        other = tv_binding_child(t, binding, only_child(node));
        other.above = NULL;
        source = only_child(node)->own_side.columns.at[position];
    }
    if (other.node == NULL ||
        !tv_are_stored_alike(t, node->table, column, other.node->table, source))
        return (TvTerm){0};
    TvTerm term = tv_binding_column(t, &other, source);
    if (term.mql == NULL || !binding->nullable)
        return term;
    term.nullable = true;
    return tv_term_as(term, tv_mql(t, "{$cond: [{$gt: [%1, null]}, %2, null]}",
                                   tv_mql_path(t, binding->path), term.mql));
}

/* An integer that points to the document around it is that one's `_id`, which is indexed. */
static TvTerm prefer_root_key(TvTranslator *t, const TvBinding *binding, unsigned column,
                              TvTerm term)
{
    const TvNode *node = binding->node;
    if (binding->above == NULL || binding->nullable || node->parent->parent != NULL ||
        term.form != TV_FORM_INTEGER)
        return term;
    TvTerm key = linked_column(t, binding, column);
    if (g_strcmp0(key.path, "_id") != 0 || key.node != node->parent)
        return term;
    term = tv_term_at(t, term, key.path);
    term.node = key.node;
    term.stored = key.stored;
    return term;
}

TvTerm tv_binding_column(TvTranslator *t, const TvBinding *binding, unsigned column)
{
    if (binding->columns != NULL)
        return binding->columns[column];
    const TvNode *node = binding->node;
    const TvField *field = tv_node_field_of(node, column);
    const char *key = key_path(t, node, column, field != NULL);
    if (field == NULL && key == NULL)
        return linked_column(t, binding, column);
    const char *name = key ? key : node->shape == TV_SHAPE_VALUE ? "" : field->name;
    const char *micros = key == NULL ? field->micros_name : NULL;
    TvTerm term = tv_term_column(t, node->table, column, tv_path_join(t, binding->path, name),
                                 micros ? tv_path_join(t, binding->path, micros) : NULL);
    term.nullable |= binding->nullable;
    term.missing = binding->nullable;
    if (binding->own && term.path != NULL) {
        g_autofree char *stored = key ? g_strdup(key) : tv_field_path(node, field);
        term.node = node;
        term.stored = tv_format(t, "%s", stored);
        return prefer_root_key(t, binding, column, term);
    }
    return term;
}

TvBinding tv_binding_child(TvTranslator *t, const TvBinding *parent, const TvNode *child)
{
    bool shares_place = parent->node->shape == TV_SHAPE_JUNCTION;
    return (TvBinding){
        .node = child,
        .path = shares_place ? parent->path : tv_path_join(t, parent->path, child->name),
        .above = tv_keep(t, parent, sizeof *parent),
        .own = parent->own,
    };
}

static const TvCollection *collection_of(TvTranslator *t, const TvNode *node)
{
    while (node->parent != NULL)
        node = node->parent;
    const TvCollection *const *collection = (const void *)t->layout->collections->pdata;
    while ((*collection)->root != node)
        collection++;
    return *collection;
}

/* A partial index, as every unique one is, serves only queries that name the field's type. */
bool tv_is_indexed(TvTranslator *t, TvTerm term)
{
    if (term.node == NULL)
        return false;
    const GArray *indexes = collection_of(t, term.node)->indexes;
    for (unsigned i = 0; i < indexes->len; i++) {
        const TvIndex *index = &g_array_index(indexes, TvIndex, i);
        if (!index->unique && strcmp(index->paths->pdata[0], term.stored) == 0)
            return true;
    }
    return strcmp(term.stored, "_id") == 0;
}

bool tv_rows_are_unique(TvTranslator *t, const TvTable *table, TvColumns columns)
{
    if (tv_table_keeps_constraints(table))
        return tv_table_is_unique(table, columns);
    for (unsigned i = 0; i < table->key.count; i++)
        if (!tv_columns_contain(columns, table->key.at[i]))
            return false;
    return tv_table_facts(t, table)->key_holds;
}

/* Columns that only serve to join an embedded table may not be needed. */
static bool joins_a_child(const TvNode *node, unsigned column)
{
    for (unsigned i = 0; i < node->children->len; i++)
        if (tv_columns_contain(((const TvNode *)node->children->pdata[i])->parent_side.columns,
                               column))
            return true;
    return false;
}

bool tv_node_holds(TvTranslator *t, const TvNode *node, const TvRelation *relation, bool surely)
{
    for (unsigned i = 0; i < relation->column_count; i++) {
        if (!t->used[relation->number][i] || tv_node_field_of(node, i) != NULL ||
            key_path(t, node, i, false) != NULL)
            continue;
        bool linked = node->parent != NULL && tv_columns_contain(node->own_side.columns, i);
        if (!linked && !((!surely || node->shape == TV_SHAPE_JUNCTION) && joins_a_child(node, i)))
            return false;
    }
    return true;
}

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
    g_autoptr(GString) equal = g_string_new(NULL);
    for (unsigned i = 0; i < link->columns.count; i++) {
        unsigned own = link->columns.at[i];
        unsigned other = link->target_columns.at[i];
        if (tv_term_column(t, table, own, "c", "us").nullable ||
            !tv_are_stored_alike(t, table, own, link->target, other))
            return false;
        TvDialect dialect = t->source->dialect;
        g_autofree char *left = tv_sql_quote_name(dialect, link->target->columns[other].name);
        g_autofree char *right = tv_sql_quote_name(dialect, table->columns[own].name);
        g_string_append_printf(equal, "%sp.%s = c.%s", i > 0 ? " AND " : "", left, right);
    }
    unsigned orphans = 0;
    tv_ask(t,
           tv_format(t, "SELECT 1 FROM %s c WHERE NOT EXISTS (SELECT 1 FROM %s p WHERE %s) LIMIT 1",
                     table->sql_name, link->target->sql_name, equal->str),
           &orphans);
    return orphans == 0;
}

/* Whether foreign keys that are never NULL lead from each of the table's rows to a document. */
static bool has_every_row(TvTranslator *t, const TvNode *node)
{
    if (node->where_slot >= 0 || node->parent == NULL)
        return node->where_slot < 0;
    return node->points_to_parent && node->shape != TV_SHAPE_JUNCTION &&
           node->own_side.no_link == NULL && has_every_row(t, node->parent) &&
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
    else if (home->unattached == NULL && !has_every_row(t, home))
        tv_refuse(t, "\"unattached: drop\" leaves out the rows of \"%s\" that no document holds",
                  name);
    return !tv_stopped(t);
}

TvList tv_table_sources(TvTranslator *t, const TvRelation *relation, TvList conditions)
{
    TvList whole = {0};
    TvList partial = {0};
    for (unsigned i = 0; i < t->layout->collections->len; i++) {
        const TvCollection *collection = t->layout->collections->pdata[i];
        const TvNode *root = collection->root;
        if (root->table == relation->table && collection->completes == NULL &&
            keeps_wanted_rows(t, root, relation, conditions))
            tv_list_add(t, tv_node_holds(t, root, relation, true) ? &whole : &partial, root);
    }
    if (whole.count > 0 || partial.count > 0)
        return whole.count > 0 ? whole : partial;
    const TvNode *home = tv_layout_home(t->layout, relation->table);
    if (can_read_home(t, home, relation))
        tv_list_add(t, &whole, home);
    return whole;
}

static double count_rows(TvTranslator *t, const TvNode *node)
{
    return MAX(1, (double)tv_table_facts(t, node->table)->rows);
}

double tv_node_fanout(TvTranslator *t, const TvNode *node)
{
    return node->is_array ? count_rows(t, node) / count_rows(t, node->parent) : 1;
}

bool tv_node_has_one_parent(TvTranslator *t, const TvNode *node)
{
    return tv_rows_are_unique(t, node->parent->table, node->parent_side.columns);
}

const char *tv_copy_key(TvTranslator *t, const TvBinding *binding, TvColumns identity)
{
    const TvTable *table = binding->node->table;
    TvList keys = {0};
    for (unsigned i = 0; i < identity.count; i++) {
        const char *key = tv_binding_column(t, binding, identity.at[i]).mql;
        tv_list_add(t, &keys,
                    key ? key
                        : tv_refuse(t,
                                    "the schema leaves out column \"%s\", which tells the "
                                    "copies of \"%s\" apart",
                                    table->columns[identity.at[i]].name, table->name));
    }
    return tv_mql(t, keys.count > 1 ? "[@1]" : "@1", tv_list_join(t, keys));
}

static void keep_one_copy(TvFlow *flow, TvBinding *binding, TvColumns identity)
{
    TvTranslator *t = flow->t;
    const char *field = tv_fresh_field(t, binding->node, binding->node->table->name);
    tv_flow_stage(
        flow,
        tv_mql(t, "{$group: {_id: @1, @2}}", tv_copy_key(t, binding, identity),
               tv_mql_member(t, field, tv_mql(t, "{$first: @1}", tv_mql_path(t, binding->path)))));
    flow->work += flow->rows * 2;
    flow->rows = MIN(flow->rows, count_rows(t, binding->node));
    flow->unwound = (TvList){0};
    binding->path = field;
    binding->above = NULL;
}

/* Goes down to `node`. Its rows may be copies unless `once` is set. */
static TvBinding descend(TvFlow *flow, const TvNode *node, bool once)
{
    TvTranslator *t = flow->t;
    if (node->parent == NULL)
        return (TvBinding){.node = node, .path = "", .own = true};
    bool copied = !tv_node_has_one_parent(t, node);
    TvBinding parent = descend(flow, node->parent, once && !copied);
    if (once && copied && node->points_to_parent)
        keep_one_copy(flow, &parent, node->parent_side.columns);
    TvBinding binding = tv_binding_child(t, &parent, node);
    if (node->is_array) {
        flow->rows *= tv_node_fanout(t, node);
        tv_flow_unwind(flow, binding.path, false);
    } else if (node->parent->shape != TV_SHAPE_JUNCTION) {
        tv_flow_match(flow, tv_mql(t, "{@1: {$ne: null}}", tv_mql_string(t, binding.path)));
    }
    if (once && copied && !node->points_to_parent)
        keep_one_copy(flow, &binding, node->own_side.columns);
    return binding;
}

/* A bare value that is null may be no row at all, and $unwind takes an array within for more. */
bool tv_node_has_plain_values(TvTranslator *t, const TvNode *node)
{
    const TvNode *shown = tv_node_shown(node);
    if (shown->shape != TV_SHAPE_VALUE)
        return true;
    TvTerm value = tv_term_column(
        t, shown->table, MIN(shown->fields->column, shown->table->column_count - 1), "v", "us");
    return shown->fields->column < shown->table->column_count && value.form != TV_FORM_OPAQUE &&
           (node->is_array || !value.nullable);
}

/* A value is held only if it is in both flows, and may be whatever it is in either. */
static void merge_bindings(TvFlow *flow, const TvFlow *other)
{
    TvTranslator *t = flow->t;
    TvList own = flow->bindings;
    flow->bindings = (TvList){0};
    for (unsigned i = 0; i < own.count; i++) {
        const TvBinding *binding = own.at[i];
        const TvBinding *second = tv_flow_binding(other, binding->relation);
        unsigned count = binding->relation->column_count;
        TvTerm *columns = tv_keep(t, binding->columns, count * sizeof *columns);
        for (unsigned j = 0; second != NULL && j < count; j++) {
            columns[j].nullable |= second->columns[j].nullable;
            columns[j].missing |= second->columns[j].missing;
            if (second->columns[j].mql == NULL)
                columns[j] = (TvTerm){0};
        }
        tv_flow_bind(flow, (TvBinding){binding->relation, columns});
    }
}

static TvFlow start_at(TvTranslator *t, TvFrame *frame, const TvRelation *relation,
                       const TvNode *node, bool once)
{
    const TvCollection *collection = collection_of(t, node);
    TvFlow flow = tv_flow_new(t, frame, collection, count_rows(t, collection->root));
    if (!tv_node_has_plain_values(t, node))
        tv_refuse(t, "the schema keeps only a bare value of \"%s\"", node->table->name);
    TvBinding binding = descend(&flow, node, once);
    binding.relation = relation;
    tv_flow_bind(&flow, binding);
    return flow;
}

TvFlow tv_scan_unattached(const TvFlow *flow, const TvRelation *relation, const TvNode *home)
{
    TvFlow strays = tv_flow_new(flow->t, flow->frame, home->unattached, 1);
    tv_flow_bind(&strays,
                 (TvBinding){relation, .node = home->unattached->root, .path = "", .own = true});
    return strays;
}

static void unite(TvFlow *flow, TvFlow *strays)
{
    tv_flow_pack(flow);
    tv_flow_pack(strays);
    if (!tv_stopped(flow->t))
        merge_bindings(flow, strays);
    tv_flow_union(flow, strays);
}

TvFlow tv_scan(TvTranslator *t, TvFrame *frame, const TvRelation *relation, const TvNode *node,
               TvFlowStep step, const void *data)
{
    bool whole = node->parent == NULL || has_every_row(t, node);
    TvFlow flow = start_at(t, frame, relation, node, true);
    step(&flow, data);
    if (whole)
        return flow;
    TvFlow strays = tv_scan_unattached(&flow, relation, node);
    step(&strays, data);
    unite(&flow, &strays);
    return flow;
}

static TvBinding absent_row(TvTranslator *t, const TvRelation *relation)
{
    TvTerm *columns = tv_arena_alloc(&t->arena, relation->column_count * sizeof *columns);
    for (unsigned i = 0; i < relation->column_count; i++) {
        columns[i] = (TvTerm){0};
        if (!t->used[relation->number][i] && !tv_columns_contain(relation->table->key, i))
            continue;
        columns[i] = tv_term_as(tv_term_column(t, relation->table, i, "c", "us"), "null");
        columns[i].nullable = true;
    }
    return (TvBinding){relation, columns};
}

TvFlow tv_scan_copies(TvTranslator *t, TvFrame *frame, const TvRelation *relation,
                      const TvNode *node, const TvRelation *around, bool outer, TvFlowStep step,
                      const void *data)
{
    TvFlow flow = start_at(t, frame, relation, node, false);
    tv_flow_bind(&flow, (TvBinding){around, .node = node->parent, .path = "", .own = true});
    step(&flow, data);
    if (!outer)
        return flow;
    TvFlow strays = tv_scan_unattached(&flow, relation, node);
    tv_flow_bind(&strays, absent_row(t, around));
    step(&strays, data);
    unite(&flow, &strays);
    return flow;
}
