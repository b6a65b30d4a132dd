/* Values from PostgreSQL's binary forms. */
#pragma once

#include "connect/postgres/types.h"

/* Set the first two members; the rest start as zero. */
typedef struct {
    TvContext *context;
    bool unchecked_text;
    TvArena arena; /* its user resets it */
    TvBuffer array;
} TvPostgresDecoder;

/* Reads `count` fields, each a 32-bit length and its bytes, as in binary COPY. Returns what
 * follows them, or NULL if they are malformed. The values borrow from the input and the arena. */
const char *tv_postgres_decode(TvPostgresDecoder *decoder, const TvPostgresType *types,
                               size_t count, const char *at, const char *end, TvValue *values);
void tv_postgres_decoder_clear(TvPostgresDecoder *decoder);
