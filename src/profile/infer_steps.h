/* The steps of inference. Only its own files include this. */
#pragma once

#include "profile/infer.h"
#include "profile/name_index.h"

typedef struct {
    TvContext *context;
    GPtrArray *namings; /* TvNaming *, for each table that takes part */
    GArray *keys;       /* TvColumns, borrowed: each one's key, declared or proposed */
    TvNameIndex *index;
    TvInference *found;
} TvInferring;

/* Nobody identifies rows by an inexact number, a truth value or a document. */
static inline bool tv_can_identify(const TvColumn *column)
{
    TvKind kind = column->type.kind;
    return kind != TV_FLOAT && kind != TV_BOOLEAN && kind != TV_JSON;
}

/* Leaves `key` empty where the table has none. `table` is a position in `namings`. */
bool tv_infer_key(const TvInferring *inferring, unsigned table, TvColumns *key, GError **error);
/* Once every table's key is known. */
bool tv_infer_links(const TvInferring *inferring, unsigned table, GError **error);
