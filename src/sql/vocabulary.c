/* What the dialects' operators, words and literals mean. */
#include "sql/respell.h"

#include "model/value_text.h"

enum { POSTGRES = 1, MYSQL = 2, SQLITE = 4, ALL = 7, MOST_PARAMETERS = 65535 };

/* The first that fits is taken. SQLite's || binds as tightly as PostgreSQL's ^. */
static const TvOperator operators[] = {
    {"= ==", ALL, "=", TV_FN_EQUAL, false, {0, 0, 1}},
    {"<> !=", ALL, "<>", TV_FN_NOT_EQUAL, false, {0, 0, 1}},
    {"<", ALL, "<", TV_FN_LESS, false, {0, 0, 2}},
    {"<=", ALL, "<=", TV_FN_LESS_EQUAL, false, {0, 0, 2}},
    {">", ALL, ">", TV_FN_GREATER, false, {0, 0, 2}},
    {">=", ALL, ">=", TV_FN_GREATER_EQUAL, false, {0, 0, 2}},
    {"<=> is", ALL, "=", TV_FN_IS_DISTINCT, true, {0, 0, 1}},
    {"in", ALL, "in", TV_FN_IN, false, {0, 0, 1}},
    {"between", ALL, "between", TV_FN_BETWEEN, false, {0, 0, 1}},
    {"like", ALL, "like", TV_FN_LIKE, false, {0, 0, 1}},
    {"ilike", ALL, "like", TV_FN_ILIKE, false, {0, 0, 1}},
    {"glob", ALL, "like", TV_FN_GLOB, false, {0, 0, 1}},
    {"regexp rlike", ALL, "like", TV_FN_REGEXP, false, {0, 0, 1}},
    {"~", POSTGRES, "~", TV_FN_REGEXP},
    {"!~", POSTGRES, "~", TV_FN_REGEXP, true},
    {"~*", POSTGRES, "~", TV_FN_IREGEXP},
    {"!~*", POSTGRES, "~", TV_FN_IREGEXP, true},
    {"||", POSTGRES, "||", TV_FN_CONCAT},
    {"||", SQLITE, "^", TV_FN_CONCAT},
    {"||", MYSQL, "or", TV_FN_OR},
    {"&&", MYSQL, "and", TV_FN_AND},
    {"!", MYSQL, "-", TV_FN_NOT},
    {"+", ALL, "+", TV_FN_ADD},
    {"-", ALL, "-", TV_FN_SUBTRACT},
    {"*", ALL, "*", TV_FN_MULTIPLY},
    {"/", ALL, "/", TV_FN_DIVIDE},
    {"div", ALL, "/", TV_FN_INTEGER_DIVIDE},
    {"% mod", ALL, "%", TV_FN_MODULO},
    {"^", POSTGRES, "^", TV_FN_POWER},
    {"&", ALL, "&", TV_FN_BIT_AND, false, {0, 4, 0}},
    {"|", ALL, "|", TV_FN_BIT_OR, false, {0, 3, 0}},
    {"-> ->> @> <@ && << >>", POSTGRES, "~", TV_FN_OTHER},
    {"-> ->>", ALL, "^", TV_FN_OTHER},
};

const TvOperator *tv_operator_find(const TvToken *token, TvDialect dialect)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if ((operators[i].dialects >> dialect & 1) && tv_token_is(token, operators[i].spellings))
            return &operators[i];
    return NULL;
}

bool tv_word_is_reserved(const TvToken *token)
{
    return tv_token_is(token, "select from where group having order limit as and or not null true "
                              "false case when then else distinct all on in is between join union "
                              "intersect except values into using exists with insert update "
                              "delete set default");
}

bool tv_word_starts_clause(const TvToken *token)
{
    return tv_token_is(token, "from where group having window order limit offset fetch for union "
                              "intersect except");
}

/* Words that are names unless they stand after one of `after` or before one of `before`. */
static const struct {
    const char *words;
    const char *after;
    const char *before;
} in_context[] = {
    {"left right full inner cross natural outer", "", "join outer left right full inner"},
    {"by", "group order partition", ""},
    {"partition", "", "by"},
    {"nulls", "", "first last"},
    {"first last", "nulls", ""},
    {"recursive", "with", ""},
    {"materialized", "", "("},
    {"any some lateral", "", "("},
    {"over", ")", ""},
    {"unknown", "is", ""},
    {"share nowait skip locked", "for update share skip", ""},
};

bool tv_word_is_grammar(const TvToken *token, bool after_operand, bool in_frame)
{
    if (tv_word_is_reserved(token) ||
        (after_operand && tv_token_is(token, "asc desc end escape collate isnull notnull for")) ||
        (in_frame && tv_token_is(token, "rows range groups unbounded preceding following current "
                                        "row exclude first next only ties")))
        return true;
    if (tv_token_is(token, "unknown") && tv_token_is(token - 1, "not") &&
        tv_token_is(token - 2, "is"))
        return true;
    if (tv_token_is(token, "offset fetch window filter"))
        return (after_operand || tv_token_is(token - 1, "all")) && token[1].kind != TV_TOKEN_END &&
               !tv_token_is(token + 1, ", from )");
    if (tv_token_is(token, "share nowait skip locked") && tv_token_is(token + 1, "set"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(in_context); i++)
        if (tv_token_is(token, in_context[i].words))
            return tv_token_is(token - 1, in_context[i].after) ||
                   tv_token_is(token + 1, in_context[i].before);
    return false;
}

unsigned tv_hint_length(const TvToken *token, TvDialect dialect)
{
    if (dialect == TV_DIALECT_SQLITE && tv_token_is(token, "indexed") &&
        tv_token_is(token + 1, "by"))
        return 3;
    if (dialect != TV_DIALECT_MYSQL)
        return 0;
    if (tv_token_is(token,
                    "sql_no_cache sql_cache sql_calc_found_rows high_priority low_priority") ||
        (tv_token_is(token, "straight_join") && tv_token_is(token - 1, "select distinct")))
        return 1;
    if (tv_token_is(token, "from") && tv_token_is(token + 1, "dual"))
        return 2;
    if (!tv_token_is(token, "use force ignore") || !tv_token_is(token + 1, "index key"))
        return 0;
    unsigned last = 2;
    while (token[last].kind != TV_TOKEN_END && !tv_token_is(token + last, ")"))
        last++;
    return token[last].kind == TV_TOKEN_END ? 0 : last + 1;
}

static bool read_hex(TvValue digits, TvArena *arena, TvValue *value)
{
    char *bytes = tv_arena_alloc(arena, digits.length / 2 + 1);
    for (size_t i = 0; i + 1 < digits.length; i += 2)
        bytes[i / 2] = (char)((unsigned)g_ascii_xdigit_value(digits.bytes[i]) << 4 |
                              (unsigned)g_ascii_xdigit_value(digits.bytes[i + 1]));
    *value = tv_bytes(TV_BINARY, bytes, digits.length / 2);
    return digits.length % 2 == 0 &&
           strspn(digits.bytes, "0123456789abcdefABCDEF") == digits.length;
}

static bool read_number(TvValue text, TvPlan *plan, TvValue *value)
{
    *value = tv_integer(0);
    if (tv_read_integer(text.bytes, text.length, &value->integer))
        return true;
    if (g_ascii_strncasecmp(text.bytes, "0x", 2) == 0)
        return g_ascii_string_to_signed(text.bytes + 2, 16, 0, INT64_MAX, &value->integer, NULL);
    bool inexact = plan->dialect == TV_DIALECT_SQLITE ||
                   (plan->dialect == TV_DIALECT_MYSQL && strpbrk(text.bytes, "eE") != NULL);
    return tv_value_convert(&text, inexact ? TV_FLOAT : TV_DECIMAL, &plan->arena, value);
}

bool tv_token_value(const TvToken *token, TvPlan *plan, TvValue *value, GError **error)
{
    TvValue text = tv_token_text(token, plan->dialect, &plan->arena);
    *value = text;
    if (token->kind == TV_TOKEN_STRING)
        return tv_is_utf8(text.bytes, text.length) ||
               tv_fail_at(error, token->at, "the escapes in this text do not give UTF-8");
    if (token->kind == TV_TOKEN_BLOB)
        return read_hex(text, &plan->arena, value) ||
               tv_fail_at(error, token->at, "X'...' needs pairs of hexadecimal digits");
    if (read_number(text, plan, value))
        return true;
    tv_fail_at(error, token->at, "%.40s is not a number that can be read", text.bytes);
    return tv_error_hint(error, "a name that starts with a digit needs quotes");
}

static gboolean same_name(const void *left, const void *right)
{
    return g_strcmp0(left, right) == 0;
}

bool tv_token_parameter(const TvToken *token, TvPlan *plan, unsigned *number, GError **error)
{
    GPtrArray *names = plan->parameters;
    bool is_python = *token->start == '%'; /* %s or %(name)s */
    char *name = is_python
                     ? tv_arena_copy(&plan->arena, token->start + 2, MAX(token->length, 4) - 4)
                     : tv_arena_copy(&plan->arena, token->start + 1, token->length - 1);
    bool named = *name != '\0' && !g_ascii_isdigit(*name);
    if (named && g_ptr_array_find_with_equal_func(names, name, same_name, number))
        return true;
    int64_t position = (int64_t)names->len + 1;
    if ((g_ascii_isdigit(*name) && !tv_read_integer(name, strlen(name), &position)) ||
        position < 1 || position > MOST_PARAMETERS)
        return tv_fail_at(error, token->at, "parameters are numbered from 1 to %d",
                          MOST_PARAMETERS);
    g_ptr_array_set_size(names, (int)MAX(names->len, position));
    *number = (unsigned)position - 1;
    if (named)
        names->pdata[*number] = name;
    return true;
}
