/* Which function a name means, and what type a call has. */
#include "sql/bind.h"

#include "model/value_text.h"
#include "sql/builtin.h"
#include "sql/interval.h"
#include "sql/lexer.h"
#include "sql/walk.h"

#include <stdlib.h>

static bool is_named(const TvExpr *call, const char *names)
{
    return call->name != NULL && tv_word_is(call->name, strlen(call->name), names);
}

static bool is_text_literal(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_TEXT;
}

static bool check_count(TvBinder *binder, const TvExpr *call, const char *parameters)
{
    size_t least = strcspn(parameters, "|*");
    size_t most =
        strchr(parameters, '*') ? SIZE_MAX : strlen(parameters) - (parameters[least] == '|');
    if (call->arg_count >= least && call->arg_count <= most)
        return true;
    size_t bound = call->arg_count < least ? least : most;
    return tv_fail_at(binder->error, call->at, "%s() takes %s%zu argument%s, not %u",
                      call->name ? call->name : tv_function_name(call->function),
                      least == most    ? ""
                      : bound == least ? "at least "
                                       : "at most ",
                      bound, bound == 1 ? "" : "s", call->arg_count);
}

static void insert_argument(TvPlan *plan, TvExpr *call, unsigned position, const char *text)
{
    GPtrArray *args = tv_plan_list(plan);
    for (unsigned i = 0; i < call->arg_count; i++)
        g_ptr_array_add(args, call->args[i]);
    g_ptr_array_insert(args, (int)position, tv_plan_literal(plan, tv_text(text), call->at));
    call->args = (TvExpr **)args->pdata;
    call->arg_count = args->len;
}

static void swap_arguments(TvExpr *call)
{
    TvExpr *first = call->args[0];
    call->args[0] = call->args[1];
    call->args[1] = first;
}

static bool resolve_alias(TvBinder *binder, TvExpr *call, const TvAlias *alias)
{
    if (!check_count(binder, call, alias->parameters))
        return false;
    call->function = alias->function;
    if (alias->rule == TV_ALIAS_SWAPPED)
        swap_arguments(call);
    if (alias->rule == TV_ALIAS_UNIT)
        insert_argument(binder->plan, call, 0,
                        is_named(call, "dayofmonth")   ? "day"
                        : is_named(call, "dayofyear")  ? "doy"
                        : is_named(call, "weekofyear") ? "week"
                                                       : call->name);
    return true;
}

/* Names that mean one thing in MySQL and another elsewhere. */
static const struct {
    const char *names;
    TvFunction function;
} in_mysql[] = {
    {"concat", TV_FN_CONCAT},    {"length", TV_FN_OCTET_LENGTH}, {"stddev", TV_FN_STDDEV_POP},
    {"variance", TV_FN_VAR_POP}, {"ascii char", TV_FN_OTHER},
};

bool tv_resolve_call(TvBinder *binder, TvExpr *call)
{
    const TvAlias *alias = tv_alias_find(call->name);
    if (alias != NULL)
        return resolve_alias(binder, call, alias);
    bool mysql = call->dialect == TV_DIALECT_MYSQL;
    TvFunction function = tv_builtin_find(call->name);
    for (size_t i = 0; mysql && i < G_N_ELEMENTS(in_mysql); i++)
        function = is_named(call, in_mysql[i].names) ? in_mysql[i].function : function;
    if (function == TV_FN_LOG && call->arg_count == 1)
        function = mysql ? TV_FN_LN : TV_FN_LOG10;
    else if ((function == TV_FN_MIN || function == TV_FN_MAX) && call->arg_count > 1)
        function = function == TV_FN_MIN ? TV_FN_LEAST : TV_FN_GREATEST;
    else if (function == TV_FN_STRING_AGG && call->arg_count == 1)
        insert_argument(binder->plan, call, 1, ",");
    else if (function >= TV_FN_DATE && function <= TV_FN_STRFTIME &&
             call->arg_count == (function == TV_FN_STRFTIME))
        insert_argument(binder->plan, call, call->arg_count, "now");
    else if (is_named(call, "regexp_matches") && binder->catalog != NULL)
        function = TV_FN_OTHER;
    call->function = function;
    return true;
}

TvType tv_type_common(TvType left, TvType right, TvDialect dialect)
{
    if (left.kind == TV_NULL || right.kind == TV_NULL)
        return left.kind == TV_NULL ? right : left;
    if (left.kind == right.kind)
        return left.precision == right.precision && left.scale == right.scale
                   ? (TvType){left.kind, left.narrow && right.narrow, left.precision, left.scale}
                   : (TvType){left.kind};
    if (left.kind > right.kind)
        return tv_type_common(right, left, dialect);
    if ((left.kind == TV_BOOLEAN || tv_kind_is_number(left.kind)) && tv_kind_is_number(right.kind))
        return (TvType){left.kind == TV_FLOAT ? TV_FLOAT : right.kind};
    if (tv_kind_is_moment(left.kind) && tv_kind_is_moment(right.kind))
        return (TvType){right.kind};
    return (TvType){dialect == TV_DIALECT_SQLITE ? TV_NULL : TV_TEXT};
}

/* Makes a text literal a value of `kind`, or of a wider one, where it reads as one. */
static bool convert_literal(TvPlan *plan, TvExpr **slot, TvKind kind)
{
    TvValue text = (*slot)->value;
    TvValue value;
    TvKind wider = kind == TV_INTEGER ? TV_DECIMAL : kind == TV_DATE ? TV_TIMESTAMP : kind;
    if ((kind == TV_INTERVAL || !tv_value_convert(&text, kind, &plan->arena, &value)) &&
        !tv_value_cast(&text, (TvType){wider}, &plan->arena, &value, NULL))
        return false;
    if (kind == TV_DATE)
        tv_value_convert(&value, kind, &plan->arena, &value);
    *slot = tv_plan_literal(plan, value, (*slot)->at);
    return true;
}

static bool takes_literals(const TvExpr *call, TvKind kind)
{
    return call->dialect != TV_DIALECT_SQLITE && kind != TV_NULL && kind != TV_TEXT &&
           kind != TV_JSON && kind != TV_BINARY;
}

/* The number 0 is the zero year, but the text '0' is 2000. */
static bool is_short_year(const TvExpr *expr)
{
    g_auto(TvBuffer) text = {0};
    if (expr->kind != TV_EXPR_LITERAL || expr->value.kind == TV_NULL)
        return false;
    tv_value_append_text(&text, &expr->value);
    double year = g_ascii_strtod(tv_buffer_text(&text), NULL);
    return year < 100 && (year > 0 || (is_text_literal(expr) && strcmp(text.data, "0000") != 0));
}

/* MySQL takes 6 for 2006 beside a YEAR, in some comparisons and on some servers. */
static bool check_years(TvBinder *binder, const TvExpr *call)
{
    for (unsigned i = 1; call->dialect == TV_DIALECT_MYSQL && i < call->arg_count; i++)
        if ((tv_expr_is_year(call->args[0]) && is_short_year(call->args[i])) ||
            (tv_expr_is_year(call->args[i]) && is_short_year(call->args[0]))) {
            tv_fail_at(binder->error, call->at, "a YEAR is compared with a year of two digits");
            return tv_error_hint(binder->error, "write all four, as in 2006");
        }
    return true;
}

static bool type_comparison(TvBinder *binder, TvExpr *call)
{
    bool strict = call->dialect == TV_DIALECT_POSTGRESQL;
    TvKind kind = TV_NULL;
    for (unsigned i = 0; i < call->arg_count && kind == TV_NULL; i++)
        kind = is_text_literal(call->args[i]) ? TV_NULL : call->args[i]->type.kind;
    for (unsigned i = 0; i < call->arg_count; i++) {
        const TvExpr *arg = call->args[i];
        if (is_text_literal(arg) && takes_literals(call, kind) &&
            !convert_literal(binder->plan, &call->args[i], kind) && strict) {
            g_autofree char *shown = tv_values_describe(&arg->value, 1);
            tv_fail_at(binder->error, arg->at,
                       "%s is compared with a value of type %s, but is not one", shown,
                       tv_kind_name(kind));
            return tv_kind_is_moment(kind) &&
                   tv_error_hint(binder->error,
                                 "write it as '2024-01-31' or '2024-01-31 13:05:00'");
        }
        TvKind other = arg->type.kind;
        if (strict && ((tv_kind_is_moment(kind) && tv_kind_is_number(other)) ||
                       (tv_kind_is_number(kind) && tv_kind_is_moment(other)))) {
            tv_fail_at(binder->error, call->at, "a date cannot be compared with a number");
            return tv_error_hint(binder->error, "a date needs quotes: '2024-01-31'");
        }
    }
    return true;
}

static bool is_choice(const TvExpr *call, unsigned position)
{
    if (call->function == TV_FN_CASE)
        return position % 2 == 1 || position + 1 == call->arg_count;
    return position != 1 || (call->function != TV_FN_LAG && call->function != TV_FN_LEAD);
}

/* The type of a call that gives one of its arguments. Text literals follow the others if they can.
 */
static TvType type_choice(TvPlan *plan, TvExpr *call)
{
    TvType typed = {0};
    for (unsigned i = 0; i < call->arg_count; i++)
        if (is_choice(call, i) && !is_text_literal(call->args[i]))
            typed = tv_type_common(typed, call->args[i]->type, call->dialect);
    TvType type = {0};
    for (unsigned i = 0; i < call->arg_count; i++) {
        if (!is_choice(call, i))
            continue;
        if (is_text_literal(call->args[i]) && call->dialect == TV_DIALECT_POSTGRESQL &&
            takes_literals(call, typed.kind))
            convert_literal(plan, &call->args[i], typed.kind);
        const TvExpr *arg = call->args[i];
        bool is_open = arg->kind != TV_EXPR_LITERAL && arg->kind != TV_EXPR_PARAMETER;
        if (arg->type.kind == TV_NULL && is_open)
            return (TvType){TV_NULL};
        type = tv_type_common(type, arg->type, call->dialect);
        if (type.kind == TV_NULL && arg->type.kind != TV_NULL)
            return type;
    }
    return type;
}

/* What a value of `kind` is in arithmetic. */
static TvKind as_number(TvKind kind, TvDialect dialect)
{
    if (kind == TV_NULL || tv_kind_is_number(kind))
        return kind;
    if (kind == TV_BOOLEAN)
        return TV_INTEGER;
    return dialect == TV_DIALECT_SQLITE  ? TV_NULL
           : dialect == TV_DIALECT_MYSQL ? TV_FLOAT
                                         : TV_DECIMAL;
}

static bool is_whole_days(const TvExpr *interval)
{
    return tv_expr_is_call(interval, TV_FN_INTERVAL) && is_text_literal(interval->args[1]) &&
           tv_time_unit(interval->args[1]->value.bytes, interval->args[1]->value.length) >=
               TV_UNIT_DAY;
}

/* TV_BINARY where the operation has no meaning. */
static TvKind type_time_arithmetic(const TvExpr *call, const TvExpr *left, const TvExpr *right)
{
    TvKind one = left->type.kind;
    TvKind other = right->type.kind;
    bool adds = call->function == TV_FN_ADD;
    if (one == TV_NULL || other == TV_NULL)
        return TV_NULL;
    if (!adds && call->function != TV_FN_SUBTRACT)
        return (one == TV_INTERVAL && tv_kind_is_number(other)) ||
                       (other == TV_INTERVAL && tv_kind_is_number(one) &&
                        call->function == TV_FN_MULTIPLY)
                   ? TV_INTERVAL
                   : TV_BINARY;
    if (adds && (one == TV_INTEGER || one == TV_INTERVAL) && tv_kind_is_moment(other))
        return type_time_arithmetic(call, right, left);
    if (other == TV_INTERVAL && one == TV_DATE)
        return is_whole_days(right) && (call->name || call->dialect == TV_DIALECT_MYSQL)
                   ? TV_DATE
                   : TV_TIMESTAMP;
    if (other == TV_INTERVAL)
        return one == TV_TEXT ? TV_TIMESTAMP : tv_kind_is_number(one) ? TV_BINARY : one;
    if (other == TV_INTEGER && (one == TV_DATE || (call->name && tv_kind_is_moment(one))))
        return one;
    if (!adds && tv_kind_is_moment(one) && tv_kind_is_moment(other))
        return one == TV_DATE && other == TV_DATE ? TV_INTEGER : TV_INTERVAL;
    return TV_BINARY;
}

static bool is_time(TvKind kind)
{
    return tv_kind_is_moment(kind) || kind == TV_INTERVAL;
}

static bool type_arithmetic(TvBinder *binder, TvExpr *call)
{
    TvExpr **args = call->args;
    for (unsigned i = 0; i < 2; i++) {
        TvKind other = args[1 - i]->type.kind;
        if (is_text_literal(args[i]) && takes_literals(call, other) &&
            !convert_literal(binder->plan, &args[i], other == TV_INTERVAL ? TV_DATE : other) &&
            tv_kind_is_moment(other))
            convert_literal(binder->plan, &args[i], TV_INTERVAL);
    }
    TvKind left = args[0]->type.kind;
    TvKind right = args[1]->type.kind;
    /* Elsewhere a bare date in arithmetic is read as a number. */
    if ((is_time(left) || is_time(right)) &&
        (call->dialect == TV_DIALECT_POSTGRESQL || call->name || left == TV_INTERVAL ||
         right == TV_INTERVAL)) {
        call->type = (TvType){type_time_arithmetic(call, args[0], args[1])};
        return call->type.kind != TV_BINARY ||
               tv_fail_at(binder->error, call->at, "there is no operation %s %s %s",
                          tv_kind_name(left), tv_function_name(call->function),
                          tv_kind_name(right));
    }
    left = as_number(left, call->dialect);
    right = as_number(right, call->dialect);
    call->type = tv_type_common((TvType){left}, (TvType){right}, call->dialect);
    if (call->function == TV_FN_INTEGER_DIVIDE)
        call->type.kind = TV_INTEGER;
    else if ((left == TV_NULL || right == TV_NULL) && call->type.kind != TV_FLOAT)
        call->type.kind = TV_NULL;
    else if (call->function == TV_FN_DIVIDE && call->dialect == TV_DIALECT_MYSQL &&
             call->type.kind == TV_INTEGER)
        call->type.kind = TV_DECIMAL;
    return true;
}

static TvKind sqlite_affinity(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (strstr(lower, "int"))
        return TV_INTEGER;
    if (strstr(lower, "char") || strstr(lower, "clob") || strstr(lower, "text"))
        return TV_TEXT;
    if (strstr(lower, "blob"))
        return TV_BINARY;
    return strstr(lower, "real") || strstr(lower, "floa") || strstr(lower, "doub") ? TV_FLOAT
                                                                                   : TV_DECIMAL;
}

static bool read_cast_type(TvBinder *binder, TvExpr *call)
{
    TvType *type = &call->type;
    const char *bracket = strchr(call->name, '(');
    if (call->dialect == TV_DIALECT_SQLITE)
        *type = (TvType){sqlite_affinity(call->name)};
    else if (tv_word_is(call->name, strcspn(call->name, " "), "signed unsigned"))
        *type = (TvType){TV_INTEGER};
    else if (!tv_type_parse(call->name, type))
        return tv_fail_at(binder->error, call->at, "there is no type \"%s\"", call->name);
    else if (type->kind == TV_TEXT && bracket != NULL)
        type->precision = (uint16_t)(strtoul(bracket + 1, NULL, 10) > UINT16_MAX
                                         ? 0
                                         : strtoul(bracket + 1, NULL, 10));
    else if (type->kind == TV_DECIMAL && bracket == NULL && call->dialect == TV_DIALECT_MYSQL)
        type->precision = 10;
    /* "integer" in a project file holds what an integer column of any source does. */
    if (binder->catalog == NULL && call->dialect == TV_DIALECT_POSTGRESQL && binder->scope != NULL)
        type->narrow = false;
    return true;
}

static void become_literal(TvPlan *plan, TvExpr *call, TvValue value)
{
    *call = *tv_plan_literal(plan, value, call->at);
}

static bool type_cast(TvBinder *binder, TvExpr *call)
{
    const TvExpr *arg = call->args[0];
    bool is_date_literal = is_named(call, "date time timestamp timestamptz interval uuid");
    if (!read_cast_type(binder, call))
        return false;
    if (!is_text_literal(arg) || !is_date_literal || call->dialect == TV_DIALECT_SQLITE)
        return true;
    TvValue value;
    if (!tv_value_cast(&arg->value, call->type, &binder->plan->arena, &value, binder->error))
        return tv_error_locate(binder->error, arg->at);
    become_literal(binder->plan, call, value);
    return true;
}

static void type_negation(TvPlan *plan, TvExpr *call)
{
    const TvExpr *arg = call->args[0];
    call->type = (TvType){arg->type.kind == TV_INTERVAL ? TV_INTERVAL
                                                        : as_number(arg->type.kind, call->dialect)};
    if (arg->kind != TV_EXPR_LITERAL || !tv_kind_is_number(arg->value.kind))
        return;
    TvValue value = arg->value.kind == TV_FLOAT
                        ? tv_float(-arg->value.real)
                        : tv_decimal_subtract(tv_integer(0), arg->value, &plan->arena);
    if (value.kind == TV_DECIMAL && tv_decimal_scale(value) == 0)
        tv_value_convert(&value, TV_INTEGER, &plan->arena, &value);
    become_literal(plan, call, value);
}

static bool has_clock(const TvExpr *format)
{
    if (!is_text_literal(format))
        return true;
    for (const char *at = format->value.bytes; (at = strchr(at, '%')) != NULL && at[1] != '\0';
         at += 2)
        if (strchr("HhIikSsTrflp", at[1]) != NULL)
            return true;
    return false;
}

static TvKind type_extract(const TvExpr *call)
{
    const TvExpr *unit = call->args[0];
    TvTimeUnit known = is_text_literal(unit) ? tv_time_unit(unit->value.bytes, unit->value.length)
                                             : TV_UNIT_SECOND;
    bool fractional =
        known == TV_UNIT_SECOND || known == TV_UNIT_MILLISECOND || known == TV_UNIT_EPOCH;
    return fractional && call->dialect != TV_DIALECT_MYSQL && !is_named(call, "second")
               ? TV_DECIMAL
               : TV_INTEGER;
}

static TvKind other_zoning(const TvExpr *moment)
{
    TvKind kind = moment->type.kind;
    return kind == TV_TIMESTAMP ? TV_TIMESTAMPTZ : tv_kind_is_moment(kind) ? TV_TIMESTAMP : TV_NULL;
}

static TvKind own_kind(const TvExpr *call)
{
    bool sqlite = call->dialect == TV_DIALECT_SQLITE;
    TvKind number =
        call->arg_count > 0 ? as_number(call->args[0]->type.kind, call->dialect) : TV_NULL;
    switch (call->function) {
    case TV_FN_ROUND:
        return sqlite ? TV_FLOAT : number;
    case TV_FN_AVG:
        return sqlite ? TV_FLOAT : number == TV_INTEGER ? TV_DECIMAL : number;
    case TV_FN_SUM:
        return call->args[0]->type.kind == TV_INTERVAL ? TV_INTERVAL : number;
    case TV_FN_RANDOM:
        return sqlite ? TV_INTEGER : TV_FLOAT;
    case TV_FN_NOW:
        return sqlite ? TV_TEXT
               : call->dialect == TV_DIALECT_MYSQL || is_named(call, "localtimestamp")
                   ? TV_TIMESTAMP
                   : TV_TIMESTAMPTZ;
    case TV_FN_EXTRACT:
        return type_extract(call);
    case TV_FN_DATE_TRUNC:
        return call->args[1]->type.kind == TV_TIMESTAMPTZ ? TV_TIMESTAMPTZ : TV_TIMESTAMP;
    case TV_FN_DATE:
        return sqlite ? TV_TEXT : TV_DATE;
    case TV_FN_DATETIME:
        return sqlite ? TV_TEXT : TV_TIMESTAMP;
    case TV_FN_STR_TO_DATE:
        return has_clock(call->args[1]) ? TV_TIMESTAMP : TV_DATE;
    case TV_FN_ROW:
    case TV_FN_OTHER:
        return is_named(call, "timezone") && call->arg_count == 2 ? other_zoning(call->args[1])
                                                                  : TV_NULL;
    default:
        return number;
    }
}

static bool check_unit(TvBinder *binder, const TvExpr *call)
{
    TvFunction function = call->function;
    if (function != TV_FN_EXTRACT && function != TV_FN_DATE_TRUNC &&
        function != TV_FN_TIMESTAMPDIFF && function != TV_FN_INTERVAL)
        return true;
    TvExpr *unit = call->args[function == TV_FN_INTERVAL];
    if (!is_text_literal(unit))
        return true;
    if (tv_time_unit(unit->value.bytes, unit->value.length) >=
        (function == TV_FN_EXTRACT ? TV_UNIT_UNKNOWN : TV_UNIT_DOW))
        return tv_fail_at(binder->error, unit->at, "\"%s\" is not a unit that %s() takes",
                          unit->value.bytes, tv_function_name(function));
    return true;
}

/* "= ANY ('{1,2}')" becomes IN, if no element needs an escape. */
static void spread_array(TvPlan *plan, TvExpr *call)
{
    const TvExpr *array = call->args[1];
    g_autoptr(GRegex) element = g_regex_new(
        "\\G[{,]\\s*(?:\"([^\"\\\\]*)\"|([^\\s,{}\"\\\\](?:[^,{}\"\\\\]*[^\\s,{}\"\\\\])?))\\s*", 0,
        0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *args = tv_plan_list(plan);
    g_ptr_array_add(args, call->args[0]);
    int end = 0;
    for (g_regex_match(element, array->value.bytes, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int group = g_match_info_get_match_count(match) - 1;
        g_autofree char *text = g_match_info_fetch(match, group);
        bool is_null = group == 2 && g_ascii_strcasecmp(text, "null") == 0;
        g_ptr_array_add(args,
                        tv_plan_literal(plan, is_null ? tv_null() : tv_text(text), array->at));
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    if (end > 0 && *array->value.bytes == '{' && strcmp(array->value.bytes + end, "}") == 0)
        *call = *tv_plan_call(plan, TV_FN_IN, (TvExpr **)args->pdata, args->len, call->at);
}

bool tv_type_call(TvBinder *binder, TvExpr *call)
{
    if (tv_expr_is_named(call, "= ANY") && call->arg_count == 2 && is_text_literal(call->args[1]))
        spread_array(binder->plan, call);
    static const char letters[] = "?bidszfnt?vj"; /* in the order of TvKind */
    TvFunction function = call->function;
    const TvBuiltin *builtin = tv_builtin(function);
    if (!check_count(binder, call, builtin->parameters) || !check_unit(binder, call))
        return false;
    if (((function >= TV_FN_EQUAL && function <= TV_FN_IS_DISTINCT) || function == TV_FN_IN ||
         function == TV_FN_BETWEEN) &&
        !(check_years(binder, call) && type_comparison(binder, call)))
        return false;
    if (function >= TV_FN_ADD && function <= TV_FN_MODULO)
        return type_arithmetic(binder, call);
    if (function == TV_FN_CAST)
        return type_cast(binder, call);
    if (function == TV_FN_NEGATE)
        type_negation(binder->plan, call);
    else if (builtin->result == 'c' || function == TV_FN_CASE || function == TV_FN_LAG ||
             function == TV_FN_LEAD)
        call->type = type_choice(binder->plan, call);
    else if (builtin->result == '1')
        call->type = call->args[0]->type;
    else if (builtin->result == 'x')
        call->type = (TvType){own_kind(call)};
    else
        call->type = (TvType){(TvKind)(strchr(letters, builtin->result) - letters)};
    return true;
}
