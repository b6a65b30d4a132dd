#include "sql/parse.h"

#include <pg_query.h>

static GPtrArray *parse_names(TvParser *parser, PgQuery__Node *const *nodes, size_t count)
{
    GPtrArray *names = tv_plan_list(parser->plan);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(names, (char *)tv_parse_name(parser, nodes[i]->string->sval));
    return names;
}

static TvRelation *new_relation(TvParser *parser, TvRelationKind kind, const PgQuery__Alias *alias)
{
    TvRelation *relation = tv_plan_alloc(parser->plan, sizeof *relation);
    relation->kind = kind;
    relation->at = parser->at;
    relation->alias = alias ? tv_parse_name(parser, alias->aliasname) : NULL;
    relation->column_names =
        parse_names(parser, alias ? alias->colnames : NULL, alias ? alias->n_colnames : 0);
    relation->using = tv_plan_list(parser->plan);
    return relation;
}

static TvRelation *parse_table(TvParser *parser, const PgQuery__RangeVar *node)
{
    tv_parse_locate(parser, node->location);
    TvRelation *relation = new_relation(parser, TV_RELATION_TABLE, node->alias);
    const char *parts[] = {node->catalogname, node->schemaname, node->relname};
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (*parts[i] != '\0')
            g_string_append_printf(name, "%s%s", tv_parse_name(parser, parts[i]), i < 2 ? "." : "");
    relation->name = tv_arena_copy(&parser->plan->arena, name->str, name->len);
    if (relation->alias == NULL)
        relation->alias = tv_parse_name(parser, node->relname);
    return relation;
}

static TvRelation *cross(TvParser *parser, TvRelation *left, TvRelation *right)
{
    if (left == NULL)
        return right;
    TvRelation *join = new_relation(parser, TV_RELATION_JOIN, NULL);
    join->at = right->at;
    join->left = left;
    join->right = right;
    return join;
}

static TvRelation *parse_relation(TvParser *parser, const PgQuery__Node *node);

static TvRelation *parse_join(TvParser *parser, const PgQuery__JoinExpr *node)
{
    TvRelation *left = parse_relation(parser, node->larg);
    TvRelation *join = cross(parser, left, parse_relation(parser, node->rarg));
    join->join = node->jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT    ? TV_JOIN_LEFT
                 : node->jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT ? TV_JOIN_RIGHT
                 : node->jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL  ? TV_JOIN_FULL
                                                                     : TV_JOIN_INNER;
    join->natural = node->is_natural;
    join->using = parse_names(parser, node->using_clause, node->n_using_clause);
    if (node->quals != NULL && node->quals->node_case != PG_QUERY__NODE__NODE_SET_TO_DEFAULT)
        join->on = tv_parse_expr(parser, node->quals);
    if (node->alias != NULL || node->join_using_alias != NULL)
        tv_parse_refuse(parser, "an alias for a whole join");
    return join;
}

static TvRelation *parse_relation(TvParser *parser, const PgQuery__Node *node)
{
    if (node->node_case == PG_QUERY__NODE__NODE_RANGE_VAR)
        return parse_table(parser, node->range_var);
    if (node->node_case == PG_QUERY__NODE__NODE_JOIN_EXPR)
        return parse_join(parser, node->join_expr);
    if (node->node_case != PG_QUERY__NODE__NODE_RANGE_SUBSELECT) {
        tv_parse_refuse(parser, "a function in FROM");
        return new_relation(parser, TV_RELATION_TABLE, NULL);
    }
    TvRelation *relation = new_relation(parser, TV_RELATION_SELECT, node->range_subselect->alias);
    relation->select = tv_parse_select(parser, node->range_subselect->subquery->select_stmt);
    relation->at = relation->select->at;
    relation->lateral = node->range_subselect->lateral;
    return relation;
}

static void parse_from(TvParser *parser, TvSelect *select, PgQuery__Node *const *nodes,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        select->from = cross(parser, select->from, parse_relation(parser, nodes[i]));
}

static void parse_with(TvParser *parser, TvSelect *select, const PgQuery__WithClause *with)
{
    for (size_t i = 0; with != NULL && i < with->n_ctes; i++) {
        const PgQuery__CommonTableExpr *node = with->ctes[i]->common_table_expr;
        tv_parse_locate(parser, node->location);
        if (node->ctequery->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
            tv_parse_refuse(parser, "a write inside WITH");
            return;
        }
        TvCte *cte = tv_plan_alloc(parser->plan, sizeof *cte);
        cte->name = tv_parse_name(parser, node->ctename);
        cte->number = parser->ctes++;
        cte->recursive = with->recursive || parser->plan->dialect == TV_DIALECT_SQLITE;
        cte->column_names = parse_names(parser, node->aliascolnames, node->n_aliascolnames);
        cte->select = tv_parse_select(parser, node->ctequery->select_stmt);
        g_ptr_array_add(select->ctes, cte);
    }
}

/* The user's own text of the output that starts at `first`. */
static const char *output_text(TvParser *parser, const TvItem *first)
{
    const TvItem *last = first;
    for (const TvItem *next = first + 1; next->token.kind != TV_TOKEN_END; last = next++) {
        bool ends = tv_token_is(&next->token, ", ;") ||
                    (next->value.kind == TV_NULL && tv_word_starts_clause(&next->token) &&
                     !tv_token_is(&last->token, "distinct"));
        if (next->depth < first->depth || (next->depth == first->depth && ends) ||
            next->offset == parser->respelt.text->len)
            break;
    }
    const char *end = last->token.start + last->token.length;
    return tv_arena_copy(&parser->plan->arena, first->token.start,
                         (size_t)MAX(0, end - first->token.start));
}

static void parse_outputs(TvParser *parser, TvSelect *select, PgQuery__Node *const *nodes,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const PgQuery__ResTarget *node = nodes[i]->res_target;
        const TvItem *first = tv_parse_locate(parser, node->location);
        if (i == 0)
            select->at = parser->at;
        TvOutput *output = tv_plan_alloc(parser->plan, sizeof *output);
        output->aliased = *node->name != '\0';
        output->name =
            output->aliased ? tv_parse_name(parser, node->name) : output_text(parser, first);
        /* MySQL lets SET name the table too. */
        if (node->n_indirection == 1 &&
            node->indirection[0]->node_case == PG_QUERY__NODE__NODE_STRING)
            output->name = tv_parse_name(parser, node->indirection[0]->string->sval);
        output->expr = tv_parse_expr(parser, node->val);
        g_ptr_array_add(select->outputs, output);
    }
}

static void parse_plain(TvParser *parser, TvSelect *select, const PgQuery__SelectStmt *node)
{
    parse_outputs(parser, select, node->target_list, node->n_target_list);
    if (node->n_target_list == 0)
        tv_parse_refuse(parser, "SELECT with nothing to select");
    if (node->group_distinct)
        tv_parse_refuse(parser, "GROUP BY DISTINCT");
    parse_from(parser, select, node->from_clause, node->n_from_clause);
    select->where = tv_parse_expr(parser, node->where_clause);
    tv_parse_grouping(parser, select,
                      tv_parse_exprs(parser, node->group_clause, node->n_group_clause));
    select->having = tv_parse_expr(parser, node->having_clause);
    select->distinct = node->n_distinct_clause > 0 &&
                       node->distinct_clause[0]->node_case == PG_QUERY__NODE__NODE__NOT_SET;
    if (!select->distinct)
        select->distinct_on =
            tv_parse_exprs(parser, node->distinct_clause, node->n_distinct_clause);
}

/* SQLite reads "a UNION b INTERSECT c" from left to right, where the others intersect first. */
static void regroup_from_left(TvParser *parser, TvSelect *select)
{
    TvSelect *last = select->right;
    TvSelect *first = tv_plan_select(parser->plan, select->at);
    first->kind = select->kind;
    first->all = select->all;
    first->left = select->left;
    first->right = last->left;
    if (first->right->left != NULL)
        regroup_from_left(parser, first);
    select->kind = last->kind;
    select->all = last->all;
    select->left = first;
    select->right = last->right;
}

TvSelect *tv_parse_select(TvParser *parser, const PgQuery__SelectStmt *node)
{
    const PgQuery__SelectStmt *outer = parser->outer;
    TvSelect *select = tv_plan_select(parser->plan, parser->at);
    parser->outer = node;
    parse_with(parser, select, node->with_clause);
    if (node->larg != NULL) {
        select->kind = TV_SELECT_UNION + (node->op - PG_QUERY__SET_OPERATION__SETOP_UNION);
        select->all = node->all;
        select->left = tv_parse_select(parser, node->larg);
        select->right = tv_parse_select(parser, node->rarg);
        select->at = select->left->at;
        if (parser->plan->dialect == TV_DIALECT_SQLITE && select->right->left != NULL)
            regroup_from_left(parser, select);
    } else if (node->n_values_lists > 0) {
        select->kind = TV_SELECT_VALUES;
        for (size_t i = 0; i < node->n_values_lists; i++)
            g_ptr_array_add(select->rows, tv_parse_exprs(parser, node->values_lists[i]->list->items,
                                                         node->values_lists[i]->list->n_items));
    } else {
        parse_plain(parser, select, node);
    }
    select->order_by = tv_parse_order(parser, node->sort_clause, node->n_sort_clause);
    select->limit = tv_parse_expr(parser, node->limit_count);
    select->offset = tv_parse_expr(parser, node->limit_offset);
    select->locks = node->n_locking_clause > 0;
    if (node->into_clause != NULL ||
        node->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES)
        tv_parse_refuse(parser, node->into_clause ? "SELECT INTO" : "FETCH ... WITH TIES");
    parser->outer = outer;
    return select;
}

static void parse_insert(TvParser *parser, const PgQuery__InsertStmt *node)
{
    TvPlan *plan = parser->plan;
    plan->kind = TV_PLAN_INSERT;
    plan->target = parse_table(parser, node->relation);
    for (size_t i = 0; i < node->n_cols; i++)
        g_ptr_array_add(plan->target->column_names,
                        (char *)tv_parse_name(parser, node->cols[i]->res_target->name));
    if (node->select_stmt == NULL)
        return;
    plan->select = tv_parse_select(parser, node->select_stmt->select_stmt);
    if (node->with_clause != NULL && plan->select->ctes->len > 0)
        tv_parse_refuse(parser, "WITH on both sides of INSERT");
    parse_with(parser, plan->select, node->with_clause);
}

static TvSelect *parse_written(TvParser *parser, TvPlanKind kind, const PgQuery__RangeVar *table,
                               const PgQuery__WithClause *with, const PgQuery__Node *where)
{
    TvPlan *plan = parser->plan;
    plan->kind = kind;
    plan->select = tv_plan_select(plan, plan->at);
    parse_with(parser, plan->select, with);
    plan->select->from = plan->target = parse_table(parser, table);
    plan->select->where = tv_parse_expr(parser, where);
    return plan->select;
}

static void parse_lone_expression(TvParser *parser, const PgQuery__SelectStmt *node)
{
    const TvSelect *select = tv_parse_select(parser, node);
    if (parser->error != NULL)
        return;
    const TvOutput *output = select->outputs->len == 1 ? select->outputs->pdata[0] : NULL;
    if (output == NULL || output->aliased || select->from || select->where || select->having ||
        select->limit || select->offset || select->locks || node->n_distinct_clause > 0 ||
        node->n_sort_clause + node->n_group_clause + node->n_window_clause > 0) {
        tv_fail_at(&parser->error, parser->plan->at,
                   "one expression is expected, with nothing after it");
        tv_error_hint(&parser->error,
                      "text needs 'single quotes', and a name with a space \"double quotes\"");
        return;
    }
    parser->plan->expr = output->expr;
}

static void parse_statement(TvParser *parser, const PgQuery__Node *node)
{
    if (parser->plan->kind == TV_PLAN_EXPRESSION) {
        parse_lone_expression(parser, node->select_stmt);
    } else if (node->node_case == PG_QUERY__NODE__NODE_SELECT_STMT) {
        parser->plan->select = tv_parse_select(parser, node->select_stmt);
    } else if (node->node_case == PG_QUERY__NODE__NODE_INSERT_STMT) {
        parse_insert(parser, node->insert_stmt);
    } else if (node->node_case == PG_QUERY__NODE__NODE_UPDATE_STMT) {
        const PgQuery__UpdateStmt *update = node->update_stmt;
        TvSelect *select = parse_written(parser, TV_PLAN_UPDATE, update->relation,
                                         update->with_clause, update->where_clause);
        parse_outputs(parser, select, update->target_list, update->n_target_list);
        parse_from(parser, select, update->from_clause, update->n_from_clause);
    } else if (node->node_case == PG_QUERY__NODE__NODE_DELETE_STMT) {
        const PgQuery__DeleteStmt *removal = node->delete_stmt;
        parse_from(parser,
                   parse_written(parser, TV_PLAN_DELETE, removal->relation, removal->with_clause,
                                 removal->where_clause),
                   removal->using_clause, removal->n_using_clause);
    } else {
        tv_parse_refuse(parser, "this kind of statement");
    }
}

static void report_syntax(TvParser *parser, const PgQueryError *fault)
{
    const TvToken *token = &tv_parse_locate(parser, fault->cursorpos - 1)->token;
    g_autofree char *text = g_strndup(token->start, token->length);
    if (g_utf8_strlen(text, -1) > 40)
        *g_utf8_offset_to_pointer(text, 40) = '\0';
    if (!g_str_has_prefix(fault->message, "syntax error"))
        tv_fail_at(&parser->error, parser->at, "%s", fault->message);
    else if (token->kind == TV_TOKEN_END)
        tv_fail_at(&parser->error, parser->at, "syntax error: the SQL ends too soon");
    else
        tv_fail_at(&parser->error, parser->at,
                   "syntax error, or SQL that is not supported, at \"%s\"", text);
}

static void parse_respelt(TvParser *parser)
{
    const TvToken *first = &g_array_index(parser->respelt.items, TvItem, 1).token;
    if (first->kind == TV_TOKEN_END) {
        tv_fail_at(&parser->error, parser->at, "the SQL is empty");
        return;
    }
    if (parser->plan->kind != TV_PLAN_EXPRESSION &&
        !tv_token_is(first, "select with values insert replace update delete (")) {
        tv_fail_at(&parser->error, first->at,
                   "a statement that starts with \"%.*s\" is not supported", (int)first->length,
                   first->start);
        tv_error_hint(&parser->error, "SELECT, INSERT, UPDATE and DELETE can be read");
        return;
    }
    PgQueryProtobufParseResult result = pg_query_parse_protobuf(parser->respelt.text->str);
    if (result.error != NULL) {
        report_syntax(parser, result.error);
    } else {
        PgQuery__ParseResult *tree = pg_query__parse_result__unpack(
            NULL, result.parse_tree.len, (const uint8_t *)result.parse_tree.data);
        parse_statement(parser, tree->stmts[0]->stmt);
        pg_query__parse_result__free_unpacked(tree, NULL);
    }
    pg_query_free_protobuf_parse_result(result);
}

bool tv_parse(TvPlan *plan, const char *text, GError **error)
{
    TvParser parser = {.plan = plan, .at = plan->at};
    if (tv_respell(plan, text, &parser.respelt, &parser.error))
        parse_respelt(&parser);
    tv_respelt_clear(&parser.respelt);
    if (parser.error == NULL)
        return true;
    g_propagate_error(error, parser.error);
    return false;
}
