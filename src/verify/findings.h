/* The differences that a verdict names. One thread at a time. */
#pragma once

#include "verify/verify.h"
#include "verify/walk.h"

typedef enum {
    TV_DIFFERENCE_CHANGED,
    TV_DIFFERENCE_MISSING,
    TV_DIFFERENCE_EXTRA,
    TV_DIFFERENCE_DOUBLED,
    TV_DIFFERENCE_ORDER,
    TV_DIFFERENCE_MALFORMED,
} TvDifferenceKind;

typedef struct {
    TvDifferenceKind kind;
    const TvNode *node;
    TvCopy *row;          /* the source's row, which gives the key; NULL where there is none */
    const TvItem *key;    /* with no `row`, the key as the target has it; or NULL */
    const char *column;   /* NULL for a whole row */
    const TvItem *source; /* these two may be NULL */
    const TvItem *target;
    const char *remark; /* said in place of the usual words for the kind; or NULL */
} TvDifference;

typedef struct {
    const TvLayout *layout;
    TvVerdict *verdict;
    const TvCollection *collection;
    const TvItem *document; /* the identity of the one being compared, or NULL */
} TvFindings;

/* Past the limit it only notes that there are more. */
void tv_findings_add(TvFindings *findings, TvDifference difference);

/* The source's name for a field. */
static inline const char *tv_field_column(const TvNode *node, const TvField *field)
{
    return node->rows->columns[field->column].name;
}
