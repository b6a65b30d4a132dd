#include "format/json_records.h"

#include "model/value_text.h"

#include <yajl/yajl_parse.h>

typedef struct {
    TvJsonRecords *out;
    yajl_handle handle;
    const char *text;
    size_t length;
    size_t depth; /* 1 among a record's members */
    bool in_array;
    size_t token_start; /* at or before the start of the current token */
    size_t nested_start;
    size_t end; /* of the last whole value at the top */
    TvJsonMember member;
    const char *complaint;
} Parser;

static size_t position(const Parser *parser)
{
    return yajl_get_bytes_consumed(parser->handle);
}

static int complain(Parser *parser, const char *complaint)
{
    parser->complaint = complaint;
    return 0;
}

static int add_value(Parser *parser, TvValue value)
{
    if (parser->depth == 0)
        return complain(parser, "each row must be a JSON object, and this is not");
    if (parser->depth == 1) {
        parser->member.value = value;
        tv_buffer_append(&parser->out->members, &parser->member, sizeof parser->member);
        parser->token_start = position(parser);
    }
    return 1;
}

static int on_null(void *data)
{
    return add_value(data, tv_null());
}

static int on_boolean(void *data, int truth)
{
    return add_value(data, tv_boolean(truth != 0));
}

static int on_number(void *data, const char *digits, size_t length)
{
    enum { LONGEST_EXPONENT = 5 }; /* e+308 */
    Parser *parser = data;
    TvValue value = tv_integer(0);
    if (parser->depth != 1 ||
        (tv_read_integer(digits, length, &value.integer) && (value.integer != 0 || *digits != '-')))
        return add_value(parser, value);
    TvValue text = tv_value_copy(tv_bytes(TV_TEXT, digits, length), &parser->out->arena);
    if (length - strcspn(text.bytes, "eE") > LONGEST_EXPONENT ||
        !tv_value_convert(&text, TV_DECIMAL, &parser->out->arena, &value))
        value = tv_bytes(TV_JSON, text.bytes, length);
    return add_value(parser, value);
}

/* 1 for the escape of a pair's first half, 2 for its second, otherwise 0. */
static int surrogate_half(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u' || g_ascii_tolower(at[2]) != 'd')
        return 0;
    int digit = g_ascii_xdigit_value(at[3]);
    return digit >= 12 ? 2 : digit >= 8;
}

bool tv_json_has_half_pair(const char *at, const char *end)
{
    while (at < end && (at = memchr(at, '\\', (size_t)(end - at))) != NULL) {
        int half = surrogate_half(at, end);
        if (half == 2 || (half == 1 && surrogate_half(at + 6, end) != 2))
            return true;
        at += half == 1 ? 12 : 2;
    }
    return false;
}

/* A string with escapes comes in yajl's own buffer. */
static const char *keep_string(Parser *parser, const unsigned char *bytes, size_t length)
{
    if ((uintptr_t)bytes - (uintptr_t)parser->text < parser->length)
        return (const char *)bytes;
    if (!tv_json_has_half_pair(parser->text + parser->token_start, parser->text + position(parser)))
        return tv_arena_copy(&parser->out->arena, bytes, length);
    complain(parser, "a string has half of a \\uD800 surrogate pair, which is not text");
    return NULL;
}

static int on_string(void *data, const unsigned char *bytes, size_t length)
{
    Parser *parser = data;
    const char *kept = parser->depth == 1 ? keep_string(parser, bytes, length) : "";
    return kept != NULL && add_value(parser, tv_bytes(TV_TEXT, kept, length));
}

static int on_key(void *data, const unsigned char *bytes, size_t length)
{
    Parser *parser = data;
    if (parser->depth != 1)
        return 1;
    parser->member = (TvJsonMember){keep_string(parser, bytes, length), length};
    return parser->member.name != NULL;
}

static void add_record(TvJsonRecords *out, size_t start)
{
    TvJsonRecord record = {start, out->members.length / sizeof(TvJsonMember)};
    tv_buffer_append(&out->records, &record, sizeof record);
}

static int on_object(void *data)
{
    Parser *parser = data;
    if (parser->depth == 0) {
        parser->token_start = parser->out->faulty_record = position(parser) - 1;
        add_record(parser->out, parser->token_start);
        parser->out->count++;
    } else if (parser->depth == 1) {
        parser->nested_start = position(parser) - 1;
    }
    parser->depth++;
    return 1;
}

static int on_array(void *data)
{
    Parser *parser = data;
    if (parser->depth > 0)
        return on_object(parser);
    parser->in_array = !parser->in_array;
    return parser->in_array || add_value(parser, tv_null());
}

static int on_close(void *data)
{
    Parser *parser = data;
    if (parser->depth <= (size_t)!parser->in_array)
        parser->end = position(parser);
    if (parser->depth == 0) {
        parser->in_array = false;
        return 1;
    }
    size_t start = parser->nested_start;
    return --parser->depth != 1 ||
           add_value(parser, tv_bytes(TV_JSON, parser->text + start, position(parser) - start));
}

static bool fail_parse(Parser *parser, GError **error)
{
    if (parser->depth == 0)
        parser->out->faulty_record = parser->out->fault;
    if (parser->complaint != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "%s", parser->complaint);
    unsigned char *message = yajl_get_error(parser->handle, 0, NULL, 0);
    const char *cause = strstr((char *)message, ": ");
    g_autofree char *trimmed = g_strchomp(g_strdup(cause ? cause + 2 : (char *)message));
    yajl_free_error(parser->handle, message);
    return tv_fail(error, TV_ERROR_INPUT, "the JSON is not valid: %s", trimmed);
}

/* yajl takes these two for spaces, which JSON does not. */
static bool has_odd_space(const char *text, size_t length)
{
    return memchr(text, '\v', length) != NULL || memchr(text, '\f', length) != NULL;
}

/* yajl's own ending would pass over a last string that is never closed. */
static bool finish(Parser *parser)
{
    size_t last = parser->length;
    while (last > 0 && g_ascii_isspace(parser->text[last - 1]))
        last--;
    parser->out->fault = MAX(last, 1) - 1;
    if (parser->end != last)
        return complain(parser, "the JSON ends in the middle of a value");
    return !has_odd_space(parser->text, parser->length) ||
           complain(parser, "the JSON has a form feed or a vertical tab, here or above");
}

bool tv_json_records_parse(TvJsonRecords *records, const char *text, size_t length, GError **error)
{
    static const yajl_callbacks callbacks = {
        on_null,   on_boolean, NULL,     NULL,     on_number, on_string,
        on_object, on_key,     on_close, on_array, on_close,
    };
    records->members.length = records->records.length = records->count = 0;
    tv_arena_reset(&records->arena);
    Parser parser = {.out = records, .text = text, .length = length};
    parser.handle = yajl_alloc(&callbacks, NULL, &parser);
    yajl_config(parser.handle, yajl_dont_validate_strings, 1);
    yajl_config(parser.handle, yajl_allow_multiple_values, 1);
    bool valid = yajl_parse(parser.handle, (const unsigned char *)text, length) == yajl_status_ok;
    records->fault = MAX(position(&parser), 1) - 1;
    valid = (valid && finish(&parser)) || fail_parse(&parser, error);
    add_record(records, length);
    yajl_free(parser.handle);
    return valid;
}

void tv_json_records_clear(TvJsonRecords *records)
{
    tv_buffer_clear(&records->members);
    tv_buffer_clear(&records->records);
    tv_arena_clear(&records->arena);
}

bool tv_json_is_valid(const char *text, size_t length)
{
    /* The line break ends a number, and is refused inside a string that was left open. */
    yajl_handle handle = yajl_alloc(NULL, NULL, NULL);
    bool valid = yajl_parse(handle, (const unsigned char *)text, length) == yajl_status_ok &&
                 yajl_parse(handle, (const unsigned char *)"\n", 1) == yajl_status_ok &&
                 yajl_complete_parse(handle) == yajl_status_ok;
    yajl_free(handle);
    return valid && !has_odd_space(text, length);
}
