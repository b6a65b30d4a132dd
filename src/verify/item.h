/* Stored values, decoded. Both sides of a comparison take this form: what the target holds, and
 * what the source's value says that it should. */
#pragma once

#include "base/hash.h"
#include "base/json.h"
#include "model/value.h"

typedef enum {
    TV_ITEM_ABSENT,
    TV_ITEM_NULL,
    /* Held in `integer`. */
    TV_ITEM_BOOLEAN,
    TV_ITEM_WHOLE, /* a TV_ITEM_NUMBER that is written as a short integer, as most are */
    TV_ITEM_INT32,
    TV_ITEM_INT64,
    TV_ITEM_DOUBLE, /* its bits; every NaN has the same */
    TV_ITEM_DATE,   /* milliseconds */
    /* Held in `bytes` and `length`. */
    TV_ITEM_NUMBER,  /* plain JSON's, in which only the value counts: 1.50 is 1.5 */
    TV_ITEM_DECIMAL, /* Decimal128 as a numeral, in which the last zeros count too */
    TV_ITEM_STRING,
    TV_ITEM_BINARY,
    TV_ITEM_UUID,
    TV_ITEM_FOREIGN, /* something that no source value becomes; the text says what */
    /* Followed by `length` more items, which are all their contents at every depth. */
    TV_ITEM_OBJECT,
    TV_ITEM_ARRAY,
} TvItemType;

typedef struct {
    const char *name; /* in an object; otherwise empty */
    union {
        int64_t integer;
        const char *bytes;
    };
    uint32_t name_length;
    uint32_t length;
    TvItemType type;
} TvItem;

/* Items in the order of their text. `{0}` is empty. Adding an item may move the others. */
typedef struct {
    TvBuffer items;
    TvArena arena; /* for bytes that are not borrowed */
    TvBuffer scratch;
} TvTape;

extern const TvItem tv_absent_item;

void tv_tape_reset(TvTape *tape);
void tv_tape_clear(TvTape *tape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvTape, tv_tape_clear)

static inline size_t tv_tape_count(const TvTape *tape)
{
    return tape->items.length / sizeof(TvItem);
}

static inline TvItem *tv_tape_item(const TvTape *tape, size_t index)
{
    return (TvItem *)(void *)tape->items.data + index;
}

static inline TvItem *tv_tape_add(TvTape *tape)
{
    TvItem *item = tv_buffer_extend(&tape->items, sizeof *item);
    *item = (TvItem){.name = ""};
    return item;
}

/* `name` must last. */
static inline void tv_tape_name(TvTape *tape, size_t index, const char *name)
{
    tv_tape_item(tape, index)->name = name;
    tv_tape_item(tape, index)->name_length = (uint32_t)strlen(name);
}

/* Ends the object or array at `index` after the last item. */
static inline void tv_tape_close(TvTape *tape, size_t index)
{
    tv_tape_item(tape, index)->length = (uint32_t)(tv_tape_count(tape) - index - 1);
}

static inline void tv_item_set_scalar(TvItem *item, TvItemType type, int64_t integer)
{
    item->type = type;
    item->integer = integer;
}

static inline void tv_item_set_bytes(TvItem *item, TvItemType type, const char *bytes, size_t size)
{
    item->type = type;
    item->bytes = bytes;
    item->length = (uint32_t)size;
}

void tv_item_set_double(TvItem *item, double real);
/* As the narrower of the two integer types that holds it. */
void tv_item_set_integer(TvItem *item, int64_t integer);
/* `text` must last. */
void tv_item_set_foreign(TvItem *item, const char *text);

/* The item after this one and its contents. */
static inline const TvItem *tv_item_next(const TvItem *item)
{
    return item + 1 + (item->type >= TV_ITEM_OBJECT ? item->length : 0);
}

static inline bool tv_item_is_named(const TvItem *item, const char *name, size_t length)
{
    if (item->name_length != length)
        return false;
    /* Two overlapping pieces of a fixed size cover most names, and need no call. */
    if (length >= 8 && length <= 16)
        return memcmp(item->name, name, 8) == 0 &&
               memcmp(item->name + length - 8, name + length - 8, 8) == 0;
    if (length >= 4 && length < 8)
        return memcmp(item->name, name, 4) == 0 &&
               memcmp(item->name + length - 4, name + length - 4, 4) == 0;
    return memcmp(item->name, name, length) == 0;
}

/* The first member of that name, or `tv_absent_item`. */
const TvItem *tv_item_member(const TvItem *object, const char *name);

static inline uint64_t tv_print_chain(uint64_t print, uint64_t next)
{
    return tv_hash_integer(print * UINT64_C(0x9e3779b97f4a7c15) + next + 1);
}

uint64_t tv_item_print_contents(const TvItem *item);

/* A fingerprint of the item's type and contents, but not of its own name. */
static inline uint64_t tv_item_print(const TvItem *item)
{
    if (item->type <= TV_ITEM_DATE)
        return tv_print_chain(item->type, (uint64_t)item->integer);
    if (item->type == TV_ITEM_STRING)
        return tv_hash_bytes(item->bytes, item->length, 0);
    return tv_item_print_contents(item);
}

/* For reports: as plain JSON, cut short where it is long or deep. */
json_t *tv_item_to_json(const TvItem *item);
const char *tv_item_type_name(TvItemType type);
