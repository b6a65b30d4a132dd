/* A hash join. The right table is read into memory when a scan starts, and the left one streams.
 * Rows come in the left's order, and the matches of one in the right's. A full join first goes
 * through the left once more, to find the rows of the right that make its last part. */
#include "transform/join.h"

#include "base/workers.h"
#include "model/packed_row.h"

/* One row of the right table. */
typedef struct {
    TvCode code;        /* its `value` is the next row with that key, from 1; or 0 */
    const char *packed; /* the columns that are wanted */
} Entry;

typedef struct {
    GPtrArray *keys; /* TvFormula * */
    TvColumns reads; /* theirs, with which the side's scan starts */
} Side;

typedef struct {
    TvJoin join;
    Side left;
    Side right;
    TvFormula *condition; /* may be NULL */
    TvColumns reads;      /* the condition's */
} Joined;

typedef struct {
    TvScan scan;
    const Joined *joined;
    TvScan *left;
    TvScan *right;
    /* For what the condition reads, then what is requested: its place in a row of the left scan,
     * or past those among the right's packed columns. */
    TvColumns picks;
    unsigned left_width;
    unsigned packed_width;
    TvBuffer *parts; /* Entry, while they are read */
    TvArena *arenas; /* for each worker */
    _Atomic size_t bytes;
    TvBuffer entries;
    TvKeyTable firsts;    /* a key to its first entry, from 1 */
    atomic_bool *matched; /* by entry, in a full join */
} Scan;

typedef struct {
    TvFlow flow;
    const Scan *scan;
    TvStream *left; /* NULL in the last part of a full join, where `row` counts entries */
    TvBatch read;
    size_t row;                   /* of `read`: the one that is being matched */
    uint32_t next[TV_BATCH_ROWS]; /* each row's next entry */
    bool has_matched;
    TvValue *values; /* a batch, then the right's row and the condition's */
    TvBuffer key;
    TvArena arena;
} Stream;

/* Leaves `keys` in `arena`. */
static bool compute_keys(const Side *side, const TvBatch *rows, TvArena *arena, TvBatch *keys,
                         GError **error)
{
    size_t width = side->keys->len;
    tv_arena_reset(arena);
    *keys =
        (TvBatch){tv_arena_alloc(arena, rows->rows * width * sizeof(TvValue)), rows->rows, width};
    for (size_t i = 0; i < width; i++)
        if (tv_formula_eval_batch(side->keys->pdata[i], rows, arena, keys->values + i, width,
                                  error) < rows->rows)
            return false;
    return true;
}

static bool can_match(const TvJoin *join, const TvValue *key, size_t width)
{
    for (size_t i = join->null_safe_keys; i < width; i++)
        if (key[i].kind == TV_NULL)
            return false;
    return true;
}

static bool hold_rows(Scan *scan, const TvBatch *batch, TvBuffer *entries, TvArena *arena,
                      GError **error)
{
    const Joined *joined = scan->joined;
    g_auto(TvArena) computed = {0};
    g_auto(TvBuffer) scratch = {0};
    TvBatch keys;
    TvCode codes[TV_BATCH_ROWS];
    size_t bytes = 0;
    if (!compute_keys(&joined->right, batch, &computed, &keys, error))
        return false;
    tv_batch_codes(&keys, (unsigned)keys.width, &scan->firsts, &scratch, codes);
    for (size_t i = 0; i < batch->rows; i++) {
        if (!can_match(&joined->join, tv_batch_row(&keys, i), keys.width))
            codes[i] = (TvCode){.high = TV_CODE_NONE};
        if (codes[i].high == TV_CODE_NONE && joined->join.kind != TV_JOIN_FULL)
            continue;
        scratch.length = 0;
        tv_row_pack(&scratch, tv_batch_row(batch, i) + joined->right.reads.count,
                    scan->packed_width);
        Entry entry = {codes[i], tv_arena_copy(arena, scratch.data, scratch.length)};
        tv_buffer_append(entries, &entry, sizeof entry);
        bytes += scratch.length + sizeof entry + 3 * sizeof(TvCode);
    }
    scan->bytes += bytes;
    return scan->bytes <= MIN(joined->join.memory, UINT32_MAX * sizeof(Entry)) ||
           tv_fail(error, TV_ERROR_INPUT, "the join does not fit within --memory");
}

static bool hold_part(void *data, size_t part, unsigned worker, GError **error)
{
    Scan *scan = data;
    const TvJoin *join = &scan->joined->join;
    g_autoptr(TvStream) rows = scan->right->open(scan->right, part, worker, error);
    /* Copies, since those of the workers lie side by side in the cache. */
    TvBuffer entries = {0};
    TvArena arena = scan->arenas[worker];
    bool held = rows != NULL;
    for (TvBatch batch = {.rows = 1}; held && batch.rows > 0;)
        held = tv_context_check(join->context, error) && tv_stream_next(rows, &batch, error) &&
               hold_rows(scan, &batch, &entries, &arena, error);
    scan->parts[part] = entries;
    scan->arenas[worker] = arena;
    return held;
}

/* From the last, so that each key's entries are chained in their order. */
static void index_entries(Scan *scan)
{
    enum { AHEAD = 16 };
    Entry *entries = (Entry *)(void *)scan->entries.data;
    size_t count = scan->entries.length / sizeof *entries;
    tv_key_table_reserve(&scan->firsts, count);
    for (size_t i = count; i-- > 0;) {
        TV_KEY_TABLE_PREFETCH(&scan->firsts, tv_code_hash(entries[i - MIN(i, AHEAD)].code));
        uint32_t *first =
            tv_key_table_put(&scan->firsts, entries[i].code, tv_code_hash(entries[i].code));
        entries[i].code.value = *first;
        *first = (uint32_t)i + 1;
    }
}

static bool hold_right(Scan *scan, TvColumns columns, GError **error)
{
    const TvJoin *join = &scan->joined->join;
    g_autoptr(TvScan) right = scan->right = tv_scan_columns(join->right, columns, error);
    if (right == NULL)
        return false;
    g_autofree TvBuffer *parts = scan->parts = g_new0(TvBuffer, right->parts);
    bool held = tv_workers_run(join->context, right->parts, hold_part, scan, error);
    for (size_t i = 0; i < right->parts; i++) {
        tv_buffer_append(&scan->entries, parts[i].data, parts[i].length);
        tv_buffer_clear(&parts[i]);
    }
    if (held)
        index_entries(scan);
    return held;
}

static const Entry *entry_at(const Scan *scan, uint32_t number)
{
    return (const Entry *)(const void *)scan->entries.data + (number - 1);
}

/* Each pass fetches what the next one reads. */
static bool look_up(Stream *stream, GError **error)
{
    const Scan *scan = stream->scan;
    TvBatch keys;
    TvCode codes[TV_BATCH_ROWS];
    if (!compute_keys(&scan->joined->left, &stream->read, &stream->arena, &keys, error))
        return false;
    tv_batch_codes(&keys, (unsigned)keys.width, &scan->firsts, &stream->key, codes);
    for (size_t i = 0; i < stream->read.rows; i++) {
        stream->next[i] = tv_key_table_get(&scan->firsts, codes[i], tv_code_hash(codes[i]));
        if (stream->next[i] != 0)
            __builtin_prefetch(entry_at(scan, stream->next[i]));
    }
    for (size_t i = 0; i < stream->read.rows; i++)
        if (stream->next[i] != 0)
            __builtin_prefetch(entry_at(scan, stream->next[i])->packed);
    stream->row = 0;
    return true;
}

/* `left` is NULL for a row of NULLs. */
static inline void pick(const Scan *scan, const TvValue *left, const TvValue *right, unsigned first,
                        size_t count, TvValue *out)
{
    for (const unsigned *at = scan->picks.at + first; count-- > 0; at++)
        *out++ = *at >= scan->left_width ? right[*at - scan->left_width]
                 : left != NULL          ? left[*at]
                                         : tv_null();
}

static inline void add_pair(Stream *stream, const TvValue *left, const TvValue *right,
                            TvBatch *batch)
{
    stream->flow.places[batch->rows] = left != NULL ? tv_flow_places(stream->left)[stream->row] : 0;
    pick(stream->scan, left, right, stream->scan->joined->reads.count, batch->width,
         tv_batch_row(batch, batch->rows++));
}

static bool try_entry(Stream *stream, const TvValue *left, uint32_t entry, TvValue *right,
                      TvBatch *batch, GError **error)
{
    const Scan *scan = stream->scan;
    tv_row_unpack(entry_at(scan, entry)->packed, right, scan->packed_width);
    if (scan->joined->condition != NULL) {
        TvValue *tested = right + scan->packed_width;
        TvValue truth;
        pick(scan, left, right, 0, scan->joined->reads.count, tested);
        tv_arena_reset(&stream->arena);
        if (!tv_formula_test(scan->joined->condition, tested, &stream->arena, &truth, error))
            return false;
        if (!tv_value_is_true(truth))
            return true;
    }
    if (scan->matched != NULL)
        atomic_store_explicit(&scan->matched[entry - 1], true, memory_order_relaxed);
    stream->has_matched = true;
    add_pair(stream, left, right, batch);
    return true;
}

static bool match_rows(Stream *stream, TvBatch *batch, GError **error)
{
    const Scan *scan = stream->scan;
    TvValue *right = stream->values + TV_BATCH_ROWS * batch->width;
    while (stream->row < stream->read.rows && batch->rows < TV_BATCH_ROWS) {
        const TvValue *left = tv_batch_row(&stream->read, stream->row);
        uint32_t entry = stream->next[stream->row];
        if (entry != 0 && !try_entry(stream, left, entry, right, batch, error))
            return false;
        stream->next[stream->row] = entry != 0 ? entry_at(scan, entry)->code.value : 0;
        if (stream->next[stream->row] != 0)
            continue;
        if (scan->joined->join.kind != TV_JOIN_INNER && !stream->has_matched)
            add_pair(stream, left, memset(right, 0, scan->packed_width * sizeof *right), batch);
        stream->has_matched = false;
        stream->row++;
    }
    return true;
}

static void add_unmatched(Stream *stream, TvBatch *batch)
{
    const Scan *scan = stream->scan;
    TvValue *right = stream->values + TV_BATCH_ROWS * batch->width;
    while (stream->row < scan->entries.length / sizeof(Entry) && batch->rows < TV_BATCH_ROWS) {
        if (scan->matched[stream->row++])
            continue;
        tv_row_unpack(entry_at(scan, (uint32_t)stream->row)->packed, right, scan->packed_width);
        add_pair(stream, NULL, right, batch);
    }
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    const Joined *joined = stream->scan->joined;
    *batch = (TvBatch){stream->values, 0, stream->scan->picks.count - joined->reads.count};
    if (stream->left == NULL)
        add_unmatched(stream, batch);
    while (stream->left != NULL && batch->rows == 0) {
        if (!tv_context_check(joined->join.context, error))
            return false;
        if (stream->row == stream->read.rows) {
            if (!tv_stream_next(stream->left, &stream->read, error) || !look_up(stream, error))
                return false;
            if (stream->read.rows == 0)
                return true;
        }
        if (!match_rows(stream, batch, error))
            return false;
    }
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    g_clear_pointer(&stream->left, tv_stream_free);
    tv_buffer_clear(&stream->key);
    tv_arena_clear(&stream->arena);
    g_free(stream->values);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream stream = {{{stream_next, stream_free}}, scan};
    if (part < scan->left->parts) {
        stream.left = scan->left->open(scan->left, part, worker, error);
        if (stream.left == NULL)
            return NULL;
    }
    stream.values = g_new(TvValue, (size_t)TV_BATCH_ROWS * scan->picks.count + scan->packed_width);
    return g_memdup2(&stream, sizeof stream);
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    for (unsigned i = 0; i < scan->joined->join.context->threads; i++)
        tv_arena_clear(&scan->arenas[i]);
    g_clear_pointer(&scan->left, tv_scan_free);
    tv_columns_clear(&scan->picks);
    tv_buffer_clear(&scan->entries);
    tv_key_table_clear(&scan->firsts);
    g_free((void *)scan->matched);
    g_free(scan->arenas);
    g_free(scan);
}

/* Adds to the columns that each side is scanned for. */
static void choose_picks(Scan *scan, const TvScanRequest *request, TvColumns *left,
                         TvColumns *right)
{
    const Joined *joined = scan->joined;
    unsigned split = joined->join.left->column_count;
    scan->picks = tv_columns_copy(joined->reads.at, joined->reads.count);
    for (size_t i = 0; i < request->count; i++)
        tv_columns_add(&scan->picks, request->columns[i].column);
    scan->left_width = left->count;
    for (unsigned i = 0; i < scan->picks.count; i++)
        scan->left_width += scan->picks.at[i] < split;
    for (unsigned *at = scan->picks.at; at < scan->picks.at + scan->picks.count; at++) {
        bool is_left = *at < split;
        tv_columns_add(is_left ? left : right, is_left ? *at : *at - split);
        *at = is_left ? left->count - 1 : scan->left_width + scan->packed_width++;
    }
}

static bool scan_left(Scan *scan, TvColumns columns, GError **error)
{
    g_clear_pointer(&scan->left, tv_scan_free);
    scan->left = tv_scan_columns(scan->joined->join.left, columns, error);
    scan->scan.parts = scan->left != NULL ? scan->left->parts : 0;
    return scan->left != NULL;
}

static bool ignore_batch(void *data G_GNUC_UNUSED, TvBatch *batch G_GNUC_UNUSED,
                         size_t part G_GNUC_UNUSED, unsigned worker G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool find_matched(Scan *scan, TvColumns columns, GError **error)
{
    scan->matched = g_malloc0(scan->entries.length / sizeof(Entry) * sizeof *scan->matched);
    return scan_left(scan, columns, error) &&
           tv_scan_visit(&scan->scan, scan->joined->join.context, ignore_batch, NULL, error);
}

static TvScan *scan_join(const TvTable *table G_GNUC_UNUSED, void *state,
                         const TvScanRequest *request, GError **error)
{
    const Joined *joined = state;
    const TvJoin *join = &joined->join;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){
        {0, scan_open, scan_free}, joined, .arenas = g_new0(TvArena, join->context->threads)};
    g_autoptr(TvScan) made = &scan->scan;
    g_auto(TvColumns) left = tv_columns_copy(joined->left.reads.at, joined->left.reads.count);
    g_auto(TvColumns) right = tv_columns_copy(joined->right.reads.at, joined->right.reads.count);
    choose_picks(scan, request, &left, &right);
    bool is_full = join->kind == TV_JOIN_FULL;
    if (!hold_right(scan, right, error) || (is_full && !find_matched(scan, left, error)) ||
        !scan_left(scan, left, error))
        return NULL;
    made->parts += is_full;
    return g_steal_pointer(&made);
}

static void free_join(void *state)
{
    Joined *joined = state;
    g_ptr_array_unref(joined->left.keys);
    g_ptr_array_unref(joined->right.keys);
    tv_columns_clear(&joined->left.reads);
    tv_columns_clear(&joined->right.reads);
    tv_columns_clear(&joined->reads);
    g_clear_pointer(&joined->condition, tv_formula_free);
    g_free(joined);
}

static Side side_new(void)
{
    return (Side){g_ptr_array_new_with_free_func((GDestroyNotify)tv_formula_free)};
}

static bool bind_side(Side *side, const GPtrArray *keys, GError **error)
{
    for (unsigned i = 0; i < keys->len; i++) {
        TvFormula *key = tv_formula_reading(keys->pdata[i], &side->reads, error);
        if (key == NULL)
            return false;
        g_ptr_array_add(side->keys, key);
    }
    return true;
}

TvTable *tv_join_new(TvJoin join, GError **error)
{
    g_autoptr(TvTable) table = tv_shape_copy(join.left);
    for (unsigned i = 0; i < join.right->column_count; i++)
        tv_table_add_column(table, join.right->columns[i].name, join.right->columns[i].type);
    Joined *joined = g_memdup2(&(Joined){join, side_new(), side_new()}, sizeof(Joined));
    table->reader = (TvReader){scan_join, joined, free_join};
    if (!bind_side(&joined->left, join.left_keys, error) ||
        !bind_side(&joined->right, join.right_keys, error))
        return NULL;
    if (join.condition != NULL)
        joined->condition = tv_formula_reading(join.condition, &joined->reads, error);
    return join.condition == NULL || joined->condition != NULL ? g_steal_pointer(&table) : NULL;
}
