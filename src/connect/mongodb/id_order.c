#include "connect/mongodb/id_order.h"

#include "model/key.h"

#include <bson/bson.h>
#include <glib.h>

/* Of a document's first member. Other types all rank alike, which costs only time. */
static uint64_t rank_of_first(bson_iter_t *members)
{
    bson_iter_t inner;
    const bson_value_t *value = bson_iter_next(members) ? bson_iter_value(members) : NULL;
    switch (value != NULL ? value->value_type : BSON_TYPE_NULL) {
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        return (uint64_t)bson_iter_as_int64(members) ^ UINT64_C(1) << 63;
    case BSON_TYPE_UTF8:
        return tv_rank_of(value->value.v_utf8.str, value->value.v_utf8.len, 0);
    case BSON_TYPE_BINARY:
        return tv_rank_of((const char *)value->value.v_binary.data, value->value.v_binary.data_len,
                          0);
    case BSON_TYPE_DOCUMENT:
        return bson_iter_recurse(members, &inner) ? rank_of_first(&inner) : 0;
    default:
        return 0;
    }
}

static int compare_ranks(const void *left_data, const void *right_data)
{
    const TvRankedDocument *left = left_data;
    const TvRankedDocument *right = right_data;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

TvRankedDocument *tv_mongo_in_id_order(const char *bytes, size_t count)
{
    TvRankedDocument *documents = g_new0(TvRankedDocument, count);
    const uint8_t *at = (const uint8_t *)bytes;
    for (TvRankedDocument *next = documents; next < documents + count; next++) {
        memcpy(&next->size, at, sizeof next->size);
        next->bytes = at;
        bson_iter_t members;
        if (bson_iter_init_from_data(&members, at, next->size))
            next->rank = rank_of_first(&members);
        at += next->size;
    }
    qsort(documents, count, sizeof *documents, compare_ranks);
    return documents;
}
