/* Stored bytes to items. The bytes may be malformed; the items borrow from them. */
#pragma once

#include "model/sink.h"
#include "verify/item.h"

/* Each appends one value that takes up all the bytes, or returns false and leaves rubbish on the
 * tape. Eight readable bytes must follow JSON. */
bool tv_decode_json(TvTape *tape, const char *text, size_t length);
bool tv_decode_bson(TvTape *tape, const char *bytes, size_t size);
/* Replaces Extended JSON's wrappers, all through a tape of one value, by what they stand for. */
void tv_decode_extended(TvTape *tape);

/* The documents of a chunk, one at a time. */
typedef struct {
    TvFormat format;
    /* For CSV, which names its fields only once. */
    const TvLayout *layout;
    const TvNode *root;
    const char *next;
    const char *end;
    /* The present one: its bytes, and its object, which is NULL if they are malformed. */
    const char *bytes;
    size_t size;
    const TvItem *document;
} TvDocuments;

TvDocuments tv_documents_of(const TvChunk *chunk, TvFormat format);
/* Overwrites `tape`. False at the end. */
bool tv_documents_next(TvDocuments *documents, TvTape *tape);

static inline uint32_t tv_little_endian_32(const char *bytes)
{
    uint32_t number = 0;
    memcpy(&number, bytes, sizeof number);
    return GUINT32_FROM_LE(number);
}

static inline uint64_t tv_little_endian_64(const char *bytes)
{
    uint64_t number = 0;
    memcpy(&number, bytes, sizeof number);
    return GUINT64_FROM_LE(number);
}
