#include "model/identity.h"

#include "model/digits.h"
#include "model/key.h"
#include "model/value_text.h"

static bool means_no_parent(const TvJoinSide *side, const TvValue *value)
{
    for (unsigned i = 0; i < side->no_link->len; i++)
        if (tv_value_compare(value, &g_array_index(side->no_link, TvValue, i)) == 0)
            return true;
    return false;
}

bool tv_join_key(const TvJoinSide *side, const TvValue *row, TvBuffer *key)
{
    size_t start = key->length;
    for (unsigned i = 0; i < side->slots.count; i++) {
        const TvValue *value = &row[side->slots.at[i]];
        if (value->kind == TV_NULL ||
            (side->no_link != NULL && means_no_parent(side, &row[side->value_slots.at[i]]))) {
            key->length = start;
            return false;
        }
        if (side->convert_to[i] == TV_NULL || side->convert_to[i] == value->kind) {
            tv_key_append(key, value);
            continue;
        }
        g_auto(TvArena) arena = {0};
        TvValue converted = *value;
        tv_value_convert(value, side->convert_to[i], &arena, &converted);
        tv_key_append(key, &converted);
    }
    return true;
}

void tv_order_key(const TvOrdering *order, unsigned count, const TvValue *row, TvBuffer *key)
{
    for (const TvOrdering *by = order; by < order + count; by++)
        tv_key_append_ordered(key, &row[by->slot], by->descending, by->nulls_last);
}

TvHash128 tv_row_hash(const TvNode *node, const TvValue *row, TvBuffer *scratch)
{
    scratch->length = 0;
    for (unsigned i = 0; i < node->field_count; i++)
        tv_key_append(scratch, &row[node->fields[i].slot]);
    TvHash128 hash = tv_hash_bytes_128(scratch->data, scratch->length, 0);
    tv_buffer_release(scratch);
    return hash;
}

void tv_hashed_id(TvHash128 row_hash, uint64_t occurrence, char id[TV_HASHED_ID_LENGTH])
{
    TvHash128 hash =
        occurrence == 0 ? row_hash : tv_hash_bytes_128(&row_hash, sizeof row_hash, occurrence);
    const uint8_t *bytes = (const uint8_t *)&hash;
    for (size_t i = 0; i < sizeof hash; i++)
        id = tv_digits_hex(id, bytes[i]);
}
