#include "verify/piles.h"

#include "model/key.h"
#include "model/packed_row.h"

#include <stdlib.h>

void tv_piled_add(TvSpill *spill, unsigned worker, TvPiledRow record, const TvBuffer *order,
                  const TvValue *row, size_t width)
{
    size_t partition = tv_hash_partition(record.key.high, spill->partitions);
    TvBuffer *out = tv_spill_buffer(spill, worker, partition);
    size_t start = out->length;
    tv_buffer_extend(out, sizeof record);
    if (order != NULL) {
        record.order_size = (uint32_t)order->length;
        tv_buffer_append(out, order->data, order->length);
    }
    tv_row_pack(out, row, width);
    memset(tv_buffer_extend(out, -out->length % 8), 0, 8);
    record.size = (uint32_t)(out->length - start);
    memcpy(out->data + start, &record, sizeof record);
}

static const TvPiledRow *record_at(const TvBuffer *records, size_t offset)
{
    return (const TvPiledRow *)(const void *)(records->data + offset);
}

/* Drops those from `start` on that are another slice's, and counts the rest. */
static size_t keep_slice(TvBuffer *records, size_t start, TvPileSlice slice)
{
    size_t count = 0;
    size_t kept = start;
    for (size_t at = start, size = 0; at < records->length; at += size) {
        const TvPiledRow *record = record_at(records, at);
        size = record->size;
        if (!tv_slice_holds(slice, record->key))
            continue;
        if (kept != at)
            memmove(records->data + kept, record, size);
        kept += size;
        count++;
    }
    records->length = kept;
    return count;
}

static uint32_t *find_slot(const TvPiles *piles, TvHash128 key)
{
    uint32_t *slots = (uint32_t *)(void *)piles->slots.data;
    for (size_t i = key.low;; i++) {
        uint32_t *slot = &slots[i & piles->mask];
        const TvHash128 *there = *slot == 0 ? &key : &piles->all[*slot - 1].key;
        if (there->low == key.low && there->high == key.high)
            return slot;
    }
}

TvPile *tv_piles_find(const TvPiles *piles, TvHash128 key)
{
    uint32_t number = *find_slot(piles, key);
    return number == 0 ? NULL : &piles->all[number - 1];
}

static void *renew(TvBuffer *buffer, size_t size)
{
    buffer->length = 0;
    return tv_buffer_extend(buffer, size);
}

static void count_piles(TvPiles *piles, size_t rows, uint32_t *numbers)
{
    piles->mask = ((size_t)2 << g_bit_storage(rows)) - 1;
    size_t size = (piles->mask + 1) * sizeof(uint32_t);
    memset(renew(&piles->slots, size), 0, size);
    piles->all = renew(&piles->piles, rows * sizeof(TvPile));
    piles->count = 0;
    for (size_t i = 0, at = 0; i < rows; i++) {
        const TvPiledRow *record = record_at(&piles->records, at);
        uint32_t *slot = find_slot(piles, record->key);
        if (*slot == 0) {
            piles->all[piles->count++] = (TvPile){.key = record->key};
            *slot = (uint32_t)piles->count;
        }
        numbers[i] = *slot - 1;
        piles->all[numbers[i]].count++;
        at += record->size;
    }
}

static void fill_piles(TvPiles *piles, size_t rows, const uint32_t *numbers)
{
    TvEntry *entries = renew(&piles->entries, rows * sizeof(TvEntry));
    for (TvPile *pile = piles->all; pile < piles->all + piles->count; pile++) {
        pile->entries = entries;
        entries += pile->count;
        pile->count = 0;
    }
    for (size_t i = 0, at = 0; i < rows; i++) {
        const TvPiledRow *record = record_at(&piles->records, at);
        TvPile *pile = &piles->all[numbers[i]];
        pile->entries[pile->count++] = (TvEntry){.record = record};
        at += record->size;
    }
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const TvPiledRow *left = ((const TvEntry *)left_entry)->record;
    const TvPiledRow *right = ((const TvEntry *)right_entry)->record;
    int order = tv_key_compare((const char *)(left + 1), left->order_size,
                               (const char *)(right + 1), right->order_size);
    return order != 0 ? order
                      : (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

static void sort_pile(TvPile *pile)
{
    for (uint32_t i = 1; i < pile->count; i++) {
        if (compare_entries(&pile->entries[i - 1], &pile->entries[i]) > 0) {
            qsort(pile->entries, pile->count, sizeof(TvEntry), compare_entries);
            return;
        }
    }
}

bool tv_piles_load(TvPiles *piles, const TvSpill *spill, TvPileSlice slice, GError **error)
{
    size_t rows = 0;
    piles->records.length = 0;
    for (size_t block = 0; block < tv_spill_blocks(spill, slice.partition); block++) {
        size_t start = piles->records.length;
        if (!tv_spill_read_block(spill, slice.partition, block, &piles->records, error))
            return false;
        rows += keep_slice(&piles->records, start, slice);
    }
    uint32_t *numbers = renew(&piles->numbers, rows * sizeof(uint32_t));
    count_piles(piles, rows, numbers);
    fill_piles(piles, rows, numbers);
    for (size_t i = 0; i < piles->count; i++)
        sort_pile(&piles->all[i]);
    return true;
}

void tv_piles_clear(TvPiles *piles)
{
    tv_buffer_clear(&piles->records);
    tv_buffer_clear(&piles->entries);
    tv_buffer_clear(&piles->piles);
    tv_buffer_clear(&piles->slots);
    tv_buffer_clear(&piles->numbers);
}
