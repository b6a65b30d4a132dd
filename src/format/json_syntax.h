/* JSON's grammar, strictly and at any depth. Nothing here checks UTF-8 or reads past `end`. */
#pragma once

#include "format/eight_bytes.h"
#include "model/value.h"

#define TV_JSON_NEEDS_KEY "a key in double quotes is missing"
#define TV_JSON_NEEDS_COLON "a colon must follow a key"
#define TV_JSON_NEEDS_COMMA "a comma or a closing bracket must follow a value"

static inline const char *tv_json_skip_spaces(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ' &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* The first quote, backslash or control character; or `end`. */
static inline const char *tv_json_skip_plain(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(uint64_t); at += sizeof(uint64_t)) {
        uint64_t specials = tv_eight_json_specials(tv_eight_at(at));
        if (specials != 0)
            return at + __builtin_ctzll(specials) / 8;
    }
    while (at < end && (uint8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* Moves `*at` past the value that starts there and returns NULL; or moves it to a fault, and
 * returns what is wrong. */
const char *tv_json_skip_value(const char **at, const char *end);
/* The text of a valid string, given with its quotes. False where it has half a surrogate pair. */
bool tv_json_unescape(const char *start, const char *end, TvArena *arena, TvValue *text);

/* Whether the text is one JSON value. */
bool tv_json_is_valid(const char *text, size_t length);
/* Whether valid JSON escapes half a surrogate pair, which is no character. */
bool tv_json_has_half_pair(const char *at, const char *end);
