/* From the root down, each node keeps the rows that join those of its parent. A database is asked
 * for them where it can be, and any other table is scanned until they are all found. */
#include "run/workbench/excerpt.h"

#include "model/join_codes.h"
#include "model/packed_row.h"
#include "model/spilled_rows.h"
#include "sql/formula.h"
#include "sql/key_query.h"

enum { MOST_ARRAY_BYTES = 256 << 10, SPILL_MEMORY = 64 << 20 };

/* One node's rows. */
typedef struct {
    TvNode *node;
    TvTable *whole;   /* the node's own `rows` */
    TvTable stand_in; /* borrows from it all but the reader */
    TvSpill *kept;    /* as the node reads them */
    TvKeyTable keys;  /* of the parent's rows */
    GMutex lock;      /* guards the members below */
    size_t missing;   /* the most rows that may still come */
    size_t bytes;
    bool is_cut;
} Share;

struct TvExcerpt {
    unsigned count;
    Share shares[]; /* by the nodes' numbers */
};

void tv_excerpt_free(TvExcerpt *excerpt)
{
    for (Share *share = excerpt->shares; share < excerpt->shares + excerpt->count; share++) {
        share->node->rows = share->whole;
        tv_spill_free(share->kept);
        tv_key_table_clear(&share->keys);
    }
    g_free(excerpt);
}

static bool is_wanted(const Share *share, const TvValue *row, TvCode key)
{
    const TvNode *node = share->node;
    return (node->parent == NULL || tv_key_table_get(&share->keys, key, tv_code_hash(key)) != 0) &&
           (node->where_slot < 0 || tv_value_is_true(row[node->where_slot]));
}

/* Returns whether more are wanted. */
static bool keep_row(Share *share, const TvValue *row)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&share->lock);
    share->is_cut |= share->node->is_array && share->bytes > MOST_ARRAY_BYTES;
    if (share->is_cut || share->missing == 0)
        return false;
    TvBuffer *block = tv_spill_buffer(share->kept, 0, 0);
    size_t start = block->length;
    tv_row_pack(block, row, share->node->reads.count);
    share->bytes += block->length - start;
    return --share->missing > 0;
}

/* Only a failure can end a scan early. */
static bool take_batch(void *data, TvBatch *batch, G_GNUC_UNUSED size_t part,
                       G_GNUC_UNUSED unsigned worker, GError **error)
{
    Share *share = data;
    g_auto(TvBuffer) scratch = {0};
    TvCode keys[TV_BATCH_ROWS] = {0};
    if (share->node->parent != NULL)
        tv_batch_join_codes(batch, &share->node->own_side, &scratch, keys);
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (is_wanted(share, row, keys[i]) && !keep_row(share, row))
            return tv_fail(error, TV_ERROR_CANCELLED, "no more rows are wanted");
    }
    return true;
}

static bool take_stream(Share *share, TvStream *rows, TvContext *context, GError **error)
{
    TvBatch batch = {0};
    while (tv_context_check(context, error) && tv_stream_next(rows, &batch, error)) {
        if (batch.rows == 0 || !take_batch(share, &batch, 0, 0, error))
            return batch.rows == 0;
        tv_progress_add(context, batch.rows);
    }
    return false;
}

static bool ask_by_key(const Share *share, TvResult *result, GError **error)
{
    const TvJoinSide *side = &share->node->own_side;
    if (side->columns.count != 1 || side->convert_to[0] != TV_NULL)
        return true;
    g_autofree TvValue *integers = g_new(TvValue, share->keys.count);
    size_t count = 0;
    for (const TvCode *key = share->keys.slots; count < share->keys.count; key++) {
        if (key->high != 0)
            return true;
        if (key->value != 0)
            integers[count++] = tv_integer((int64_t)key->low);
    }
    return tv_table_query_keys(share->whole, &share->node->reads, side->columns.at[0], integers,
                               count, result, error);
}

static bool read_rows(Share *share, TvContext *context, GError **error)
{
    const TvNode *node = share->node;
    tv_progress_begin(context, node->table->estimated_rows, "reading %s", node->table->name);
    g_auto(TvResult) result = {0};
    if (!ask_by_key(share, &result, error))
        return false;
    if (result.rows != NULL)
        return take_stream(share, result.rows, context, error);
    g_autoptr(TvScan) scan = tv_table_scan(share->whole, &node->reads, error);
    if (scan == NULL || node->parent != NULL)
        return scan != NULL && tv_scan_visit(scan, context, take_batch, share, error);
    g_autoptr(TvStream) in_order = tv_scan_to_stream(g_steal_pointer(&scan));
    return take_stream(share, in_order, context, error);
}

static TvScan *scan_kept(const TvTable *table, void *state, const TvScanRequest *request,
                         GError **error)
{
    const Share *share = state;
    if (request->columns == share->node->reads.columns)
        return tv_spilled_partition_scan(share->kept, 0, request->count);
    tv_fail(error, TV_ERROR_SYSTEM, "the excerpt of \"%s\" has other columns", table->name);
    return NULL;
}

static bool gather_keys(Share *share, const Share *parent, GError **error)
{
    g_autoptr(TvStream) rows =
        tv_scan_to_stream(tv_spilled_partition_scan(parent->kept, 0, parent->node->reads.count));
    g_auto(TvBuffer) scratch = {0};
    for (TvBatch batch = {0}; tv_stream_next(rows, &batch, error);) {
        if (batch.rows == 0)
            return true;
        TvCode keys[TV_BATCH_ROWS];
        tv_batch_join_codes(&batch, &share->node->parent_side, &scratch, keys);
        tv_key_table_reserve(&share->keys, batch.rows);
        for (const TvCode *key = keys; key < keys + batch.rows; key++)
            if (key->high != TV_CODE_NONE)
                *tv_key_table_put(&share->keys, *key, tv_code_hash(*key)) = 1;
    }
    return false;
}

static bool fill(Share *share, TvContext *context, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (share->missing > 0 && !read_rows(share, context, &cause) && share->missing > 0 &&
        !share->is_cut) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    share->stand_in = *share->whole;
    share->stand_in.reader = (TvReader){scan_kept, share};
    share->stand_in.estimated_rows = 0;
    share->stand_in.estimated_bytes = share->bytes;
    share->node->rows = &share->stand_in;
    return tv_spill_finish(share->kept, error);
}

TvExcerpt *tv_excerpt_new(TvCollection *collection, size_t documents, TvContext *context,
                          const TvNode **cut, GError **error)
{
    const GPtrArray *nodes = collection->nodes;
    g_autoptr(TvExcerpt) excerpt = g_malloc0(sizeof(TvExcerpt) + nodes->len * sizeof(Share));
    *cut = NULL;
    for (unsigned i = 0; i < nodes->len; i++) {
        TvNode *node = nodes->pdata[i];
        Share *share = &excerpt->shares[excerpt->count++];
        *share = (Share){node, node->rows, .kept = tv_spill_new(context, 1, SPILL_MEMORY)};
        if (i > 0 && !gather_keys(share, &excerpt->shares[node->parent->number], error))
            return NULL;
        size_t keys = share->keys.count;
        share->missing = i == 0 ? documents : node->is_array && keys > 0 ? SIZE_MAX : keys;
        if (!fill(share, context, error))
            return NULL;
        *cut = share->is_cut ? node : *cut;
    }
    return g_steal_pointer(&excerpt);
}
