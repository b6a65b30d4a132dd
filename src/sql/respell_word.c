/* Words: the grammar's own, a dialect's synonyms for those, and names. */
#include "sql/speller.h"

#include "sql/interval.h"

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
static bool respell_in_call(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    const TvToken *opener = speller->level->opener;
    TvItem *call = tv_speller_item(speller, speller->level->call);
    if (tv_token_is(opener, "extract timestampdiff") && token == opener + 2) {
        tv_emit_operand(speller, false, tv_speller_text(speller, token));
    } else if (tv_token_is(opener, "trim") && token == opener + 2 &&
               tv_token_is(token, "both leading trailing")) {
        call->value = tv_text(tv_token_is(token, "both")      ? "trim"
                              : tv_token_is(token, "leading") ? "ltrim"
                                                              : "rtrim");
    } else if (tv_token_is(opener, "trim") && tv_token_is(token, "from")) {
        call->swapped = speller->after_operand;
        tv_emit(speller, call->swapped ? "," : "");
    } else if ((tv_token_is(opener, "extract substring substr") && tv_token_is(token, "from")) ||
               (tv_token_is(opener, "position") && tv_token_is(token, "in"))) {
        speller->level->opener = tv_token_is(opener, "substring substr") ? token : opener;
        speller->level->in_frame = speller->level->opener == token;
        tv_emit(speller, ",");
    } else if (speller->level->in_frame && tv_token_is(opener, "from") &&
               tv_token_is(token, "for")) {
        tv_emit(speller, ",");
    } else if (tv_token_is(opener, "group_concat") && tv_token_is(token, "separator") &&
               token[1].kind == TV_TOKEN_STRING) {
        call->separator = speller->out->items->len;
        tv_emit(speller, "")->value = tv_speller_text(speller, ++speller->token);
    } else {
        return false;
    }
    return true;
}

/* The plan holds no more of a write than its table, its columns and its rows. */
static bool respell_in_write(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    TvPlan *plan = speller->plan;
    if (speller->level != speller->levels)
        return false;
    if (tv_token_is(token, "replace") && tv_token_is(token + 1, "into")) {
        plan->upserts = true;
        return tv_emit_as(speller, "insert", 0);
    }
    if (tv_token_is(token, "insert update") && tv_token_is(token + 1, "or ignore")) {
        plan->upserts = tv_token_is(token + 2, "replace");
        return tv_emit_as(speller, tv_speller_text(speller, token).bytes,
                          tv_token_is(token + 1, "or") + 1);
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

static void follow_joins(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    TvLevel *level = speller->level;
    bool prefixed = tv_token_is(token - 1, "left right full inner cross natural outer");
    if (tv_token_is(token, "on using"))
        level->needs_on = false;
    else if (tv_token_is(token, "join left right full inner cross natural") && !prefixed)
        tv_end_join(speller);
    if (!tv_token_is(token, "join"))
        return;
    bool natural = false;
    for (int back = 1; back < TV_TOKEN_PADDING && token[-back].kind == TV_TOKEN_WORD; back++)
        natural |= tv_token_is(token - back, "natural");
    level->spine++;
    level->needs_on = !natural && speller->plan->dialect != TV_DIALECT_POSTGRESQL;
}

static void follow_clauses(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    TvLevel *level = speller->level;
    bool is_operator = tv_token_is(token, "from") && tv_token_is(token - 1, "distinct");
    if (tv_word_starts_clause(token) && !is_operator) {
        tv_end_join(speller);
        tv_end_term(level);
        level->in_from = tv_token_is(token, "from");
        level->in_frame |= tv_token_is(token, "window offset fetch");
        level->spine += tv_token_is(token, "union intersect except");
    } else if (tv_token_is(token, "and or when then else on")) {
        tv_end_term(level);
    } else {
        level->operators += tv_token_is(token, "not is isnull notnull collate escape");
    }
}

/* It becomes one more key, which the parser's reader knows by its name. */
static bool respell_rollup(TvSpeller *speller)
{
    if (speller->plan->dialect != TV_DIALECT_MYSQL)
        return tv_fail_at(speller->error, speller->token->at, "only MySQL has WITH ROLLUP");
    tv_emit(speller, ",");
    tv_emit_operand(speller, true, tv_text("with rollup"));
    tv_emit_as(speller, "()", 1);
    speller->after_operand = true;
    return true;
}

static bool respell_grammar(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    if (tv_token_is(token, "case"))
        return tv_open_level(speller, "case");
    if (tv_token_is(token, "end") && tv_token_is(speller->level->opener, "case"))
        return tv_close_level(speller, "end");
    if (tv_token_is(token, "as") && tv_token_is(speller->level->opener, "cast"))
        return tv_emit_as(speller, "as", 0) && tv_emit_type(speller);
    if (tv_token_is(token, "with") && tv_token_is(token + 1, "rollup") && speller->after_operand)
        return respell_rollup(speller);
    follow_clauses(speller);
    follow_joins(speller);
    if (tv_token_is(token, "limit") && token[1].kind != TV_TOKEN_END &&
        tv_token_is(token + 2, ",")) {
        tv_emit_as(speller, "offset", 1);
        if (!tv_emit_value(speller))
            return false;
        return tv_emit_as(speller, "limit", 1);
    }
    bool dropped = tv_token_is(token, "cross") && speller->plan->dialect != TV_DIALECT_POSTGRESQL;
    tv_emit(speller, dropped ? "" : tv_speller_text(speller, token).bytes);
    speller->after_operand =
        tv_token_is(token, "null true false asc desc first last isnull notnull "
                           "unknown default row rows");
    return true;
}

/* A word that starts an operand but is not a plain name. */
static bool respell_operand(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    if (tv_token_is(token, "cast convert") && tv_token_is(token + 1, "("))
        return tv_emit_as(speller, "cast", 0);
    if (tv_token_is(token, "binary") && speller->plan->dialect == TV_DIALECT_MYSQL) {
        static const TvOperator to_bytes = {"binary", 0, "-", TV_FN_CAST};
        return tv_emit_operator(speller, &to_bytes);
    }
    if (tv_token_is(token, "interval") && speller->level->unit == NULL &&
        (speller->level->unit = find_unit(token + 1)) != NULL)
        return tv_emit_name(speller) && tv_emit_as(speller, "(", 0);
    if (tv_token_is(token, "date time timestamp timestamptz interval uuid") &&
        (token[1].kind == TV_TOKEN_STRING || token[1].kind == TV_TOKEN_PARAMETER)) {
        speller->token++;
        if (!tv_emit_value(speller))
            return false;
        tv_emit(speller, "::");
        tv_emit_operand(speller, true, tv_speller_text(speller, token));
        return true;
    }
    tv_emit_name(speller);
    if (tv_token_is(token, "current_date current_timestamp localtimestamp current_time") &&
        !tv_token_is(token + 1, "("))
        tv_emit(speller, "()");
    speller->after_operand = true;
    return true;
}

static const TvOperator *word_operator(const TvSpeller *speller)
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
static bool respell_synonym(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    unsigned hint = tv_hint_length(token, speller->plan->dialect);
    if (hint > 0) {
        speller->token += hint - 1;
        return true;
    }
    if (tv_token_is(token, "grouping") && tv_token_is(token + 1, "sets") &&
        tv_token_is(token + 2, "(")) {
        tv_emit_operand(speller, true, tv_text("grouping sets"));
        speller->token++;
        return true;
    }
    if (!speller->after_operand)
        return false;
    if (tv_token_is(token, "within") && tv_token_is(token + 1, "group"))
        return tv_emit_as(speller, "within group", 1);
    if (tv_token_is(token, "at") && tv_token_is(token + 1, "time") &&
        tv_token_is(token + 2, "zone")) {
        speller->level->operators++;
        return tv_emit_as(speller, "at time zone", 2);
    }
    if (tv_token_is(token, "not") && tv_token_is(token + 1, "null")) {
        speller->level->operators++;
        tv_emit_as(speller, "notnull", 1);
        speller->after_operand = true;
        return true;
    }
    if (tv_token_is(token, "lock") && tv_token_is(token + 1, "in") &&
        tv_token_is(token + 3, "mode")) {
        tv_end_join(speller);
        return tv_emit_as(speller, "for share", 3);
    }
    if (!tv_token_is(token, "straight_join"))
        return false;
    tv_end_join(speller);
    speller->level->spine++;
    speller->level->needs_on = true;
    return tv_emit_as(speller, "join", 0);
}

bool tv_respell_word(TvSpeller *speller)
{
    static const TvOperator is_not = {"is", 0, "=", TV_FN_IS_DISTINCT, false, {0, 0, 1}};
    const TvToken *token = speller->token;
    if (token == speller->level->unit) {
        speller->level->unit = NULL;
        tv_emit(speller, ",");
        tv_emit_operand(speller, false, tv_speller_text(speller, token));
        tv_emit(speller, ")");
        speller->after_operand = true;
        return true;
    }
    if (tv_token_is(token - 1, ".") || tv_token_is(token + 1, ".") ||
        (tv_token_is(token - 1, "as") && !tv_token_is(token, "materialized not select")))
        return tv_emit_name(speller);
    if (respell_in_call(speller) || respell_in_write(speller) || respell_synonym(speller))
        return true;
    const TvOperator *operation = word_operator(speller);
    if (operation != NULL && tv_token_is(token, "is") && tv_token_is(token + 1, "not")) {
        tv_emit_operator(speller, &is_not);
        speller->token++;
        return true;
    }
    if (operation != NULL)
        return tv_emit_operator(speller, operation);
    if (tv_word_is_grammar(token, speller->after_operand, speller->level->in_frame))
        return respell_grammar(speller);
    if (tv_token_is(token, "similar") && tv_token_is(token + 1, "to"))
        return tv_fail_at(speller->error, token->at, "SIMILAR TO is not supported");
    return speller->after_operand ? tv_emit_name(speller) : respell_operand(speller);
}
