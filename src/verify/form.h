/* The two forms in which rows are stored: nested documents, and column families.
 *
 * A document's print is the sum of a print for each row in it, and each of those covers the row's
 * place. So the source's side can add its rows up in any order, and never builds a document. */
#pragma once

#include "verify/decode.h"
#include "verify/findings.h"

typedef enum { TV_MEMBER_ID, TV_MEMBER_FIELD, TV_MEMBER_MICROS, TV_MEMBER_CHILD } TvMemberRole;

typedef struct {
    const char *name;
    size_t name_length;
    TvMemberRole role;
    const TvField *field;
    const TvNode *child;
} TvMember;

/* What a node's object holds: `_id` at a root, then its values, then its children. */
typedef struct {
    TvMember *members;
    unsigned count;
    unsigned first_value;
    unsigned first_child;
    unsigned offset; /* the number of members in the nodes before it */
    unsigned levels; /* the objects and arrays around its values */
} TvOutline;

/* One worker's means of reading one collection. */
typedef struct {
    const TvLayout *layout;
    const TvCollection *collection;
    TvOutline *outlines;  /* by node number */
    const TvItem **found; /* see `tv_reading_match` */
    TvTape expected;
    TvTape stored;
    TvBuffer key;
} TvReading;

void tv_reading_init(TvReading *reading, const TvLayout *layout, const TvCollection *collection);
void tv_reading_clear(TvReading *reading);
TvDocuments tv_reading_documents(const TvReading *reading, const TvChunk *chunk);

/* The object's members, in the order of the node's outline, until the next call for that node.
 * `stray` becomes the first that is unknown or repeated, or NULL. A bare value is its own member.
 */
const TvItem **tv_reading_match(TvReading *reading, const TvNode *node, const TvItem *object,
                                const TvItem **stray);
/* What a member other than a child should be. It lasts until the next call. */
const TvItem *tv_reading_expect(TvReading *reading, const TvMember *member, TvCopy *row);

/* One root with the rows beneath it, to be compared with a stored document. */
typedef struct {
    TvReading *reading;
    TvFindings *findings;
    TvCopy **rows; /* node after node, so the root is first */
    size_t count;
    GHashTable *copies; /* the address of a path to its TvCopy */
} TvComparison;

typedef struct {
    const char *identity; /* the member that names a stored document */
    /* It lasts until the reading is next used. */
    const TvItem *(*expect_identity)(TvReading *reading, TvCopy *root);
    /* Corrects the path of a row beneath the root; may be NULL. */
    void (*locate)(TvReading *reading, TvCopy *copy);
    uint64_t (*print_copy)(TvReading *reading, TvCopy *copy);
    uint64_t (*print_document)(TvReading *reading, const TvItem *document, uint64_t root);
    void (*compare)(const TvComparison *comparison, const TvItem *document);
} TvForm;

extern const TvForm tv_documents_form;
extern const TvForm tv_families_form;

void tv_compare_document(const TvComparison *comparison, const TvItem *document);
