/* Where the rows of SELECT * are every combination of a tree's branches, a root's rows make one
 * document. Otherwise each row does, in the same shape. */
#include "translate/tree.h"

#include "sql/join_tree.h"

/* Microseconds. */
static const double per_regrouped_row = 5, per_pair = 0.3;

typedef struct {
    TvTranslator *t;
    const TvSelect *select;
    TvJoinBranch *branches;
    unsigned count;
} Tree;

bool tv_is_tree_query(const TvSelect *select)
{
    if (select->kind != TV_SELECT_PLAIN || !select->is_star || select->relations->len < 2 ||
        select->grouped)
        return false;
    for (unsigned i = 0; i < select->outputs->len; i++)
        if (((const TvOutput *)select->outputs->pdata[i])->expr->kind != TV_EXPR_COLUMN)
            return false;
    return true;
}

static TvJoinBranch *branch_of(const Tree *tree, const TvRelation *relation)
{
    for (unsigned i = 0; i < tree->count; i++)
        if (tree->branches[i].relation == relation)
            return &tree->branches[i];
    return NULL;
}

static bool is_to_many(TvTranslator *t, const TvRelation *relation, const GPtrArray *conditions)
{
    g_auto(TvColumns) joined = {0};
    for (unsigned i = 0; relation->table != NULL && i < conditions->len; i++) {
        const TvExpr *equal = conditions->pdata[i];
        if (!tv_expr_is_equijoin(equal))
            continue;
        const TvExpr *own = equal->args[equal->args[1]->relation == relation];
        const TvColumn *other = tv_expr_column(equal->args[equal->args[1]->relation != relation]);
        if (other->type.kind == tv_expr_column(own)->type.kind &&
            g_strcmp0(other->collation, tv_expr_column(own)->collation) == 0)
            tv_columns_add(&joined, own->column);
    }
    return relation->table == NULL || !tv_rows_are_unique(t, relation->table, joined);
}

static void grow(Tree *tree, TvTranslation *translation)
{
    TvTranslator *t = tree->t;
    g_autoptr(GArray) nodes = tv_join_tree(tree->select);
    tree->count = nodes->len;
    tree->branches = tv_arena_alloc(&t->arena, nodes->len * sizeof *tree->branches);
    for (unsigned i = 0; i < nodes->len; i++) {
        const TvJoinNode *node = &g_array_index(nodes, TvJoinNode, i);
        const TvRelation *relation = node->relation;
        TvJoinBranch *branch = &tree->branches[i];
        *branch =
            (TvJoinBranch){relation, "", i, .is_array = is_to_many(t, relation, node->conditions)};
        branch->fields = tv_arena_alloc(&t->arena, relation->column_count * sizeof *branch->fields);
        for (unsigned j = 0; j < relation->column_count; j++) {
            t->used[relation->number][j] = true;
            branch->fields[j] = (TvResultField){0};
            tv_result_name(t, &branch->taken, relation->columns[j].name);
        }
        TvJoinBranch *parent = &tree->branches[MAX(node->parent, 0)];
        if (i > 0) {
            branch->name =
                tv_result_name(t, &parent->taken, *relation->alias ? relation->alias : "rows");
            tv_list_add(t, &parent->children, branch);
        }
        tv_translation_add_level(translation, branch->name, parent->level);
    }
}

static TvJoinBranch *parent_of(const Tree *tree, const TvJoinBranch *branch)
{
    for (unsigned i = 0; i < tree->count; i++)
        if (tv_list_has(tree->branches[i].children, branch))
            return &tree->branches[i];
    return NULL;
}

/* Gives a condition to the one branch that it is about, which must be `owner` if there is one. */
static bool place_condition(const Tree *tree, const TvExpr *condition, TvJoinBranch *owner)
{
    g_autoptr(GPtrArray) read = tv_expr_relations(condition);
    TvJoinBranch *branch = owner ? owner : tree->branches;
    for (unsigned i = 0; owner == NULL && i < read->len; i++)
        branch = MAX(branch, branch_of(tree, read->pdata[i]));
    const TvJoinBranch *parent = parent_of(tree, branch);
    const void *pair[] = {branch->relation, parent ? parent->relation : NULL};
    if (!tv_reads_only(condition, (TvList){pair, 2}) || (owner == NULL && branch->outer) ||
        (parent != NULL && tv_has_subquery(condition)))
        return false;
    bool links = !tv_reads_only(condition, (TvList){pair, 1});
    tv_list_add(tree->t, links ? &branch->link : &branch->own, condition);
    if (links && tv_expr_is_equijoin(condition))
        branch->witness = condition->args[condition->args[1]->relation == branch->relation];
    return true;
}

/* Whether each branch depends on its parent alone. */
static bool is_regular(const Tree *tree)
{
    TvTranslator *t = tree->t;
    TvJoins joins = tv_joins(t, tree->select->from, tv_conjuncts(t, tree->select->where));
    for (unsigned i = 0; i < joins.items.count; i++) {
        const TvJoinItem *item = joins.items.at[i];
        if (item->relation->kind != TV_RELATION_TABLE)
            return false;
        TvJoinBranch *branch = branch_of(tree, item->relation);
        branch->outer = item->outer;
        for (unsigned j = 0; j < item->on.count; j++)
            if (!place_condition(tree, item->on.at[j], branch))
                return false;
    }
    for (unsigned i = 0; i < joins.conditions.count; i++)
        if (!place_condition(tree, joins.conditions.at[i], NULL))
            return false;
    for (unsigned i = 1; i < tree->count; i++) {
        const TvJoinBranch *branch = &tree->branches[i];
        if (branch->witness == NULL || (!branch->outer && parent_of(tree, branch)->outer))
            return false;
    }
    return !tree->branches->outer;
}

void tv_branch_show(TvFlow *flow, const TvJoinBranch *branch, TvList *names, TvList *values)
{
    const TvRelation *relation = branch->relation;
    TvList taken = branch->taken;
    for (unsigned i = 0; i < relation->column_count; i++) {
        TvExpr column = {TV_EXPR_COLUMN, .at = relation->at, .relation = (TvRelation *)relation,
                         .column = i};
        TvResultField field = tv_result_show(flow->t, tv_term(flow, &column), branch->taken.at[i],
                                             &taken, names, values);
        field.level = branch->level;
        if (!tv_stopped(flow->t))
            branch->fields[i] = field;
    }
}

/* Whether a row has any value in the branch or below it. */
static void list_signs(TvFlow *flow, const TvJoinBranch *branch, TvList *signs)
{
    TvList names = {0};
    tv_branch_show(flow, branch, &names, signs);
    for (unsigned i = 0; i < branch->children.count; i++)
        list_signs(flow, branch->children.at[i], signs);
}

static const char *if_present(TvFlow *flow, const TvJoinBranch *branch, const char *value,
                              const char *otherwise)
{
    TvTranslator *t = flow->t;
    TvList signs = {0};
    if (branch->witness != NULL ? !branch->outer : !branch->relation->nullable)
        return value;
    if (branch->witness != NULL)
        tv_list_add(t, &signs, tv_term(flow, branch->witness).mql);
    else
        list_signs(flow, branch, &signs);
    return tv_mql(t, "{$cond: [{$gt: [@1, null]}, @2, @3]}",
                  tv_mql_fold(t, "$ifNull", signs, "null"), value, otherwise);
}

static const char *row_document(TvFlow *flow, const TvJoinBranch *branch, bool with_children)
{
    TvTranslator *t = flow->t;
    TvList names = {0};
    TvList values = {0};
    tv_branch_show(flow, branch, &names, &values);
    for (unsigned i = 0; with_children && i < branch->children.count; i++) {
        const TvJoinBranch *child = branch->children.at[i];
        const char *document =
            tv_mql(t, child->is_array ? "[@1]" : "@1", row_document(flow, child, true));
        tv_list_add(t, &names, child->name);
        tv_list_add(t, &values, if_present(flow, child, document, child->is_array ? "[]" : "null"));
    }
    return tv_result_document(t, names, values);
}

static void show_rows(TvFlow *flow, const void *root)
{
    tv_flow_show(flow, row_document(flow, root, true));
}

/* A document for each row, with all that may follow WHERE. */
static TvFlow row_by_row(const Tree *tree)
{
    TvTranslator *t = tree->t;
    TvSelect select = *tree->select;
    g_autoptr(GPtrArray) outputs = g_ptr_array_copy(select.outputs, NULL, NULL);
    for (unsigned i = 0; i < tree->count; i++) {
        TvRelation *relation = (TvRelation *)tree->branches[i].relation;
        for (unsigned j = 0; j < relation->column_count; j++) {
            TvExpr column = {TV_EXPR_COLUMN, .at = relation->at, .relation = relation, .column = j};
            TvOutput output = {"", .expr = tv_keep(t, &column, sizeof column)};
            g_ptr_array_add(outputs, tv_keep(t, &output, sizeof output));
        }
    }
    bool regroups = select.distinct || select.distinct_on->len > 0;
    select.outputs = regroups ? outputs : select.outputs;
    TvFlow flow = tv_from(t, NULL, select.from, tv_conjuncts(t, select.where));
    tv_select_finish(&flow, &select);
    for (unsigned i = 0; regroups && i < outputs->len; i++)
        tv_flow_learn(&flow, ((const TvOutput *)outputs->pdata[i])->expr, flow.outputs[i]);
    show_rows(&flow, tree->branches);
    return flow;
}

/* `own` is the branch's columns, and `rows` the path of the rows that have those. */
static const char *assemble(TvTranslator *t, const TvJoinBranch *branch, const char *own,
                            const char *rows)
{
    TvList names = {0};
    TvList values = {0};
    for (unsigned i = 0; i < branch->children.count; i++) {
        const TvJoinBranch *child = branch->children.at[i];
        const char *name = tv_format(t, "level%u", child->level);
        const char *all = tv_mql(t, "{$setDifference: [@1, [null]]}",
                                 tv_mql_path(t, tv_path_join(t, rows, name)));
        if (child->children.count > 0) {
            const char *one = tv_fresh_variable(t);
            const char *its_rows = tv_fresh_variable(t);
            const char *same =
                tv_mql(t, "{$filter: {input: @1, cond: {$eq: [@2, @3]}}}", tv_mql_path(t, rows),
                       tv_mql_path(t, tv_path_join(t, "$this", name)), tv_mql_path(t, one));
            all = tv_map_array(t, all, one,
                               tv_mql(t, "{$let: {vars: {@1}, in: @2}}",
                                      tv_mql_member(t, its_rows + 1, same),
                                      assemble(t, child, tv_mql_path(t, one), its_rows)));
        }
        tv_list_add(t, &names, child->name);
        tv_list_add(t, &values,
                    child->is_array ? all : tv_mql(t, "{$ifNull: [{$first: @1}, null]}", all));
    }
    return tv_mql(t, "{$mergeObjects: [@1, @2]}", own, tv_result_document(t, names, values));
}

/* A joined row, as a document for each branch but the root. */
static const char *levels_document(TvFlow *flow, const Tree *tree)
{
    TvTranslator *t = tree->t;
    TvList levels = {0};
    for (unsigned i = 1; i < tree->count; i++) {
        const TvJoinBranch *branch = &tree->branches[i];
        tv_list_add(
            t, &levels,
            tv_mql_member(t, tv_format(t, "level%u", i),
                          if_present(flow, branch, row_document(flow, branch, false), "null")));
    }
    return tv_mql_object(t, levels);
}

static void regroup(TvFlow *flow, const Tree *tree, const char *root, const char *levels)
{
    TvTranslator *t = tree->t;
    tv_flow_stage(flow, tv_mql(t, "{$group: {_id: @1, rows: {$push: @2}}}", root, levels));
    double roots = MAX(1, (double)tv_table_facts(t, tree->branches->relation->table)->rows);
    double each = (double)tv_table_facts(t, tree->branches[1].relation->table)->rows / roots;
    flow->work +=
        flow->rows * tree->count * (per_regrouped_row + (tree->count > 2 ? each * per_pair : 0));
    tv_flow_show(flow, assemble(t, tree->branches, "\"$_id\"", "rows"));
}

static bool has_keys(const Tree *tree)
{
    for (unsigned i = 0; i < tree->count; i++)
        if (!tv_assume_key(tree->t, tree->branches[i].relation->table))
            return false;
    return true;
}

/* Joins flat rows in the best order, and gathers them again if the tree has arrays. */
static bool join_first(const Tree *tree, TvFlow *flow)
{
    TvTranslator *t = tree->t;
    bool has_arrays = false;
    for (unsigned i = 1; i < tree->count; i++)
        has_arrays |= tree->branches[i].is_array;
    if (has_arrays && !has_keys(tree))
        return false;
    TvList where = tv_conjuncts(t, tree->select->where);
    *flow = tv_from_then(t, NULL, tree->select->from, where, has_arrays ? NULL : show_rows,
                         tree->branches);
    if (has_arrays)
        regroup(flow, tree, row_document(flow, tree->branches, false), levels_document(flow, tree));
    return true;
}

static void show_levels(TvFlow *flow, const void *data)
{
    const Tree *tree = data;
    tv_flow_show(flow,
                 tv_mql(tree->t, "{row: @1, all: @2}", row_document(flow, tree->branches, false),
                        levels_document(flow, tree)));
}

/* Where the schema keeps the root's rows inside those of its one branch, only an unattached root
 * can lack that branch. So an inner join will do, which may start anywhere. */
static bool join_inverted(const Tree *tree, TvFlow *flow)
{
    TvTranslator *t = tree->t;
    const TvJoinBranch *root = tree->branches;
    const TvJoinBranch *branch = &tree->branches[1];
    TvList sources = tv_table_sources(t, root->relation, root->own);
    const TvNode *home = sources.count == 1 ? sources.at[0] : NULL;
    TvList rest = branch->link;
    if (home == NULL || home->unattached == NULL || root->children.count > 1 || !branch->outer ||
        branch->own.count > 0 || !has_keys(tree) ||
        !tv_take_link(t, home, branch->relation, root->relation, &rest) || rest.count > 0)
        return false;
    TvList where = tv_conjuncts(t, tree->select->where);
    for (unsigned i = 0; i < branch->link.count; i++)
        tv_list_add(t, &where, branch->link.at[i]);
    *flow = tv_from_then(t, NULL, tree->select->from, where, show_levels, tree);
    TvFlow strays = tv_scan_unattached(flow, root->relation, home);
    tv_filter_all(&strays, root->own);
    tv_flow_show(&strays, tv_mql(t, "{row: @1}", row_document(&strays, root, false)));
    tv_flow_union(flow, &strays);
    regroup(flow, tree, "\"$row\"", "\"$all\"");
    return true;
}

static bool nest_first(const Tree *tree, TvFlow *flow)
{
    return tv_nest_branches(tree->t, tree->branches, flow);
}

static bool orders_roots(const Tree *tree)
{
    const TvSelect *select = tree->select;
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvExpr *key = ((const TvSortKey *)select->order_by->pdata[i])->expr;
        if (key->kind != TV_EXPR_COLUMN || key->relation != tree->branches->relation ||
            !g_regex_match_simple("^[^$.][^.]*$", tv_expr_column(key)->name, 0, 0))
            return false;
    }
    return select->limit == NULL && select->offset == NULL && !select->distinct &&
           select->distinct_on->len == 0;
}

static void sort_roots(const Tree *tree, TvFlow *flow)
{
    TvTranslator *t = tree->t;
    const TvJoinBranch *root = tree->branches;
    TvList order = {0};
    for (unsigned i = 0; i < tree->select->order_by->len; i++) {
        const TvSortKey *key = tree->select->order_by->pdata[i];
        const TvResultField *field = &root->fields[key->expr->column];
        tv_order_add(t, &order, key,
                     tv_term_column(t, root->relation->table, key->expr->column, field->name,
                                    field->micros_name));
    }
    bool are_fields = true;
    for (unsigned i = 0; i < order.count; i++) {
        const char *path = ((const TvOrderKey *)order.at[i])->term.path;
        are_fields = are_fields && path != NULL && !g_ascii_isdigit(*path);
    }
    if (are_fields) {
        tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_order_spec(flow, order, (TvList){0})));
        return;
    }
    /* The keys need fields of their own, which the result must not show. */
    const char *holder = "document";
    TvList members = {0};
    TvList directions = {0};
    tv_list_add(t, &members, tv_mql_member(t, holder, "\"$$ROOT\""));
    for (unsigned i = 0; i < order.count; i++) {
        const TvOrderKey *key = order.at[i];
        const char *name = tv_format(t, "key%u", i + 1);
        tv_list_add(t, &members, tv_mql_member(t, name, key->term.mql));
        tv_list_add(t, &directions, tv_mql_member(t, name, key->descending ? "-1" : "1"));
    }
    tv_flow_replace(flow, members);
    tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_mql_object(t, directions)));
    tv_flow_stage(flow, tv_mql(t, "{$replaceWith: @1}", tv_mql_path(t, holder)));
}

static bool gather_roots(const Tree *tree, TvFlow *best)
{
    static bool (*const ways[])(const Tree *, TvFlow *) = {nest_first, join_first, join_inverted};
    TvTranslator *t = tree->t;
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        TvFlow flow = {0};
        if (ways[i](tree, &flow) && t->refusal == NULL &&
            (!found || tv_flow_burden(&flow) < tv_flow_burden(best))) {
            *best = flow;
            found = true;
        }
        g_clear_error(&t->refusal);
    }
    if (found && tree->select->order_by->len > 0 && !tv_stopped(t))
        sort_roots(tree, best);
    return found;
}

TvFlow tv_tree_query(TvTranslator *t, const TvSelect *select, TvTranslation *translation)
{
    Tree tree = {t, select};
    grow(&tree, translation);
    bool regular = is_regular(&tree);
    for (unsigned i = 0; !regular && i < tree.count; i++)
        tree.branches[i].witness = NULL;
    TvFlow flow;
    if (!regular || !orders_roots(&tree) || !gather_roots(&tree, &flow))
        flow = row_by_row(&tree);
    for (unsigned i = 0; i < select->outputs->len; i++) {
        const TvExpr *column = ((const TvOutput *)select->outputs->pdata[i])->expr;
        tv_translation_add_field(translation,
                                 branch_of(&tree, column->relation)->fields[column->column]);
    }
    return flow;
}
