/* BSON, by bsonspec.org. Each function returns the end of what it read, or NULL. */
#include "model/value_text.h"
#include "verify/decode.h"
#include "verify/numeral.h"

enum {
    TAG_DOUBLE = 0x01,
    TAG_STRING = 0x02,
    TAG_OBJECT = 0x03,
    TAG_ARRAY = 0x04,
    TAG_BINARY = 0x05,
    TAG_OBJECT_ID = 0x07,
    TAG_BOOLEAN = 0x08,
    TAG_DATE = 0x09,
    TAG_NULL = 0x0a,
    TAG_INT32 = 0x10,
    TAG_TIMESTAMP = 0x11,
    TAG_INT64 = 0x12,
    TAG_DECIMAL = 0x13,
};
enum { SUBTYPE_GENERIC = 0, SUBTYPE_UUID = 4, MOST_LEVELS = 2 * TV_MOST_DOCUMENT_LEVELS };

static char *write_coefficient(char *out, unsigned __int128 coefficient)
{
    if (coefficient <= INT64_MAX)
        return tv_write_integer(out, (int64_t)coefficient);
    out = write_coefficient(out, coefficient / 10);
    *out = (char)('0' + coefficient % 10);
    return out + 1;
}

/* From the top: a sign, 14 bits of exponent and 113 of coefficient. An exponent that would start
 * with two ones marks something else. */
static void read_decimal(TvTape *tape, const char *at, TvItem *item)
{
    uint64_t high = tv_little_endian_64(at + 8);
    if ((high >> 61 & 3) == 3) {
        tv_item_set_foreign(item, "a Decimal128 that is not a finite number");
        return;
    }
    unsigned __int128 coefficient = high & ((UINT64_C(1) << 49) - 1);
    char *start = tv_arena_reserve(&tape->arena, 2 * (size_t)TV_SCALAR_TEXT_SIZE);
    *start = '-';
    char *end =
        write_coefficient(start + (high >> 63), coefficient << 64 | tv_little_endian_64(at));
    *end = 'E';
    end = tv_write_integer(end + 1, (int64_t)(high >> 49 & 0x3fff) - TV_DECIMAL128_BIAS);
    tv_arena_commit(&tape->arena, end);
    tv_item_set_bytes(item, TV_ITEM_DECIMAL, start, (size_t)(end - start));
}

static const char *read_string(const char *at, size_t left, TvItem *item)
{
    size_t size = left < 4 ? 0 : tv_little_endian_32(at);
    if (size == 0 || size > left - 4 || at[3 + size] != '\0')
        return NULL;
    tv_item_set_bytes(item, TV_ITEM_STRING, at + 4, size - 1);
    return at + 4 + size;
}

static const char *read_binary(const char *at, size_t left, TvItem *item)
{
    if (left < 5 || tv_little_endian_32(at) > left - 5)
        return NULL;
    size_t size = tv_little_endian_32(at);
    if (at[4] == SUBTYPE_GENERIC)
        tv_item_set_bytes(item, TV_ITEM_BINARY, at + 5, size);
    else if (at[4] == SUBTYPE_UUID && size == 16)
        tv_item_set_bytes(item, TV_ITEM_UUID, at + 5, size);
    else
        tv_item_set_foreign(item, "binary of another subtype");
    return at + 5 + size;
}

static void read_object_id(TvTape *tape, const char *at, TvItem *item)
{
    char text[48];
    g_snprintf(text, sizeof text, "ObjectId(%08x%016" G_GINT64_MODIFIER "x)",
               GUINT32_SWAP_LE_BE(tv_little_endian_32(at)),
               GUINT64_SWAP_LE_BE(tv_little_endian_64(at + 4)));
    tv_item_set_foreign(item, tv_arena_copy(&tape->arena, text, strlen(text)));
}

static const char *read_fixed(TvTape *tape, uint8_t tag, const char *at, size_t left, TvItem *item)
{
    static const uint8_t sizes[] = {
        [TAG_DOUBLE] = 8, [TAG_OBJECT_ID] = 12, [TAG_BOOLEAN] = 1, [TAG_DATE] = 8,
        [TAG_INT32] = 4,  [TAG_TIMESTAMP] = 8,  [TAG_INT64] = 8,   [TAG_DECIMAL] = 16,
    };
    if (tag >= sizeof sizes || sizes[tag] == 0 || sizes[tag] > left)
        return NULL;
    int64_t bits = sizes[tag] == 8 ? (int64_t)tv_little_endian_64(at) : 0;
    if (tag == TAG_INT32)
        tv_item_set_scalar(item, TV_ITEM_INT32, (int32_t)tv_little_endian_32(at));
    else if (tag == TAG_INT64 || tag == TAG_DATE)
        tv_item_set_scalar(item, tag == TAG_DATE ? TV_ITEM_DATE : TV_ITEM_INT64, bits);
    else if (tag == TAG_DECIMAL)
        read_decimal(tape, at, item);
    else if (tag == TAG_DOUBLE)
        tv_item_set_double(item, tv_scalar(TV_FLOAT, bits).real);
    else if (tag == TAG_BOOLEAN)
        tv_item_set_scalar(item, TV_ITEM_BOOLEAN, (uint8_t)*at);
    else if (tag == TAG_OBJECT_ID)
        read_object_id(tape, at, item);
    else
        tv_item_set_foreign(item, "a replication timestamp");
    return at + sizes[tag];
}

static const char *read_contents(TvTape *tape, const char *at, size_t left, unsigned level);

/* The other types, such as code and regular expressions, count as malformed. */
static const char *read_value(TvTape *tape, uint8_t tag, const char *at, size_t left, TvItem *item,
                              unsigned level)
{
    switch (tag) {
    case TAG_STRING:
        return read_string(at, left, item);
    case TAG_BINARY:
        return read_binary(at, left, item);
    case TAG_NULL:
        item->type = TV_ITEM_NULL;
        return at;
    case TAG_OBJECT:
    case TAG_ARRAY:
        item->type = tag == TAG_OBJECT ? TV_ITEM_OBJECT : TV_ITEM_ARRAY;
        return read_contents(tape, at, left, level + 1);
    default:
        return read_fixed(tape, tag, at, left, item);
    }
}

/* An array's elements are named "0", "1" and so on; the names are checked and dropped. */
static const char *read_name(const char *at, const char *end, int64_t position, TvItem *item)
{
    const char *stop = at + strnlen(at, (size_t)(end - at));
    if (stop == end)
        return NULL;
    if (position < 0) {
        item->name = at;
        item->name_length = (uint32_t)(stop - at);
        return stop + 1;
    }
    char digits[TV_SCALAR_TEXT_SIZE];
    *tv_write_integer(digits, position) = '\0';
    return strcmp(at, digits) == 0 ? stop + 1 : NULL;
}

/* Fills the object or array that is last on the tape. */
static const char *read_contents(TvTape *tape, const char *at, size_t left, unsigned level)
{
    size_t size = left < 5 ? 0 : tv_little_endian_32(at);
    if (size < 5 || size > left || at[size - 1] != '\0' || level > MOST_LEVELS)
        return NULL;
    size_t index = tv_tape_count(tape) - 1;
    bool is_array = tv_tape_item(tape, index)->type == TV_ITEM_ARRAY;
    const char *end = at + size - 1;
    at += 4;
    for (int64_t position = 0; at < end; position++) {
        uint8_t tag = (uint8_t)*at;
        TvItem *item = tv_tape_add(tape);
        at = read_name(at + 1, end, is_array ? position : -1, item);
        if (at != NULL)
            at = read_value(tape, tag, at, (size_t)(end - at), item, level);
        if (at == NULL)
            return NULL;
    }
    tv_tape_close(tape, index);
    return end + 1;
}

bool tv_decode_bson(TvTape *tape, const char *bytes, size_t size)
{
    tv_tape_add(tape)->type = TV_ITEM_OBJECT;
    return read_contents(tape, bytes, size, 0) == bytes + size;
}
