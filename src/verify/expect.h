/* What the target should hold for a source's value, by the table of values in docs/migrate.md. */
#pragma once

#include "model/layout.h"
#include "verify/item.h"

/* The field's value in `row`, after the policy on misfits. */
static inline TvValue tv_field_value(const TvLayout *layout, const TvField *field,
                                     const TvValue *row)
{
    TvValue value = row[field->slot];
    bool fits = value.kind == field->type.kind || field->type.kind == TV_NULL;
    return fits || layout->misfits != TV_MISFITS_NULL ? value : tv_null();
}

/* Each appends one item, with any contents. The items may borrow from `value`. */

/* `levels` is how many objects and arrays lie around it, the document included. */
void tv_expect_value(TvTape *tape, TvFormat format, const TvField *field, TvValue value,
                     unsigned levels);
/* The `_us` sibling, which may be absent. */
void tv_expect_micros(TvTape *tape, TvValue value);
/* The value's standard text, as a string. */
void tv_expect_text(TvTape *tape, TvValue value);
/* The identity of a root that has no key. */
void tv_expect_hashed_id(TvTape *tape, const TvNode *root, const TvValue *row, uint64_t occurrence);
