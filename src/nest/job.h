/* What the files of the engine share while one collection is written. */
#pragma once

#include "format/bson_write.h"
#include "model/sink.h"
#include "nest/groups.h"
#include "nest/outbox.h"

/* The bytes before a value: `,"name":` in JSON; a type byte, the name and a zero in BSON. */
typedef struct {
    char *bytes; /* followed by TV_BUFFER_SLACK readable ones */
    size_t length;
} TvLabel;

typedef struct {
    const TvField *field;
    unsigned slot; /* these two are the field's, kept at hand */
    TvKind kind;
    TvLabel label;
    TvLabel micros_label;
    atomic_bool fell_back; /* some value had to be stored as text */
    _Atomic uint64_t misfits;
    atomic_uint misfit_kinds; /* a bit for each */
} TvCell;

/* The terms of a node's `order` that its rows are sorted by. Unless they are all of it, they are
 * only expected to order each array, and a tie or a misfit makes the rows be loaded again. */
typedef struct {
    const TvOrdering *terms;
    unsigned count;
    bool is_whole;
    bool is_one_integer; /* ascending, so that the rank is enough and no sort key is kept */
} TvSorting;

static inline TvSorting tv_whole_sorting(const TvNode *node)
{
    return (TvSorting){node->order, node->order_count, .is_whole = true};
}

/* A node of the layout, prepared for one format, with the rows that are in memory. */
typedef struct TvStep TvStep;
struct TvStep {
    const TvNode *node;
    TvStep **children;
    unsigned child_count;
    unsigned level; /* of its documents; the root's is 1 */
    TvLabel label;  /* in its parent; at a root, that of `_id` */
    TvCell *cells;
    TvCell *key_cells;
    size_t frame; /* the bytes of a row that are neither its own nor its children's values */
    size_t room;  /* enough for its labels and for values of fixed size */
    TvSorting sorting;

    TvGroups index;
    TvArena *arenas; /* for each worker */

    /* Over the whole table. */
    _Atomic uint64_t read;
    _Atomic uint64_t rejected;         /* by its own `where` */
    _Atomic uint64_t beneath_filtered; /* the other rows that are left out beneath a `where` */
};

/* A date as JSON, which is much quicker to copy than to work out. Empty while `text` is. */
typedef struct {
    int32_t days;
    char text[12];
} TvDateText;

enum { TV_REMEMBERED_DATES = 2048 };

/* One worker's scratch memory. */
typedef struct {
    _Alignas(64) TvBuffer key;
    TvBuffer records;
    TvOutbox outbox;
    TvBuffer members;
    TvBuffer *holes;   /* for each node */
    uint32_t *numbers; /* a batch of group numbers for each child */
    TvCode codes[TV_BATCH_ROWS];
    TvKeyTable seen;
    TvDateText dates[TV_REMEMBERED_DATES];
} TvBench;

typedef struct TvRootIds TvRootIds;
typedef struct TvStrays TvStrays;

typedef struct {
    const TvLayout *layout;
    const TvCollection *collection;
    TvContext *context;
    TvSink *sink;
    GMutex writing;
    TvStep *steps; /* by the nodes' numbers */
    unsigned step_count;
    TvBench *benches;
    TvRootIds *ids;
    TvStrays *strays;   /* once the collection has been dealt to disk */
    atomic_size_t held; /* bytes of rows in memory */
    bool begun;         /* in the sink */
    uint64_t documents;
    uint64_t bytes;
} TvJob;

/* Where the nodes' rows come from: their tables, or one share of them on disk. */
typedef struct TvInputs TvInputs;
struct TvInputs {
    TvScan *(*scan)(TvInputs *inputs, TvStep *step, GError **error);
    uint64_t roots; /* of a share; 0 for the tables */
};

TvJob *tv_job_new(const TvLayout *layout, const TvCollection *collection, TvSink *sink,
                  TvContext *context);
/* Each frees the rows in memory. */
void tv_step_unload(TvStep *step, unsigned threads);
void tv_job_unload(TvJob *job);
void tv_job_free(TvJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvJob, tv_job_free)

/* Begins the collection in the sink, unless that is done. */
bool tv_job_begin(TvJob *job, GError **error);

/* What one document, or a thing that cannot be spilled, may take before it is refused. */
size_t tv_job_indivisible_memory(const TvJob *job);

static inline bool tv_id_is_bare(const TvNode *root)
{
    return root->key_count == 1 && root->key->micros_name == NULL;
}

static inline bool tv_node_sorts_by_far_row(const TvNode *node)
{
    return node->shape == TV_SHAPE_JUNCTION &&
           ((const TvNode *)node->children->pdata[0])->order_count > 0;
}

static inline bool tv_row_is_kept(const TvNode *node, const TvValue *row)
{
    return node->where_slot < 0 ||
           (row[node->where_slot].kind != TV_NULL && row[node->where_slot].integer != 0);
}

/* The join keys of a batch, left in `bench->codes`. */
const TvCode *tv_join_codes(const TvJoinSide *side, const TvBatch *batch, TvBench *bench);
/* "id = 7", or the first values of a row with no key. The caller frees it. */
char *tv_row_describe(const TvNode *node, const TvValue *row);
/* Marks the table's key as unusable, and fails with TV_ERROR_RESTART. */
bool tv_refute_key(const TvNode *node, GError **error);
