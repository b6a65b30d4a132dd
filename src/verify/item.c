#include "verify/item.h"

#include "format/report_value.h"
#include "model/value_text.h"
#include "verify/numeral.h"

#include <math.h>

enum { MOST_SHOWN_BYTES = 1000, MOST_SHOWN_MEMBERS = 40, MOST_SHOWN_LEVELS = 3 };

const TvItem tv_absent_item = {.name = "", .type = TV_ITEM_ABSENT};

void tv_tape_reset(TvTape *tape)
{
    tape->items.length = 0;
    tv_arena_reset(&tape->arena);
}

void tv_tape_clear(TvTape *tape)
{
    tv_buffer_clear(&tape->items);
    tv_arena_clear(&tape->arena);
    tv_buffer_clear(&tape->scratch);
}

void tv_item_set_double(TvItem *item, double real)
{
    tv_item_set_scalar(item, TV_ITEM_DOUBLE, tv_float(isnan(real) ? NAN : real).integer);
}

void tv_item_set_integer(TvItem *item, int64_t integer)
{
    bool is_narrow = integer >= INT32_MIN && integer <= INT32_MAX;
    tv_item_set_scalar(item, is_narrow ? TV_ITEM_INT32 : TV_ITEM_INT64, integer);
}

void tv_item_set_foreign(TvItem *item, const char *text)
{
    tv_item_set_bytes(item, TV_ITEM_FOREIGN, text, strlen(text));
}

const TvItem *tv_item_member(const TvItem *object, const char *name)
{
    size_t length = strlen(name);
    for (const TvItem *at = object + 1; at < tv_item_next(object); at = tv_item_next(at))
        if (tv_item_is_named(at, name, length))
            return at;
    return &tv_absent_item;
}

/* As many of the last zeros count as the format has room for. */
static uint64_t print_decimal(const TvItem *item)
{
    TvNumeral numeral = tv_numeral_read(item->bytes, item->length);
    int64_t last_place =
        numeral.exponent - MIN(numeral.zeros, TV_DECIMAL128_DIGITS - numeral.digits);
    last_place = CLAMP(last_place, -TV_DECIMAL128_BIAS, TV_DECIMAL128_MOST_EXPONENT);
    return tv_print_chain(numeral.print, (uint64_t)last_place);
}

/* An object or an array counts only its size. */
static uint64_t print_alone(const TvItem *item)
{
    return item->type >= TV_ITEM_OBJECT ? tv_print_chain(item->type, item->length)
                                        : tv_item_print(item);
}

uint64_t tv_item_print_contents(const TvItem *item)
{
    if (item->type == TV_ITEM_NUMBER)
        return tv_numeral_print(item->bytes, item->length);
    if (item->type == TV_ITEM_DECIMAL)
        return print_decimal(item);
    if (item->type < TV_ITEM_OBJECT)
        return tv_hash_bytes(item->bytes, item->length, item->type);
    uint64_t print = print_alone(item);
    for (const TvItem *at = item + 1; at < tv_item_next(item); at++)
        print = tv_print_chain(print, tv_hash_bytes(at->name, at->name_length, print_alone(at)));
    return print;
}

static json_t *show_text(const char *text, size_t length)
{
    if (length <= MOST_SHOWN_BYTES && tv_is_utf8(text, length))
        return json_stringn(length > 0 ? text : "", length);
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)MIN(length, MOST_SHOWN_BYTES));
    return json_sprintf("%s%s", valid, length > MOST_SHOWN_BYTES ? "..." : "");
}

static json_t *show_value(TvValue value)
{
    return tv_value_to_json(&value);
}

static json_t *show_date(int64_t milliseconds)
{
    const int64_t year_0 = INT64_C(-62167219200000);
    const int64_t year_10000 = INT64_C(253402300800000);
    if (milliseconds < year_0 || milliseconds >= year_10000)
        return json_integer(milliseconds);
    return show_value(tv_scalar(TV_TIMESTAMPTZ, milliseconds * 1000));
}

static json_t *show_decimal(const TvItem *item)
{
    g_auto(TvArena) arena = {0};
    TvValue numeral = tv_bytes(TV_TEXT, item->bytes, item->length);
    tv_value_convert(&numeral, TV_DECIMAL, &arena, &numeral);
    return tv_json_raw(numeral.bytes, numeral.length);
}

static json_t *show(const TvItem *item, unsigned level);

static json_t *show_contents(const TvItem *item, unsigned level)
{
    json_t *shown = item->type == TV_ITEM_OBJECT ? json_object() : json_array();
    unsigned count = 0;
    for (const TvItem *at = item + 1; at < tv_item_next(item); at = tv_item_next(at)) {
        bool is_last = level == MOST_SHOWN_LEVELS || ++count > MOST_SHOWN_MEMBERS;
        json_t *member = is_last ? json_string("...") : show(at, level + 1);
        g_autofree char *name = g_utf8_make_valid(at->name, at->name_length);
        if (item->type == TV_ITEM_OBJECT)
            json_object_set_new(shown, name, member);
        else
            json_array_append_new(shown, member);
        if (is_last)
            break;
    }
    return shown;
}

static json_t *show(const TvItem *item, unsigned level)
{
    switch (item->type) {
    case TV_ITEM_BOOLEAN:
        return json_boolean(item->integer);
    case TV_ITEM_WHOLE:
    case TV_ITEM_INT32:
    case TV_ITEM_INT64:
        return json_integer(item->integer);
    case TV_ITEM_DOUBLE:
        return show_value(tv_scalar(TV_FLOAT, item->integer));
    case TV_ITEM_DATE:
        return show_date(item->integer);
    case TV_ITEM_NUMBER:
        return tv_json_raw(item->bytes, item->length);
    case TV_ITEM_DECIMAL:
        return show_decimal(item);
    case TV_ITEM_STRING:
    case TV_ITEM_FOREIGN:
        return show_text(item->bytes, item->length);
    case TV_ITEM_BINARY:
        return show_value(tv_bytes(TV_BINARY, item->bytes, MIN(item->length, MOST_SHOWN_BYTES)));
    case TV_ITEM_UUID:
        return show_value(tv_bytes(TV_UUID, item->bytes, item->length));
    case TV_ITEM_OBJECT:
    case TV_ITEM_ARRAY:
        return show_contents(item, level);
    default:
        return json_null();
    }
}

json_t *tv_item_to_json(const TvItem *item)
{
    return show(item, 0);
}

const char *tv_item_type_name(TvItemType type)
{
    static const char *const names[] = {
        [TV_ITEM_ABSENT] = "nothing", [TV_ITEM_NULL] = "null",     [TV_ITEM_BOOLEAN] = "boolean",
        [TV_ITEM_INT32] = "int32",    [TV_ITEM_INT64] = "int64",   [TV_ITEM_DOUBLE] = "double",
        [TV_ITEM_DATE] = "date",      [TV_ITEM_NUMBER] = "number", [TV_ITEM_DECIMAL] = "decimal128",
        [TV_ITEM_STRING] = "string",  [TV_ITEM_BINARY] = "binary", [TV_ITEM_UUID] = "UUID",
        [TV_ITEM_FOREIGN] = "other",  [TV_ITEM_OBJECT] = "object", [TV_ITEM_ARRAY] = "array",
        [TV_ITEM_WHOLE] = "number",
    };
    return names[type];
}
