/* Collations and changes of case. MongoDB's own know neither MySQL's order nor letters past ASCII,
 * so the source is asked about each character that a text may hold. */
#include "translate/assume.h"

#include "sql/quote.h"

enum { MOST_LETTERS = 2000, PAST_SURROGATES = 0x10000 };

static bool is_from(const TvTranslator *t, TvDialect dialect)
{
    return t->source != NULL && t->source->dialect == dialect;
}

static bool is_called(const char *collation, const char *name)
{
    return g_ascii_strcasecmp(collation, name) == 0;
}

static const TvValue *ask_one(TvTranslator *t, const char *sql)
{
    static const TvValue nothing = {.bytes = "", .kind = TV_TEXT};
    unsigned count = 0;
    const TvValue *values = tv_ask(t, sql, &count);
    return count > 0 && values->kind != TV_NULL ? values : &nothing;
}

const char *tv_collation_of(TvTranslator *t, TvTerm left, TvTerm right)
{
    const char *collation = left.collation ? left.collation : right.collation;
    if (left.bytewise || right.bytewise) {
        tv_check_bytes(t, left.bytewise ? right : left);
        return NULL;
    }
    if (right.collation_stated && !left.collation_stated)
        return tv_collation_of(t, right, right);
    if (t->sqlite && left.collation == NULL && left.table != NULL)
        return NULL;
    if (collation == NULL && is_from(t, TV_DIALECT_MYSQL))
        collation = ask_one(t, "SELECT @@collation_connection")->bytes;
    if (t->mysql && !left.collation_stated && right.collation != NULL &&
        strstr(right.collation, "bin") != NULL)
        collation = right.collation;
    return collation == NULL || is_called(collation, "binary") || is_called(collation, "C") ||
                   is_called(collation, "POSIX")
               ? NULL
               : collation;
}

static bool keeps_letters(const char *collation)
{
    return is_called(collation, "rtrim") || is_called(collation, "bpchar") ||
           g_str_has_suffix(collation, "_bin");
}

bool tv_collation_folds_past_ascii(const char *collation)
{
    return collation != NULL && !is_called(collation, "nocase") && !keeps_letters(collation);
}

bool tv_collation_pads(const char *collation)
{
    if (is_called(collation, "nocase") || is_called(collation, "citext"))
        return false;
    return strstr(collation, "_0900_") == NULL && strstr(collation, "_nopad") == NULL;
}

static const char *letter_text(TvTranslator *t, gunichar letter)
{
    char bytes[8];
    return tv_keep(t, bytes, (size_t)g_unichar_to_utf8(letter, bytes));
}

static const TvValue *mysql_weight(TvTranslator *t, const char *collation, gunichar letter)
{
    return ask_one(t, tv_format(t, "SELECT WEIGHT_STRING(CONVERT(%s USING %.*s) COLLATE %s)",
                                tv_source_literal(t, letter_text(t, letter)),
                                (int)strcspn(collation, "_"), collation, collation));
}

/* One level of weights, which no language has tailored. */
static bool is_weighed(TvTranslator *t, const char *collation)
{
    return is_from(t, TV_DIALECT_MYSQL) &&
           g_regex_match_simple("^[a-z0-9]+_(general|swedish|unicode|unicode_520|0900_ai|"
                                "uca1400_ai)(_nopad)?_ci$",
                                collation, G_REGEX_DOLLAR_ENDONLY, 0);
}

bool tv_collation_is_simple(TvTranslator *t, const char *collation)
{
    if (!is_weighed(t, collation))
        return true;
    const TvValue *weight = mysql_weight(t, collation, 'a');
    return weight->length > 0 && weight->bytes[weight->length - 1] == 'A' &&
           (weight->length == 1 || weight->bytes[0] == 0);
}

static const char *change_letter(TvTranslator *t, gunichar letter, bool upper)
{
    if (t->source == NULL || t->source->dialect == TV_DIALECT_SQLITE || letter < 0x80)
        return letter_text(t, upper ? g_unichar_toupper(letter) : g_unichar_tolower(letter));
    return ask_one(t, tv_format(t, "SELECT %s(%s)", upper ? "upper" : "lower",
                                tv_source_literal(t, letter_text(t, letter))))
        ->bytes;
}

const char *tv_collation_weight(TvTranslator *t, const char *collation, gunichar letter)
{
    if (collation == NULL || keeps_letters(collation))
        return letter_text(t, letter);
    if (is_called(collation, "nocase"))
        return letter_text(t, letter < 0x80 ? g_unichar_tolower(letter) : letter);
    if (is_called(collation, "citext"))
        return change_letter(t, letter, false);
    if (!is_weighed(t, collation))
        return tv_refuse(t, "the collation %s has no equal in MongoDB", collation);
    bool simple = tv_collation_is_simple(t, collation);
    if (simple && letter < 0x80)
        return letter_text(t, g_unichar_toupper(letter));
    const TvValue *weight = mysql_weight(t, collation, letter);
    const uint8_t *bytes = (const uint8_t *)weight->bytes;
    if (weight->length == 1)
        return letter_text(t, bytes[0]);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i + 1 < weight->length; i += 2)
        g_string_append_unichar(text, (simple ? 0 : PAST_SURROGATES) +
                                          ((gunichar)bytes[i] << 8 | bytes[i + 1]));
    return tv_keep(t, text->str, text->len);
}

static const char *letters_of(TvTranslator *t, TvTerm text)
{
    if (text.letters != NULL && g_utf8_strlen(text.letters, -1) > MOST_LETTERS)
        return tv_refuse(t, "this text holds over %d different characters, too many to fold",
                         MOST_LETTERS);
    tv_assume(t, TV_FACT_LETTERS, text);
    return text.letters ? text.letters : "";
}

/* The first character of `alphabet` that the collation takes for `letter`, which is among them. */
static const char *first_alike(TvTranslator *t, const char *collation, const char *alphabet,
                               gunichar letter)
{
    const char *weight = tv_collation_weight(t, collation, letter);
    while (strcmp(tv_collation_weight(t, collation, g_utf8_get_char(alphabet)), weight) != 0)
        alphabet = g_utf8_next_char(alphabet);
    return letter_text(t, g_utf8_get_char(alphabet));
}

/* Changes the case of ASCII, and then each other letter: to one of `alphabet`, if that is given; or
 * to its weight, under a collation; or else likewise. */
static TvTerm replace_letters(TvTranslator *t, TvTerm text, bool upper, const char *collation,
                              const char *alphabet)
{
    TvTerm result =
        tv_apply_guarded(t, TV_FORM_TEXT, upper ? "{$toUpper: %1}" : "{$toLower: %1}", &text, 1);
    TvList pairs = {0};
    bool ascii_only = collation ? !tv_collation_folds_past_ascii(collation) : t->sqlite;
    for (const char *at = ascii_only ? "" : letters_of(t, text); *at != '\0';
         at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        const char *from = letter_text(t, letter);
        const char *to = alphabet    ? first_alike(t, collation, alphabet, letter)
                         : collation ? tv_collation_weight(t, collation, letter)
                                     : change_letter(t, letter, upper);
        if (strcmp(from, to) == 0)
            continue;
        TvTerm replacement = tv_term_constant(t, tv_text(to));
        tv_term_widen(t, &result, replacement);
        tv_list_add(t, &pairs, tv_mql(t, "[%1, %2]", tv_mql_text(t, from), replacement.mql));
    }
    if (pairs.count > 0)
        result.mql =
            tv_mql(t,
                   "{$reduce: {input: [@2], initialValue: %1, in: {$replaceAll: {input: "
                   "'$$value', find: {$first: '$$this'}, replacement: {$last: '$$this'}}}}}",
                   result.mql, tv_list_join(t, pairs));
    return result;
}

void tv_check_bytes(TvTranslator *t, TvTerm text)
{
    if (!t->mysql || text.collation == NULL || g_str_has_prefix(text.collation, "utf8") ||
        text.bytewise)
        return;
    if (text.letters != NULL)
        tv_refuse(t, "the bytes of text that is not UTF-8 are not kept");
    tv_assume(t, TV_FACT_LETTERS, text);
}

TvTerm tv_change_case(TvTranslator *t, TvTerm text, bool upper)
{
    return replace_letters(t, text, upper, NULL, NULL);
}

static TvTerm weigh_each(TvTranslator *t, TvTerm text, const char *collation)
{
    g_autoptr(GString) alphabet = g_string_new(NULL);
    for (char letter = 1; letter < 0x7f; letter++)
        g_string_append_c(alphabet, letter);
    g_string_append(alphabet, letters_of(t, text));
    TvList weights = {0};
    for (const char *at = alphabet->str; *at != '\0'; at = g_utf8_next_char(at))
        tv_list_add(t, &weights,
                    tv_mql_text(t, tv_collation_weight(t, collation, g_utf8_get_char(at))));
    TvTerm table = tv_term_new(TV_FORM_TEXT, tv_mql(t, "[@1]", tv_list_join(t, weights)), false);
    return tv_apply_guarded(
        t, TV_FORM_TEXT,
        "{$reduce: {input: {$range: [0, {$strLenCP: %1}]}, initialValue: '', in: {$concat: "
        "['$$value', {$arrayElemAt: [%2, {$indexOfCP: [%3, {$substrCP: [%1, '$$this', 1]}]}]}]}}}",
        TV_TERMS(text, table, tv_term_constant(t, tv_text(alphabet->str))));
}

static TvTerm constant_key(TvTranslator *t, const char *text, const char *collation, bool trims)
{
    size_t length = strlen(text);
    while (trims && length > 0 && text[length - 1] == ' ')
        length--;
    g_autoptr(GString) key = g_string_new(NULL);
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at))
        g_string_append(key, tv_collation_weight(t, collation, g_utf8_get_char(at)));
    return tv_term_constant(t, tv_text(key->str));
}

TvTerm tv_collation_key(TvTranslator *t, TvTerm text, const char *collation, bool keep_spaces)
{
    if (collation == NULL || (text.form != TV_FORM_TEXT && text.form != TV_FORM_ANY))
        return text;
    if (text.form == TV_FORM_ANY) {
        TvTerm key = tv_apply(t, TV_FORM_TEXT, "{$toString: %1}", &text, 1);
        return tv_apply(t, TV_FORM_ANY, "{$cond: [{$isNumber: %1}, %1, %2]}",
                        TV_TERMS(text, tv_collation_key(t, key, collation, keep_spaces)));
    }
    bool trims = !keep_spaces && tv_collation_pads(collation);
    if (tv_term_text(t, text) != NULL)
        return constant_key(t, tv_term_text(t, text), collation, trims);
    TvTerm trimmed =
        trims ? tv_apply(t, TV_FORM_TEXT, "{$rtrim: {input: %1, chars: ' '}}", &text, 1) : text;
    if (keeps_letters(collation))
        return trimmed;
    text = tv_term_as(text, trimmed.mql);
    text.path = trimmed.path;
    if (!tv_collation_is_simple(t, collation))
        return weigh_each(t, text, collation);
    return replace_letters(t, text, *tv_collation_weight(t, collation, 'a') == 'A', collation,
                           NULL);
}

void tv_collation_fold_pair(TvTranslator *t, TvTerm *pair, const char *collation)
{
    const char *alphabet = NULL;
    if (collation != NULL && !tv_collation_is_simple(t, collation))
        alphabet = tv_format(t, G_CSET_A_2_Z G_CSET_DIGITS "%s%s", letters_of(t, pair[0]),
                             letters_of(t, pair[1]));
    for (int i = 0; i < 2; i++)
        pair[i] = alphabet && !tv_stopped(t)
                      ? replace_letters(t, pair[i], true, collation, alphabet)
                      : tv_collation_key(t, pair[i], collation, true);
}

static bool orders_as(TvTranslator *t, const TvTable *table, const char *column, const char *rule)
{
    g_autofree char *name = tv_sql_quote_name(TV_DIALECT_POSTGRESQL, column);
    return ask_one(t, tv_format(t,
                                "SELECT count(*) = 0 FROM (SELECT c, lag(c) OVER (ORDER BY c) AS b"
                                " FROM (SELECT DISTINCT %s AS c FROM %s) d) s"
                                " WHERE b > c COLLATE \"%s\"",
                                name, table->sql_name, rule))
        ->integer;
}

/* Whether the column, or else the database, sorts by code points. */
static bool orders_by_bytes(TvTranslator *t, TvTerm text)
{
    const char *like = "''::text";
    if (text.table != NULL) {
        g_autofree char *name =
            tv_sql_quote_name(TV_DIALECT_POSTGRESQL, text.table->columns[text.column].name);
        like = tv_format(t, "coalesce((SELECT %s::text FROM %s LIMIT 0), '')", name,
                         text.table->sql_name);
    }
    return ask_one(t, tv_format(t, "SELECT %s || 'a' > 'B'", like))->integer;
}

void tv_collation_check_order(TvTranslator *t, TvTerm text)
{
    if (!is_from(t, TV_DIALECT_POSTGRESQL) || tv_stopped(t))
        return;
    bool by_bytes = g_strcmp0(text.collation, "C") == 0 || orders_by_bytes(t, text);
    const char *locale = by_bytes ? "simple" : "en";
    bool has_icu =
        ask_one(t, "SELECT count(*) > 0 FROM pg_collation WHERE collname = 'und-x-icu'")->integer;
    if (!by_bytes &&
        (text.table == NULL || !has_icu ||
         !orders_as(t, text.table, text.table->columns[text.column].name, "und-x-icu")))
        tv_refuse(t, "MongoDB cannot be shown to order this text as the database's locale does; "
                     "add COLLATE \"C\"");
    else if (t->locale != NULL && strcmp(t->locale, locale) != 0)
        tv_refuse(t, "a pipeline has one collation, and this statement orders text by two");
    if (!by_bytes && text.table != NULL)
        tv_assume(t, TV_FACT_ORDER, text);
    t->locale = locale;
}
