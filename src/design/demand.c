#include "design/demand.h"

#include "sql/join_tree.h"
#include "sql/walk.h"

/* A condition between two tables. The columns are -1 unless it equates them. */
typedef struct {
    const TvRelation *relations[2];
    int columns[2];
} Tie;

typedef struct {
    const TvRelation *relation;
    TvFilter *filter;
    bool narrows; /* it stands in WHERE, and drops the NULLs that an outer join adds */
} Sieve;

typedef struct {
    TvFacts *facts;
    GPtrArray *selects;   /* those seen; a CTE counts once however often it is read */
    GPtrArray *relations; /* the tables, each select's root first */
    GPtrArray *derived;   /* the selects that stand in a FROM */
    GArray *ties;
    GArray *sieves;
    const TvRelation *placed[TV_MOST_USES];
    TvAccess *access;
} Digest;

static void add_select(Digest *digest, const TvSelect *select);

/* The table that stands for a derived one in a join. */
static const TvRelation *leading_table(const TvRelation *relation)
{
    while (relation != NULL && relation->table == NULL) {
        const GPtrArray *inner = relation->select->relations;
        relation = inner->len > 0 ? inner->pdata[0] : NULL;
    }
    return relation;
}

static bool tie_columns(const Digest *digest, const TvExpr *left, const TvExpr *right)
{
    const TvExpr *one = tv_expr_base_column(left);
    const TvExpr *other = tv_expr_base_column(right);
    if (one == NULL || other == NULL)
        return false;
    Tie tie = {{one->relation, other->relation}, {(int)one->column, (int)other->column}};
    g_array_append_val(digest->ties, tie);
    return true;
}

static void add_tie(const Digest *digest, const TvExpr *condition)
{
    if (tv_expr_is_equijoin(condition) &&
        tie_columns(digest, condition->args[0], condition->args[1]))
        return;
    g_autoptr(GPtrArray) named = tv_expr_relations(condition);
    Tie tie = {{leading_table(named->pdata[0]), leading_table(named->pdata[1])}, {-1, -1}};
    g_array_append_val(digest->ties, tie);
}

static bool is_constant(const TvExpr *expr)
{
    return !tv_expr_contains(expr, TV_EXPR_COLUMN) && !tv_expr_contains(expr, TV_EXPR_SUBQUERY);
}

/* The table's column that a condition compares with constants, or NULL. */
static const TvExpr *compared_column(const TvExpr *condition)
{
    const TvExpr *column = NULL;
    for (unsigned i = 0; condition->kind == TV_EXPR_CALL && i < condition->arg_count; i++) {
        if (is_constant(condition->args[i]))
            continue;
        if (column != NULL || condition->args[i]->kind != TV_EXPR_COLUMN)
            return NULL;
        column = condition->args[i];
    }
    return tv_expr_base_column(column);
}

/* The values that an equality looks for; 0 for any other condition. */
static unsigned count_values(const TvExpr *condition)
{
    enum { USUAL_ARRAY = 10 };
    TvFunction function = condition->function;
    if (function == TV_FN_EQUAL || function == TV_FN_IN)
        return condition->arg_count - 1;
    if (function == TV_FN_OTHER && g_strcmp0(condition->name, "= ANY") == 0)
        return USUAL_ARRAY;
    return function == TV_FN_IS_NULL;
}

/* The same for equalities on one column that OR joins, which is left in `column`. */
static unsigned count_choices(const TvExpr *condition, const TvExpr **column)
{
    if (!tv_expr_is_call(condition, TV_FN_OR)) {
        const TvExpr *own = compared_column(condition);
        bool agrees = own != NULL && (*column == NULL || (own->relation == (*column)->relation &&
                                                          own->column == (*column)->column));
        *column = own;
        return agrees ? count_values(condition) : 0;
    }
    unsigned total = 0;
    for (unsigned i = 0; i < condition->arg_count; i++) {
        unsigned values = count_choices(condition->args[i], column);
        if (values == 0) {
            *column = NULL;
            return 0;
        }
        total += values;
    }
    return total;
}

static TvFilterKind filter_kind(const TvExpr *condition, unsigned values)
{
    TvFunction function = condition->function;
    bool is_range =
        function == TV_FN_BETWEEN || (function >= TV_FN_LESS && function <= TV_FN_GREATER_EQUAL);
    return values > 0 ? TV_FILTER_EQUAL : is_range ? TV_FILTER_RANGE : TV_FILTER_OTHER;
}

static int base_slot(const TvExpr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == TV_EXPR_COLUMN ? (int)tv_expr_base_column(expr)->column : -1;
}

static void add_sieve(const Digest *digest, const TvExpr *condition, const TvRelation *named,
                      bool in_where)
{
    const TvExpr *column = NULL;
    unsigned values = count_choices(condition, &column);
    const TvRelation *relation = column != NULL ? column->relation : named;
    if (relation->table == NULL)
        return;
    TvFilter filter = {TV_FILTER_OTHER, -1};
    if (column != NULL)
        filter = (TvFilter){filter_kind(condition, values), (int)column->column, values};
    if (!tv_expr_contains(condition, TV_EXPR_PARAMETER))
        filter.test =
            tv_formula_compile(condition, relation == named ? NULL : base_slot, NULL, NULL);
    TvFactsTable *table = tv_facts_table(digest->facts, relation->table);
    bool may_pass_null = filter.kind == TV_FILTER_OTHER || condition->function == TV_FN_IS_NULL ||
                         condition->function == TV_FN_OR;
    Sieve sieve = {relation, tv_facts_add_filter(table, filter), in_where && !may_pass_null};
    g_array_append_val(digest->sieves, sieve);
}

static bool has_subquery(const TvExpr *condition)
{
    return tv_expr_contains(condition, TV_EXPR_EXISTS) || tv_expr_contains(condition, TV_EXPR_ANY);
}

static void add_conditions(const Digest *digest, const TvSelect *select)
{
    g_autoptr(GPtrArray) conditions = tv_select_conjuncts(select);
    g_autoptr(GPtrArray) where = g_ptr_array_new();
    tv_expr_conjuncts(select->where, where);
    for (unsigned i = 0; i < conditions->len; i++) {
        const TvExpr *condition = conditions->pdata[i];
        g_autoptr(GPtrArray) named = tv_expr_relations(condition);
        unsigned own = 0;
        for (unsigned j = 0; j < named->len; j++)
            own += ((const TvRelation *)named->pdata[j])->owner == select;
        if (named->len == 1 && own == 1 && !has_subquery(condition))
            add_sieve(digest, condition, named->pdata[0], i + where->len >= conditions->len);
        else if (named->len == 2 && own == 1)
            add_tie(digest, condition);
    }
}

static bool add_subquery(const TvExpr *expr, void *data)
{
    if (expr->select == NULL)
        return true;
    add_select(data, expr->select);
    if (expr->kind == TV_EXPR_ANY && expr->function == TV_FN_EQUAL)
        tie_columns(data, expr->args[0], ((const TvOutput *)expr->select->outputs->pdata[0])->expr);
    return true;
}

static void add_select(Digest *digest, const TvSelect *select)
{
    if (select == NULL || g_ptr_array_find(digest->selects, select, NULL))
        return;
    g_ptr_array_add(digest->selects, (void *)select);
    add_select(digest, select->left);
    add_select(digest, select->right);
    g_autoptr(GArray) tree = tv_join_tree(select);
    for (unsigned i = 0; i < tree->len; i++) {
        const TvJoinNode *node = &g_array_index(tree, TvJoinNode, i);
        if (node->relation->table != NULL)
            g_ptr_array_add(digest->relations, node->relation);
        else
            g_ptr_array_add(digest->derived, node->relation->select);
        add_select(digest, node->relation->select);
        for (unsigned j = 0; j < node->conditions->len; j++)
            add_tie(digest, node->conditions->pdata[j]);
    }
    add_conditions(digest, select);
    tv_select_walk_exprs(select, add_subquery, digest);
}

static int use_of(const Digest *digest, const TvRelation *relation)
{
    for (unsigned i = 0; i < digest->access->use_count; i++)
        if (digest->placed[i] == relation)
            return (int)i;
    return -1;
}

/* Returns whether any condition ties the two. */
static bool find_way(const Digest *digest, const TvRelation *from, const TvRelation *to,
                     const TvWay **way)
{
    g_auto(TvColumns) from_columns = {0};
    g_auto(TvColumns) to_columns = {0};
    bool tied = false;
    for (unsigned i = 0; i < 2 * digest->ties->len; i++) {
        const Tie *tie = &g_array_index(digest->ties, Tie, i / 2);
        unsigned near = i % 2;
        if (tie->relations[near] != from || tie->relations[!near] != to)
            continue;
        tied = true;
        if (tie->columns[near] < 0 || tv_columns_contain(from_columns, tie->columns[near]) ||
            tv_columns_contain(to_columns, tie->columns[!near]))
            continue;
        tv_columns_add(&from_columns, (unsigned)tie->columns[near]);
        tv_columns_add(&to_columns, (unsigned)tie->columns[!near]);
    }
    *way = from_columns.count == 0
               ? NULL
               : tv_facts_join(tv_facts_table(digest->facts, from->table), from_columns,
                               tv_facts_table(digest->facts, to->table), to_columns);
    return tied;
}

/* Returns whether WHERE filters it or a table beneath it, which makes an outer join inner. */
static bool place(Digest *digest, const TvRelation *relation, int parent, const TvWay *way)
{
    unsigned position = digest->access->use_count++;
    TvUse *use = &digest->access->uses[position];
    *use = (TvUse){tv_facts_table(digest->facts, relation->table), parent, way,
                   .filters = g_ptr_array_new()};
    digest->placed[position] = relation;
    bool narrowed = false;
    for (unsigned i = 0; i < digest->sieves->len; i++) {
        const Sieve *sieve = &g_array_index(digest->sieves, Sieve, i);
        if (sieve->relation != relation)
            continue;
        g_ptr_array_add(use->filters, sieve->filter);
        narrowed = narrowed || sieve->narrows;
    }
    for (unsigned i = 0; i < digest->relations->len; i++) {
        const TvRelation *next = digest->relations->pdata[i];
        if (use_of(digest, next) < 0 && find_way(digest, relation, next, &way))
            narrowed = place(digest, next, (int)position, way) || narrowed;
    }
    if (parent < 0)
        return narrowed;
    use->neighbours |= UINT64_C(1) << parent;
    digest->access->uses[parent].neighbours |= UINT64_C(1) << position;
    bool is_apart = relation->owner != digest->placed[parent]->owner;
    use->is_derived =
        is_apart && (g_ptr_array_find(digest->derived, relation->owner, NULL) ||
                     g_ptr_array_find(digest->derived, digest->placed[parent]->owner, NULL));
    use->is_optional = is_apart || (relation->nullable && !narrowed);
    return narrowed && !is_apart;
}

static void read_limit(const Digest *digest, const TvSelect *select)
{
    TvAccess *access = digest->access;
    if (select->limit == NULL || select->grouped || select->distinct || select->windows->len > 0 ||
        select->kind != TV_SELECT_PLAIN)
        return;
    if (select->order_by->len > 0) {
        const TvExpr *key =
            tv_expr_base_column(((const TvSortKey *)select->order_by->pdata[0])->expr);
        access->order_use = key != NULL ? use_of(digest, key->relation) : -1;
        if (access->order_use < 0)
            return;
        access->order_column = key->column;
    }
    enum { USUAL_PAGE = 20 };
    const TvValue *limit = &select->limit->value;
    access->limit = limit->kind == TV_INTEGER ? (double)MAX(limit->integer, 0) : USUAL_PAGE;
}

static bool digest_plan(TvAccess *access, const TvPlan *plan, TvFacts *facts)
{
    g_autoptr(GPtrArray) selects = g_ptr_array_new();
    g_autoptr(GPtrArray) relations = g_ptr_array_new();
    g_autoptr(GPtrArray) derived = g_ptr_array_new();
    g_autoptr(GArray) ties = g_array_new(FALSE, FALSE, sizeof(Tie));
    g_autoptr(GArray) sieves = g_array_new(FALSE, FALSE, sizeof(Sieve));
    Digest digest = {facts, selects, relations, derived, ties, sieves, .access = access};
    add_select(&digest, plan->select);
    if (relations->len > TV_MOST_USES)
        return false;
    access->uses = g_new(TvUse, relations->len);
    for (unsigned i = 0; i < relations->len; i++)
        if (use_of(&digest, relations->pdata[i]) < 0)
            place(&digest, relations->pdata[i], -1, NULL);
    for (TvUse *use = access->uses; use < access->uses + access->use_count; use++)
        use->can_start =
            use->parent < 0 || (access->uses[use->parent].can_start && !use->is_optional);
    if (plan->kind == TV_PLAN_SELECT) {
        access->is_nested = plan->select->is_star;
        read_limit(&digest, plan->select);
        return true;
    }
    access->written = tv_facts_table(facts, plan->target->table);
    if (plan->kind == TV_PLAN_INSERT)
        access->inserted_rows = plan->select != NULL ? MAX(plan->select->rows->len, 1) : 1;
    return true;
}

static void clear_access(void *data)
{
    TvAccess *access = data;
    for (unsigned i = 0; i < access->use_count; i++)
        g_ptr_array_unref(access->uses[i].filters);
    g_free(access->uses);
}

static bool bind_values(TvQuery *query)
{
    const GArray *values = query->parameters;
    return query->plan != NULL &&
           (values == NULL || tv_plan_set_parameters(query->plan, (const TvValue *)values->data,
                                                     values->len, &query->problem));
}

GArray *tv_demand_new(TvWorkload *workload, TvFacts *facts, TvContext *context)
{
    GArray *demand = g_array_new(FALSE, FALSE, sizeof(TvAccess));
    g_array_set_clear_func(demand, clear_access);
    for (unsigned i = 0; i < workload->queries->len; i++) {
        TvQuery *query = workload->queries->pdata[i];
        TvAccess access = {query, .order_use = -1};
        if (bind_values(query) && !digest_plan(&access, query->plan, facts))
            tv_fail_at(&query->problem, query->at, "it reads more than %d tables", TV_MOST_USES);
        g_autofree char *problem = query->problem ? tv_query_describe_problem(query) : NULL;
        if (problem != NULL)
            tv_context_note(context, "%s", problem);
        if (access.use_count > 0 || access.written != NULL)
            g_array_append_val(demand, access);
    }
    return demand;
}
