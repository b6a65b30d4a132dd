/* The document layout: a schema bound to a catalog, with every name, link and home decided.
 * It is read-only once built. `nest` writes by it; `verify`, `translate` and `design` read it. */
#pragma once

#include "model/catalog.h"
#include "model/tree.h"

enum { TV_MOST_TREE_DEPTH = 48, TV_MOST_DOCUMENT_LEVELS = 100, TV_MOST_BSON_BYTES = 16 << 20 };

typedef enum {
    TV_FORMAT_JSONL,
    TV_FORMAT_EJSON,
    TV_FORMAT_BSON,
    TV_FORMAT_COLUMNS,
    TV_FORMAT_CSV
} TvFormat;
typedef enum { TV_MISFITS_KEEP, TV_MISFITS_NULL, TV_MISFITS_ERROR } TvMisfits;

/* A "slot" is a position in the rows that a node's `reads` give. */
typedef struct {
    char *name;        /* safe for the target, and distinct in its document */
    char *micros_name; /* for a timestamp in ejson or bson: the sibling with its microseconds,
                        * written after it where they are not 0. Otherwise NULL. */
    unsigned column;   /* in the node's `rows` */
    unsigned slot;
    TvType type;
} TvField;

typedef struct {
    unsigned slot;
    bool descending;
    bool nulls_last;
} TvOrdering;

/* One side of a link. Two rows join where no slot is NULL and `tv_join_key` gives equal bytes. */
typedef struct {
    TvColumns columns; /* in the node's `table` */
    TvColumns slots;   /* their join keys */
    /* For each slot, TV_NULL, or the kind to which a value is first converted where it can be. */
    TvKind *convert_to;
    GArray *no_link; /* TvValue: on the side that points, values that count as NULL; or NULL */
    /* With `no_link`: the columns' own values, which under a collation are not their join keys. */
    TvColumns value_slots;
} TvJoinSide;

/* The side that `points`, or the one pointed to, with its `slots` still to be filled. */
TvJoinSide tv_link_side(const TvLink *link, bool points);
void tv_join_side_clear(TvJoinSide *side);
/* What a scan of either side asks for, for the link's column at `position`. */
const TvColumn *tv_link_compare_as(const TvLink *link, unsigned position);

typedef enum {
    TV_SHAPE_DOCUMENT, /* a row is a document of its fields, then its children's */
    TV_SHAPE_VALUE,    /* `value`: a row is its only field's bare value; it has no children */
    /* `through`: a junction row is its only child's document. It has no fields, and is reached
     * only if that child has a row for it. */
    TV_SHAPE_JUNCTION,
} TvShape;

typedef struct TvNode TvNode;
struct TvNode {
    TvTable *table;
    /* What is scanned: `table`, or a derived table with its columns at the same positions,
     * then one for each of the tree's `fields`, then a boolean one for `where`. */
    TvTable *rows;
    const TvTree *tree; /* NULL for a junction and for a flat collection that no tree asked for */
    char *name;         /* the field in the parent, the collection at a root, and the family */
    unsigned number;    /* its position in the collection's `nodes` */
    TvNode *parent;
    GPtrArray *children; /* TvNode *, in the order of their fields */
    TvShape shape;
    bool is_array; /* otherwise a sub-document or null, and two matching rows are an error */
    bool is_home;

    TvScanRequest reads;
    TvField *fields;
    unsigned field_count;
    int where_slot; /* a row is kept where this slot is true; -1 keeps all */

    const TvLink *link;     /* to the parent; NULL at a root */
    bool points_to_parent;  /* the link's columns are this node's, and not the parent's */
    TvJoinSide own_side;    /* in this node's rows */
    TvJoinSide parent_side; /* in the parent's rows */
    /* For an array: `order_by`, then the primary key, or all the columns where the source does
     * not enforce one. Rows that still tie are alike. A junction's array is sorted first by its
     * child's `order`, which is often empty, and then by its own. */
    TvOrdering *order;
    unsigned order_count;

    /* The primary key under its columns' safe names. At a root it is `_id`: the value, or a
     * sub-document for several columns (or for a timestamp that needs its microseconds). Roots,
     * and every node of the `columns` format, have it unless the table has no usable key. */
    TvField *key;
    unsigned key_count;

    /* At a home that is not a root: where the rows go that no written root reaches. */
    struct TvCollection *unattached;
};

typedef struct {
    GPtrArray *paths; /* char *: dotted, all ascending */
    bool unique;      /* and then partial, so that rows with a NULL are exempt */
    TvType *types;    /* for each path; a partial index needs them */
} TvIndex;

typedef struct TvCollection {
    char *name; /* safe as a file's name too */
    TvNode *root;
    GPtrArray *nodes; /* TvNode *, each parent before its children; owned */
    GArray *indexes;  /* TvIndex */
    /* The source does not promise that the key is unique and not NULL as it is encoded. */
    bool check_key;
    /* For `<table>_unattached`, the home that it completes; its own tree is one flat node, with
     * every column unless the home hides some. It exists in the target only if it has documents. */
    const TvNode *completes;
} TvCollection;

/* Makes a node's `rows` for a tree with `fields` or `where`. The layout owns the result. */
typedef TvTable *(*TvDerive)(TvTable *table, const TvTree *tree, GError **error);

typedef struct {
    TvFormat format;
    TvMisfits misfits;
    bool drop_rest;
    bool drop_unattached;
    const char *const *skip; /* patterns of table names; NULL, or ends with NULL */
    TvDerive derive;
    bool spreadsheet; /* CSV in the form that a spreadsheet opens safely */
} TvLayoutOptions;

typedef struct {
    const TvCatalog *catalog;
    TvSchema *schema; /* its own copy */
    TvFormat format;
    TvMisfits misfits;
    bool spreadsheet;
    bool drop_unattached;   /* then no node has `unattached`, and the rows are only counted */
    GPtrArray *collections; /* TvCollection *: the trees', the rest, then the unattached */
    GPtrArray *notes;       /* char *: tables left out, names changed, columns left behind */
    GHashTable *homes;      /* for `tv_layout_home` */
} TvLayout;

/* Reads no rows. `catalog` must outlive the layout. */
TvLayout *tv_layout_new(const TvSchema *schema, const TvCatalog *catalog,
                        const TvLayoutOptions *options, GError **error);
void tv_layout_free(TvLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvLayout, tv_layout_free)

/* NULL for a table that the layout leaves out. */
const TvNode *tv_layout_home(const TvLayout *layout, const TvTable *table);
/* "jsonl", "ejson", "bson", "columns" or "csv". */
const char *tv_format_name(TvFormat format);
/* "keep", "null" or "error". */
const char *tv_misfits_name(TvMisfits misfits);
/* Why a table is left out unless a tree names it, to follow "left out"; or NULL. */
const char *tv_table_left_out(const TvTable *table, const char *const *skip);
/* The field that holds a column of the node's `rows`, or NULL. */
const TvField *tv_node_field_of(const TvNode *node, unsigned column);
/* The dotted path from the root to `field`, or to `node` if that is NULL. The caller frees it. */
char *tv_field_path(const TvNode *node, const TvField *field);
/* For designers: sets an embedded tree's `via`, if it needs one, so that it follows `link`. */
void tv_tree_follow(TvTree *tree, const TvLink *link, bool child_points);
/* Whether a database, and not just a declaration, stands behind its NOT NULL and unique keys. */
bool tv_table_keeps_constraints(const TvTable *table);
