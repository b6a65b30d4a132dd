/* CSV records as documents. A file holds no types and no `_id`, so each value is text or null, and
 * the identity is made of the fields that hold the table's key, or else of them all. */
#pragma once

#include "verify/decode.h"

/* Takes the next record. False if it is malformed, or has another number of fields. */
bool tv_flat_decode(TvDocuments *documents, TvTape *tape);
/* Takes the next record, and says whether it names the root's fields. */
bool tv_flat_take_header(TvDocuments *documents, TvTape *tape);

/* Each appends one item, from a row by the root's slots. */
void tv_flat_expect_value(TvTape *tape, const TvLayout *layout, const TvField *field,
                          const TvValue *row);
void tv_flat_expect_identity(TvTape *tape, const TvLayout *layout, const TvNode *root,
                             const TvValue *row);
