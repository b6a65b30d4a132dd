/* LIKE, GLOB and REGEXP as regular expressions. */
#include "translate/assume.h"

static const char specials[] = "\\^$.|?*+()[]{}";
static const char one_byte[] = "in LIKE BINARY, _ stands for one byte, which MongoDB cannot match";

typedef struct {
    TvTranslator *t;
    const char *collation;
    const char *letters; /* past ASCII, in the text */
    bool by_bytes;       /* MySQL's BINARY, where _ stands for one byte */
    bool by_option;      /* the option "i" folds just as the collation does */
    GString *out;
} Builder;

static void append_escaped(GString *out, gunichar letter, const char *special)
{
    if (letter < 0x80 && strchr(special, (int)letter) != NULL)
        g_string_append_c(out, '\\');
    g_string_append_unichar(out, letter);
}

/* Matches each character that the collation takes for `letter`. */
static void append_letter(const Builder *builder, gunichar letter)
{
    TvTranslator *t = builder->t;
    const char *weight = tv_collation_weight(t, builder->collation, letter);
    g_autoptr(GString) others = g_string_new(NULL);
    const char *all = tv_format(t, "%s%s", G_CSET_A_2_Z G_CSET_a_2_z, builder->letters);
    for (const char *at = all; builder->collation && !builder->by_option && *at != '\0';
         at = g_utf8_next_char(at)) {
        gunichar other = g_utf8_get_char(at);
        if (other != letter &&
            strcmp(tv_collation_weight(t, builder->collation, other), weight) == 0)
            g_string_append_unichar(others, other);
    }
    if (others->len == 0) {
        append_escaped(builder->out, letter, specials);
        return;
    }
    g_string_append_c(builder->out, '[');
    append_escaped(builder->out, letter, "\\^[]-");
    g_string_append_printf(builder->out, "%s]", others->str);
}

static Builder begin(TvTranslator *t, TvTerm text, TvTerm pattern, const char *collation,
                     GString *out)
{
    bool folds =
        strcmp(tv_collation_weight(t, collation, 'a'), tv_collation_weight(t, collation, 'A')) == 0;
    bool wide = tv_collation_folds_past_ascii(collation);
    if (wide)
        tv_assume(t, TV_FACT_LETTERS, text);
    /* PCRE also takes a long s for s, and the sign of kelvins for k. */
    bool plain = wide ? text.letters == NULL : strpbrk(pattern.constant->bytes, "kKsS") == NULL;
    return (Builder){t,
                     collation,
                     wide && text.letters ? text.letters : "",
                     text.bytewise || pattern.bytewise,
                     folds && plain && pattern.letters == NULL,
                     out};
}

static TvRegex finish(const Builder *builder)
{
    return (TvRegex){tv_keep(builder->t, builder->out->str, builder->out->len),
                     builder->by_option ? "is" : "s"};
}

static void append_like(const Builder *builder, const char *pattern, gunichar escape)
{
    bool open = *pattern == '%' && escape != '%';
    g_string_append(builder->out, open ? "" : "^");
    for (const char *at = pattern; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool escaped = letter == escape;
        if (escaped && *g_utf8_next_char(at) == '\0')
            tv_refuse(builder->t, "the pattern ends with its escape character");
        else if (escaped)
            letter = g_utf8_get_char(at = g_utf8_next_char(at));
        if (letter == '%' && !escaped) {
            g_string_append(builder->out, open || at[1] == '\0' ? "" : ".*");
        } else if (letter == '_' && !escaped) {
            if (builder->by_bytes)
                tv_refuse(builder->t, "%s", one_byte);
            g_string_append_c(builder->out, '.');
        } else {
            append_letter(builder, letter);
        }
        open = letter == '%' && !escaped;
    }
    g_string_append(builder->out, open ? "" : "\\z");
}

static void append_glob(const Builder *builder, const char *pattern)
{
    g_string_append_c(builder->out, '^');
    for (const char *at = pattern; *at != '\0'; at = g_utf8_next_char(at)) {
        if (*at == '*' || *at == '?') {
            g_string_append(builder->out, *at == '*' ? ".*" : ".");
        } else if (*at != '[') {
            append_letter(builder, g_utf8_get_char(at));
        } else {
            const char *first = at + 1 + (at[1] == '^');
            const char *end = *first != '\0' ? strchr(first + 1, ']') : NULL;
            if (end == NULL) {
                g_string_append(builder->out, "(?!)");
                return;
            }
            g_string_append(builder->out, at[1] == '^' ? "[^" : "[");
            for (at = first; at < end; at = g_utf8_next_char(at))
                append_escaped(builder->out, g_utf8_get_char(at), "\\[]:");
            g_string_append_c(builder->out, ']');
        }
    }
    g_string_append(builder->out, "\\z");
}

/* Only what means the same to PCRE as to each source. */
static TvRegex portable_regex(TvTranslator *t, TvFunction function, const TvTerm *args,
                              size_t count)
{
    const char *pattern = tv_term_text(t, args[1]);
    const char *foreign = args[0].letters ? "\\\\[^d\\W]|\\[\\[[:.=]|\\(\\?[^:]"
                                          : "\\\\[^dDsSwW\\W]|\\[\\[[.=]|\\[:[<>]|\\(\\?[^:]";
    if (t->sqlite || count > 2 || pattern == NULL || args[0].bytewise || args[1].bytewise ||
        g_regex_match_simple(foreign, pattern, 0, 0))
        return (TvRegex){tv_refuse(t, "this regular expression may mean something else to MongoDB"),
                         ""};
    if (g_regex_match_simple("\\\\[DsSwW]|\\[:", pattern, 0, 0))
        tv_assume(t, TV_FACT_LETTERS, args[0]);
    const char *collation = t->mysql ? tv_collation_of(t, args[0], args[1]) : args[0].collation;
    bool folds = function == TV_FN_IREGEXP ||
                 (collation != NULL &&
                  (g_str_has_suffix(collation, "_ci") || strcmp(collation, "citext") == 0));
    size_t length = strlen(pattern);
    if (t->postgres && g_str_has_suffix(pattern, "$") && !g_str_has_suffix(pattern, "\\$"))
        pattern = tv_format(t, "%.*s\\z", (int)length - 1, pattern);
    return (TvRegex){pattern, tv_format(t, "%s%s", folds ? "i" : "", t->postgres ? "s" : "")};
}

static const char *like_collation(TvTranslator *t, TvFunction function, const TvTerm *args)
{
    if (function == TV_FN_GLOB)
        return NULL;
    if (function == TV_FN_ILIKE)
        return "citext";
    return t->sqlite ? "nocase" : tv_collation_of(t, args[0], args[1]);
}

/* NULL where it is not a constant. MariaDB takes an empty one for a backslash. */
static const char *escape_of(TvTranslator *t, const TvTerm *args, size_t count)
{
    const char *escape = count > 2 ? tv_term_text(t, args[2]) : t->sqlite ? "" : "\\";
    unsigned escapes = 0;
    if (g_strcmp0(escape, "") == 0 && t->source != NULL && t->source->dialect == TV_DIALECT_MYSQL)
        tv_ask(t,
               tv_format(t, "SELECT 1 FROM dual WHERE '_' LIKE %s ESCAPE ''",
                         tv_source_literal(t, "\\_")),
               &escapes);
    return escapes > 0 ? "\\" : escape;
}

TvRegex tv_pattern_regex(TvTranslator *t, TvFunction function, TvTerm *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        args[i] = args[i].form == TV_FORM_TEXT ? args[i] : tv_to_text(t, args[i]);
    if (function == TV_FN_REGEXP || function == TV_FN_IREGEXP)
        return portable_regex(t, function, args, count);
    const char *pattern = tv_term_text(t, args[1]);
    const char *escape = escape_of(t, args, count);
    if (pattern == NULL || escape == NULL)
        return (TvRegex){0};
    g_autoptr(GString) out = g_string_new(NULL);
    Builder builder = begin(t, args[0], args[1], like_collation(t, function, args), out);
    if (function == TV_FN_GLOB)
        append_glob(&builder, pattern);
    else
        append_like(&builder, pattern, g_utf8_get_char(escape));
    return finish(&builder);
}

TvRegex tv_equality_regex(TvTranslator *t, TvTerm text, TvTerm constant)
{
    char *wanted = (char *)tv_term_text(t, constant);
    if (wanted == NULL || text.form != TV_FORM_TEXT || text.collation == NULL)
        return (TvRegex){0};
    const char *collation = tv_collation_of(t, text, constant);
    if (collation == NULL || !tv_collation_is_simple(t, collation))
        return (TvRegex){0};
    bool pads = tv_collation_pads(collation);
    for (size_t end = strlen(wanted); pads && end > 0 && wanted[end - 1] == ' '; end--)
        wanted[end - 1] = '\0';
    g_autoptr(GString) out = g_string_new("^");
    Builder builder = begin(t, text, constant, collation, out);
    for (const char *at = wanted; *at != '\0'; at = g_utf8_next_char(at))
        append_letter(&builder, g_utf8_get_char(at));
    g_string_append(out, pads ? " *\\z" : "\\z");
    return finish(&builder);
}

/* The pipeline makes the regular expression itself, piece by piece. */
static TvTerm computed_like(TvTranslator *t, TvFunction function, const TvTerm *args, size_t count)
{
    const char *collation = like_collation(t, function, args);
    const char *escape = escape_of(t, args, count);
    bool plain_escape =
        escape != NULL &&
        (*escape == '\0' || (g_ascii_ispunct(*escape) && strchr("%_", *escape) == NULL));
    if (function == TV_FN_GLOB || !plain_escape)
        return tv_term_refuse(t, "this %s needs a constant pattern", tv_function_name(function));
    TvTerm pieces =
        tv_term_constant(t, tv_text(*escape != '\0' ? tv_format(t, "\\%c?.", *escape) : "."));
    TvTerm pair[] = {args[0], args[1]};
    tv_collation_fold_pair(t, pair, collation);
    TvTerm any = tv_term_constant(t, tv_text("."));
    if (args[0].bytewise || args[1].bytewise)
        any = tv_term_as(any, tv_mql_trap(t, one_byte));
    return tv_apply_guarded(
        t, TV_FORM_BOOLEAN,
        "{$regexMatch: {input: %1, options: 's', regex: {$concat: [{$reduce: {input: {$map: {input:"
        " {$regexFindAll: {input: %2, regex: %3, options: 's'}}, in: '$$this.match'}},"
        " initialValue: '^', in: {$concat: ['$$value', {$switch: {branches: [{case: {$eq:"
        " ['$$this', '%']}, then: '.*'}, {case: {$eq: ['$$this', '_']}, then: %4}], default:"
        " {$concat: ['\\\\Q', {$substrCP: ['$$this', {$subtract: [{$strLenCP: '$$this'}, 1]}, 1]},"
        " '\\\\E']}}}]}}}, '\\\\z']}}}",
        TV_TERMS(pair[0], pair[1], pieces, any));
}

TvTerm tv_pattern_test(TvTranslator *t, TvFunction function, TvTerm *args, size_t count)
{
    TvRegex regex = tv_pattern_regex(t, function, args, count);
    if (regex.source == NULL)
        return computed_like(t, function, args, count);
    return tv_apply_guarded(t, TV_FORM_BOOLEAN,
                            "{$regexMatch: {input: %1, regex: %2, options: %3}}",
                            TV_TERMS(args[0], tv_term_constant(t, tv_text(regex.source)),
                                     tv_term_constant(t, tv_text(regex.options))));
}

/* PostgreSQL takes the longest match and PCRE the first, which can differ only with alternatives,
 * optional parts or lazy repeats. Empty matches are stepped over differently too. */
TvTerm tv_pattern_rewrite(TvTranslator *t, const TvExpr *call, TvTerm text, const TvTerm *args)
{
    TvRegex regex = portable_regex(t, TV_FN_REGEXP, (TvTerm[]){text, args[1]}, 2);
    bool replaces = call->function == TV_FN_REGEXP_REPLACE;
    const char *replacement = replaces ? tv_term_text(t, args[2]) : "";
    const char *flags = replaces && call->arg_count > 3 ? tv_term_text(t, args[3])
                        : t->mysql                      ? "g"
                                                        : "";
    if (tv_stopped(t) || replacement == NULL || strpbrk(replacement, "\\$") != NULL ||
        flags == NULL || (*flags != '\0' && strcmp(flags, "g") != 0) ||
        (!replaces && !t->postgres) || g_regex_match_simple("[|?]|\\)[*{]", regex.source, 0, 0) ||
        g_regex_match_simple(regex.source, "", 0, 0))
        return tv_refuse_call(t, call);
    TvTerm found =
        tv_apply_guarded(t, TV_FORM_OPAQUE, "{$regexFindAll: {input: %1, regex: %2, options: %3}}",
                         TV_TERMS(text, tv_term_constant(t, tv_text(regex.source)),
                                  tv_term_constant(t, tv_text(regex.options))));
    if (!replaces) {
        found.nullable = true;
        return tv_apply(
            t, TV_FORM_TEXT,
            call->function == TV_FN_SUBSTRING
                ? "{$let: {vars: {one: {$first: %1}}, in: {$ifNull: [{$first: '$$one.captures'}, "
                  "'$$one.match', null]}}}"
                : "{$let: {vars: {one: {$first: %1}}, in: {$ifNull: ['$$one.match', null]}}}",
            &found, 1);
    }
    found.mql = tv_mql(t, *flags != '\0' ? "{$reverseArray: @1}" : "{$slice: [@1, 1]}", found.mql);
    return tv_apply(
        t, TV_FORM_TEXT,
        "{$reduce: {input: %2, initialValue: %1, in: {$concat: [{$substrCP: ['$$value', 0, "
        "'$$this.idx']},"
        " %3, {$substrCP: ['$$value', {$add: ['$$this.idx', {$strLenCP: '$$this.match'}]},"
        " {$strLenCP: '$$value'}]}]}}}",
        TV_TERMS(text, found, args[2]));
}
