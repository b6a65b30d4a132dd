/* Keys reduced to fixed-size codes, and a hash table from codes to numbers. */
#pragma once

#include "base/hash.h"
#include "model/value.h"

/* An integer key is itself, with a `high` of 0. Any other is 95 bits of a hash whose seed is drawn
 * for each process, so codes are never stored: among a billion keys, two share a code about once
 * in 10^11 runs. */
typedef struct {
    uint64_t low;
    uint32_t high;
    uint32_t value; /* not part of the code: what it maps to, and 0 in an empty slot */
} TvCode;

enum { TV_CODE_NONE = 2 }; /* the `high` of no key at all */

static inline TvCode tv_code_of_integer(int64_t integer)
{
    return (TvCode){.low = (uint64_t)integer};
}

TvCode tv_code_of_bytes(const void *bytes, size_t length);
/* For the bytes of model/key.h, so that 1.0 has the code of 1. */
TvCode tv_code_of_key(const TvBuffer *key);

static inline uint64_t tv_code_hash(TvCode code)
{
    return tv_hash_integer(code.low);
}

/* `{0}` is an empty table. It may be read from several threads while nobody writes. */
typedef struct {
    TvCode *slots;
    size_t capacity;
    size_t count;
} TvKeyTable;

/* Makes room for `extra` more codes, so that no slot moves while they are added. */
void tv_key_table_reserve(TvKeyTable *table, size_t extra);
void tv_key_table_clear(TvKeyTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvKeyTable, tv_key_table_clear)

static inline size_t tv_key_table_size(const TvKeyTable *table)
{
    return table->capacity * sizeof(TvCode);
}

/* A macro, because gcc deletes a function that does nothing but prefetch. */
#define TV_KEY_TABLE_PREFETCH(table, hash)                                                         \
    __builtin_prefetch((table)->slots ? &(table)->slots[(hash) & ((table)->capacity - 1)] : NULL)

static inline TvCode *tv_key_table_slot(const TvKeyTable *table, TvCode code, uint64_t hash)
{
    for (;; hash++) {
        TvCode *slot = &table->slots[hash & (table->capacity - 1)];
        if (slot->value == 0 || (slot->low == code.low && slot->high == code.high))
            return slot;
    }
}

/* 0 for a code that is absent. */
static inline uint32_t tv_key_table_get(const TvKeyTable *table, TvCode code, uint64_t hash)
{
    return table->count > 0 ? tv_key_table_slot(table, code, hash)->value : 0;
}

/* The code's value, which is 0 if it is new and must then be set. Needs reserved room. */
static inline uint32_t *tv_key_table_put(TvKeyTable *table, TvCode code, uint64_t hash)
{
    TvCode *slot = tv_key_table_slot(table, code, hash);
    table->count += slot->value == 0;
    slot->low = code.low;
    slot->high = code.high;
    return &slot->value;
}

/* Adds codes, joining by OR the values, never 0, of those that are equal. */
void tv_key_table_merge(TvKeyTable *table, const TvCode *codes, size_t count);
