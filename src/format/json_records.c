/* The zeros after the text are valid nowhere, so they stop whatever does not look for its end.
 * A function that returns a position returns that after what it read, or NULL at a fault. */
#include "format/json_records.h"

#include "format/json_syntax.h"
#include "model/value_text.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { LONGEST_EXPONENT = 5 /* e+308 */ };

static const char *fail(TvJsonRecords *records, const char *at, char *fault)
{
    records->at = at;
    records->fault = fault;
    return NULL;
}

static const char *fail_syntax(TvJsonRecords *records, const char *at, const char *cause)
{
    if (tv_json_skip_spaces(at, records->end) < records->end)
        return fail(records, at, g_strconcat("the JSON is not valid: ", cause, NULL));
    while (at > records->text && (uint8_t)*at <= ' ')
        at--;
    return fail(records, at, g_strdup("the JSON ends in the middle of a value"));
}

ALWAYS_INLINE const char *skip_spaces(const TvJsonRecords *records, const char *at)
{
    if (G_LIKELY((uint8_t)*at > ' '))
        return at;
    return *at == ' ' && (uint8_t)at[1] > ' ' ? at + 1 : tv_json_skip_spaces(at, records->end);
}

/* One too large to write out stays as it is spelt. */
static TvValue read_numeral(const char *start, size_t length, TvArena *arena)
{
    TvValue value = tv_integer(0);
    if (tv_read_integer(start, length, &value.integer) && (value.integer != 0 || *start != '-'))
        return value;
    size_t digits = strspn(start, "-.0123456789");
    TvValue text = tv_bytes(TV_TEXT, start, length);
    if (length > digits + LONGEST_EXPONENT || !tv_value_convert(&text, TV_DECIMAL, arena, &value))
        return tv_bytes(TV_JSON, start, length);
    return value;
}

/* Any value in any spelling. */
__attribute__((noinline)) static const char *read_any(TvJsonRecords *records, const char *start,
                                                      TvValue *value)
{
    const char *at = start;
    const char *cause = tv_json_skip_value(&at, records->end);
    if (cause != NULL)
        return fail_syntax(records, at, cause);
    if (*start == '{' || *start == '[')
        *value = tv_bytes(TV_JSON, start, (size_t)(at - start));
    else if (*start != '"')
        *value = read_numeral(start, (size_t)(at - start), &records->arena);
    else if (!tv_json_unescape(start, at, &records->arena, value))
        return fail(records, start,
                    g_strdup("a string has half of a \\uD800 surrogate pair, which is not text"));
    return at;
}

ALWAYS_INLINE const char *skip_digits(const char *at)
{
    uint64_t others = 0;
    while ((others = tv_eight_non_digits(tv_eight_at(at) ^ TV_EIGHT_ZEROS)) == 0)
        at += sizeof others;
    return at + __builtin_ctzll(others) / 8;
}

/* From 1 to 16 digits. */
ALWAYS_INLINE int64_t join_digits(const char *digits, size_t count)
{
    if (count <= 8)
        return (int64_t)tv_eight_number(tv_eight_digits(digits, count));
    return (int64_t)(tv_eight_number(tv_eight_digits(digits, count - 8)) * tv_powers_of_ten[8] +
                     tv_eight_number(tv_eight_digits(digits + count - 8, 8)));
}

ALWAYS_INLINE const char *read_number(TvJsonRecords *records, const char *start, TvValue *value)
{
    const char *digits = start + (*start == '-');
    const char *point = skip_digits(digits);
    size_t count = (size_t)(point - digits);
    const char *end = *point == '.' ? skip_digits(point + 1) : point;
    if (G_UNLIKELY(count - 1 >= 16 || (*digits == '0' && point != start + 1) || end == point + 1 ||
                   (*end | 0x20) == 'e'))
        return read_any(records, start, value);
    if (end == point)
        *value = tv_integer(join_digits(digits, count) * (digits > start ? -1 : 1));
    else
        *value = tv_bytes(TV_DECIMAL, start, (size_t)(end - start));
    return end;
}

ALWAYS_INLINE const char *read_string(TvJsonRecords *records, const char *start, TvValue *value)
{
    const char *stop = tv_json_skip_plain(start + 1, records->end + sizeof(uint64_t));
    *value = tv_bytes(TV_TEXT, start + 1, (size_t)(stop - start - 1));
    return G_LIKELY(*stop == '"') ? stop + 1 : read_any(records, start, value);
}

ALWAYS_INLINE const char *read_value(TvJsonRecords *records, const char *at, TvValue *value)
{
    if (*at == '"')
        return read_string(records, at, value);
    if (*at <= '9')
        return read_number(records, at, value);
    bool is_false = memcmp(at, "false", 5) == 0;
    *value = *at == 'n' ? tv_null() : tv_boolean(!is_false);
    if (is_false || memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
        return at + 4 + is_false;
    return read_any(records, at, value);
}

/* Whether the key stands here just as it first did. */
ALWAYS_INLINE bool is_spelt_at(const TvJsonKey *key, const char *at)
{
    const char *spelling = key->spelling.bytes;
    size_t left = key->spelling.length;
    for (; left > 8; left -= 8, at += 8, spelling += 8)
        if (tv_eight_at(at) != tv_eight_at(spelling))
            return false;
    return (tv_eight_at(at) ^ tv_eight_at(spelling)) << (64 - 8 * left) == 0;
}

/* With its colon. A new key is added to `growing`, or where that is NULL is a fault. */
__attribute__((noinline)) static const char *read_any_key(TvJsonRecords *records, const char *start,
                                                          const TvJsonKeys *keys,
                                                          TvJsonKeys *growing, TvJsonKey **key)
{
    TvValue name;
    const char *at = *start == '"' ? read_string(records, start, &name)
                                   : fail_syntax(records, start, TV_JSON_NEEDS_KEY);
    if (at == NULL)
        return NULL;
    at = skip_spaces(records, at);
    if (*at != ':')
        return fail_syntax(records, at, TV_JSON_NEEDS_COLON);
    *key = tv_json_keys_find(keys, name);
    if (*key == NULL && growing == NULL)
        return fail(records, start, g_strdup("the file has changed since it was opened"));
    if (*key == NULL) {
        *key = tv_json_keys_add(growing, name, tv_bytes(TV_TEXT, start, (size_t)(at + 1 - start)));
        (*key)->first = tv_json_records_offset(records, start);
    }
    return at + 1;
}

/* Moves to the next record's brace, if there is one. */
__attribute__((noinline)) static bool find_record(TvJsonRecords *records)
{
    for (const char *at = records->at;; at++) {
        records->record = records->at = at = skip_spaces(records, at);
        bool needs_comma = records->in_array && records->follows_record;
        if (at == records->end && (records->ends_in_array ? needs_comma : !records->in_array))
            return false;
        if (*at == (records->in_array ? ']' : '[')) {
            records->in_array = !records->in_array;
            records->follows_record = false;
            continue;
        }
        if (needs_comma && *at != ',')
            return fail_syntax(records, at, TV_JSON_NEEDS_COMMA) != NULL;
        records->record = records->at = at = skip_spaces(records, at + needs_comma);
        records->follows_record = true;
        if (*at == '{')
            return true;
        const char *cause = tv_json_skip_value(&at, records->end);
        if (cause != NULL)
            return fail_syntax(records, at, cause) != NULL;
        records->fault = g_strdup("each row must be a JSON object, and this is not");
        return false;
    }
}

ALWAYS_INLINE bool note_value(TvJsonRecords *records, TvJsonKey *key, const TvValue *value)
{
    uint64_t record = tv_json_records_offset(records, records->record) + 1;
    if (G_UNLIKELY(key->last == record)) {
        fail(records, records->record,
             g_strdup_printf("an object has the key \"%.*s\" twice", (int)key->name.length,
                             key->name.bytes));
        return false;
    }
    key->last = record;
    key->kinds |= 1U << value->kind;
    key->wide |= value->kind == TV_INTEGER ? value->integer != (int32_t)value->integer
                                           : tv_kind_has_bytes(value->kind);
    return true;
}

/* Into `growing`, or where that is NULL into `row`. Records mostly have their members in one order,
 * so the next key of the list is tried first. */
ALWAYS_INLINE const char *read_members(TvJsonRecords *records, const char *at,
                                       const TvJsonKeys *keys, TvJsonKeys *growing, TvValue *row)
{
    for (unsigned next = 0;; at = skip_spaces(records, at + 1)) {
        TvJsonKey *key = next < keys->list->len ? keys->list->pdata[next] : NULL;
        if (G_LIKELY(key != NULL && is_spelt_at(key, at)))
            at += key->spelling.length;
        else if ((at = read_any_key(records, at, keys, growing, &key)) == NULL)
            return NULL;
        next = key->number + 1;
        TvValue seen;
        at = read_value(records, skip_spaces(records, at), growing ? &seen : &row[key->number]);
        if (at == NULL || (growing != NULL && !note_value(records, key, &seen)))
            return NULL;
        at = skip_spaces(records, at);
        if (*at != ',')
            return *at == '}' ? at + 1 : fail_syntax(records, at, TV_JSON_NEEDS_COMMA);
    }
}

ALWAYS_INLINE bool read_record(TvJsonRecords *records, const TvJsonKeys *keys, TvJsonKeys *growing,
                               TvValue *row)
{
    if (records->fault != NULL)
        return false;
    if (!records->in_array && memcmp(records->at, "\n{", 2) == 0)
        records->record = records->at + 1;
    else if (!find_record(records))
        return false;
    const char *at = skip_spaces(records, records->record + 1);
    at = *at == '}' ? at + 1 : read_members(records, at, keys, growing, row);
    if (at != NULL)
        records->at = at;
    return at != NULL;
}

__attribute__((nonnull)) bool tv_json_records_survey(TvJsonRecords *records, TvJsonKeys *keys)
{
    return read_record(records, keys, keys, NULL);
}

bool tv_json_records_read(TvJsonRecords *records, const TvJsonKeys *keys, TvValue *row)
{
    return read_record(records, keys, NULL, row);
}

void tv_json_records_start(TvJsonRecords *records, const char *text, size_t length, uint64_t offset,
                           bool starts_in_array, bool ends_in_array)
{
    g_free(records->fault);
    tv_arena_reset(&records->arena);
    *records = (TvJsonRecords){.text = text,
                               .end = text + length,
                               .offset = offset,
                               .at = text,
                               .in_array = starts_in_array,
                               .follows_record = starts_in_array,
                               .ends_in_array = ends_in_array,
                               .arena = records->arena};
}

void tv_json_records_clear(TvJsonRecords *records)
{
    g_clear_pointer(&records->fault, g_free);
    tv_arena_clear(&records->arena);
}
