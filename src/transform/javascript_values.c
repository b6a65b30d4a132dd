/* Values into JavaScript and back. Duktape's strings hold a character beyond U+FFFF as two halves,
 * each encoded alone. */
#include <math.h>

#include "format/json_syntax.h"
#include "model/value_text.h"
#include "transform/script.h"

#define LARGEST_SAFE_INTEGER 9007199254740991.0

enum { SAFE_DIGITS = 15, FOUR_BYTE_LEAD = 0xf0, HALF_LEAD = 0xed };

static void append_character(TvBuffer *out, gunichar character)
{
    out->length += (size_t)g_unichar_to_utf8(character, tv_buffer_reserve(out, 6));
}

static void push_text(TvScript *script, const char *text, size_t length)
{
    size_t plain = 0;
    while (plain < length && (uint8_t)text[plain] < FOUR_BYTE_LEAD)
        plain++;
    if (plain == length) {
        duk_push_lstring(script->js, length > 0 ? text : "", length);
        return;
    }
    char *start = tv_arena_alloc(&script->scratch, 2 * length);
    char *out = start;
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character > 0xffff) {
            out += g_unichar_to_utf8(0xd800 + ((character - 0x10000) >> 10), out);
            character = 0xdc00 + (character & 0x3ff);
        }
        out += g_unichar_to_utf8(character, out);
    }
    duk_push_lstring(script->js, start, (size_t)(out - start));
}

static bool survives(TvValue number, TvArena *arena, double *real)
{
    TvValue converted;
    if (number.length <= SAFE_DIGITS && memchr(number.bytes, 'e', number.length) == NULL &&
        memchr(number.bytes, 'E', number.length) == NULL)
        return tv_read_float(number.bytes, number.length, real);
    if (!tv_value_convert(&number, TV_DECIMAL, arena, &number) ||
        !tv_value_convert(&number, TV_FLOAT, arena, &converted))
        return false;
    *real = converted.real;
    return fabs(*real) <= LARGEST_SAFE_INTEGER;
}

static void push_number(TvScript *script, TvValue digits)
{
    double real = 0;
    if (survives(digits, &script->scratch, &real)) {
        duk_push_number(script->js, real);
        return;
    }
    script->has_exact = true;
    duk_dup(script->js, TV_JS_EXACT);
    duk_push_lstring(script->js, digits.bytes, digits.length);
    duk_call(script->js, 1);
}

static const char *end_of_token(const char *at, const char *end)
{
    if (*at == '"') {
        for (at++; *at != '"'; at++)
            at += *at == '\\';
        return at + 1;
    }
    if (*at != '-' && !g_ascii_isdigit(*at))
        return at + 1;
    while (at < end && strchr("0123456789+-.eE", *at) != NULL)
        at++;
    return at;
}

static void push_json(TvScript *script, const TvValue *json)
{
    TvBuffer *marked = &script->text;
    marked->length = 0;
    const char *end = json->bytes + json->length;
    for (const char *at = json->bytes, *next = at; at < end; at = next) {
        next = end_of_token(at, end);
        double real = 0;
        bool is_long =
            (*at == '-' || g_ascii_isdigit(*at)) &&
            !survives(tv_bytes(TV_TEXT, at, (size_t)(next - at)), &script->scratch, &real);
        tv_buffer_append_text(marked, is_long ? "\"" TV_JS_MARK : "");
        tv_buffer_append(marked, at, (size_t)(next - at));
        tv_buffer_append_text(marked, is_long ? "\"" : "");
    }
    bool has_exact = marked->length > json->length;
    script->has_exact = script->has_exact || has_exact;
    if (has_exact)
        duk_dup(script->js, TV_JS_PARSE);
    push_text(script, marked->data, marked->length);
    if (has_exact)
        duk_call(script->js, 1);
    else
        duk_json_decode(script->js, -1);
}

static TvValue spell(TvScript *script, const TvValue *value)
{
    script->text.length = 0;
    tv_value_append_text(&script->text, value);
    return tv_bytes(TV_TEXT, script->text.data, script->text.length);
}

void tv_script_push(TvScript *script, const TvValue *value)
{
    duk_context *js = script->js;
    if (value->kind == TV_NULL) {
        duk_push_null(js);
    } else if (value->kind == TV_BOOLEAN) {
        duk_push_boolean(js, value->integer != 0);
    } else if (value->kind == TV_INTEGER && value->integer == (int32_t)value->integer) {
        duk_push_int(js, (int32_t)value->integer);
    } else if (value->kind == TV_FLOAT) {
        duk_push_number(js, value->real);
    } else if (tv_kind_is_number(value->kind)) {
        push_number(script, spell(script, value));
    } else if (value->kind == TV_JSON) {
        push_json(script, value);
    } else {
        TvValue text = value->kind == TV_TEXT ? *value : spell(script, value);
        push_text(script, text.bytes, text.length);
    }
}

static TvValue read_text(TvScript *script)
{
    size_t length = 0;
    const char *text = duk_require_lstring(script->js, -1, &length);
    if (tv_is_utf8(text, length))
        return tv_bytes(TV_TEXT, text, length);
    TvBuffer *out = &script->text;
    out->length = 0;
    for (const char *at = text; at < text + length;) {
        bool is_pair = text + length - at >= 6 && (uint8_t)at[0] == HALF_LEAD &&
                       ((uint8_t)at[1] & 0xf0) == 0xa0 && (uint8_t)at[3] == HALF_LEAD &&
                       ((uint8_t)at[4] & 0xf0) == 0xb0;
        if (is_pair)
            append_character(out, 0x10000 + ((g_utf8_get_char(at) & 0x3ff) << 10) +
                                      (g_utf8_get_char(at + 3) & 0x3ff));
        else
            tv_buffer_append_byte(out, *at);
        at += is_pair ? 6 : 1;
    }
    if (!tv_is_utf8(out->data, out->length))
        (void)duk_type_error(script->js, "the text holds half of a character");
    return tv_bytes(TV_TEXT, out->data, out->length);
}

/* Dates and the like travel as text, and get their kind back if they return unchanged. */
static TvValue take_text(TvScript *script)
{
    TvValue text = tv_value_copy(read_text(script), script->arena);
    for (unsigned i = 0; script->inputs != NULL && i < script->function->columns.count; i++) {
        TvKind kind = script->inputs[i].kind;
        if (kind <= TV_INTEGER || kind == TV_TEXT || kind == TV_JSON || tv_kind_is_number(kind))
            continue;
        TvValue given = spell(script, &script->inputs[i]);
        if (given.length == text.length && text.length > 0 &&
            memcmp(given.bytes, text.bytes, text.length) == 0)
            return script->inputs[i];
    }
    return text;
}

/* A whole number may equal an input by chance, so it counts as one only under the same name. */
static TvValue take_number(TvScript *script, unsigned output)
{
    double real = duk_get_number(script->js, -1);
    bool is_whole = fabs(real) <= LARGEST_SAFE_INTEGER && real == (double)(int64_t)real;
    unsigned count = script->function->columns.count;
    for (unsigned i = 0; script->inputs != NULL && i < count; i++) {
        TvValue input = script->inputs[i];
        double given = input.real;
        if ((input.kind == TV_FLOAT || input.kind == TV_DECIMAL) &&
            (!is_whole || script->names[i] == script->names[count + output]) &&
            (input.kind == TV_FLOAT || survives(input, &script->scratch, &given)) && given == real)
            return input;
    }
    return is_whole ? tv_integer((int64_t)real) : tv_float(real);
}

static TvValue take_exact(TvScript *script)
{
    duk_get_prop_string(script->js, -1, "digits");
    TvValue digits = tv_value_copy(read_text(script), script->arena);
    duk_pop(script->js);
    TvValue number = tv_integer(0);
    if (!tv_read_integer(digits.bytes, digits.length, &number.integer) &&
        !tv_value_convert(&digits, TV_DECIMAL, script->arena, &number))
        (void)duk_type_error(script->js, "its digits are not a number");
    return number;
}

static TvValue take_json(TvScript *script)
{
    if (script->has_exact) {
        duk_dup(script->js, TV_JS_STRINGIFY);
        duk_swap_top(script->js, -2);
        duk_call(script->js, 1);
    } else {
        duk_json_encode(script->js, -1);
    }
    TvValue json = read_text(script);
    const size_t mark = strlen("\"" TV_JS_MARK);
    const char *end = json.bytes + json.length;
    char *start = tv_arena_alloc(script->arena, json.length);
    char *out = start;
    for (const char *at = json.bytes, *next = at; at < end; at = next) {
        next = end_of_token(at, end);
        size_t size = (size_t)(next - at);
        bool is_marked = size > mark + 1 && memcmp(at, "\"" TV_JS_MARK, mark) == 0 &&
                         (next == end || *next != ':') &&
                         tv_json_is_valid(at + mark, size - mark - 1);
        out = is_marked ? mempcpy(out, at + mark, size - mark - 1) : mempcpy(out, at, size);
    }
    return tv_bytes(TV_JSON, start, (size_t)(out - start));
}

static TvValue take_date(TvScript *script)
{
    duk_push_string(script->js, "toISOString");
    duk_call_prop(script->js, -2, 0);
    TvValue moment = read_text(script);
    if (!tv_value_convert(&moment, TV_TIMESTAMPTZ, script->arena, &moment))
        (void)duk_range_error(script->js, "the date is not in the years 0 to 9999");
    duk_pop(script->js);
    return moment;
}

static bool descends_from(duk_context *js, duk_idx_t prototype)
{
    duk_get_prototype(js, -1);
    bool descends = duk_strict_equals(js, -1, prototype);
    duk_pop(js);
    return descends;
}

bool tv_script_is_record(TvScript *script)
{
    duk_context *js = script->js;
    return duk_is_object(js, -1) && !duk_is_array(js, -1) && !duk_is_function(js, -1) &&
           !descends_from(js, TV_JS_PROTOTYPE) && !descends_from(js, TV_JS_DATE);
}

TvValue tv_script_pop(TvScript *script, unsigned output)
{
    duk_context *js = script->js;
    duk_int_t type = duk_get_type(js, -1);
    TvValue value = tv_null();
    if (type == DUK_TYPE_BOOLEAN)
        value = tv_boolean(duk_get_boolean(js, -1));
    else if (type == DUK_TYPE_NUMBER)
        value = take_number(script, output);
    else if (type == DUK_TYPE_STRING)
        value = take_text(script);
    else if (type == DUK_TYPE_OBJECT && !duk_is_function(js, -1))
        value = descends_from(js, TV_JS_PROTOTYPE) ? take_exact(script)
                : descends_from(js, TV_JS_DATE)    ? take_date(script)
                                                   : take_json(script);
    else if (type != DUK_TYPE_NULL && type != DUK_TYPE_UNDEFINED)
        (void)duk_type_error(js, "a field cannot hold a function or a buffer");
    duk_pop(js);
    return value;
}
