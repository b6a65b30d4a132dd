/* Moments as text, by the formats of strftime, DATE_FORMAT and to_char. */
#include "translate/term.h"

#define MONTH_NAME                                                                                 \
    "{$arrayElemAt: [['', 'January', 'February', 'March', 'April', 'May', 'June', 'July',"         \
    " 'August', 'September', 'October', 'November', 'December'], {$month: %1}]}"
#define DAY_NAME                                                                                   \
    "{$arrayElemAt: [['', 'Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday',"       \
    " 'Saturday'], {$dayOfWeek: %1}]}"
#define SHORT(name) "{$substrBytes: [" name ", 0, 3]}"
#define TEXT(number) "{$toString: " number "}"
#define TWO_DIGITS(number) "{$substrBytes: [{$toString: {$add: [" number ", 100]}}, 1, 2]}"
#define CLOCK_HOUR "{$add: [{$mod: [{$add: [{$hour: %1}, 11]}, 12]}, 1]}"
#define HALF_DAY "{$cond: [{$lt: [{$hour: %1}, 12]}, 'AM', 'PM']}"
#define WEEKDAY "{$subtract: [{$dayOfWeek: %1}, 1]}"
#define SHORT_YEAR TWO_DIGITS("{$mod: [{$year: %1}, 100]}")

/* `piece` is a format of $dateToString or, if it starts with a brace, an expression. */
typedef struct {
    const char *code;
    const char *piece;
} Code;

static const Code sqlite_codes[] = {
    {"%Y", "%Y"},
    {"%m", "%m"},
    {"%d", "%d"},
    {"%H", "%H"},
    {"%M", "%M"},
    {"%S", "%S"},
    {"%f", "%S.%L"},
    {"%j", "%j"},
    {"%%", "%%"},
    {"%w", TEXT(WEEKDAY)},
    {"%s", TEXT("{$toLong: {$floor: {$divide: [{$toLong: %1}, 1000]}}}")},
    {"%W", TWO_DIGITS("{$toInt: {$divide: [{$subtract: [{$add: [{$dayOfYear: %1}, 7]},"
                      " {$isoDayOfWeek: %1}]}, 7]}}")},
    {0},
};

static const Code mysql_codes[] = {
    {"%Y", "%Y"},
    {"%m", "%m"},
    {"%d", "%d"},
    {"%H", "%H"},
    {"%i", "%M"},
    {"%s", "%S"},
    {"%S", "%S"},
    {"%T", "%H:%M:%S"},
    {"%j", "%j"},
    {"%U", "%U"},
    {"%v", "%V"},
    {"%x", "%G"},
    {"%%", "%%"},
    {"%y", SHORT_YEAR},
    {"%c", TEXT("{$month: %1}")},
    {"%e", TEXT("{$dayOfMonth: %1}")},
    {"%k", TEXT("{$hour: %1}")},
    {"%l", TEXT(CLOCK_HOUR)},
    {"%h", TWO_DIGITS(CLOCK_HOUR)},
    {"%I", TWO_DIGITS(CLOCK_HOUR)},
    {"%p", HALF_DAY},
    {"%w", TEXT(WEEKDAY)},
    {"%M", MONTH_NAME},
    {"%b", SHORT(MONTH_NAME)},
    {"%W", DAY_NAME},
    {"%a", SHORT(DAY_NAME)},
    {0},
};

/* Each before those that it starts with. */
static const Code postgres_codes[] = {
    {"YYYY", "%Y"},
    {"IYYY", "%G"},
    {"YY", SHORT_YEAR},
    {"MONTH", MONTH_NAME},
    {"MON", SHORT(MONTH_NAME)},
    {"MM", "%m"},
    {"MI", "%M"},
    {"MS", "%L"},
    {"DDD", "%j"},
    {"DD", "%d"},
    {"DAY", DAY_NAME},
    {"DY", SHORT(DAY_NAME)},
    {"D", TEXT("{$dayOfWeek: %1}")},
    {"HH24", "%H"},
    {"HH12", TWO_DIGITS(CLOCK_HOUR)},
    {"HH", TWO_DIGITS(CLOCK_HOUR)},
    {"SS", "%S"},
    {"IW", "%V"},
    {"ID", "%u"},
    {"AM", HALF_DAY},
    {"PM", HALF_DAY},
    {"Q", TEXT("{$toInt: {$ceil: {$divide: [{$month: %1}, 3]}}}")},
    {0},
};

typedef struct {
    TvTranslator *t;
    TvList pieces; /* patterns over the moment */
    GString *native;
    const char *variable;
} Formatter;

static const char *native_piece(const Formatter *formatter, const char *format)
{
    return tv_mql(formatter->t, "{$dateToString: {date: %1, format: %2}}", formatter->variable,
                  tv_mql_text(formatter->t, format));
}

/* NULL only ends the text that is pending. */
static void add_piece(Formatter *formatter, const char *mql)
{
    if (formatter->native->len > 0)
        tv_list_add(formatter->t, &formatter->pieces,
                    native_piece(formatter, formatter->native->str));
    g_string_truncate(formatter->native, 0);
    if (mql != NULL)
        tv_list_add(formatter->t, &formatter->pieces, mql);
}

static void add_code(Formatter *formatter, const char *piece)
{
    if (*piece == '{')
        add_piece(formatter, tv_mql(formatter->t, piece, formatter->variable));
    else
        g_string_append(formatter->native, piece);
}

static const Code *find_code(const Code *codes, const char *at, bool any_case)
{
    for (; codes->code != NULL; codes++)
        if ((any_case ? g_ascii_strncasecmp : strncmp)(at, codes->code, strlen(codes->code)) == 0)
            return codes;
    return NULL;
}

/* A name follows the case of its code and is padded to nine; FM drops padding and zeros. */
static void add_postgres_code(Formatter *formatter, const Code *code, const char *at, bool fills)
{
    TvTranslator *t = formatter->t;
    bool is_name =
        strstr(code->piece, "day'") || strstr(code->piece, "ary'") || strstr(code->piece, "'AM'");
    if (!is_name && fills) {
        add_code(formatter, code->piece);
        return;
    }
    const char *mql = *code->piece == '{' ? tv_mql(t, code->piece, formatter->variable)
                                          : native_piece(formatter, code->piece);
    if (!is_name)
        mql = tv_mql(t, "{$toString: {$toInt: %1}}", mql);
    else if (g_ascii_islower(at[0]) || g_ascii_isupper(at[1]))
        mql = tv_mql(t, g_ascii_islower(at[0]) ? "{$toLower: %1}" : "{$toUpper: %1}", mql);
    if (is_name && fills && g_str_has_prefix(code->piece, "{$arrayElemAt"))
        mql = tv_mql(t, "{$substrBytes: [{$concat: [%1, '      ']}, 0, 9]}", mql);
    add_piece(formatter, mql);
}

static void read_postgres_format(Formatter *formatter, const char *at)
{
    for (bool quoted = false; *at != '\0';) {
        bool fills = quoted || g_ascii_strncasecmp(at, "FM", 2) != 0;
        at += fills ? 0 : 2;
        const Code *code = quoted ? NULL : find_code(postgres_codes, at, true);
        if (code != NULL && g_ascii_strncasecmp(at, "SSSS", 4) != 0) {
            add_postgres_code(formatter, code, at, fills);
            at += strlen(code->code);
        } else if (*at == '\0' || *at == '\\' || (!quoted && g_ascii_isalpha(*at))) {
            tv_refuse(formatter->t, "the format of to_char() cannot be translated at \"%s\"", at);
            return;
        } else {
            quoted ^= *at == '"';
            g_string_append_len(formatter->native, *at == '%' ? "%%" : at,
                                *at == '"' ? 0 : 1 + (*at == '%'));
            at++;
        }
    }
}

static void read_percent_format(Formatter *formatter, const Code *codes, const char *at)
{
    for (; *at != '\0'; at++) {
        const Code *code = find_code(codes, at, false);
        if (code != NULL)
            add_code(formatter, code->piece);
        else if (*at == '%')
            tv_refuse(formatter->t, "the date format cannot be translated at \"%s\"", at);
        else
            g_string_append_c(formatter->native, *at);
        at += code != NULL;
    }
}

TvTerm tv_moment_format(TvTranslator *t, TvFunction function, TvTerm moment, const char *format)
{
    if (tv_form_is_number(moment.form) && function == TV_FN_TO_CHAR)
        return tv_term_refuse(t, "to_char() of a number cannot be translated");
    if (format == NULL || *format == '\0')
        return tv_term_refuse(t, "a date's format must be constant text");
    if (moment.form == TV_FORM_MICROS && t->sqlite && strstr(format, "%f") != NULL)
        return tv_term_refuse(t, "%%f of a moment with microseconds cannot be translated");
    moment = tv_to_moment(t, moment);
    const char *variable = moment.path ? moment.path : tv_fresh_variable(t);
    g_autoptr(GString) native = g_string_new(NULL);
    Formatter formatter = {t, .native = native, .variable = tv_mql_path(t, variable)};
    if (function == TV_FN_TO_CHAR)
        read_postgres_format(&formatter, format);
    else
        read_percent_format(&formatter, function == TV_FN_STRFTIME ? sqlite_codes : mysql_codes,
                            format);
    bool is_native = formatter.pieces.count == 0;
    formatter.variable = is_native ? moment.mql : formatter.variable;
    add_piece(&formatter, NULL);
    const char *mql = tv_mql_fold(t, "$concat", formatter.pieces, "\"\"");
    if (!is_native && moment.nullable)
        mql = tv_mql(t, "{$cond: [%1, %2, null]}", formatter.variable, mql);
    if (!is_native && moment.path == NULL)
        mql = tv_mql(t, "{$let: {vars: {@1}, in: @2}}", tv_mql_member(t, variable + 1, moment.mql),
                     mql);
    TvTerm text = tv_term_new(TV_FORM_TEXT, mql, moment.nullable);
    text.letters = tv_term_constant(t, tv_text(format)).letters;
    return text;
}

TvTerm tv_span_text(TvTranslator *t, TvTerm span)
{
    TvTerm text = tv_apply(
        t, TV_FORM_TEXT,
        "{$concat: ['P', {$toString: {$toLong: {$divide: [{$toDecimal: %1}, %2]}}}, 'DT',"
        " {$toString: {$divide: [{$toDecimal: {$mod: [{$toLong: %1}, %2]}}, 1000000]}}, 'S']}",
        TV_TERMS(span, tv_term_constant(t, tv_integer(TV_MICROS_A_DAY))));
    text.inexact = span.inexact;
    return text;
}
