/* A parameter with no value is a variable of the aggregate command. It has the type of what the
 * statement compares it with. */
#include "translate/flow.h"

struct TvParameter {
    const TvExpr *like; /* NULL where nothing gives it a type */
    TvKind kind;
    unsigned uses;
    unsigned exact_uses; /* in comparisons that fold no letter */
};

static bool takes_text(TvFunction function)
{
    return (function >= TV_FN_LIKE && function <= TV_FN_IREGEXP) ||
           (function >= TV_FN_CONCAT && function <= TV_FN_RTRIM) || function == TV_FN_REPLACE;
}

static bool compares(TvFunction function)
{
    return (function >= TV_FN_EQUAL && function <= TV_FN_IS_DISTINCT) || function == TV_FN_IN ||
           function == TV_FN_BETWEEN;
}

static const TvExpr *typed_argument(const TvExpr *call)
{
    for (unsigned i = 0; i < call->arg_count; i++)
        if (call->args[i]->type.kind != TV_NULL)
            return call->args[i];
    return NULL;
}

static void see_use(TvParameter *parameter, const TvExpr *call)
{
    const TvExpr *like = typed_argument(call);
    if (compares(call->function) && like != NULL)
        parameter->exact_uses +=
            like->kind == TV_EXPR_COLUMN && like->relation->columns[like->column].collation == NULL;
    if (parameter->kind != TV_NULL)
        return;
    parameter->like = like;
    if (takes_text(call->function))
        parameter->kind = TV_TEXT;
    else if (compares(call->function) && like != NULL)
        parameter->kind = like->type.kind;
    else if (call->function == TV_FN_CAST)
        parameter->kind = call->type.kind == TV_BINARY && call->dialect == TV_DIALECT_MYSQL
                              ? TV_TEXT
                              : call->type.kind;
}

static bool see_expr(const TvExpr *expr, void *data)
{
    TvParameter *parameters = data;
    if (expr->kind == TV_EXPR_PARAMETER)
        parameters[expr->parameter].uses++;
    for (unsigned i = 0; expr->kind == TV_EXPR_CALL && i < expr->arg_count; i++)
        if (expr->args[i]->kind == TV_EXPR_PARAMETER)
            see_use(&parameters[expr->args[i]->parameter], expr);
    return true;
}

static bool see_count(const TvExpr *expr, void *data)
{
    TvParameter *parameters = data;
    if (expr->kind == TV_EXPR_PARAMETER && parameters[expr->parameter].kind == TV_NULL)
        parameters[expr->parameter].kind = TV_INTEGER;
    return true;
}

static void see_select(const TvSelect *select, void *parameters)
{
    tv_expr_walk(select->limit, see_count, parameters);
    tv_expr_walk(select->offset, see_count, parameters);
    tv_select_walk_exprs(select, see_expr, parameters);
}

json_t *tv_find_parameters(TvTranslator *t)
{
    const GPtrArray *names = t->plan->parameters;
    size_t size = names->len * sizeof *t->parameters;
    t->parameters = memset(tv_arena_alloc(&t->arena, size), 0, size);
    tv_select_walk(t->plan->select, see_select, t->parameters);
    g_autoptr(json_t) all = json_object();
    for (unsigned i = 0; i < names->len; i++) {
        TvKind kind = t->parameters[i].kind;
        if (t->parameters[i].uses == 0)
            continue;
        json_object_set_new(all, tv_format(t, "p%u", i + 1),
                            json_pack("{ss so*}", "type",
                                      kind != TV_NULL ? tv_kind_name(kind) : "any", "name",
                                      names->pdata[i] ? tv_json_text(names->pdata[i]) : NULL));
    }
    return json_object_size(all) > 0 ? g_steal_pointer(&all) : NULL;
}

static TvTerm model_column(TvTranslator *t, const TvExpr *like)
{
    if (like == NULL || like->kind != TV_EXPR_COLUMN || like->relation->table == NULL)
        return tv_term_null();
    return tv_term_column(t, like->relation->table, like->column, "c", "us");
}

/* The pipeline can fold only the letters that the source was asked about. */
static TvTerm text_parameter(TvTranslator *t, const TvParameter *parameter, const char *variable)
{
    TvTerm text = tv_term_new(TV_FORM_TEXT, tv_mql(t, "{$concat: [@1]}", variable), true);
    if (t->sqlite || (t->postgres && parameter->exact_uses == parameter->uses))
        return text;
    text.letters = model_column(t, parameter->like).letters;
    const char *others = tv_format(t, "[^\\x00-\\x7e%s]", text.letters ? text.letters : "");
    text.mql = tv_mql(t, "{$cond: [{$regexMatch: {input: @1, regex: @2}}, @3, @1]}", variable,
                      tv_mql_string(t, others),
                      tv_mql_trap(t, "a parameter has a letter that its column had not; give its "
                                     "value in a -- params: line"));
    return text;
}

/* SQLite compares a date as text, so the value is taken to be spelt as its column's are. */
static TvTerm moment_parameter(TvTranslator *t, const TvParameter *parameter, const char *variable)
{
    TvTerm moment = tv_term_new(parameter->kind == TV_DATE ? TV_FORM_DATE : TV_FORM_MOMENT,
                                tv_mql(t, "{$toDate: @1}", variable), true);
    moment.zoned = parameter->kind == TV_TIMESTAMPTZ;
    moment.spelling = model_column(t, parameter->like).spelling;
    if (t->sqlite && moment.spelling == NULL)
        return tv_term_new(TV_FORM_TEXT, tv_mql(t, "{$concat: [@1]}", variable), true);
    return moment;
}

/* Each conversion also stops the pipeline at a value of another type. */
TvTerm tv_parameter_term(TvTranslator *t, const TvExpr *expr)
{
    const TvParameter *parameter = &t->parameters[expr->parameter];
    const char *variable = tv_mql_path(t, tv_format(t, "$p%u", expr->parameter + 1));
    TvKind kind = parameter->kind;
    if (kind == TV_TEXT)
        return text_parameter(t, parameter, variable);
    if (tv_kind_is_moment(kind))
        return moment_parameter(t, parameter, variable);
    if (kind == TV_INTEGER)
        return tv_term_new(TV_FORM_INTEGER, tv_mql(t, "{$add: [@1]}", variable), true);
    if (kind == TV_FLOAT || (kind == TV_DECIMAL && t->sqlite)) {
        TvTerm real = tv_term_new(TV_FORM_REAL, tv_mql(t, "{$toDouble: @1}", variable), true);
        real.single = t->postgres && model_column(t, parameter->like).single;
        return real;
    }
    if (kind == TV_DECIMAL)
        return tv_term_new(TV_FORM_DECIMAL, tv_mql(t, "{$toDecimal: @1}", variable), true);
    if (kind == TV_BOOLEAN)
        return tv_term_new(TV_FORM_BOOLEAN, tv_mql(t, "{$toBool: @1}", variable), true);
    if (kind == TV_UUID || kind == TV_BINARY)
        return tv_term_new(TV_FORM_BYTES, variable, true);
    TvTerm unknown = tv_term_new(TV_FORM_OPAQUE, variable, true);
    unknown.obstacle =
        "this parameter needs its value, in a \"-- params:\" line above the statement";
    return unknown;
}
