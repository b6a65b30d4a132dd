/* Any SQLite column can hold any value, and the driver gives them all as C strings. So each comes
 * after a letter that says what it is: an integer, a real, text, or the hexadecimal of a blob or of
 * text with a zero in it. */
#include "connect/odbc/source.h"

#include "connect/retype.h"
#include "model/value_text.h"

enum { UUID_BYTES = 16 };

static size_t decode_hex(char *digits, size_t length)
{
    for (size_t i = 0; i < length / 2; i++)
        digits[i] = (char)(g_ascii_xdigit_value(digits[2 * i]) * 16 +
                           g_ascii_xdigit_value(digits[2 * i + 1]));
    return length / 2;
}

static TvValue decode_number(TvValue number, TvKind kind, TvArena *arena)
{
    TvValue text;
    if (kind == TV_DECIMAL || (kind == TV_BOOLEAN && number.kind == TV_INTEGER))
        tv_value_retype(&number, kind, arena);
    else if (kind == TV_JSON && tv_value_convert(&number, TV_TEXT, arena, &text) &&
             tv_value_retype(&text, kind, arena))
        return text;
    return number;
}

/* SQLite has already made a number of any text that is one. A zone is neither added nor lost. */
static bool may_be(TvValue text, TvKind kind)
{
    bool zoned = false;
    if (tv_kind_is_moment(kind) &&
        tv_read_timestamp(text.bytes, text.length, &(int64_t){0}, &zoned))
        return zoned == (kind == TV_TIMESTAMPTZ);
    return kind > TV_INTEGER && kind != TV_FLOAT && kind != TV_TEXT && kind != TV_BINARY;
}

static TvValue decode_text(const char *bytes, size_t length, TvKind kind, TvArena *arena)
{
    TvValue value = tv_value_copy(
        tv_bytes(tv_is_utf8(bytes, length) ? TV_TEXT : TV_BINARY, bytes, length), arena);
    if (value.kind == TV_TEXT && may_be(value, kind))
        tv_value_retype(&value, kind, arena);
    return value;
}

bool tv_odbc_decode_tagged(TvBuffer *tagged, TvKind kind, TvArena *arena, TvValue *value,
                           GError **error)
{
    char tag = *tv_buffer_text(tagged);
    char *rest = tagged->data + 1;
    size_t length = tagged->length - 1;
    if (tag == 'b' || tag == 'z')
        length = decode_hex(rest, length);
    if (tag == 'i') {
        *value = decode_number(tv_integer(g_ascii_strtoll(rest, NULL, 10)), kind, arena);
    } else if (tag == 'r') {
        *value = decode_number(tv_float(g_ascii_strtod(rest, NULL)), kind, arena);
    } else if (tag == 't' || tag == 'z') {
        *value = decode_text(rest, length, kind, arena);
    } else if (tag == 'b') {
        bool is_uuid = kind == TV_UUID && length == UUID_BYTES;
        *value = tv_value_copy(tv_bytes(is_uuid ? TV_UUID : TV_BINARY, rest, length), arena);
    } else {
        tv_fail(error, TV_ERROR_INPUT, "the driver would cut short UTF-16 text that holds a NUL");
        return tv_error_hint(error, "give the SQLite file itself as the source");
    }
    return true;
}
