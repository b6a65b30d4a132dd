#include "verify/expect.h"

#include "model/digits.h"
#include "model/identity.h"
#include "model/key.h"
#include "model/value_text.h"
#include "verify/decode.h"
#include "verify/numeral.h"

#include <math.h>

/* The encoders write floats, moments and UUIDs with the same functions, so those are read back. */
static bool reads_back(TvTape *tape, const TvValue *value, const TvValue *text)
{
    if (value->kind != TV_FLOAT && value->kind != TV_UUID && !tv_kind_is_moment(value->kind))
        return true;
    TvValue back = {0};
    return tv_value_convert(text, value->kind, &tape->arena, &back) &&
           tv_value_compare(value, &back) == 0;
}

/* Dates are common enough to go a shorter way. */
static void add_date(TvTape *tape, int64_t days)
{
    char *text = tv_arena_alloc(&tape->arena, TV_SCALAR_TEXT_SIZE);
    size_t length = (size_t)(tv_write_date(text, days) - text);
    int64_t back = 0;
    bool is_right = tv_read_date(text, length, &back) && back == days;
    tv_item_set_bytes(tv_tape_add(tape), is_right ? TV_ITEM_STRING : TV_ITEM_FOREIGN, text, length);
}

static void add_text(TvTape *tape, TvValue value, TvItemType type)
{
    TvValue text = value;
    if (value.kind == TV_INTEGER) {
        char *start = tv_arena_alloc(&tape->arena, TV_SCALAR_TEXT_SIZE);
        text = tv_bytes(TV_TEXT, start, (size_t)(tv_write_integer(start, value.integer) - start));
    } else if (!tv_kind_has_bytes(value.kind) || value.kind >= TV_BINARY) {
        TvBuffer *written = &tape->scratch;
        written->length = 0;
        tv_value_append_text(written, &value);
        char *kept = tv_arena_alloc(&tape->arena, written->length + 1);
        kept[written->length] = '\0';
        text = tv_bytes(TV_TEXT, kept, written->length);
        tv_buffer_drain(written, kept);
        type = reads_back(tape, &value, &text) ? type : TV_ITEM_FOREIGN;
    }
    tv_item_set_bytes(tv_tape_add(tape), type, text.bytes, text.length);
}

void tv_expect_text(TvTape *tape, TvValue value)
{
    if (value.kind == TV_DATE)
        add_date(tape, value.integer);
    else
        add_text(tape, value, TV_ITEM_STRING);
}

static bool is_shortest_double(const TvItem *number, TvNumeral numeral, double *real)
{
    char shortest[TV_SCALAR_TEXT_SIZE];
    if (!tv_read_float(number->bytes, number->length, real) || !isfinite(*real))
        return false;
    size_t length = (size_t)(tv_write_float(shortest, *real) - shortest);
    return tv_numeral_read(shortest, length).print == numeral.print;
}

static bool give_bson_type(TvTape *tape, TvItem *number)
{
    int64_t integer = 0;
    double real = 0;
    TvNumeral numeral = tv_numeral_read(number->bytes, number->length);
    TvValue plain = tv_bytes(TV_TEXT, number->bytes, number->length);
    if (tv_read_integer(number->bytes, number->length, &integer))
        tv_item_set_integer(number, integer);
    else if (!tv_value_convert(&plain, TV_DECIMAL, &tape->arena, &plain))
        return false;
    else if (is_shortest_double(number, numeral, &real))
        tv_item_set_double(number, real);
    else
        tv_item_set_bytes(number, TV_ITEM_DECIMAL, plain.bytes, plain.length);
    return number->type != TV_ITEM_DECIMAL || tv_numeral_fits_decimal128(numeral);
}

static bool are_bson_names(const TvItem *object)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const TvItem *at = object + 1; at < tv_item_next(object); at = tv_item_next(at))
        if (!g_utf8_validate_len(at->name, at->name_length, NULL) ||
            (at->name_length > 0 && *at->name == '$') ||
            !g_hash_table_add(seen, g_strndup(at->name, at->name_length)))
            return false;
    return true;
}

/* False if BSON would refuse or reinterpret any of it. */
static bool give_bson_types(TvTape *tape, TvItem *item, unsigned levels)
{
    if (item->type == TV_ITEM_WHOLE)
        tv_item_set_integer(item, item->integer);
    if (item->type == TV_ITEM_NUMBER)
        return give_bson_type(tape, item);
    if (item->type == TV_ITEM_STRING)
        return tv_is_utf8(item->bytes, item->length);
    if (item->type < TV_ITEM_OBJECT)
        return true;
    if (levels >= TV_MOST_DOCUMENT_LEVELS ||
        (item->type == TV_ITEM_OBJECT && !are_bson_names(item)))
        return false;
    for (TvItem *at = item + 1; at < tv_item_next(item); at += tv_item_next(at) - at)
        if (!give_bson_types(tape, at, levels + 1))
            return false;
    return true;
}

static void add_json(TvTape *tape, TvFormat format, TvValue value, unsigned levels)
{
    size_t first = tv_tape_count(tape);
    /* The copy is followed by the readable bytes that the decoder needs. */
    const char *text = tv_arena_copy(&tape->arena, value.bytes, value.length);
    if (tv_decode_json(tape, text, value.length) &&
        (format == TV_FORMAT_JSONL || give_bson_types(tape, tv_tape_item(tape, first), levels)))
        return;
    tape->items.length = first * sizeof(TvItem);
    tv_expect_text(tape, value);
}

static void add_moment(TvTape *tape, const TvField *field, TvValue value)
{
    int64_t micros = value.integer * (value.kind == TV_DATE ? TV_MICROS_A_DAY : 1);
    if (micros % 1000 != 0 && field->micros_name == NULL)
        tv_expect_text(tape, value);
    else
        tv_item_set_scalar(tv_tape_add(tape), TV_ITEM_DATE, tv_floor_divide(micros, 1000));
}

static void add_typed(TvTape *tape, const TvField *field, TvValue value)
{
    if (value.kind == TV_INTEGER && field->type.narrow)
        tv_item_set_integer(tv_tape_add(tape), value.integer);
    else if (value.kind == TV_INTEGER)
        tv_item_set_scalar(tv_tape_add(tape), TV_ITEM_INT64, value.integer);
    else if (value.kind == TV_FLOAT)
        tv_item_set_double(tv_tape_add(tape), value.real);
    else if (tv_kind_is_moment(value.kind))
        add_moment(tape, field, value);
    else if (value.kind == TV_DECIMAL &&
             (value.length <= TV_DECIMAL128_DIGITS ||
              tv_numeral_fits_decimal128(tv_numeral_read(value.bytes, value.length))))
        add_text(tape, value, TV_ITEM_DECIMAL);
    else if (value.kind == TV_BINARY || value.kind == TV_UUID)
        tv_item_set_bytes(tv_tape_add(tape), value.kind == TV_UUID ? TV_ITEM_UUID : TV_ITEM_BINARY,
                          value.bytes, value.length);
    else
        tv_expect_text(tape, value);
}

void tv_expect_value(TvTape *tape, TvFormat format, const TvField *field, TvValue value,
                     unsigned levels)
{
    if (value.kind == TV_NULL)
        tv_tape_add(tape)->type = TV_ITEM_NULL;
    else if (value.kind == TV_BOOLEAN)
        tv_item_set_scalar(tv_tape_add(tape), TV_ITEM_BOOLEAN, value.integer);
    else if (value.kind == TV_JSON)
        add_json(tape, format, value, levels);
    else if (format != TV_FORMAT_JSONL)
        add_typed(tape, field, value);
    else if (value.kind == TV_INTEGER && value.integer >= 0 && value.integer <= TV_MOST_SHORT)
        tv_item_set_scalar(tv_tape_add(tape), TV_ITEM_WHOLE, value.integer);
    else if (tv_kind_is_number(value.kind) && (value.kind != TV_FLOAT || isfinite(value.real)))
        add_text(tape, value, TV_ITEM_NUMBER);
    else
        tv_expect_text(tape, value);
}

void tv_expect_micros(TvTape *tape, TvValue value)
{
    TvItem *item = tv_tape_add(tape);
    if ((value.kind == TV_TIMESTAMP || value.kind == TV_TIMESTAMPTZ) && value.integer % 1000 != 0)
        tv_item_set_integer(item, (value.integer % 1000 + 1000) % 1000);
}

void tv_expect_hashed_id(TvTape *tape, const TvNode *root, const TvValue *row, uint64_t occurrence)
{
    char *id = tv_arena_alloc(&tape->arena, TV_HASHED_ID_LENGTH);
    tv_hashed_id(tv_row_hash(root, row, &tape->scratch), occurrence, id);
    tv_item_set_bytes(tv_tape_add(tape), TV_ITEM_STRING, id, TV_HASHED_ID_LENGTH);
}
