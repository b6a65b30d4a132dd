/* Extended JSON, canonical or relaxed, with the types that mongoimport would give it. */
#include "model/value_text.h"
#include "verify/decode.h"
#include "verify/numeral.h"

/* Deeper than any document that MongoDB holds. */
enum { MOST_LEVELS = 2 * TV_MOST_DOCUMENT_LEVELS };

#define IS_NAMED(item, name) tv_item_is_named(item, name, sizeof(name) - 1)

static bool is_text(const TvItem *item, const char *text)
{
    return item->type == TV_ITEM_STRING && item->length == strlen(text) &&
           memcmp(item->bytes, text, item->length) == 0;
}

static bool read_double(const TvItem *text, TvItem *result)
{
    double real = 0;
    if (!tv_read_float(text->bytes, text->length, &real))
        return false;
    tv_item_set_double(result, real);
    return true;
}

static bool read_integer(const TvItem *text, TvItem *result)
{
    int64_t integer = 0;
    if (!tv_read_integer(text->bytes, text->length, &integer))
        return false;
    tv_item_set_integer(result, integer);
    return true;
}

static bool read_bytes(TvTape *tape, const TvItem *text, TvKind kind, TvValue *bytes)
{
    *bytes = tv_bytes(TV_TEXT, text->bytes, text->length);
    return text->type == TV_ITEM_STRING && tv_value_convert(bytes, kind, &tape->arena, bytes);
}

static bool read_binary(TvTape *tape, const TvItem *object, TvItem *result)
{
    TvValue bytes = {0};
    if (object->length != 2 ||
        !read_bytes(tape, tv_item_member(object, "base64"), TV_BINARY, &bytes))
        return false;
    const TvItem *subtype = tv_item_member(object, "subType");
    bool is_uuid = bytes.length == 16 && (is_text(subtype, "04") || is_text(subtype, "4"));
    tv_item_set_bytes(result, is_uuid ? TV_ITEM_UUID : TV_ITEM_BINARY, bytes.bytes, bytes.length);
    return is_uuid || is_text(subtype, "00") || is_text(subtype, "0");
}

static bool read_date(const TvItem *date, TvItem *result)
{
    int64_t micros = 0;
    bool zoned = false;
    result->type = TV_ITEM_DATE;
    if (date->type == TV_ITEM_OBJECT)
        return date->length == 1 && IS_NAMED(&date[1], "$numberLong") &&
               date[1].type == TV_ITEM_STRING &&
               tv_read_integer(date[1].bytes, date[1].length, &result->integer);
    if (date->type != TV_ITEM_STRING ||
        !tv_read_timestamp(date->bytes, date->length, &micros, &zoned))
        return false;
    result->integer = micros / 1000;
    return zoned && micros % 1000 == 0;
}

static bool read_number(const TvItem *text, TvItem *result)
{
    if (IS_NAMED(text, "$numberDecimal")) {
        const char *end = text->bytes + text->length;
        tv_item_set_bytes(result, TV_ITEM_DECIMAL, text->bytes, text->length);
        return tv_numeral_end(text->bytes, end) == end;
    }
    if (IS_NAMED(text, "$numberLong")) {
        result->type = TV_ITEM_INT64;
        return tv_read_integer(text->bytes, text->length, &result->integer);
    }
    if (IS_NAMED(text, "$numberInt"))
        return read_integer(text, result) && result->type == TV_ITEM_INT32;
    return IS_NAMED(text, "$numberDouble") && read_double(text, result);
}

/* `only` is the wrapper's only member. */
static bool unwrap(TvTape *tape, const TvItem *only, TvItem *result)
{
    if (IS_NAMED(only, "$date"))
        return read_date(only, result);
    if (IS_NAMED(only, "$binary"))
        return only->type == TV_ITEM_OBJECT && read_binary(tape, only, result);
    if (!IS_NAMED(only, "$uuid"))
        return only->type == TV_ITEM_STRING && read_number(only, result);
    TvValue bytes = {0};
    bool is_uuid = read_bytes(tape, only, TV_UUID, &bytes);
    tv_item_set_bytes(result, TV_ITEM_UUID, bytes.bytes, bytes.length);
    return is_uuid;
}

static bool is_wrapper(const TvItem *item)
{
    return item->type == TV_ITEM_OBJECT && item->length > 0 && item[1].name_length > 0 &&
           *item[1].name == '$' && tv_item_next(&item[1]) == tv_item_next(item);
}

/* Moves a value down to `to`, which is not after `from`, and returns its new end. */
static TvItem *rewrite(TvTape *tape, const TvItem *from, TvItem *to, unsigned level)
{
    const TvItem *end = tv_item_next(from);
    TvItem result = *from;
    if (is_wrapper(from) && unwrap(tape, from + 1, &result)) {
        *to = result;
        return to + 1;
    }
    *to = *from;
    if (to->type == TV_ITEM_WHOLE)
        tv_item_set_integer(to, to->integer);
    if (to->type == TV_ITEM_NUMBER && !read_integer(to, to))
        read_double(to, to);
    if (to->type >= TV_ITEM_OBJECT && level == MOST_LEVELS)
        tv_item_set_foreign(to, "a value that is nested too deeply");
    if (to->type < TV_ITEM_OBJECT)
        return to + 1;

    TvItem *last = to + 1;
    for (const TvItem *at = from + 1, *next = NULL; at < end; at = next) {
        next = tv_item_next(at);
        last = rewrite(tape, at, last, level + 1);
    }
    to->length = (uint32_t)(last - to - 1);
    return last;
}

void tv_decode_extended(TvTape *tape)
{
    TvItem *first = tv_tape_item(tape, 0);
    tv_buffer_commit(&tape->items, (const char *)rewrite(tape, first, first, 0));
}
