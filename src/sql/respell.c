#include "sql/respell.h"

#include "model/value_text.h"
#include "sql/interval.h"

enum { PADDING = 4 }; /* end tokens on both sides, so that looking around needs no checks */

/* The statement, a pair of brackets, or a CASE. */
typedef struct {
    const TvToken *opener; /* the token before the bracket */
    unsigned call;         /* the item before the bracket */
    const TvToken *unit;   /* where the INTERVAL that is open ends */
    bool in_from;
    bool in_frame;
    bool needs_on;
    bool needs_alias;
    /* The parser recurses on its tree, so the depth is bounded here, before it runs. */
    unsigned spine;     /* joins and set operations */
    unsigned operators; /* in the current term */
    unsigned inner;     /* the deepest brackets in the current term */
    unsigned deepest;   /* of all the terms */
} Level;

typedef struct {
    TvPlan *plan;
    TvRespelt *out;
    const TvToken *token;
    Level levels[TV_SQL_MOST_DEPTH + 2];
    Level *level;
    bool after_operand;
    bool done;
    GError **error;
} Speller;

static TvItem *item(const Speller *speller, unsigned number)
{
    return &g_array_index(speller->out->items, TvItem, number);
}

static TvItem *emit(Speller *speller, const char *text)
{
    TvItem added = {.token = *speller->token,
                    .offset = speller->out->text->len,
                    .depth = (unsigned)(speller->level - speller->levels)};
    g_array_append_val(speller->out->items, added);
    g_string_append_c(g_string_append(speller->out->text, text), ' ');
    speller->after_operand = false;
    return item(speller, speller->out->items->len - 1);
}

static TvItem *emit_operand(Speller *speller, bool is_name, TvValue value)
{
    char text[TV_SCALAR_TEXT_SIZE];
    g_snprintf(text, sizeof text, is_name ? "\"%u\"" : "$%u", speller->out->items->len);
    TvItem *added = emit(speller, text);
    added->value = value;
    speller->after_operand = true;
    return added;
}

static TvValue text_of(const Speller *speller, const TvToken *token)
{
    return tv_token_text(token, speller->plan->dialect, &speller->plan->arena);
}

static bool emit_name(Speller *speller)
{
    emit_operand(speller, true, text_of(speller, speller->token));
    return true;
}

static bool emit_as(Speller *speller, const char *text, int skipped)
{
    emit(speller, text);
    speller->token += skipped;
    return true;
}

static bool emit_value(Speller *speller)
{
    TvItem *added = emit_operand(speller, false, tv_null());
    if (speller->token->kind == TV_TOKEN_PARAMETER)
        return tv_token_parameter(speller->token, speller->plan, &added->parameter, speller->error);
    return tv_token_value(speller->token, speller->plan, &added->value, speller->error);
}

static bool refuse(const Speller *speller, const char *what)
{
    return tv_fail_at(speller->error, speller->token->at, "%s is not supported", what);
}

/* The type that starts at the next token, as one name. */
static bool emit_type(Speller *speller)
{
    const TvToken *first = speller->token + 1;
    const TvToken *last = first;
    if (first->kind != TV_TOKEN_WORD)
        return tv_fail_at(speller->error, first->at, "the name of a type is expected here");
    if (tv_token_is(last + 1, "precision varying") ||
        (tv_token_is(last, "signed unsigned") && tv_token_is(last + 1, "int integer")))
        last++;
    if (tv_token_is(last + 1, "(") && last[2].kind == TV_TOKEN_NUMBER)
        last += tv_token_is(last + 3, ")") ? 3
                : tv_token_is(last + 3, ",") && last[4].kind == TV_TOKEN_NUMBER &&
                        tv_token_is(last + 5, ")")
                    ? 5
                    : 0;
    if (tv_token_is(last + 1, "with without") && tv_token_is(last + 3, "zone"))
        last += 3;
    g_autoptr(GString) name = g_string_new(NULL);
    for (const TvToken *part = first; part <= last; part++) {
        if (part > first && part->kind == TV_TOKEN_WORD)
            g_string_append_c(name, ' ');
        g_string_append_len(name, part->start, (gssize)part->length);
    }
    speller->token = first;
    emit_operand(speller, true, tv_value_copy(tv_text(name->str), &speller->plan->arena));
    speller->token = last;
    return true;
}

static void end_term(Level *level)
{
    level->deepest = MAX(level->deepest, level->operators + level->inner);
    level->operators = level->inner = 0;
}

/* MySQL and SQLite let a join go without a condition. */
static void end_join(Speller *speller)
{
    if (speller->level->needs_on)
        emit(speller, "on default");
    speller->level->needs_on = false;
}

static bool open_level(Speller *speller, const char *text)
{
    const TvToken *before = speller->token - 1;
    const Level *outer = speller->level;
    bool is_table = outer->in_from && tv_token_is(before, "from join , ( lateral");
    bool is_select = tv_token_is(speller->token + 1, "select with values");
    Level level = {
        .opener = tv_token_is(speller->token, "case") ? speller->token : before,
        .call = speller->out->items->len - 1,
        .in_from = is_table && !is_select,
        .in_frame = tv_token_is(before, "over") || (outer->in_frame && tv_token_is(before, "as")),
        .needs_alias = is_table && is_select,
    };
    emit(speller, text);
    *++speller->level = level;
    return true;
}

static bool close_level(Speller *speller, const char *text)
{
    end_join(speller);
    Level *closed = speller->level;
    if (closed > speller->levels) {
        end_term(closed);
        speller->level--;
        speller->level->inner = MAX(speller->level->inner, closed->spine + closed->deepest + 1);
    }
    emit(speller, text);
    const TvToken *next = speller->token + 1;
    bool named = next->kind == TV_TOKEN_NAME || next->kind == TV_TOKEN_STRING ||
                 tv_token_is(next, "as") ||
                 (next->kind == TV_TOKEN_WORD && !tv_word_is_grammar(next, true, false));
    bool is_side = speller->level->in_from && speller->level > speller->levels &&
                   tv_token_is(next, "union intersect except") && tv_token_is(closed->opener, "(");
    if (closed->needs_alias && !named && !is_side)
        emit_operand(speller, true, tv_text(""));
    speller->after_operand = true;
    return true;
}

static bool emit_operator(Speller *speller, const TvOperator *operation)
{
    bool is_star = operation->function == TV_FN_MULTIPLY && !speller->after_operand;
    emit(speller, operation->respelt)->operation = operation;
    speller->after_operand = is_star;
    if (operation->function == TV_FN_AND || operation->function == TV_FN_OR)
        end_term(speller->level);
    else
        speller->level->operators++;
    return true;
}

static bool respell_comma(Speller *speller)
{
    Level *level = speller->level;
    if (tv_token_is(level->opener, "convert"))
        return emit_as(speller, "as", 0) && emit_type(speller);
    end_join(speller);
    end_term(level);
    level->spine += level->in_from;
    /* In SQLite a comma binds as tightly as JOIN does. */
    level->needs_on = level->in_from && speller->plan->dialect == TV_DIALECT_SQLITE;
    return emit_as(speller, level->needs_on ? "join" : ",", 0);
}

static bool respell_symbol(Speller *speller)
{
    const TvToken *token = speller->token;
    if (tv_token_is(token, "(") || (tv_token_is(token, "[") && tv_token_is(token - 1, "array")))
        return open_level(speller, "(");
    if (tv_token_is(token, ") ]"))
        return close_level(speller, ")");
    if (tv_token_is(token, ","))
        return respell_comma(speller);
    if (tv_token_is(token, "."))
        return emit_as(speller, ".", 0);
    if (tv_token_is(token, "::")) {
        speller->level->operators++;
        return emit_as(speller, "::", 0) && emit_type(speller);
    }
    if (tv_token_is(token, ";"))
        return token[1].kind == TV_TOKEN_END || tv_token_is(token + 1, ";") ||
               tv_fail_at(speller->error, token[1].at, "only one statement is expected here");
    const TvOperator *operation = tv_operator_find(token, speller->plan->dialect);
    if (operation != NULL)
        return emit_operator(speller, operation);
    return tv_fail_at(speller->error, token->at, "the operator %.*s is not supported",
                      (int)token->length, token->start);
}

static bool is_unit(const TvToken *token)
{
    return token->kind == TV_TOKEN_WORD &&
           tv_time_unit(token->start, token->length) < TV_UNIT_DOW &&
           !tv_token_is(token + 1, "( .");
}

/* The unit that ends INTERVAL amount UNIT, or NULL. */
static const TvToken *find_unit(const TvToken *amount)
{
    if (amount->kind == TV_TOKEN_STRING)
        return is_unit(amount + 1) && amount[1].length > 2 ? amount + 1 : NULL;
    int depth = 0;
    for (const TvToken *at = amount; at->kind != TV_TOKEN_END && at < amount + 200; at++) {
        depth += tv_token_is(at, "(") - tv_token_is(at, ")");
        if (depth < 0 || (depth == 0 && (tv_token_is(at, ", = < >") || tv_word_is_reserved(at))))
            break;
        if (depth == 0 && (at->kind != TV_TOKEN_SYMBOL || *at->start == ')') && is_unit(at + 1))
            return at + 1;
    }
    return NULL;
}

/* The words that some functions have between their brackets. False if this is none of them. */
static bool respell_in_call(Speller *speller)
{
    const TvToken *token = speller->token;
    const TvToken *opener = speller->level->opener;
    TvItem *call = item(speller, speller->level->call);
    if (tv_token_is(opener, "extract timestampdiff") && token == opener + 2) {
        emit_operand(speller, false, text_of(speller, token));
    } else if (tv_token_is(opener, "trim") && token == opener + 2 &&
               tv_token_is(token, "both leading trailing")) {
        call->value = tv_text(tv_token_is(token, "both")      ? "trim"
                              : tv_token_is(token, "leading") ? "ltrim"
                                                              : "rtrim");
    } else if (tv_token_is(opener, "trim") && tv_token_is(token, "from")) {
        call->swapped = speller->after_operand;
        emit(speller, call->swapped ? "," : "");
    } else if ((tv_token_is(opener, "extract substring substr") && tv_token_is(token, "from")) ||
               (tv_token_is(opener, "position") && tv_token_is(token, "in"))) {
        speller->level->opener = tv_token_is(opener, "substring substr") ? token : opener;
        speller->level->in_frame = speller->level->opener == token;
        emit(speller, ",");
    } else if (speller->level->in_frame && tv_token_is(opener, "from") &&
               tv_token_is(token, "for")) {
        emit(speller, ",");
    } else if (tv_token_is(opener, "group_concat") && tv_token_is(token, "separator") &&
               token[1].kind == TV_TOKEN_STRING) {
        call->separator = speller->out->items->len;
        emit(speller, "")->value = text_of(speller, ++speller->token);
    } else {
        return false;
    }
    return true;
}

/* The plan holds no more of a write than its table, its columns and its rows. */
static bool respell_in_write(Speller *speller)
{
    const TvToken *token = speller->token;
    TvPlan *plan = speller->plan;
    if (speller->level != speller->levels)
        return false;
    if (tv_token_is(token, "replace") && tv_token_is(token + 1, "into")) {
        plan->upserts = true;
        return emit_as(speller, "insert", 0);
    }
    if (tv_token_is(token, "insert update") && tv_token_is(token + 1, "or ignore")) {
        plan->upserts = tv_token_is(token + 2, "replace");
        return emit_as(speller, text_of(speller, token).bytes, tv_token_is(token + 1, "or") + 1);
    }
    if (tv_token_is(token, "on") && tv_token_is(token + 1, "conflict duplicate") &&
        tv_token_is(token + 2, "( do on key")) {
        for (const TvToken *rest = token; rest->kind != TV_TOKEN_END; rest++)
            plan->upserts |= tv_token_is(rest, "update");
        speller->done = true;
    }
    speller->done |= tv_token_is(token, "returning") && speller->after_operand;
    return speller->done;
}

static void follow_joins(Speller *speller)
{
    const TvToken *token = speller->token;
    Level *level = speller->level;
    bool prefixed = tv_token_is(token - 1, "left right full inner cross natural outer");
    if (tv_token_is(token, "on using"))
        level->needs_on = false;
    else if (tv_token_is(token, "join left right full inner cross natural") && !prefixed)
        end_join(speller);
    if (!tv_token_is(token, "join"))
        return;
    bool natural = false;
    for (int back = 1; back < PADDING && token[-back].kind == TV_TOKEN_WORD; back++)
        natural |= tv_token_is(token - back, "natural");
    level->spine++;
    level->needs_on = !natural && speller->plan->dialect != TV_DIALECT_POSTGRESQL;
}

static void follow_clauses(Speller *speller)
{
    const TvToken *token = speller->token;
    Level *level = speller->level;
    bool is_operator = tv_token_is(token, "from") && tv_token_is(token - 1, "distinct");
    if (tv_word_starts_clause(token) && !is_operator) {
        end_join(speller);
        end_term(level);
        level->in_from = tv_token_is(token, "from");
        level->in_frame |= tv_token_is(token, "window offset fetch");
        level->spine += tv_token_is(token, "union intersect except");
    } else if (tv_token_is(token, "and or when then else on")) {
        end_term(level);
    } else {
        level->operators += tv_token_is(token, "not is isnull notnull collate escape");
    }
}

static bool respell_grammar(Speller *speller)
{
    const TvToken *token = speller->token;
    if (tv_token_is(token, "case"))
        return open_level(speller, "case");
    if (tv_token_is(token, "end") && tv_token_is(speller->level->opener, "case"))
        return close_level(speller, "end");
    if (tv_token_is(token, "as") && tv_token_is(speller->level->opener, "cast"))
        return emit_as(speller, "as", 0) && emit_type(speller);
    if (tv_token_is(token, "with") && tv_token_is(token + 1, "rollup"))
        return refuse(speller, "WITH ROLLUP");
    follow_clauses(speller);
    follow_joins(speller);
    if (tv_token_is(token, "limit") && token[1].kind != TV_TOKEN_END &&
        tv_token_is(token + 2, ",")) {
        emit_as(speller, "offset", 1);
        if (!emit_value(speller))
            return false;
        return emit_as(speller, "limit", 1);
    }
    bool dropped = tv_token_is(token, "cross") && speller->plan->dialect != TV_DIALECT_POSTGRESQL;
    emit(speller, dropped ? "" : text_of(speller, token).bytes);
    speller->after_operand =
        tv_token_is(token, "null true false asc desc first last isnull notnull "
                           "unknown default row rows");
    return true;
}

/* A word that starts an operand but is not a plain name. */
static bool respell_operand(Speller *speller)
{
    const TvToken *token = speller->token;
    if (tv_token_is(token, "cast convert") && tv_token_is(token + 1, "("))
        return emit_as(speller, "cast", 0);
    if (tv_token_is(token, "interval") && speller->level->unit == NULL &&
        (speller->level->unit = find_unit(token + 1)) != NULL)
        return emit_name(speller) && emit_as(speller, "(", 0);
    if (tv_token_is(token, "date time timestamp timestamptz interval uuid") &&
        (token[1].kind == TV_TOKEN_STRING || token[1].kind == TV_TOKEN_PARAMETER)) {
        speller->token++;
        if (!emit_value(speller))
            return false;
        emit(speller, "::");
        emit_operand(speller, true, text_of(speller, token));
        return true;
    }
    emit_name(speller);
    if (tv_token_is(token, "current_date current_timestamp localtimestamp current_time") &&
        !tv_token_is(token + 1, "("))
        emit(speller, "()");
    speller->after_operand = true;
    return true;
}

static const TvOperator *word_operator(const Speller *speller)
{
    const TvToken *token = speller->token;
    bool infix =
        speller->after_operand || (tv_token_is(token - 1, "not") &&
                                   !tv_token_is(token, "div mod") && token[1].kind != TV_TOKEN_END);
    if (tv_token_is(token, "is") &&
        (speller->plan->dialect != TV_DIALECT_SQLITE ||
         tv_token_is(token + 1 + tv_token_is(token + 1, "not"), "null true false distinct")))
        return NULL;
    return infix && !tv_token_is(token + 1, ", from")
               ? tv_operator_find(token, speller->plan->dialect)
               : NULL;
}

/* Words that another dialect has for something that PostgreSQL also has, or has no need of. */
static bool respell_synonym(Speller *speller)
{
    const TvToken *token = speller->token;
    unsigned hint = tv_hint_length(token, speller->plan->dialect);
    if (hint > 0) {
        speller->token += hint - 1;
        return true;
    }
    if (!speller->after_operand)
        return false;
    if (tv_token_is(token, "not") && tv_token_is(token + 1, "null")) {
        speller->level->operators++;
        emit_as(speller, "notnull", 1);
        speller->after_operand = true;
        return true;
    }
    if (tv_token_is(token, "lock") && tv_token_is(token + 1, "in") &&
        tv_token_is(token + 3, "mode")) {
        end_join(speller);
        return emit_as(speller, "for share", 3);
    }
    if (!tv_token_is(token, "straight_join"))
        return false;
    end_join(speller);
    speller->level->spine++;
    speller->level->needs_on = true;
    return emit_as(speller, "join", 0);
}

static bool respell_word(Speller *speller)
{
    static const TvOperator is_not = {"is", 0, "=", TV_FN_IS_DISTINCT, false, {0, 0, 1}};
    const TvToken *token = speller->token;
    if (token == speller->level->unit) {
        speller->level->unit = NULL;
        emit(speller, ",");
        emit_operand(speller, false, text_of(speller, token));
        emit(speller, ")");
        speller->after_operand = true;
        return true;
    }
    if (tv_token_is(token - 1, ".") || tv_token_is(token + 1, ".") ||
        (tv_token_is(token - 1, "as") && !tv_token_is(token, "materialized not select")))
        return emit_name(speller);
    if (respell_in_call(speller) || respell_in_write(speller) || respell_synonym(speller))
        return true;
    const TvOperator *operation = word_operator(speller);
    if (operation != NULL && tv_token_is(token, "is") && tv_token_is(token + 1, "not")) {
        emit_operator(speller, &is_not);
        speller->token++;
        return true;
    }
    if (operation != NULL)
        return emit_operator(speller, operation);
    if (tv_word_is_grammar(token, speller->after_operand, speller->level->in_frame))
        return respell_grammar(speller);
    if (tv_token_is(token, "within similar at grouping") &&
        tv_token_is(token + 1, "group to time sets"))
        return tv_fail_at(speller->error, token->at, "%s %s is not supported",
                          text_of(speller, token).bytes, text_of(speller, token + 1).bytes);
    return speller->after_operand ? emit_name(speller) : respell_operand(speller);
}

static bool respell_token(Speller *speller)
{
    const TvToken *token = speller->token;
    switch (token->kind) {
    case TV_TOKEN_WORD:
        return respell_word(speller);
    case TV_TOKEN_NAME:
        return emit_name(speller);
    case TV_TOKEN_SYMBOL:
        return respell_symbol(speller);
    case TV_TOKEN_UNCLOSED:
        return tv_fail_at(speller->error, token->at, "this %s is never closed",
                          *token->start == '/' ? "comment" : "quote");
    default:
        if (token->kind == TV_TOKEN_STRING && token[-1].kind != TV_TOKEN_STRING &&
            speller->plan->dialect != TV_DIALECT_POSTGRESQL && !speller->level->in_frame &&
            (speller->after_operand || tv_token_is(token - 1, "as")))
            return emit_name(speller);
        return emit_value(speller);
    }
}

static bool check_depth(const Speller *speller)
{
    const Level *level = speller->level;
    unsigned depth = (unsigned)(level - speller->levels) + level->spine +
                     MAX(level->deepest, level->operators + level->inner);
    return depth <= TV_SQL_MOST_DEPTH ||
           tv_fail_at(speller->error, speller->token->at,
                      "the SQL is nested more than %d levels deep", TV_SQL_MOST_DEPTH);
}

static bool tokenize(const TvPlan *plan, const char *text, GArray *tokens, GError **error)
{
    if (!tv_is_utf8(text, strlen(text)))
        return tv_fail_at(error, plan->at, "the SQL is not UTF-8 text");
    TvLexer lexer = {.next = text, .at = plan->at, .dialect = plan->dialect};
    TvToken start = {.start = text, .at = plan->at};
    for (int i = 0; i < PADDING; i++)
        g_array_append_val(tokens, start);
    for (int ends = 0; ends < 2 * PADDING;) {
        TvToken token = tv_lexer_next(&lexer);
        ends += token.kind == TV_TOKEN_END;
        if (token.kind != TV_TOKEN_COMMENT)
            g_array_append_val(tokens, token);
        else if (plan->dialect == TV_DIALECT_MYSQL && strncmp(token.start, "/*!", 3) == 0)
            return tv_fail_at(error, token.at, "SQL inside a /*! comment is not supported");
        if (tokens->len > TV_SQL_MOST_TERMS)
            return tv_fail_at(error, plan->at, "the SQL has more than %d terms", TV_SQL_MOST_TERMS);
    }
    return true;
}

bool tv_respell(TvPlan *plan, const char *text, TvRespelt *respelt, GError **error)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(TvToken));
    *respelt = (TvRespelt){g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(TvItem))};
    if (!tokenize(plan, text, tokens, error))
        return false;
    g_autofree Speller *speller = g_new(Speller, 1);
    *speller = (Speller){plan, respelt, &g_array_index(tokens, TvToken, PADDING - 1),
                         .level = speller->levels, .error = error};
    speller->level->opener = speller->token;
    emit_as(speller, plan->kind == TV_PLAN_EXPRESSION ? "select" : "", 1);
    for (; speller->token->kind != TV_TOKEN_END && !speller->done; speller->token++)
        if (!respell_token(speller) || !check_depth(speller))
            return false;
    end_join(speller);
    emit(speller, "");
    g_string_truncate(respelt->text, respelt->text->len - 1);
    return true;
}

void tv_respelt_clear(TvRespelt *respelt)
{
    if (respelt->text == NULL)
        return;
    g_string_free(respelt->text, TRUE);
    g_array_unref(respelt->items);
}

const TvItem *tv_respelt_item_at(const TvRespelt *respelt, int offset)
{
    const TvItem *items = &g_array_index(respelt->items, TvItem, 0);
    size_t low = 0;
    size_t high = respelt->items->len;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *((int64_t)items[middle].offset <= offset ? &low : &high) = middle;
    }
    return &items[low];
}
