#include "sql/builtin.h"

#include "sql/lexer.h"

/* clang-format off */
static const TvBuiltin builtins[] = {
    [TV_FN_AND] = {"AND", "BB*", 'b', NULL, "a AND b", "%1 AND %+"},
    [TV_FN_OR] = {"OR", "BB*", 'b', NULL, "a OR b", "%1 OR %+"},
    [TV_FN_NOT] = {"NOT", "b", 'b', tv_fn_not, "NOT a", "NOT %1"},
    [TV_FN_EQUAL] = {"=", "aa", 'b', NULL, "a = b\ttext compares by its bytes", "%1 = %2"},
    [TV_FN_NOT_EQUAL] = {"<>", "aa", 'b', NULL, "a <> b", "%1 <> %2"},
    [TV_FN_LESS] = {"<", "aa", 'b', NULL, "a < b", "%1 < %2"},
    [TV_FN_LESS_EQUAL] = {"<=", "aa", 'b', NULL, "a <= b", "%1 <= %2"},
    [TV_FN_GREATER] = {">", "aa", 'b', NULL, "a > b", "%1 > %2"},
    [TV_FN_GREATER_EQUAL] = {">=", "aa", 'b', NULL, "a >= b", "%1 >= %2"},
    [TV_FN_IS_DISTINCT] = {"IS_DISTINCT_FROM", "AA", 'b', tv_fn_is_distinct,
        "a IS [NOT] DISTINCT FROM b\tNULL counts as a value",
        "%1 IS DISTINCT FROM %2;NOT (%1 <=> %2);%1 IS NOT %2"},
    [TV_FN_IS_NULL] = {"IS_NULL", "A", 'b', tv_fn_test, "a IS [NOT] NULL", "%1 IS NULL"},
    [TV_FN_IS_TRUE] = {"IS_TRUE", "B", 'b', tv_fn_test, "a IS [NOT] TRUE", "%1 IS TRUE"},
    [TV_FN_IS_FALSE] = {"IS_FALSE", "B", 'b', tv_fn_test, "a IS [NOT] FALSE", "%1 IS FALSE"},
    [TV_FN_IN] = {"IN", "AA*", 'b', NULL, "a [NOT] IN (b, ...)", "%1 IN (%*)"},
    [TV_FN_BETWEEN] = {"BETWEEN", "aAA", 'b', tv_fn_between, "a [NOT] BETWEEN b AND c",
        "%1 BETWEEN %2 AND %3"},
    [TV_FN_LIKE] = {"LIKE", "tt|t", 'b', tv_fn_like,
        "text [NOT] LIKE pattern [ESCAPE e]\t% is any text, _ one character", ""},
    [TV_FN_ILIKE] = {"ILIKE", "tt|t", 'b', tv_fn_like,
        "text [NOT] ILIKE pattern\tthe same, in any case", ""},
    [TV_FN_GLOB] = {"GLOB", "tt", 'b', tv_fn_like, "text [NOT] GLOB pattern\twith *, ? and [a-z]",
        ";;%1 GLOB %2"},
    [TV_FN_REGEXP] = {"regexp_like regexp_matches", "tt|t", 'b', tv_fn_regexp,
        "(text, pattern, [flags])\talso text ~ pattern, or REGEXP",
        "%1 ~ %2;%1 REGEXP %2;%1 REGEXP %2"},
    [TV_FN_IREGEXP] = {"~*", "tt", 'b', tv_fn_regexp, "text ~* pattern\tthe same, in any case",
        "%1 ~* %2;;"},
    [TV_FN_CASE] = {"CASE", "AAA*", 'x', NULL, "CASE [a] WHEN b THEN c ... [ELSE d] END", ""},
    [TV_FN_CAST] = {"CAST", "a", 'x', tv_fn_cast, "CAST(a AS type)\talso a::type", ""},
    [TV_FN_COLLATE] = {"COLLATE", "a", '1', NULL, NULL, ""},
    [TV_FN_ROW] = {"ROW", "A*", 'x', NULL, NULL, "%1, %*"},
    [TV_FN_COALESCE] = {"coalesce ifnull nvl", "A*", 'c', NULL,
        "(a, ...)\tthe first that is not NULL"},
    [TV_FN_NULLIF] = {"nullif", "aA", '1', tv_fn_nullif, "(a, b)\ta, or NULL where they are equal"},
    [TV_FN_GREATEST] = {"greatest", "A*", 'c', tv_fn_extreme, "(a, ...)\tskips NULL",
        "greatest;greatest;max"},
    [TV_FN_LEAST] = {"least", "A*", 'c', tv_fn_extreme, "(a, ...)\tskips NULL", "least;least;min"},

    [TV_FN_ADD] = {"+", "aa", 'x', NULL, "a + b\talso a date and days, or an interval", "%1 + %2"},
    [TV_FN_SUBTRACT] = {"-", "aa", 'x', NULL, "a - b\ttwo dates give days", "%1 - %2"},
    [TV_FN_MULTIPLY] = {"*", "aa", 'x', NULL, "a * b", "%1 * %2"},
    [TV_FN_DIVIDE] = {"/", "aa", 'x', NULL, "a / b\ttwo integers give an integer", "%1 / %2"},
    [TV_FN_INTEGER_DIVIDE] = {"div", "aa", 'x', NULL, "(a, b)\tthe whole part; also a DIV b",
        "div;%1 DIV %2;CAST(%1 / %2 AS INTEGER)"},
    [TV_FN_MODULO] = {"mod", "aa", 'x', NULL, "(a, b)\tthe remainder; also a % b", "%1 % %2"},
    [TV_FN_NEGATE] = {"MINUS", "a", 'x', tv_fn_negate, "-a", "- %1"},
    [TV_FN_BIT_AND] = {"&", "ii", 'i', tv_fn_bits, "a & b", "%1 & %2"},
    [TV_FN_BIT_OR] = {"|", "ii", 'i', tv_fn_bits, "a | b", "%1 | %2"},
    [TV_FN_ABS] = {"abs", "n", 'x', tv_fn_abs, "(number)"},
    [TV_FN_SIGN] = {"sign", "n", 'i', tv_fn_sign, "(number)\t-1, 0 or 1"},
    [TV_FN_ROUND] = {"round", "n|i", 'x', tv_fn_round, "(number, [places])\thalves go away from 0"},
    [TV_FN_TRUNC] = {"trunc truncate", "n|i", 'x', tv_fn_round, "(number, [places])",
        "trunc;truncate;"},
    [TV_FN_FLOOR] = {"floor", "n", 'x', tv_fn_round, "(number)"},
    [TV_FN_CEIL] = {"ceil ceiling", "n", 'x', tv_fn_round, "(number)"},
    [TV_FN_POWER] = {"power pow", "ff", 'f', tv_fn_math, "(a, b)\ta float; also a ^ b"},
    [TV_FN_SQRT] = {"sqrt", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_EXP] = {"exp", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_LN] = {"ln", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_LOG10] = {"log10", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_LOG] = {"log", "ff", 'f', tv_fn_math, "([base], number)\tthe base is 10 if absent"},
    [TV_FN_SIN] = {"sin", "f", 'f', tv_fn_math, "(radians)"},
    [TV_FN_COS] = {"cos", "f", 'f', tv_fn_math, "(radians)"},
    [TV_FN_TAN] = {"tan", "f", 'f', tv_fn_math, "(radians)"},
    [TV_FN_ASIN] = {"asin", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_ACOS] = {"acos", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_ATAN] = {"atan", "f", 'f', tv_fn_math, "(number)"},
    [TV_FN_ATAN2] = {"atan2", "ff", 'f', tv_fn_math, "(y, x)"},
    [TV_FN_RADIANS] = {"radians", "f", 'f', tv_fn_math, "(degrees)"},
    [TV_FN_DEGREES] = {"degrees", "f", 'f', tv_fn_math, "(radians)"},
    [TV_FN_PI] = {"pi", "", 'f', tv_fn_math, "()"},
    [TV_FN_RANDOM] = {"random rand", "|i", 'x', NULL, NULL, ";;"},

    [TV_FN_CONCAT] = {"||", "t*", 't', tv_fn_concat, "a || b\tNULL if either is",
        "%1 || %+;concat;%1 || %+"},
    [TV_FN_CONCAT_PRESENT] = {"concat", "T*", 't', tv_fn_concat, "(a, ...)\tskips NULL",
        "concat;concat_ws('', %1, %*);"},
    [TV_FN_CONCAT_WS] = {"concat_ws", "tT*", 't', tv_fn_concat_ws,
        "(separator, a, ...)\tskips NULL", "concat_ws;concat_ws;"},
    [TV_FN_LENGTH] = {"length char_length character_length len", "a", 'i', tv_fn_length,
        "(text)\tin characters", "length;char_length;length"},
    [TV_FN_OCTET_LENGTH] = {"octet_length", "a", 'i', tv_fn_length, "(text)\tin bytes",
        "octet_length;octet_length;length(CAST(%1 AS BLOB))"},
    [TV_FN_LOWER] = {"lower lcase", "t", 't', tv_fn_case, "(text)"},
    [TV_FN_UPPER] = {"upper ucase", "t", 't', tv_fn_case, "(text)"},
    [TV_FN_INITCAP] = {"initcap", "t", 't', tv_fn_case, "(text)\teach word with a capital",
        "initcap;;"},
    [TV_FN_UNACCENT] = {"unaccent strip_accents", "t", 't', tv_fn_unaccent,
        "(text)\twithout combining marks", ";;"},
    [TV_FN_TRIM] = {"trim btrim", "t|t", 't', tv_fn_trim, "(text, [characters])\tspaces if absent",
        "btrim;trim(%1);trim"},
    [TV_FN_LTRIM] = {"ltrim", "t|t", 't', tv_fn_trim, "(text, [characters])",
        "ltrim;ltrim(%1);ltrim"},
    [TV_FN_RTRIM] = {"rtrim", "t|t", 't', tv_fn_trim, "(text, [characters])",
        "rtrim;rtrim(%1);rtrim"},
    [TV_FN_SUBSTRING] = {"substr substring mid", "ti|i", 't', tv_fn_substring,
        "(text, start, [length])\tthe first character is 1"},
    [TV_FN_LEFT] = {"left", "ti", 't', tv_fn_left_right, "(text, length)",
        "left;left;substr(%1, 1, %2)"},
    [TV_FN_RIGHT] = {"right", "ti", 't', tv_fn_left_right, "(text, length)",
        "right;right;substr(%1, -%2, %2)"},
    [TV_FN_POSITION] = {"strpos instr", "tt", 'i', tv_fn_position,
        "(text, sought)\t0 if it is not there", "strpos;instr;instr"},
    [TV_FN_STARTS_WITH] = {"starts_with", "tt", 'b', tv_fn_starts_with, "(text, prefix)",
        "starts_with;;instr(%1, %2) = 1"},
    [TV_FN_REPLACE] = {"replace", "ttt", 't', tv_fn_replace, "(text, old, new)"},
    [TV_FN_TRANSLATE] = {"translate", "ttt", 't', tv_fn_translate,
        "(text, from, to)\tcharacter for character", "translate;;"},
    [TV_FN_REVERSE] = {"reverse", "t", 't', tv_fn_reverse, "(text)", "reverse;reverse;"},
    [TV_FN_REPEAT] = {"repeat", "ti", 't', tv_fn_repeat, "(text, times)", "repeat;repeat;"},
    [TV_FN_LPAD] = {"lpad", "ti|t", 't', tv_fn_pad, "(text, length, [filler])", "lpad;lpad;"},
    [TV_FN_RPAD] = {"rpad", "ti|t", 't', tv_fn_pad, "(text, length, [filler])", "rpad;rpad;"},
    [TV_FN_SPLIT_PART] = {"split_part", "tti", 't', tv_fn_split,
        "(text, separator, n)\tfrom the end if n < 0", "split_part;;"},
    [TV_FN_SUBSTRING_INDEX] = {"substring_index", "tti", 't', tv_fn_split,
        "(text, separator, n)\tthe first n parts, or the last", ";substring_index;"},
    [TV_FN_ASCII] = {"ascii unicode", "t", 'i', tv_fn_ascii, "(text)\tits first code point",
        "ascii;;unicode"},
    [TV_FN_CHR] = {"chr char", "i", 't', tv_fn_chr, "(code point)", "chr;;char"},
    [TV_FN_MD5] = {"md5", "a", 't', tv_fn_md5, "(text)", "md5;md5;"},
    [TV_FN_HEX] = {"hex", "a", 't', tv_fn_hex, "(value)\tits bytes, or an integer, in hexadecimal",
        ";;"},
    [TV_FN_REGEXP_REPLACE] = {"regexp_replace", "ttt|t", 't', tv_fn_regexp,
        "(text, pattern, new, [flags])\t\\1 is a group; flag g for all, i for any case", ";;"},
    [TV_FN_REGEXP_SUBSTR] = {"regexp_substr", "tt", 't', tv_fn_regexp,
        "(text, pattern)\tthe first match, or NULL", ";;"},
    [TV_FN_PRINTF] = {"printf", "t|A*", 't', NULL, NULL, ";;"},
    [TV_FN_TYPEOF] = {"typeof", "A", 't', tv_fn_typeof, "(a)\tinteger, text, decimal, ...", ";;"},

    [TV_FN_NOW] = {"now current_timestamp localtimestamp utc_timestamp", "", 'x', tv_fn_now,
        "()\twhen the run began, in UTC", "current_timestamp%0"},
    [TV_FN_CURRENT_DATE] = {"current_date curdate utc_date", "", 'd', tv_fn_now, "()\tin UTC",
        "current_date%0;current_date%0;current_date%0"},
    [TV_FN_MAKE_DATE] = {"make_date", "iii", 'd', tv_fn_make_moment, "(year, month, day)",
        "make_date;;"},
    [TV_FN_MAKE_TIMESTAMP] = {"make_timestamp", "iiiiif", 's', tv_fn_make_moment,
        "(year, month, day, hour, minute, second)", "make_timestamp;;"},
    [TV_FN_INTERVAL] = {"interval", "ft", 'v', tv_fn_interval,
        "(n, unit)\talso INTERVAL n DAY, or INTERVAL '1 day'", ""},
    [TV_FN_EXTRACT] = {"extract date_part", "ta", 'x', tv_fn_extract,
        "(unit FROM moment)\tyear ... second, quarter, week, dow, doy, epoch", ""},
    [TV_FN_DATE_TRUNC] = {"date_trunc", "tm", 'x', tv_fn_date_trunc, "(unit, moment)",
        "date_trunc;;"},
    [TV_FN_DATE] = {"date", "a|t*", 'x', tv_fn_moment,
        "(moment, [modifier, ...])\t'+1 day', 'start of month', 'unixepoch'",
        "date(%1);date(%1);date"},
    [TV_FN_DATETIME] = {"datetime", "a|t*", 'x', tv_fn_moment, "(moment, [modifier, ...])", ";;"},
    [TV_FN_TIME] = {"time", "a|t*", 't', tv_fn_moment, "(moment, [modifier, ...])", ";;"},
    [TV_FN_JULIANDAY] = {"julianday", "a|t*", 'f', tv_fn_moment, "(moment, [modifier, ...])", ";;"},
    [TV_FN_UNIXEPOCH] = {"unixepoch unix_timestamp", "a|t*", 'i', tv_fn_moment,
        "(moment, [modifier, ...])", ";;"},
    [TV_FN_STRFTIME] = {"strftime", "ta|t*", 't', tv_fn_format_moment,
        "(format, moment, [modifier, ...])\tas in SQLite", ";;"},
    [TV_FN_DATE_FORMAT] = {"date_format", "mt", 't', tv_fn_format_moment,
        "(moment, format)\tas in MySQL", ";;"},
    [TV_FN_TO_CHAR] = {"to_char", "at", 't', tv_fn_format_moment,
        "(moment, format)\t'YYYY-MM-DD HH24:MI:SS', Month, Day, ...", ";;"},
    [TV_FN_TO_DATE] = {"to_date", "tt", 'd', tv_fn_read_moment, "(text, format)\t'DD/MM/YYYY'",
        ";;"},
    [TV_FN_TO_TIMESTAMP] = {"to_timestamp from_unixtime", "a|t", 'z', tv_fn_read_moment,
        "(text, format)\tor (seconds since 1970)", ";;"},
    [TV_FN_STR_TO_DATE] = {"str_to_date", "tt", 'x', tv_fn_read_moment,
        "(text, format)\t'%d/%m/%Y'", ";;"},
    [TV_FN_DATEDIFF] = {"datediff", "mm", 'i', tv_fn_difference, "(later, earlier)\tin days",
        "date(%1) - date(%2);datediff;CAST(julianday(date(%1)) - julianday(date(%2)) AS INTEGER)"},
    [TV_FN_TIMESTAMPDIFF] = {"timestampdiff", "tmm", 'i', tv_fn_difference,
        "(UNIT, earlier, later)\tin whole units", ""},
    [TV_FN_AGE] = {"age", "m|m", 'v', tv_fn_difference,
        "([later], earlier)\tyears, months and days; until today if one", ";;"},
    [TV_FN_LAST_DAY] = {"last_day", "m", 'd', tv_fn_day, "(moment)\tof its month", ";;"},
    [TV_FN_MONTHNAME] = {"monthname", "m", 't', tv_fn_moment_name, "(moment)\tin English", ";;"},
    [TV_FN_DAYNAME] = {"dayname", "m", 't', tv_fn_moment_name, "(moment)\tin English", ";;"},
    [TV_FN_DAYOFWEEK] = {"dayofweek", "m", 'i', tv_fn_day, "(moment)\tSunday is 1",
        ";;strftime('%w', %1) + 1"},
    [TV_FN_WEEKDAY] = {"weekday", "m", 'i', tv_fn_day, "(moment)\tMonday is 0",
        ";;(strftime('%w', %1) + 6) % 7"},

    [TV_FN_COUNT] = {"count", "|A*", 'i'},
    [TV_FN_SUM] = {"sum", "a", 'x'},
    [TV_FN_TOTAL] = {"total", "a", 'f', .sql = ";;"},
    [TV_FN_AVG] = {"avg", "a", 'x'},
    [TV_FN_MIN] = {"min", "a", '1'},
    [TV_FN_MAX] = {"max", "a", '1'},
    [TV_FN_STRING_AGG] = {"string_agg group_concat", "a|a", 't',
        .sql = "string_agg;group_concat;group_concat"},
    [TV_FN_ARRAY_AGG] = {"array_agg json_agg jsonb_agg json_arrayagg json_group_array", "a", 'j',
        .sql = "json_agg;json_arrayagg;json_group_array"},
    [TV_FN_BOOL_AND] = {"bool_and every", "b", 'b', .sql = "bool_and;min;min"},
    [TV_FN_BOOL_OR] = {"bool_or", "b", 'b', .sql = "bool_or;max;max"},
    [TV_FN_STDDEV_SAMP] = {"stddev_samp stddev", "a", 'f', .sql = "stddev_samp;stddev_samp;"},
    [TV_FN_STDDEV_POP] = {"stddev_pop std", "a", 'f', .sql = "stddev_pop;stddev_pop;"},
    [TV_FN_VAR_SAMP] = {"var_samp variance", "a", 'f', .sql = "var_samp;var_samp;"},
    [TV_FN_VAR_POP] = {"var_pop", "a", 'f', .sql = "var_pop;var_pop;"},
    [TV_FN_ANY_VALUE] = {"any_value", "a", '1', .sql = "min"},

    [TV_FN_ROW_NUMBER] = {"row_number", "", 'i'},
    [TV_FN_RANK] = {"rank", "", 'i'},
    [TV_FN_DENSE_RANK] = {"dense_rank", "", 'i'},
    [TV_FN_PERCENT_RANK] = {"percent_rank", "", 'f'},
    [TV_FN_CUME_DIST] = {"cume_dist", "", 'f'},
    [TV_FN_NTILE] = {"ntile", "i", 'i'},
    [TV_FN_LAG] = {"lag", "a|ia", 'x'},
    [TV_FN_LEAD] = {"lead", "a|ia", 'x'},
    [TV_FN_FIRST_VALUE] = {"first_value", "a", '1'},
    [TV_FN_LAST_VALUE] = {"last_value", "a", '1'},
    [TV_FN_NTH_VALUE] = {"nth_value", "ai", '1'},

    [TV_FN_OTHER] = {"FUNCTION", "|A*", 'x', .sql = ";;"},
};

static const TvAlias aliases[] = {
    {"if iif", TV_FN_CASE, "aaa", TV_ALIAS_PLAIN, "(condition, a, b)"},
    {"isnull", TV_FN_IS_NULL, "a", TV_ALIAS_PLAIN, "(a)"},
    {"position locate", TV_FN_POSITION, "tt", TV_ALIAS_SWAPPED,
        "(sought, text)\talso position(sought IN text)"},
    {"date_add adddate", TV_FN_ADD, "aa", TV_ALIAS_PLAIN, "(moment, INTERVAL n DAY)"},
    {"date_sub subdate", TV_FN_SUBTRACT, "aa", TV_ALIAS_PLAIN, "(moment, INTERVAL n DAY)"},
    {"year quarter month day dayofmonth dayofyear weekofyear hour minute second", TV_FN_EXTRACT,
        "a", TV_ALIAS_UNIT, "(moment)"},
};
/* clang-format on */

const TvBuiltin *tv_builtin(TvFunction function)
{
    return &builtins[function];
}

TvFunction tv_builtin_find(const char *name)
{
    TvFunction function = 0;
    while (function < TV_FN_OTHER && !(g_ascii_islower(*builtins[function].names) &&
                                       tv_word_is(name, strlen(name), builtins[function].names)))
        function++;
    return function;
}

const TvAlias *tv_alias_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (tv_word_is(name, strlen(name), aliases[i].names))
            return &aliases[i];
    return NULL;
}

bool tv_orders_within_group(const char *name)
{
    return tv_word_is(name, strlen(name), "percentile_cont percentile_disc mode");
}

bool tv_builtin_is_aggregate(const TvExpr *call)
{
    TvFunction function = tv_builtin_find(call->name);
    if (function == TV_FN_MIN || function == TV_FN_MAX)
        return call->arg_count < 2;
    if (function == TV_FN_OTHER)
        return tv_word_is(call->name, strlen(call->name),
                          "bit_and bit_or bit_xor corr covar_pop covar_samp median regr_slope "
                          "regr_intercept regr_r2 regr_count json_objectagg json_object_agg "
                          "jsonb_object_agg json_group_object xmlagg");
    return function >= TV_FN_COUNT && function < TV_FN_ROW_NUMBER;
}

char tv_builtin_parameter(const TvBuiltin *builtin, unsigned position)
{
    char letter = 'a';
    for (const char *at = builtin->parameters; *at != '\0' && *at != '*'; at++) {
        if (*at == '|')
            continue;
        letter = *at;
        if (position-- == 0)
            break;
    }
    return letter;
}

const char *tv_function_name(TvFunction function)
{
    const char *names = builtins[function].names;
    g_autofree char *name = g_strndup(names, strcspn(names, " "));
    return g_intern_string(g_ascii_isupper(*name) ? g_strdelimit(name, "_", ' ') : name);
}

bool tv_builtin_suggest(GError **error, const char *wrong)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (TvFunction function = 0; function < TV_FN_COUNT; function++)
        if (g_ascii_islower(*builtins[function].names) && builtins[function].help != NULL)
            g_ptr_array_add(names, (char *)tv_function_name(function));
    tv_error_suggest(error, wrong, (const char **)names->pdata, names->len);
    return tv_error_hint(error, "\"transvase help functions\" lists them all");
}

static void append_help(GString *out, const char *names, const char *help)
{
    enum { MEANING_COLUMN = 44 };
    size_t start = out->len;
    size_t name = *help == '(' ? strcspn(names, " ") : 0;
    size_t usage = strcspn(help, "\t");
    const char *others = name > 0 ? names + name : "";
    g_string_append_printf(out, "  %.*s%.*s", (int)name, names, (int)usage, help);
    if (help[usage] != '\0' || *others != '\0')
        g_string_append_printf(out, "%*s%s", MAX(2, MEANING_COLUMN - (int)(out->len - start)), "",
                               help + usage + (help[usage] != '\0'));
    if (*others != '\0')
        g_string_append_printf(out, "%s%s", help[usage] != '\0' ? "; also" : "also", others);
    g_string_append_c(out, '\n');
}

char *tv_functions_help(void)
{
    GString *out = g_string_new("Logic and comparison\n");
    for (TvFunction function = 0; function < TV_FN_COUNT; function++) {
        g_string_append(out, function == TV_FN_ADD      ? "\nNumbers\n"
                             : function == TV_FN_CONCAT ? "\nText\n"
                             : function == TV_FN_NOW    ? "\nDates and times\n"
                                                        : "");
        if (builtins[function].help != NULL)
            append_help(out, builtins[function].names, builtins[function].help);
    }
    g_string_append(out, "\nOther spellings\n");
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        append_help(out, aliases[i].names, aliases[i].help);
    return g_string_free(out, FALSE);
}

static const char *const dialect_names[] = {"postgresql", "mysql", "sqlite"};

bool tv_dialect_parse(const char *name, TvDialect *dialect, GError **error)
{
    static const char *const spellings[] = {"postgresql postgres", "mysql mariadb",
                                            "sqlite sqlite3"};
    for (TvDialect i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (tv_word_is(name, strlen(name), spellings[i])) {
            *dialect = i;
            return true;
        }
    tv_fail(error, TV_ERROR_INPUT, "there is no dialect \"%s\"", name);
    return tv_error_suggest(error, name, dialect_names, G_N_ELEMENTS(dialect_names));
}

const char *tv_dialect_name(TvDialect dialect)
{
    return dialect_names[dialect];
}
