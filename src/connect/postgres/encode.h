/* Rows in the two formats of COPY. */
#pragma once

#include "connect/postgres/types.h"

bool tv_postgres_can_encode(const TvPostgresType *type);
/* Each value is NULL or has the kind of its wire form. Returns NULL, or the first value that its
 * form cannot hold. */
const TvValue *tv_postgres_encode_binary(TvBuffer *out, const TvPostgresWire *wires,
                                         const TvBatch *batch);
void tv_postgres_encode_text(TvBuffer *out, const TvBatch *batch);
