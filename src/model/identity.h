/* What identifies a row in a layout: its join keys, its place in an array, its made-up `_id`. */
#pragma once

#include "base/hash.h"
#include "model/layout.h"

enum { TV_HASHED_ID_LENGTH = 32 };

/* Appends the row's key for one side of a link. False, with nothing appended, if it joins nothing.
 */
bool tv_join_key(const TvJoinSide *side, const TvValue *row, TvBuffer *key);
/* Appends bytes that sort as the row does in its array. */
void tv_order_key(const TvOrdering *order, unsigned count, const TvValue *row, TvBuffer *key);

/* A root with no usable key: the hash of the values of its fields. `scratch` is overwritten. */
TvHash128 tv_row_hash(const TvNode *node, const TvValue *row, TvBuffer *scratch);
/* Its `_id`, in hexadecimal. `occurrence` counts earlier written rows with the same hash. */
void tv_hashed_id(TvHash128 row_hash, uint64_t occurrence, char id[TV_HASHED_ID_LENGTH]);
