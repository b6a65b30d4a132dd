#include "format/json_syntax.h"

enum { UNIT_LENGTH = 6, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_BITS = 10, NO_CHARACTER = -1 };

/* The number in "\uXXXX". */
static int read_unit(const char *at, const char *end)
{
    if (end - at < UNIT_LENGTH || at[0] != '\\' || at[1] != 'u')
        return NO_CHARACTER;
    int unit = 0;
    for (int i = 2; i < UNIT_LENGTH; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return NO_CHARACTER;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

static bool is_half(int unit, int half)
{
    return unit >= half && unit < half + (1 << HALF_BITS);
}

/* The character of an escape such as "\n". */
static int read_letter(const char *at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = end - at >= 2 ? memchr(letters, at[1], sizeof letters - 1) : NULL;
    return letter != NULL ? "\"\\/\b\f\n\r\t"[letter - letters] : NO_CHARACTER;
}

/* Returns the character of an escape, or of a pair of them, and moves past it if there is one. */
static int take_escape(const char **at, const char *end)
{
    int unit = read_unit(*at, end);
    if (unit == NO_CHARACTER) {
        int letter = read_letter(*at, end);
        *at += letter == NO_CHARACTER ? 0 : 2;
        return letter;
    }
    *at += UNIT_LENGTH;
    if (!is_half(unit, HIGH_HALF))
        return is_half(unit, LOW_HALF) ? NO_CHARACTER : unit;
    int low = read_unit(*at, end);
    if (!is_half(low, LOW_HALF))
        return NO_CHARACTER;
    *at += UNIT_LENGTH;
    return 0x10000 + ((unit - HIGH_HALF) << HALF_BITS) + (low - LOW_HALF);
}

bool tv_json_unescape(const char *start, const char *end, TvArena *arena, TvValue *text)
{
    char *first = tv_arena_alloc(arena, (size_t)(end - start));
    char *out = first;
    for (const char *at = start + 1;;) {
        const char *stop = tv_json_skip_plain(at, end);
        out = mempcpy(out, at, (size_t)(stop - at));
        if (*stop == '"')
            break;
        at = stop;
        int character = take_escape(&at, end);
        if (character == NO_CHARACTER)
            return false;
        out += g_unichar_to_utf8((gunichar)character, out);
    }
    *text = tv_bytes(TV_TEXT, first, (size_t)(out - first));
    return true;
}

bool tv_json_has_half_pair(const char *at, const char *end)
{
    while (at < end && (at = memchr(at, '\\', (size_t)(end - at))) != NULL)
        if (take_escape(&at, end) == NO_CHARACTER)
            return true;
    return false;
}

static bool take(const char **at, const char *end, char byte)
{
    bool found = *at < end && **at == byte;
    *at += found;
    return found;
}

static const char *skip_string(const char **at, const char *end)
{
    for (++*at;; *at += 2) {
        const char *stop = *at = tv_json_skip_plain(*at, end);
        if (take(at, end, '"'))
            return NULL;
        if (stop == end || *stop != '\\')
            return "a string is not closed, or has a control character that is not escaped";
        if (read_unit(stop, end) == NO_CHARACTER && read_letter(stop, end) == NO_CHARACTER)
            return "a backslash starts no escape; a plain one is written twice";
    }
}

static bool take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && (unsigned)(**at - '0') < 10)
        ++*at;
    return *at > start;
}

static bool take_number(const char **at, const char *end)
{
    take(at, end, '-');
    if (!(take(at, end, '0') || take_digits(at, end)) ||
        (take(at, end, '.') && !take_digits(at, end)))
        return false;
    if (!take(at, end, 'e') && !take(at, end, 'E'))
        return true;
    if (!take(at, end, '+'))
        take(at, end, '-');
    return take_digits(at, end);
}

static inline bool take_word(const char **at, const char *end, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(end - *at) >= length && memcmp(*at, word, length) == 0;
    *at += found ? length : 0;
    return found;
}

static const char *skip_scalar(const char **at, const char *end)
{
    if (*at < end && **at == '"')
        return skip_string(at, end);
    if (take_word(at, end, "null") || take_word(at, end, "true") || take_word(at, end, "false") ||
        take_number(at, end))
        return NULL;
    return "a value must be a string in double quotes, a number, true, false, null, an object or "
           "an array";
}

/* With the spaces after it. */
static bool take_mark(const char **at, const char *end, char mark)
{
    *at = tv_json_skip_spaces(*at, end);
    bool found = take(at, end, mark);
    *at = tv_json_skip_spaces(*at, end);
    return found;
}

static const char *skip_key(const char **at, const char *end)
{
    const char *fault = *at < end && **at == '"' ? skip_string(at, end) : TV_JSON_NEEDS_KEY;
    return fault != NULL || take_mark(at, end, ':') ? fault : TV_JSON_NEEDS_COLON;
}

/* The brackets that are open: a bit for each, set for an object. */
typedef struct {
    size_t depth;
    uint64_t inner;
    TvBuffer outer; /* uint64_t */
} Brackets;

static void open_bracket(Brackets *brackets, bool is_object)
{
    if (++brackets->depth % 64 == 0)
        tv_buffer_append(&brackets->outer, &brackets->inner, sizeof brackets->inner);
    brackets->inner = brackets->inner << 1 | is_object;
}

static bool take_closing(Brackets *brackets, const char **at, const char *end)
{
    *at = tv_json_skip_spaces(*at, end);
    if (!take(at, end, brackets->inner & 1 ? '}' : ']'))
        return false;
    brackets->inner >>= 1;
    if (brackets->depth-- % 64 == 0) {
        brackets->outer.length -= sizeof brackets->inner;
        brackets->inner = tv_eight_at(brackets->outer.data + brackets->outer.length);
    }
    return true;
}

static const char *skip_nested(Brackets *brackets, const char **at, const char *end)
{
    for (const char *fault = NULL;;) {
        if ((brackets->inner & 1) && (fault = skip_key(at, end)) != NULL)
            return fault;
        if (take(at, end, '{') || take(at, end, '[')) {
            open_bracket(brackets, (*at)[-1] == '{');
            if (!take_closing(brackets, at, end))
                continue;
        } else if ((fault = skip_scalar(at, end)) != NULL) {
            return fault;
        }
        while (brackets->depth > 0 && take_closing(brackets, at, end))
            continue;
        if (brackets->depth == 0)
            return NULL;
        if (!take_mark(at, end, ','))
            return TV_JSON_NEEDS_COMMA;
    }
}

__attribute__((flatten)) const char *tv_json_skip_value(const char **at, const char *end)
{
    Brackets brackets = {0};
    const char *next = *at;
    const char *fault = skip_nested(&brackets, &next, end);
    if (brackets.outer.data != NULL)
        tv_buffer_clear(&brackets.outer);
    *at = next;
    return fault;
}

bool tv_json_is_valid(const char *text, size_t length)
{
    if (length == 0)
        return false;
    const char *end = text + length;
    const char *at = tv_json_skip_spaces(text, end);
    return tv_json_skip_value(&at, end) == NULL && tv_json_skip_spaces(at, end) == end;
}
