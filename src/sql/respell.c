/* The tokens in turn, with their symbols and brackets. */
#include "sql/speller.h"

#include "model/value_text.h"

TvItem *tv_emit(TvSpeller *speller, const char *text)
{
    TvItem added = {.token = *speller->token,
                    .offset = speller->out->text->len,
                    .depth = (unsigned)(speller->level - speller->levels)};
    g_array_append_val(speller->out->items, added);
    g_string_append_c(g_string_append(speller->out->text, text), ' ');
    speller->after_operand = false;
    return tv_speller_item(speller, speller->out->items->len - 1);
}

TvItem *tv_emit_operand(TvSpeller *speller, bool is_name, TvValue value)
{
    char text[TV_SCALAR_TEXT_SIZE];
    g_snprintf(text, sizeof text, is_name ? "\"%u\"" : "$%u", speller->out->items->len);
    TvItem *added = tv_emit(speller, text);
    added->value = value;
    speller->after_operand = true;
    return added;
}

bool tv_emit_name(TvSpeller *speller)
{
    tv_emit_operand(speller, true, tv_speller_text(speller, speller->token));
    return true;
}

bool tv_emit_as(TvSpeller *speller, const char *text, int skipped)
{
    tv_emit(speller, text);
    speller->token += skipped;
    return true;
}

bool tv_emit_value(TvSpeller *speller)
{
    TvItem *added = tv_emit_operand(speller, false, tv_null());
    if (speller->token->kind == TV_TOKEN_PARAMETER)
        return tv_token_parameter(speller->token, speller->plan, &added->parameter, speller->error);
    return tv_token_value(speller->token, speller->plan, &added->value, speller->error);
}

bool tv_emit_type(TvSpeller *speller)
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
    if (tv_token_is(last + 1, "[") && tv_token_is(last + 2, "]"))
        last += 2;
    g_autoptr(GString) name = g_string_new(NULL);
    for (const TvToken *part = first; part <= last; part++) {
        if (part > first && part->kind == TV_TOKEN_WORD)
            g_string_append_c(name, ' ');
        g_string_append_len(name, part->start, (gssize)part->length);
    }
    speller->token = first;
    tv_emit_operand(speller, true, tv_value_copy(tv_text(name->str), &speller->plan->arena));
    speller->token = last;
    return true;
}

void tv_end_term(TvLevel *level)
{
    level->deepest = MAX(level->deepest, level->operators + level->inner);
    level->operators = level->inner = 0;
}

void tv_end_join(TvSpeller *speller)
{
    if (speller->level->needs_on)
        tv_emit(speller, "on default");
    speller->level->needs_on = false;
}

bool tv_open_level(TvSpeller *speller, const char *text)
{
    const TvToken *before = speller->token - 1;
    const TvLevel *outer = speller->level;
    bool is_table = outer->in_from && tv_token_is(before, "from join , ( lateral");
    bool is_select = tv_token_is(speller->token + 1, "select with values");
    TvLevel level = {
        .opener = tv_token_is(speller->token, "case") ? speller->token : before,
        .call = speller->out->items->len - 1,
        .in_from = is_table && !is_select,
        .in_frame = tv_token_is(before, "over") || (outer->in_frame && tv_token_is(before, "as")),
        .needs_alias = is_table && is_select,
    };
    tv_emit(speller, text);
    *++speller->level = level;
    return true;
}

bool tv_close_level(TvSpeller *speller, const char *text)
{
    tv_end_join(speller);
    TvLevel *closed = speller->level;
    if (closed > speller->levels) {
        tv_end_term(closed);
        speller->level--;
        speller->level->inner = MAX(speller->level->inner, closed->spine + closed->deepest + 1);
    }
    tv_emit(speller, text);
    const TvToken *next = speller->token + 1;
    bool named = next->kind == TV_TOKEN_NAME || next->kind == TV_TOKEN_STRING ||
                 tv_token_is(next, "as") ||
                 (next->kind == TV_TOKEN_WORD && !tv_word_is_grammar(next, true, false));
    bool is_side = speller->level->in_from && speller->level > speller->levels &&
                   tv_token_is(next, "union intersect except") && tv_token_is(closed->opener, "(");
    if (closed->needs_alias && !named && !is_side)
        tv_emit_operand(speller, true, tv_text(""));
    speller->after_operand = true;
    return true;
}

bool tv_emit_operator(TvSpeller *speller, const TvOperator *operation)
{
    bool is_star = operation->function == TV_FN_MULTIPLY && !speller->after_operand;
    tv_emit(speller, operation->respelt)->operation = operation;
    speller->after_operand = is_star;
    if (operation->function == TV_FN_AND || operation->function == TV_FN_OR)
        tv_end_term(speller->level);
    else
        speller->level->operators++;
    return true;
}

static bool respell_comma(TvSpeller *speller)
{
    TvLevel *level = speller->level;
    if (tv_token_is(level->opener, "convert"))
        return tv_emit_as(speller, "as", 0) && tv_emit_type(speller);
    tv_end_join(speller);
    tv_end_term(level);
    level->spine += level->in_from;
    /* In SQLite a comma binds as tightly as JOIN does. */
    level->needs_on = level->in_from && speller->plan->dialect == TV_DIALECT_SQLITE;
    return tv_emit_as(speller, level->needs_on ? "join" : ",", 0);
}

static bool respell_symbol(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    /* An empty grouping set. */
    if (tv_token_is(token, "(") && tv_token_is(token + 1, ")") && tv_token_is(token - 1, "( , by"))
        tv_emit(speller, "row");
    if (tv_token_is(token, "(") || (tv_token_is(token, "[") && tv_token_is(token - 1, "array")))
        return tv_open_level(speller, "(");
    if (tv_token_is(token, ") ]"))
        return tv_close_level(speller, ")");
    if (tv_token_is(token, ","))
        return respell_comma(speller);
    if (tv_token_is(token, "."))
        return tv_emit_as(speller, ".", 0);
    if (tv_token_is(token, "::")) {
        speller->level->operators++;
        return tv_emit_as(speller, "::", 0) && tv_emit_type(speller);
    }
    if (tv_token_is(token, ";"))
        return token[1].kind == TV_TOKEN_END || tv_token_is(token + 1, ";") ||
               tv_fail_at(speller->error, token[1].at, "only one statement is expected here");
    const TvOperator *operation = tv_operator_find(token, speller->plan->dialect);
    if (operation != NULL)
        return tv_emit_operator(speller, operation);
    return tv_fail_at(speller->error, token->at, "the operator %.*s is not supported",
                      (int)token->length, token->start);
}

static bool respell_token(TvSpeller *speller)
{
    const TvToken *token = speller->token;
    switch (token->kind) {
    case TV_TOKEN_WORD:
        return tv_respell_word(speller);
    case TV_TOKEN_NAME:
        return tv_emit_name(speller);
    case TV_TOKEN_SYMBOL:
        return respell_symbol(speller);
    case TV_TOKEN_UNCLOSED:
        return tv_fail_at(speller->error, token->at, "this %s is never closed",
                          *token->start == '/' ? "comment" : "quote");
    default:
        if (token->kind == TV_TOKEN_STRING && token[-1].kind != TV_TOKEN_STRING &&
            speller->plan->dialect != TV_DIALECT_POSTGRESQL && !speller->level->in_frame &&
            (speller->after_operand || tv_token_is(token - 1, "as")))
            return tv_emit_name(speller);
        return tv_emit_value(speller);
    }
}

static bool check_depth(const TvSpeller *speller)
{
    const TvLevel *level = speller->level;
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
    for (int i = 0; i < TV_TOKEN_PADDING; i++)
        g_array_append_val(tokens, start);
    for (int ends = 0; ends < 2 * TV_TOKEN_PADDING;) {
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
    g_autofree TvSpeller *speller = g_new(TvSpeller, 1);
    *speller = (TvSpeller){plan, respelt, &g_array_index(tokens, TvToken, TV_TOKEN_PADDING - 1),
                           .level = speller->levels, .error = error};
    speller->level->opener = speller->token;
    tv_emit_as(speller, plan->kind == TV_PLAN_EXPRESSION ? "select" : "", 1);
    for (; speller->token->kind != TV_TOKEN_END && !speller->done; speller->token++)
        if (!respell_token(speller) || !check_depth(speller))
            return false;
    tv_end_join(speller);
    tv_emit(speller, "");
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
