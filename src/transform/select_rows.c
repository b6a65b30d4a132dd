#include "transform/select_rows.h"

#include "sql/walk.h"
#include "transform/aggregate.h"
#include "transform/computing.h"
#include "transform/join.h"

enum { MOST_RELATIONS = 64 };

/* A bit for each of the select's relations. */
typedef uint64_t Relations;

/* A relation, or a join that must be made before any other takes part. */
typedef struct {
    const TvRelation *from;
    TvJoinKind kind;
    GPtrArray *conditions; /* TvExpr *: those of its outer join; or else the pool */
    Relations relations;
    const TvTable *table;
} Member;

typedef struct {
    TvSelectRows *rows;
    GPtrArray *members; /* Member * */
    GPtrArray *pool; /* TvExpr *: the conditions of WHERE and inner joins that are still to apply */
    Relations joined;
} Planner;

typedef struct {
    const TvSelect *select;
    Relations relations;
    bool is_computable;
} Survey;

static int position_in(const TvSelect *select, const TvRelation *relation)
{
    unsigned position = 0;
    return g_ptr_array_find(select->relations, relation, &position) ? (int)position : -1;
}

/* SQLite has its own rules for a column with a collation, or with values of any kind. */
static bool survey_expr(const TvExpr *expr, void *data)
{
    Survey *survey = data;
    int position = expr->kind == TV_EXPR_COLUMN ? position_in(survey->select, expr->relation) : -1;
    if (position >= 0 && position < MOST_RELATIONS)
        survey->relations |= (Relations)1 << position;
    survey->is_computable &= expr->kind != TV_EXPR_CALL || !tv_compares_json(expr);
    survey->is_computable &=
        position < 0 ? tv_computing_can(expr)
                     : expr->type.kind != TV_NULL && tv_expr_column(expr)->collation == NULL;
    return true;
}

static Survey survey_of(const TvSelect *select, const TvExpr *expr)
{
    Survey survey = {select, 0, true};
    tv_expr_walk(expr, survey_expr, &survey);
    return survey;
}

/* Not an interval or JSON that may be a key, since its bytes do not say what it equals. */
bool tv_select_can_compute(const TvSelect *select, const TvExpr *expr)
{
    if (expr->kind != TV_EXPR_AGGREGATE)
        return expr->type.kind != TV_INTERVAL && expr->type.kind != TV_JSON &&
               survey_of(select, expr).is_computable;
    bool can = expr->function <= TV_FN_ANY_VALUE && survey_of(select, expr->filter).is_computable &&
               expr->arg_count <= 1U + (expr->function == TV_FN_STRING_AGG);
    g_autoptr(GPtrArray) inputs = tv_aggregate_inputs(expr);
    for (unsigned i = 0; i < inputs->len; i++)
        can = can && (expr->distinct ? tv_select_can_compute(select, inputs->pdata[i])
                                     : survey_of(select, inputs->pdata[i]).is_computable);
    return can;
}

static void *copy_in(TvPlan *plan, const void *original, size_t size)
{
    return size > 0 ? memcpy(tv_plan_alloc(plan, size), original, size) : NULL;
}

TvExpr *tv_select_rows_place(const TvSelectRows *rows, const TvExpr *expr)
{
    if (expr == NULL)
        return NULL;
    TvExpr *copy = copy_in(rows->plan, expr, sizeof *expr);
    if (expr->kind == TV_EXPR_COLUMN)
        copy->column += rows->offsets[position_in(rows->select, expr->relation)];
    copy->args = copy_in(rows->plan, expr->args, expr->arg_count * sizeof(TvExpr *));
    for (unsigned i = 0; i < expr->arg_count; i++)
        copy->args[i] = tv_select_rows_place(rows, expr->args[i]);
    copy->filter = tv_select_rows_place(rows, expr->filter);
    copy->order_by = expr->order_by != NULL ? tv_plan_list(rows->plan) : NULL;
    for (unsigned i = 0; expr->order_by != NULL && i < expr->order_by->len; i++) {
        TvSortKey *key = copy_in(rows->plan, expr->order_by->pdata[i], sizeof *key);
        key->expr = tv_select_rows_place(rows, key->expr);
        g_ptr_array_add(copy->order_by, key);
    }
    return copy;
}

TvExpr *tv_conjunction(TvPlan *plan, const GPtrArray *conditions)
{
    TvExpr *first = conditions->len > 0 ? conditions->pdata[0] : NULL;
    if (conditions->len < 2)
        return first;
    TvExpr *all =
        tv_plan_call(plan, TV_FN_AND, (TvExpr **)conditions->pdata, conditions->len, first->at);
    all->type = (TvType){TV_BOOLEAN};
    all->dialect = first->dialect;
    return all;
}

TvExpr *tv_cast_to_kind(TvPlan *plan, TvExpr *expr, TvKind kind)
{
    TvExpr *cast = tv_plan_call(plan, TV_FN_CAST, &expr, 1, expr->at);
    cast->type = (TvType){kind};
    cast->dialect = TV_DIALECT_POSTGRESQL;
    return cast;
}

bool tv_select_rows_advance(TvSelectRows *rows, TvTable *table)
{
    if (table != NULL)
        g_ptr_array_add(rows->stage.chain->tables, table);
    rows->stage.input = table;
    return table != NULL;
}

static Relations relations_in(const TvSelect *select, const TvRelation *from)
{
    if (from->kind == TV_RELATION_JOIN)
        return relations_in(select, from->left) | relations_in(select, from->right);
    return (Relations)1 << (unsigned)position_in(select, from) % MOST_RELATIONS;
}

static Member *add_member(const Planner *planner, const TvRelation *from, TvJoinKind kind,
                          const TvExpr *on)
{
    TvPlan *plan = planner->rows->plan;
    Member member = {from, kind, kind == TV_JOIN_INNER ? planner->pool : tv_plan_list(plan),
                     relations_in(planner->rows->select, from)};
    tv_expr_conjuncts(on, member.conditions);
    g_ptr_array_add(planner->members, copy_in(plan, &member, sizeof member));
    return planner->members->pdata[planner->members->len - 1];
}

/* Inner joins may be made in any order, and a left one once the tables that it names are there. */
static void flatten(const Planner *planner, const TvRelation *from)
{
    if (from->kind != TV_RELATION_JOIN || from->join == TV_JOIN_FULL) {
        add_member(planner, from, TV_JOIN_INNER, NULL);
    } else if (from->join == TV_JOIN_INNER) {
        flatten(planner, from->left);
        flatten(planner, from->right);
        tv_expr_conjuncts(from->on, planner->pool);
    } else {
        bool is_left = from->join == TV_JOIN_LEFT;
        flatten(planner, is_left ? from->left : from->right);
        add_member(planner, is_left ? from->right : from->left, TV_JOIN_LEFT, from->on);
    }
}

static Relations read_by(const Planner *planner, const TvExpr *expr)
{
    return survey_of(planner->rows->select, expr).relations;
}

/* Removes the conditions that read only `relations`, and gives them as one, placed; or NULL. */
static TvExpr *take_conditions(const Planner *planner, GPtrArray *conditions, Relations relations)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    for (unsigned i = 0; i < conditions->len;) {
        if ((read_by(planner, conditions->pdata[i]) & ~relations) == 0)
            g_ptr_array_add(taken, g_ptr_array_steal_index(conditions, i));
        else
            i++;
    }
    return tv_select_rows_place(planner->rows, tv_conjunction(planner->rows->plan, taken));
}

static bool filter(const Planner *planner, GPtrArray *conditions, Relations relations,
                   GError **error)
{
    TvSelectRows *rows = planner->rows;
    const TvExpr *condition = take_conditions(planner, conditions, relations);
    rows->has_work |= condition != NULL;
    return condition == NULL ||
           tv_select_rows_advance(rows, tv_filter_by(&rows->stage, condition, error));
}

/* Makes the member's own rows, with its own conditions applied, the current ones. */
static bool start_member(const Planner *planner, const Member *member, GError **error)
{
    planner->rows->stage.input = member->table;
    return member->kind == TV_JOIN_FULL ||
           filter(planner, member->conditions, member->relations, error);
}

/* The kind that both sides of an equality take, so that equal values have one key. */
static TvKind key_kind(TvKind one, TvKind other)
{
    if (one == TV_INTERVAL || other == TV_INTERVAL || one == TV_JSON || other == TV_JSON)
        return TV_NULL;
    if (one == other || (tv_kind_is_moment(one) && tv_kind_is_moment(other)))
        return one;
    TvKind kind = one == TV_TEXT ? other : one;
    if (!tv_kind_is_number(kind) || !(tv_kind_is_number(other) || other == TV_TEXT))
        return TV_NULL;
    return one == TV_FLOAT || other == TV_FLOAT ? TV_FLOAT : TV_DECIMAL;
}

typedef struct {
    const TvExpr *sides[2]; /* over the tables so far, and over the member */
    TvKind kind;            /* TV_NULL where the condition is no such equality */
    bool is_null_safe;
} Key;

static Key read_key(const Planner *planner, const TvExpr *condition, const Member *member)
{
    bool is_null_safe = tv_expr_is_call(condition, TV_FN_NOT) &&
                        tv_expr_is_call(condition->args[0], TV_FN_IS_DISTINCT);
    const TvExpr *call = is_null_safe ? condition->args[0] : condition;
    for (int side = 0; side < 2 && (is_null_safe || tv_expr_is_call(call, TV_FN_EQUAL)); side++) {
        Relations own = read_by(planner, call->args[side]);
        Relations others = read_by(planner, call->args[!side]);
        if (own != 0 && others != 0 &&
            ((own & ~member->relations) | (others & ~planner->joined)) == 0)
            return (Key){{call->args[!side], call->args[side]},
                         key_kind(call->args[0]->type.kind, call->args[1]->type.kind),
                         is_null_safe};
    }
    return (Key){0};
}

/* 0 if it cannot be joined now, and 2 if by a unique key, which adds no rows. */
static int rate(const Planner *planner, const Member *member)
{
    const TvTable *table = member->from->table;
    g_auto(TvColumns) columns = {0};
    bool has_key = false;
    for (unsigned i = 0; !(member->relations & planner->joined) && i < member->conditions->len;
         i++) {
        const TvExpr *condition = member->conditions->pdata[i];
        if (member->kind != TV_JOIN_INNER &&
            (read_by(planner, condition) & ~member->relations & ~planner->joined) != 0)
            return 0;
        Key key = read_key(planner, condition, member);
        has_key |= key.kind != TV_NULL;
        if (key.kind != TV_NULL && key.sides[1]->kind == TV_EXPR_COLUMN)
            tv_columns_add(&columns, key.sides[1]->column);
    }
    return has_key + (has_key && table != NULL && tv_table_is_unique(table, columns));
}

static TvExpr *place_key(const TvSelectRows *rows, const TvExpr *side, TvKind kind)
{
    TvExpr *placed = tv_select_rows_place(rows, side);
    if (side->type.kind == kind || (kind != TV_FLOAT && side->type.kind != TV_TEXT))
        return placed;
    return tv_cast_to_kind(rows->plan, placed, kind);
}

static void take_keys(const Planner *planner, const Member *member, TvJoin *join)
{
    GPtrArray *conditions = member->conditions;
    GPtrArray *keys[] = {tv_plan_list(planner->rows->plan), tv_plan_list(planner->rows->plan)};
    for (unsigned i = conditions->len; i-- > 0;) {
        Key key = read_key(planner, conditions->pdata[i], member);
        if (key.kind == TV_NULL)
            continue;
        for (int side = 0; side < 2; side++)
            g_ptr_array_insert(keys[side], key.is_null_safe ? 0 : -1,
                               place_key(planner->rows, key.sides[side], key.kind));
        join->null_safe_keys += key.is_null_safe;
        g_ptr_array_remove_index(conditions, i);
    }
    join->left_keys = keys[0];
    join->right_keys = keys[1];
}

static bool join_member(Planner *planner, const Member *member, GError **error)
{
    TvSelectRows *rows = planner->rows;
    TvContext *context = rows->stage.chain->context;
    unsigned count = rows->select->relations->len;
    TvJoin join = {rows->stage.input, .kind = member->kind, .memory = context->memory / count,
                   .context = context};
    if (!start_member(planner, member, error))
        return false;
    join.right = rows->stage.input;
    take_keys(planner, member, &join);
    for (unsigned i = 0; i < count; i++)
        rows->offsets[i] += member->relations >> i & 1 ? join.left->column_count : 0;
    rows->has_work = true;
    planner->joined |= member->relations;
    join.condition = take_conditions(planner, member->conditions, planner->joined);
    return tv_select_rows_advance(rows, tv_join_new(join, error)) &&
           filter(planner, planner->pool, planner->joined, error);
}

static const Member *choose_next(const Planner *planner)
{
    const Member *best = NULL;
    int best_rate = 0;
    for (unsigned i = 0; i < planner->members->len; i++) {
        int own = rate(planner, planner->members->pdata[i]);
        best = own > best_rate ? planner->members->pdata[i] : best;
        best_rate = MAX(own, best_rate);
    }
    return best;
}

/* The largest of those that may stream. */
static const Member *choose_first(const Planner *planner)
{
    const Member *largest = planner->members->pdata[0];
    for (unsigned i = 1; i < planner->members->len; i++) {
        const Member *member = planner->members->pdata[i];
        if (member->kind == TV_JOIN_INNER &&
            member->table->estimated_bytes > largest->table->estimated_bytes)
            largest = member;
    }
    return largest;
}

static bool join_all(Planner *planner, GError **error);

static bool open_member(TvSelectRows *rows, Member *member, GError **error)
{
    const TvRelation *from = member->from;
    Planner inner = {rows, tv_plan_list(rows->plan), tv_plan_list(rows->plan)};
    for (unsigned i = 0; i < member->conditions->len; i++)
        if (!tv_select_can_compute(rows->select, member->conditions->pdata[i]))
            return false;
    if (from->kind == TV_RELATION_JOIN && from->join == TV_JOIN_FULL) {
        add_member(&inner, from->left, TV_JOIN_INNER, NULL);
        add_member(&inner, from->right, TV_JOIN_FULL, from->on);
    } else if (from->kind == TV_RELATION_JOIN) {
        flatten(&inner, from);
    } else if (from->table != NULL) {
        tv_select_rows_advance(rows, tv_origin_new(from->table));
    } else {
        rows->stage.input = rows->derive(rows, from, error);
    }
    if (inner.members->len > 0 && !join_all(&inner, error))
        return false;
    member->table = rows->stage.input;
    return member->table != NULL;
}

static bool join_all(Planner *planner, GError **error)
{
    for (unsigned i = 0; i < planner->members->len; i++)
        if (!open_member(planner->rows, planner->members->pdata[i], error))
            return false;
    const Member *next = choose_first(planner);
    planner->joined = next->relations;
    if (!start_member(planner, next, error))
        return false;
    for (unsigned i = 1; i < planner->members->len; i++) {
        next = choose_next(planner);
        if (next == NULL || !join_member(planner, next, error))
            return false;
    }
    return true;
}

bool tv_select_rows_plan(TvSelectRows *rows, GError **error)
{
    const TvSelect *select = rows->select;
    Planner planner = {rows, tv_plan_list(rows->plan), tv_plan_list(rows->plan)};
    if (select->relations->len > MOST_RELATIONS)
        return false;
    rows->offsets = tv_plan_alloc(rows->plan, select->relations->len * sizeof *rows->offsets);
    rows->residual = tv_plan_list(rows->plan);
    rows->has_work = false;
    flatten(&planner, select->from);
    tv_expr_conjuncts(select->where, planner.pool);
    for (unsigned i = planner.pool->len; i-- > 0;)
        if (!tv_select_can_compute(select, planner.pool->pdata[i]))
            g_ptr_array_insert(rows->residual, 0, g_ptr_array_steal_index(planner.pool, i));
    return join_all(&planner, error);
}
