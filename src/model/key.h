/* Keys: values as bytes that are equal, and sort, exactly as the values do. */
#pragma once

#include "model/value.h"

/* Appends one value of a key. No encoding is a prefix of another, so several may follow each
 * other. NULL sorts first, then numbers, moments, text (by bytes) and binary. Spelling does not
 * count: true, 1, 1.0 and 1.00 are equal, and so are a date and its midnight. The encoding is
 * the same in every release, so it may be stored. */
void tv_key_append(TvBuffer *key, const TvValue *value);
void tv_key_append_ordered(TvBuffer *key, const TvValue *value, bool descending, bool nulls_last);

/* Whether a whole key is one number that is a 64-bit integer. */
bool tv_key_read_integer(const char *key, size_t size, int64_t *integer);

static inline int tv_key_compare(const char *left, size_t left_size, const char *right,
                                 size_t right_size)
{
    size_t shared = MIN(left_size, right_size);
    int order = shared > 0 ? memcmp(left, right, shared) : 0;
    return order != 0 ? order : (left_size > right_size) - (left_size < right_size);
}

/* Eight bytes of a key from `depth` on, as a number that sorts as they do. */
static inline uint64_t tv_rank_of(const char *key, size_t length, size_t depth)
{
    uint64_t bytes = 0;
    if (depth < length)
        memcpy(&bytes, key + depth, MIN(length - depth, sizeof bytes));
    return GUINT64_FROM_BE(bytes);
}

/* The order of the values' keys; NULL equals NULL. */
int tv_value_compare(const TvValue *left, const TvValue *right);
