#include "model/key_table.h"

#include "model/key.h"

enum { SMALLEST_CAPACITY = 16, MERGED_AT_ONCE = 256 };

static uint64_t process_seed(void)
{
    static gsize seed;
    if (g_once_init_enter(&seed))
        g_once_init_leave(&seed, (gsize)g_random_int() << 32 | g_random_int() | 1);
    return seed;
}

TvCode tv_code_of_bytes(const void *bytes, size_t length)
{
    TvHash128 hash = tv_hash_bytes_128(bytes, length, process_seed());
    return (TvCode){.low = hash.low, .high = (uint32_t)hash.high | 1};
}

TvCode tv_code_of_key(const TvBuffer *key)
{
    int64_t integer = 0;
    if (tv_key_read_integer(key->data, key->length, &integer))
        return tv_code_of_integer(integer);
    return tv_code_of_bytes(key->data, key->length);
}

void tv_key_table_reserve(TvKeyTable *table, size_t extra)
{
    size_t needed = (table->count + extra) * 3 / 2 + 1;
    if (needed <= table->capacity)
        return;
    TvKeyTable grown = {.capacity = MAX(table->capacity, SMALLEST_CAPACITY)};
    while (grown.capacity < needed)
        grown.capacity *= 2;
    grown.slots = tv_pages_new(tv_key_table_size(&grown));
    for (size_t i = 0; i < table->capacity; i++) {
        TvCode code = table->slots[i];
        if (code.value != 0)
            *tv_key_table_put(&grown, code, tv_code_hash(code)) = code.value;
    }
    tv_key_table_clear(table);
    *table = grown;
}

void tv_key_table_clear(TvKeyTable *table)
{
    tv_pages_free(table->slots, tv_key_table_size(table));
    *table = (TvKeyTable){0};
}

void tv_key_table_merge(TvKeyTable *table, const TvCode *codes, size_t count)
{
    for (size_t start = 0; start < count; start += MERGED_AT_ONCE) {
        size_t end = MIN(count, start + MERGED_AT_ONCE);
        tv_key_table_reserve(table, end - start);
        for (size_t i = start; i < end; i++)
            TV_KEY_TABLE_PREFETCH(table, tv_code_hash(codes[i]));
        for (size_t i = start; i < end; i++)
            *tv_key_table_put(table, codes[i], tv_code_hash(codes[i])) |= codes[i].value;
    }
}
