/* The functions of text. Positions and lengths count characters. */
#include "sql/step.h"

#include "model/digits.h"

enum { MOST_CHARACTER_BYTES = 4 };

static inline bool continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static inline const char *next_character(const char *at)
{
    return (uint8_t)*at < 0x80 ? at + 1 : g_utf8_next_char(at);
}

static inline const char *end_of(TvValue text)
{
    return text.bytes + text.length;
}

static inline TvValue span(const char *start, const char *end)
{
    return tv_bytes(TV_TEXT, start, (size_t)(end - start));
}

static inline char *put(char *out, TvValue text)
{
    return text.length > 0 ? mempcpy(out, text.bytes, text.length) : out;
}

static const char *find(const char *start, const char *end, TvValue sought)
{
    if (start >= end)
        return NULL;
    size_t length = (size_t)(end - start);
    return sought.length == 1 ? memchr(start, *sought.bytes, length)
                              : memmem(start, length, sought.bytes, sought.length);
}

size_t tv_text_characters(TvValue text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += !continues(text.bytes[i]);
    return count;
}

size_t tv_text_offset(TvValue text, uint64_t characters)
{
    if (characters >= text.length)
        return text.length;
    const char *at = text.bytes;
    for (; characters > 0 && at < end_of(text); characters--)
        at = next_character(at);
    return (size_t)(at - text.bytes);
}

static TvValue join(TvRun *run, const TvValue *parts, unsigned count, TvValue separator)
{
    uint64_t size = (uint64_t)separator.length * count;
    for (unsigned i = 0; i < count; i++)
        size += parts[i].kind == TV_NULL ? 0 : parts[i].length;
    char *start = tv_run_reserve(run, size);
    if (start == NULL)
        return tv_null();
    char *out = start;
    bool first = true;
    for (unsigned i = 0; i < count; i++)
        if (parts[i].kind != TV_NULL) {
            out = put(first ? out : put(out, separator), parts[i]);
            first = false;
        }
    return tv_run_text(run, start, out);
}

TV_COMPUTE(tv_fn_concat)
{
    return join(run, args, step->count, tv_null());
}

TV_COMPUTE(tv_fn_concat_ws)
{
    return join(run, args + 1, step->count - 1, args[0]);
}

static TvValue bytes_of(TvRun *run, TvValue value)
{
    return value.kind == TV_TEXT || value.kind == TV_BINARY ? value
                                                            : tv_run_convert(run, value, 't');
}

TV_COMPUTE(tv_fn_length)
{
    TvValue text = bytes_of(run, args[0]);
    bool in_bytes = text.kind == TV_BINARY || step->function == TV_FN_OCTET_LENGTH;
    return tv_integer((int64_t)(in_bytes ? text.length : tv_text_characters(text)));
}

static inline char ascii_case(char byte, bool upper)
{
    return (char)(byte ^ ((uint8_t)(byte - (upper ? 'a' : 'A')) < 26) << 5);
}

TV_COMPUTE(tv_fn_case)
{
    char *start =
        tv_run_reserve(run, args[0].length + (uint64_t)args[0].length / 2 + MOST_CHARACTER_BYTES);
    if (start == NULL)
        return tv_null();
    char *out = start;
    bool by_word = step->function == TV_FN_INITCAP;
    bool upper = step->function != TV_FN_LOWER;
    for (const char *at = args[0].bytes, *end = end_of(args[0]); at < end;) {
        if ((uint8_t)*at < 0x80 || step->dialect == TV_DIALECT_SQLITE) {
            *out++ = ascii_case(*at, upper);
            upper = by_word ? !g_ascii_isalnum(*at) : upper;
            at++;
            continue;
        }
        gunichar character = g_utf8_get_char(at);
        out += g_unichar_to_utf8(
            upper ? g_unichar_toupper(character) : g_unichar_tolower(character), out);
        upper = by_word ? !g_unichar_isalnum(character) && !g_unichar_ismark(character) : upper;
        at = next_character(at);
    }
    return tv_run_text(run, start, out);
}

TV_COMPUTE(tv_fn_unaccent)
{
    char *start = tv_run_reserve(run, 2 * (uint64_t)args[0].length);
    if (start == NULL)
        return tv_null();
    char *out = start;
    for (const char *at = args[0].bytes; at < end_of(args[0]); at = next_character(at)) {
        gunichar character = g_utf8_get_char(at);
        gunichar base = 0;
        gunichar mark = 0;
        while (g_unichar_decompose(character, &base, &mark) &&
               (mark == 0 || g_unichar_ismark(mark)))
            character = base;
        if (g_unichar_type(character) != G_UNICODE_NON_SPACING_MARK)
            out += g_unichar_to_utf8(character, out);
    }
    return tv_run_text(run, start, out);
}

static inline bool has_character(TvValue set, const char *at)
{
    if (set.length == 1)
        return *set.bytes == *at;
    return find(set.bytes, end_of(set), span(at, next_character(at))) != NULL;
}

TV_COMPUTE(tv_fn_trim)
{
    TvValue set = step->count > 1 ? args[1] : tv_text(" ");
    const char *start = args[0].bytes;
    const char *end = end_of(args[0]);
    while (step->function != TV_FN_RTRIM && start < end && has_character(set, start))
        start = next_character(start);
    while (step->function != TV_FN_LTRIM && start < end) {
        const char *last = end - 1;
        while (continues(*last))
            last--;
        if (!has_character(set, last))
            break;
        end = last;
    }
    return span(start, end);
}

/* Characters `from` up to `to`, counted from 0. */
static TvValue slice(TvValue text, int64_t from, int64_t to)
{
    from = MAX(from, 0);
    TvValue rest = span(text.bytes + tv_text_offset(text, (uint64_t)from), end_of(text));
    return span(rest.bytes, rest.bytes + tv_text_offset(rest, (uint64_t)MAX(to - from, 0)));
}

/* Any count past this is as good as endless, and sums of them cannot overflow. */
static int64_t bounded(TvValue count)
{
    return CLAMP(count.integer, -INT64_MAX / 4, INT64_MAX / 4);
}

TV_COMPUTE(tv_fn_substring)
{
    int64_t start = bounded(args[1]);
    int64_t length = step->count > 2 ? bounded(args[2]) : INT64_MAX / 2;
    if (length < 0 && step->dialect == TV_DIALECT_POSTGRESQL)
        return tv_run_fail(run, "a substring cannot have a negative length");
    int64_t from = start - 1;
    if (start < 0 && step->dialect != TV_DIALECT_POSTGRESQL)
        from = (int64_t)tv_text_characters(args[0]) + start;
    if (step->dialect == TV_DIALECT_MYSQL && (from < 0 || length < 0))
        return tv_text("");
    return slice(args[0], from + MIN(length, 0), from + MAX(length, 0));
}

TV_COMPUTE(tv_fn_left_right)
{
    int64_t count = bounded(args[1]);
    if (step->dialect != TV_DIALECT_POSTGRESQL)
        count = MAX(count, 0);
    if (step->function == TV_FN_LEFT && count >= 0)
        return slice(args[0], 0, count);
    int64_t length = (int64_t)tv_text_characters(args[0]);
    if (step->function == TV_FN_LEFT)
        return slice(args[0], 0, length + count);
    return slice(args[0], count < 0 ? -count : length - count, length);
}

TV_COMPUTE(tv_fn_position)
{
    if (args[1].length == 0)
        return tv_integer(1);
    const char *found = find(args[0].bytes, end_of(args[0]), args[1]);
    return tv_integer(found ? (int64_t)tv_text_characters(span(args[0].bytes, found)) + 1 : 0);
}

TV_COMPUTE(tv_fn_starts_with)
{
    return tv_boolean(args[1].length == 0 ||
                      (args[1].length <= args[0].length &&
                       memcmp(args[0].bytes, args[1].bytes, args[1].length) == 0));
}

static uint64_t count_matches(TvValue text, TvValue sought)
{
    uint64_t count = 0;
    for (const char *at = text.bytes;
         sought.length > 0 && (at = find(at, end_of(text), sought)) != NULL; at += sought.length)
        count++;
    return count;
}

TV_COMPUTE(tv_fn_replace)
{
    uint64_t count = count_matches(args[0], args[1]);
    if (count == 0)
        return args[0];
    char *start = tv_run_reserve(run, args[0].length + count * args[2].length);
    if (start == NULL)
        return tv_null();
    char *out = start;
    const char *at = args[0].bytes;
    for (; count > 0; count--) {
        const char *found = find(at, end_of(args[0]), args[1]);
        out = put(put(out, span(at, found)), args[2]);
        at = found + args[1].length;
    }
    return tv_run_text(run, start, put(out, span(at, end_of(args[0]))));
}

TV_COMPUTE(tv_fn_translate)
{
    char *start = tv_run_reserve(run, (uint64_t)args[0].length * MOST_CHARACTER_BYTES);
    if (start == NULL)
        return tv_null();
    char *out = start;
    for (const char *at = args[0].bytes; at < end_of(args[0]); at = next_character(at)) {
        TvValue character = span(at, next_character(at));
        const char *found = find(args[1].bytes, end_of(args[1]), character);
        int64_t place = found ? (int64_t)tv_text_characters(span(args[1].bytes, found)) : 0;
        out = put(out, found ? slice(args[2], place, place + 1) : character);
    }
    return tv_run_text(run, start, out);
}

TV_COMPUTE(tv_fn_reverse)
{
    char *start = tv_arena_alloc(run->arena, args[0].length);
    for (const char *at = args[0].bytes; at < end_of(args[0]); at = next_character(at))
        put(start + (end_of(args[0]) - next_character(at)), span(at, next_character(at)));
    return span(start, start + args[0].length);
}

static char *put_times(char *out, TvValue text, uint64_t times)
{
    for (; times > 0 && text.length > 0; times--)
        out = put(out, text);
    return out;
}

TV_COMPUTE(tv_fn_repeat)
{
    uint64_t times = (uint64_t)CLAMP(args[1].integer, 0, INT32_MAX);
    char *start = tv_run_reserve(run, times * args[0].length);
    return start ? tv_run_text(run, start, put_times(start, args[0], times)) : tv_null();
}

TV_COMPUTE(tv_fn_pad)
{
    TvValue filler = step->count > 2 ? args[2] : tv_text(" ");
    int64_t wanted = CLAMP(args[1].integer, 0, INT32_MAX);
    int64_t missing = wanted - (int64_t)tv_text_characters(args[0]);
    int64_t width = (int64_t)tv_text_characters(filler);
    if (missing <= 0 || width == 0)
        return slice(args[0], 0, wanted);
    char *start =
        tv_run_reserve(run, args[0].length + (uint64_t)(missing / width + 1) * filler.length);
    if (start == NULL)
        return tv_null();
    char *out = step->function == TV_FN_RPAD ? put(start, args[0]) : start;
    out =
        put(put_times(out, filler, (uint64_t)(missing / width)), slice(filler, 0, missing % width));
    return tv_run_text(run, start, step->function == TV_FN_LPAD ? put(out, args[0]) : out);
}

TV_COMPUTE(tv_fn_split)
{
    bool one_part = step->function == TV_FN_SPLIT_PART;
    int64_t wanted = bounded(args[2]);
    if (wanted == 0 || (args[1].length == 0 && !one_part))
        return one_part ? tv_run_fail(run, "split_part() counts from 1") : tv_text("");
    int64_t skipped =
        wanted > 0 ? wanted - 1 : (int64_t)count_matches(args[0], args[1]) + 1 + wanted;
    const char *end = end_of(args[0]);
    const char *start = args[0].bytes;
    const char *stop = args[1].length > 0 ? find(start, end, args[1]) : NULL;
    for (; skipped > 0 && stop != NULL; skipped--) {
        start = stop + args[1].length;
        stop = find(start, end, args[1]);
    }
    stop = stop ? stop : end;
    if (one_part)
        return skipped == 0 ? span(start, stop) : tv_text("");
    return wanted > 0 ? span(args[0].bytes, stop) : span(start, end);
}

TV_COMPUTE(tv_fn_ascii)
{
    return tv_integer(args[0].length > 0 ? g_utf8_get_char(args[0].bytes) : 0);
}

TV_COMPUTE(tv_fn_chr)
{
    if (args[0].integer != (gunichar)args[0].integer ||
        !g_unichar_validate((gunichar)args[0].integer))
        return tv_run_reject(run, args[0], "is not a code point");
    char *start = tv_arena_reserve(run->arena, MOST_CHARACTER_BYTES);
    return tv_run_text(run, start, start + g_unichar_to_utf8((gunichar)args[0].integer, start));
}

TV_COMPUTE(tv_fn_md5)
{
    static GPrivate checksums = G_PRIVATE_INIT((GDestroyNotify)g_checksum_free);
    if (g_private_get(&checksums) == NULL)
        g_private_set(&checksums, g_checksum_new(G_CHECKSUM_MD5));
    GChecksum *checksum = g_private_get(&checksums);
    TvValue text = bytes_of(run, args[0]);
    uint8_t digest[16];
    g_checksum_reset(checksum);
    g_checksum_update(checksum, (const guchar *)text.bytes, text.length);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    char *start = tv_arena_reserve(run->arena, 2 * sizeof digest);
    for (size_t i = 0; i < sizeof digest; i++)
        tv_digits_hex(start + 2 * i, digest[i]);
    return tv_run_text(run, start, start + 2 * sizeof digest);
}

TV_COMPUTE(tv_fn_hex)
{
    TvValue bytes = bytes_of(run, args[0]);
    char *start = tv_run_reserve(run, 2 * (uint64_t)bytes.length + 2 * sizeof(uint64_t));
    if (start == NULL)
        return tv_null();
    char *out = start;
    if (args[0].kind == TV_INTEGER && step->dialect != TV_DIALECT_SQLITE)
        return tv_run_text(run, start,
                           start + g_snprintf(start, 2 * sizeof(uint64_t) + 1,
                                              "%" G_GINT64_MODIFIER "X", args[0].integer));
    for (size_t i = 0; i < bytes.length; i++)
        out = tv_digits_hex(out, (uint8_t)bytes.bytes[i]);
    for (char *at = start; at < out; at++)
        *at = ascii_case(*at, true);
    return tv_run_text(run, start, out);
}
