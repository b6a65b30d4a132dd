/* How each dialect spells an operator or a function. */
#include "sql/printing.h"

#include "sql/builtin.h"
#include "sql/lexer.h"
#include "sql/walk.h"

static bool is_native(const TvPrinting *printing, const TvExpr *expr)
{
    return printing->dialect == expr->dialect;
}

static const char *by_dialect(const TvPrinting *printing, const char *postgres, const char *mysql,
                              const char *sqlite)
{
    return (const char *[]){postgres, mysql, sqlite}[printing->dialect];
}

static void write_word(TvPrinting *printing, const char *word)
{
    if (strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") == strlen(word))
        tv_spell(printing, word);
    else
        tv_sql_append_name(printing->out, printing->dialect, word);
}

static void write_arguments(TvPrinting *printing, const TvExpr *call)
{
    tv_spell(printing, "(");
    tv_spell_exprs(printing, call->args, call->arg_count, ", ");
    tv_spell(printing, ")");
}

static bool template_fits(const char *template, const TvExpr *call)
{
    if (strstr(template, "%*") != NULL || strstr(template, "%+") != NULL)
        return call->arg_count > 1;
    return call->arg_count <= 3 &&
           strstr(template, (char[]){'%', (char)('0' + call->arg_count), 0}) != NULL;
}

/* %+ is the other arguments, joined by what stands between %1 and it. */
static bool write_template(TvPrinting *printing, const TvExpr *call, const char *template)
{
    if (template == NULL || !template_fits(template, call))
        return false;
    /* MySQL allows no brackets around an interval. */
    bool bare = g_str_has_prefix(template, "INTERVAL");
    tv_spell(printing, bare ? "" : "(");
    for (const char *at = template; *at != '\0'; at++) {
        if (*at != '%' || strchr("0123*+", at[1]) == NULL) {
            g_string_append_c(printing->out, *at);
        } else if (*++at == '*' || *at == '+') {
            g_autofree char *between = g_strndup(template + 2, (size_t)MAX(0, at - template - 3));
            tv_spell_exprs(printing, call->args + 1, call->arg_count - 1,
                           *at == '*' ? ", " : between);
        } else if (*at != '0') {
            tv_spell_expr(printing, call->args[*at - '1']);
        }
    }
    tv_spell(printing, bare ? "" : ")");
    return true;
}

static char *table_spelling(const TvPrinting *printing, TvFunction function)
{
    const char *sql = tv_builtin(function)->sql;
    g_auto(GStrv) parts = g_strsplit(sql ? sql : tv_function_name(function), ";", 0);
    unsigned count = g_strv_length(parts);
    return g_strdup(count == 0 ? "" : parts[count == 1 ? 0 : printing->dialect]);
}

static bool write_from_table(TvPrinting *printing, const TvExpr *call)
{
    g_autofree char *spelling = table_spelling(printing, call->function);
    if (strchr(spelling, '%') != NULL && write_template(printing, call, spelling))
        return true;
    if (*spelling != '\0' && strchr(spelling, '%') == NULL)
        tv_spell(printing, spelling);
    else if (is_native(printing, call) && call->name != NULL)
        write_word(printing, call->name);
    else
        return false;
    write_arguments(printing, call);
    return true;
}

void tv_spell_aggregate_name(TvPrinting *printing, const TvExpr *call)
{
    g_autofree char *spelling = table_spelling(printing, call->function);
    if (is_native(printing, call) && call->name != NULL && call->function != TV_FN_ANY_VALUE)
        write_word(printing, call->name);
    else if (*spelling != '\0')
        tv_spell(printing, spelling);
    else
        tv_spell_refusal(printing, call->at, call->name);
}

static bool write_case(TvPrinting *printing, const TvExpr *call)
{
    tv_spell(printing, "(CASE");
    for (unsigned i = 0; i < call->arg_count; i++) {
        tv_spell(printing, i + 1 == call->arg_count ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
        tv_spell_expr(printing, call->args[i]);
    }
    tv_spell(printing, " END)");
    return true;
}

static char *cast_template(const TvPrinting *printing, const TvExpr *call)
{
    static const char *const names[TV_UUID + 1][3] = {
        [TV_BOOLEAN] = {"boolean"},
        [TV_INTEGER] = {"bigint", "SIGNED", "INTEGER"},
        [TV_DATE] = {"date", "DATE"},
        [TV_TIMESTAMP] = {"timestamp", "DATETIME(6)"},
        [TV_TIMESTAMPTZ] = {"timestamptz"},
        [TV_FLOAT] = {"float8", "DOUBLE", "REAL"},
        [TV_DECIMAL] = {"numeric", "DECIMAL(65,30)", "NUMERIC"},
        [TV_TEXT] = {"text", "CHAR", "TEXT"},
        [TV_BINARY] = {"bytea", "BINARY", "BLOB"},
    };
    TvType type = call->type;
    bool to_sqlite = printing->dialect == TV_DIALECT_SQLITE;
    const char *name =
        is_native(printing, call) && call->name ? call->name : names[type.kind][printing->dialect];
    if (is_native(printing, call) && name != NULL)
        return g_strdup_printf("CAST(%%1 AS %s)", name);
    if (to_sqlite && tv_kind_is_moment(type.kind))
        return g_strdup(type.kind == TV_DATE ? "date(%1)" : "datetime(%1)");
    if (type.kind == TV_DECIMAL && type.precision > 0)
        return to_sqlite
                   ? g_strdup_printf("round(%%1, %u)", type.scale)
                   : g_strdup_printf("CAST(%%1 AS DECIMAL(%u,%u))", type.precision, type.scale);
    if (type.kind == TV_TEXT && type.precision > 0)
        return g_strdup_printf("substr(CAST(%%1 AS %s), 1, %u)", name, type.precision);
    TvKind from = call->args[0]->type.kind;
    if (type.kind == TV_INTEGER && (from == TV_FLOAT || from == TV_DECIMAL) &&
        (to_sqlite || call->dialect == TV_DIALECT_SQLITE))
        return g_strdup_printf("CAST(%s AS %s)",
                               by_dialect(printing, "trunc(%1)", "truncate(%1, 0)", "round(%1)"),
                               name);
    return name ? g_strdup_printf("CAST(%%1 AS %s)", name) : NULL;
}

/* SQLite's only matching that heeds case is GLOB. */
static bool write_like_as_glob(TvPrinting *printing, const TvExpr *call)
{
    TvValue pattern = call->args[1]->value;
    if (call->arg_count > 2 || pattern.kind != TV_TEXT)
        return false;
    g_autoptr(GString) glob = g_string_new(NULL);
    for (const char *at = pattern.bytes; *at != '\0'; at++) {
        bool escaped = *at == '\\' && at[1] != '\0';
        at += escaped;
        if (!escaped && (*at == '%' || *at == '_'))
            g_string_append_c(glob, *at == '%' ? '*' : '?');
        else
            g_string_append_printf(glob, strchr("*?[", *at) ? "[%c]" : "%c", *at);
    }
    TvExpr *args[] = {call->args[0],
                      &(TvExpr){.kind = TV_EXPR_LITERAL, .value = tv_text(glob->str)}};
    return write_template(printing, &(TvExpr){.args = args, .arg_count = 2}, "%1 GLOB %2");
}

static bool write_like(TvPrinting *printing, const TvExpr *call)
{
    bool heeds_case = call->function == TV_FN_LIKE && call->dialect == TV_DIALECT_POSTGRESQL;
    if (heeds_case && printing->dialect == TV_DIALECT_SQLITE)
        return write_like_as_glob(printing, call);
    const char *operation =
        heeds_case ? by_dialect(printing, "%1 LIKE %2", "%1 LIKE %2 COLLATE utf8mb4_bin", NULL)
                   : by_dialect(printing, "%1 ILIKE %2", "%1 LIKE %2", "%1 LIKE %2");
    const char *escape = call->arg_count > 2 ? " ESCAPE %3"
                         : call->dialect == TV_DIALECT_SQLITE
                             ? by_dialect(printing, " ESCAPE ''", " ESCAPE X'01'", "")
                             : by_dialect(printing, "", "", " ESCAPE '\\'");
    g_autofree char *template = g_strconcat(operation, escape, NULL);
    return write_template(printing, call, template);
}

static const char *division_template(const TvPrinting *printing, const TvExpr *call)
{
    if (is_native(printing, call))
        return "%1 / %2";
    if (call->type.kind == TV_INTEGER)
        return by_dialect(printing, "%1 / nullif(%2, 0)", "%1 DIV %2", "%1 / %2");
    return by_dialect(printing, "%1 * 1.0 / nullif(%2, 0)", "%1 / %2", "%1 * 1.0 / %2");
}

static const char *addition_template(const TvPrinting *printing, const TvExpr *call)
{
    bool adds = call->function == TV_FN_ADD;
    TvKind left = call->args[0]->type.kind;
    TvKind right = call->args[1]->type.kind;
    bool by_interval = left == TV_INTERVAL || right == TV_INTERVAL;
    if (!(by_interval || tv_kind_is_moment(left) || tv_kind_is_moment(right)) ||
        (is_native(printing, call) && (call->name == NULL || by_interval)) ||
        (by_interval && printing->dialect == TV_DIALECT_POSTGRESQL && call->type.kind != TV_DATE))
        return adds ? "%1 + %2" : "%1 - %2";
    if (call->type.kind == TV_INTEGER && call->dialect == TV_DIALECT_POSTGRESQL)
        return by_dialect(printing, NULL, "datediff(%1, %2)",
                          "CAST(julianday(%1) - julianday(%2) AS INTEGER)");
    if (call->type.kind != TV_DATE || left != TV_DATE)
        return is_native(printing, call) ? (adds ? "%1 + INTERVAL %2 DAY" : "%1 - INTERVAL %2 DAY")
                                         : NULL;
    if (by_interval)
        return by_dialect(printing, adds ? "date(%1 + %2)" : "date(%1 - %2)", NULL, NULL);
    return adds ? by_dialect(printing, "%1 + %2", "adddate(%1, %2)", "date(%1, %2 || ' days')")
                : by_dialect(printing, "%1 - %2", "subdate(%1, %2)", "date(%1, (-%2) || ' days')");
}

static char *unit_template(const TvPrinting *printing, const TvExpr *call)
{
    static const char *const names[] = {"MICROSECOND", "MILLISECOND", "SECOND", "MINUTE",  "HOUR",
                                        "DAY",         "WEEK",        "MONTH",  "QUARTER", "YEAR",
                                        "DECADE",      "CENTURY",     "DOW",    "ISODOW",  "DOY",
                                        "ISOYEAR",     "EPOCH"};
    static const char sqlite_codes[] = "--SMHd-m-Y--w-j-s";
    TvValue name = call->args[call->function == TV_FN_INTERVAL]->value;
    TvTimeUnit unit =
        name.kind == TV_TEXT ? tv_time_unit(name.bytes, name.length) : TV_UNIT_UNKNOWN;
    bool mysql = printing->dialect == TV_DIALECT_MYSQL;
    if (unit == TV_UNIT_UNKNOWN || (call->function == TV_FN_TIMESTAMPDIFF && !mysql))
        return NULL;
    if (call->function == TV_FN_TIMESTAMPDIFF)
        return g_strdup_printf("timestampdiff(%s, %%2, %%3)", names[unit]);
    if (printing->dialect == TV_DIALECT_SQLITE)
        return call->function != TV_FN_EXTRACT || call->args[1]->type.kind == TV_INTERVAL ? NULL
               : unit == TV_UNIT_QUARTER ? g_strdup("(strftime('%m', %2) + 2) / 3")
               : sqlite_codes[unit] != '-'
                   ? g_strdup_printf("CAST(strftime('%%%c', %%2) AS INTEGER)", sqlite_codes[unit])
                   : NULL;
    if (call->function == TV_FN_INTERVAL)
        return mysql ? g_strdup_printf("INTERVAL %%1 %s", names[unit])
                     : g_strdup_printf("%%1 * INTERVAL '1 %s'", names[unit]);
    if (mysql && (unit == TV_UNIT_DOY ||
                  (unit == TV_UNIT_WEEK && g_ascii_strcasecmp(call->name, "extract") != 0)))
        return g_strdup(unit == TV_UNIT_DOY ? "dayofyear(%2)" : "weekofyear(%2)");
    bool alike = !mysql || is_native(printing, call) ||
                 (unit >= TV_UNIT_MINUTE && unit <= TV_UNIT_YEAR && unit != TV_UNIT_WEEK);
    return alike ? g_strdup_printf("EXTRACT(%s FROM %%2)", names[unit]) : NULL;
}

static bool write_made_template(TvPrinting *printing, const TvExpr *call, char *made)
{
    g_autofree char *template = made;
    TvExpr amount = *call;
    amount.arg_count -= call->function == TV_FN_INTERVAL;
    return write_template(printing, &amount, template);
}

/* Functions that the printer's dialect has, but with another meaning. */
static bool changes_meaning(const TvPrinting *printing, const TvExpr *call)
{
    bool crosses =
        (printing->dialect == TV_DIALECT_POSTGRESQL) != (call->dialect == TV_DIALECT_POSTGRESQL);
    if (call->function == TV_FN_GREATEST || call->function == TV_FN_LEAST)
        return crosses;
    if (call->function != TV_FN_SUBSTRING && call->function != TV_FN_LEFT &&
        call->function != TV_FN_RIGHT)
        return false;
    const TvExpr *count = call->args[1];
    return !is_native(printing, call) && count->value.kind == TV_INTEGER &&
           count->value.integer < 1;
}

static bool write_special(TvPrinting *printing, const TvExpr *call)
{
    const char *name = call->name ? call->name : "";
    bool native = is_native(printing, call);
    if (call->function == TV_FN_COLLATE && native) {
        tv_spell(printing, "(");
        tv_spell_expr(printing, call->args[0]);
        tv_spell(printing, " COLLATE ");
        tv_sql_append_name(printing->out, printing->dialect, name);
        tv_spell(printing, ")");
        return true;
    }
    if (native &&
        tv_word_is(name, strlen(name),
                   "current_timestamp localtimestamp current_time utc_timestamp utc_date") &&
        call->arg_count == 0) {
        tv_spell(printing, name);
        return true;
    }
    if (native && call->function == TV_FN_OTHER && call->arg_count == 2 &&
        (strcmp(name, "= ANY") == 0 || tv_word_is(name, strlen(name), "-> ->> @> <@ && << >>")))
        return write_made_template(printing, call, g_strdup_printf("%%1 %s (%%2)", name));
    if (native && call->function >= TV_FN_TRIM && call->function <= TV_FN_RTRIM &&
        call->arg_count == 2 && printing->dialect == TV_DIALECT_MYSQL)
        return write_template(
            printing, call,
            (const char *[]){"trim(%2 FROM %1)", "trim(LEADING %2 FROM %1)",
                             "trim(TRAILING %2 FROM %1)"}[call->function - TV_FN_TRIM]);
    if (!native && call->function == TV_FN_MODULO && call->type.kind != TV_INTEGER)
        return write_template(printing, call, "mod(%1, %2)");
    if (!native && call->function == TV_FN_ROUND && call->arg_count == 2 &&
        printing->dialect == TV_DIALECT_POSTGRESQL)
        return write_template(printing, call, "round(CAST(%1 AS numeric), %2)");
    return !changes_meaning(printing, call) && write_from_table(printing, call);
}

static bool write_spelling(TvPrinting *printing, const TvExpr *call)
{
    switch (call->function) {
    case TV_FN_CASE:
        return write_case(printing, call);
    case TV_FN_CAST:
        return write_made_template(printing, call, cast_template(printing, call));
    case TV_FN_LIKE:
    case TV_FN_ILIKE:
        return write_like(printing, call);
    case TV_FN_DIVIDE:
        return write_template(printing, call, division_template(printing, call));
    case TV_FN_ADD:
    case TV_FN_SUBTRACT:
        return write_template(printing, call, addition_template(printing, call));
    case TV_FN_INTERVAL:
    case TV_FN_EXTRACT:
    case TV_FN_TIMESTAMPDIFF:
        return write_made_template(printing, call, unit_template(printing, call));
    default:
        return write_special(printing, call);
    }
}

void tv_spell_call(TvPrinting *printing, const TvExpr *call)
{
    if (!write_spelling(printing, call))
        tv_spell_refusal(printing, call->at,
                         call->function == TV_FN_OTHER ? call->name
                                                       : tv_function_name(call->function));
}
