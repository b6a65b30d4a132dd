/* A server inserts documents faster where neighbours go to the same page of its index on _id. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t rank;
    const uint8_t *bytes;
    uint32_t size;
} TvRankedDocument;

/* BSON documents that lie end to end, roughly in the order of their `_id`, which is each one's
 * first member. The caller frees the list. */
TvRankedDocument *tv_mongo_in_id_order(const char *bytes, size_t count);
