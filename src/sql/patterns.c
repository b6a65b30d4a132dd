/* LIKE, GLOB and regular expressions. */
#include "sql/step.h"

#include "model/value_text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MOST_GROUPS = 64, MESSAGE_SIZE = 256 };
static const gunichar NO_CHARACTER = UINT32_MAX;

typedef struct {
    const char *end;
    gunichar any_text;
    gunichar any_character;
    gunichar escape;
    bool has_sets;
    gunichar fold_below; /* case is ignored for the characters below this */
} Wildcards;

static inline gunichar take(const char **at)
{
    if ((uint8_t) * *at < 0x80)
        return (gunichar) * (*at)++;
    gunichar character = g_utf8_get_char(*at);
    *at = g_utf8_next_char(*at);
    return character;
}

/* `at` follows a "[". */
static bool in_set(const char **at, const char *end, gunichar character)
{
    bool negated = *at < end && **at == '^';
    bool found = false;
    *at += negated;
    for (const char *first = *at; *at < end && (**at != ']' || *at == first);) {
        gunichar low = take(at);
        gunichar high = low;
        if (end - *at > 1 && **at == '-' && (*at)[1] != ']') {
            ++*at;
            high = take(at);
        }
        found |= character >= low && character <= high;
    }
    return *at < end && *(*at)++ == ']' && found != negated;
}

static inline bool matches_one(const Wildcards *rules, const char **pattern, gunichar character)
{
    gunichar wanted = take(pattern);
    if (wanted == rules->escape && *pattern < rules->end)
        wanted = take(pattern);
    else if (wanted == rules->any_character)
        return true;
    else if (wanted == '[' && rules->has_sets)
        return in_set(pattern, rules->end, character);
    return wanted == character || (MAX(wanted, character) < rules->fold_below &&
                                   g_unichar_tolower(wanted) == g_unichar_tolower(character));
}

/* Only the latest wildcard is ever tried again, so no pattern takes exponential time. */
static bool matches(const Wildcards *rules, const char *pattern, const char *text, const char *end)
{
    const char *after_wildcard = NULL;
    const char *retry = NULL;
    for (;;) {
        if (pattern < rules->end && (gunichar)*pattern == rules->any_text &&
            rules->escape != rules->any_text) {
            after_wildcard = ++pattern;
            retry = text;
            if (pattern == rules->end)
                return true;
        } else if (text == end) {
            return pattern == rules->end;
        } else if (pattern == rules->end || !matches_one(rules, &pattern, take(&text))) {
            if (after_wildcard == NULL)
                return false;
            take(&retry);
            text = retry;
            pattern = after_wildcard;
        }
    }
}

TV_COMPUTE(tv_fn_like)
{
    Wildcards rules = {args[1].bytes + args[1].length, '%', '_',
                       step->dialect == TV_DIALECT_SQLITE ? NO_CHARACTER : '\\'};
    if (step->function == TV_FN_GLOB)
        rules = (Wildcards){rules.end, '*', '?', NO_CHARACTER, true};
    else if (step->function == TV_FN_ILIKE || step->dialect == TV_DIALECT_MYSQL)
        rules.fold_below = NO_CHARACTER;
    else if (step->dialect == TV_DIALECT_SQLITE)
        rules.fold_below = 0x80;
    if (step->count > 2 && tv_text_characters(args[2]) > 1)
        return tv_run_reject(run, args[2], "is not one character, as ESCAPE needs");
    if (step->count > 2)
        rules.escape = args[2].length > 0 ? g_utf8_get_char(args[2].bytes) : NO_CHARACTER;
    return tv_boolean(
        matches(&rules, args[1].bytes, args[0].bytes, args[0].bytes + args[0].length));
}

static unsigned flags_position(const TvStep *step)
{
    return step->function == TV_FN_REGEXP_REPLACE ? 3 : 2;
}

static bool has_flag(TvValue flags, char flag)
{
    return flags.length > 0 && memchr(flags.bytes, flag, flags.length) != NULL;
}

static PCRE2_SPTR subject(TvValue text)
{
    return (PCRE2_SPTR)(text.length > 0 ? text.bytes : "");
}

static TvValue fail_with_code(TvRun *run, const char *what, int code)
{
    PCRE2_UCHAR message[MESSAGE_SIZE];
    pcre2_get_error_message(code, message, sizeof message);
    return tv_run_fail(run, "the regular expression %s: %s", what, (const char *)message);
}

static pcre2_code *compile(const TvStep *step, TvRun *run, TvValue pattern, TvValue flags)
{
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY;
    for (size_t i = 0; i < flags.length; i++)
        if (!has_flag(tv_text("gicm"), flags.bytes[i])) {
            tv_run_reject(run, flags, "has a flag other than g, i, c and m");
            return NULL;
        }
    if (step->function == TV_FN_IREGEXP || has_flag(flags, 'i') ||
        (step->dialect == TV_DIALECT_MYSQL && !has_flag(flags, 'c')))
        options |= PCRE2_CASELESS;
    options |= has_flag(flags, 'm') ? PCRE2_MULTILINE : PCRE2_DOTALL;
    int code = 0;
    pcre2_code *regexp =
        pcre2_compile(subject(pattern), pattern.length, options, &code, &(size_t){0}, NULL);
    if (regexp == NULL)
        fail_with_code(run, "is not valid", code);
    return regexp;
}

static bool is_constant_text(const TvStep *step)
{
    return tv_step_is_constant(step) && step->constant.kind == TV_TEXT;
}

bool tv_regexp_prepare(TvStep *step, GError **error)
{
    const TvStep *flags =
        step->count > flags_position(step) ? &step->args[flags_position(step)] : NULL;
    if (!is_constant_text(&step->args[1]) || (flags != NULL && !is_constant_text(flags)))
        return true;
    TvRun run = {0};
    step->regexp = compile(step, &run, step->args[1].constant, flags ? flags->constant : tv_null());
    if (step->regexp == NULL) {
        g_propagate_error(error, run.error);
        return false;
    }
    pcre2_jit_compile(step->regexp, PCRE2_JIT_COMPLETE);
    return true;
}

void tv_regexp_free(void *regexp)
{
    pcre2_code_free(regexp);
}

/* Where the groups matched; NULL if nothing did. */
static const size_t *search(TvRun *run, const pcre2_code *regexp, TvValue text, size_t from)
{
    static GPrivate per_thread = G_PRIVATE_INIT((GDestroyNotify)pcre2_match_data_free);
    if (g_private_get(&per_thread) == NULL)
        g_private_set(&per_thread, pcre2_match_data_create(MOST_GROUPS, NULL));
    pcre2_match_data *match = g_private_get(&per_thread);
    int code =
        pcre2_match(regexp, subject(text), text.length, from, PCRE2_NO_UTF_CHECK, match, NULL);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = pcre2_match(regexp, subject(text), text.length, from,
                           PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, match, NULL);
    if (code < PCRE2_ERROR_NOMATCH)
        fail_with_code(run, "was stopped", code);
    size_t *groups = pcre2_get_ovector_pointer(match);
    for (int i = code; code > 0 && i < 10; i++)
        groups[2 * (size_t)i] = groups[2 * (size_t)i + 1] = 0;
    return code >= 0 ? groups : NULL;
}

static void append_replacement(TvBuffer *out, TvValue replacement, TvValue text,
                               const size_t *groups)
{
    for (const char *at = replacement.bytes, *end = at + replacement.length; at < end; at++) {
        bool escaped = *at == '\\' && at + 1 < end &&
                       (g_ascii_isdigit(at[1]) || at[1] == '&' || at[1] == '\\');
        at += escaped;
        if (!escaped || *at == '\\') {
            tv_buffer_append_byte(out, *at);
            continue;
        }
        const size_t *group = groups + (*at == '&' ? 0 : 2 * (*at - '0'));
        if (group[1] > group[0])
            tv_buffer_append(out, text.bytes + group[0], group[1] - group[0]);
    }
}

static void free_buffer(void *buffer)
{
    tv_buffer_clear(buffer);
    g_free(buffer);
}

static TvValue substitute(TvRun *run, const pcre2_code *regexp, TvValue text, TvValue replacement,
                          bool all)
{
    static GPrivate per_thread = G_PRIVATE_INIT(free_buffer);
    if (g_private_get(&per_thread) == NULL)
        g_private_set(&per_thread, g_new0(TvBuffer, 1));
    TvBuffer *out = g_private_get(&per_thread);
    size_t copied = 0;
    const size_t *groups = NULL;
    out->length = 0;
    for (size_t from = 0; from <= text.length && out->length <= TV_MOST_VALUE_BYTES &&
                          (groups = search(run, regexp, text, from));) {
        tv_buffer_append(out, text.bytes + copied, groups[0] - copied);
        append_replacement(out, replacement, text, groups);
        from = copied = groups[1];
        if (groups[1] == groups[0])
            from += from < text.length ? (size_t)g_utf8_skip[(uint8_t)text.bytes[from]] : 1;
        if (!all)
            break;
    }
    tv_buffer_append(out, text.bytes + copied, text.length - copied);
    char *start = tv_run_reserve(run, out->length);
    return start ? tv_run_text(run, start, mempcpy(start, tv_buffer_text(out), out->length))
                 : tv_null();
}

static TvValue apply(const TvStep *step, TvRun *run, const pcre2_code *regexp, const TvValue *args,
                     TvValue flags)
{
    if (step->function == TV_FN_REGEXP_REPLACE)
        return substitute(run, regexp, args[0], args[2],
                          has_flag(flags, 'g') || step->dialect == TV_DIALECT_MYSQL);
    const size_t *groups = search(run, regexp, args[0], 0);
    if (step->function != TV_FN_REGEXP_SUBSTR)
        return tv_boolean(groups != NULL);
    return groups ? tv_bytes(TV_TEXT, args[0].bytes + groups[0], groups[1] - groups[0]) : tv_null();
}

TV_COMPUTE(tv_fn_regexp)
{
    TvValue flags = step->count > flags_position(step) ? args[flags_position(step)] : tv_null();
    if (step->regexp != NULL)
        return apply(step, run, step->regexp, args, flags);
    pcre2_code *regexp = compile(step, run, args[1], flags);
    TvValue result = regexp ? apply(step, run, regexp, args, flags) : tv_null();
    pcre2_code_free(regexp);
    return result;
}
