#include "nest/strays.h"

#include "model/identity.h"

struct TvStrays {
    GMutex lock;
    TvKeyTable *keys; /* for each node */
    unsigned count;
};

TvStrays *tv_strays_new(const TvJob *job)
{
    TvStrays *strays = g_new0(TvStrays, 1);
    strays->keys = g_new0(TvKeyTable, job->step_count);
    strays->count = job->step_count;
    return strays;
}

void tv_strays_free(TvStrays *strays)
{
    for (unsigned i = 0; i < strays->count; i++)
        tv_key_table_clear(&strays->keys[i]);
    g_free(strays->keys);
    g_free(strays);
}

bool tv_strays_add(const TvJob *job, const TvStep *step, const TvCode *codes, size_t count,
                   GError **error)
{
    if (count == 0 || !step->node->is_home)
        return true;
    TvKeyTable *keys = &job->strays->keys[step->node->number];
    g_mutex_lock(&job->strays->lock);
    tv_key_table_merge(keys, codes, count);
    bool fits = tv_key_table_size(keys) <= tv_job_indivisible_memory(job);
    g_mutex_unlock(&job->strays->lock);
    if (fits)
        return true;
    tv_fail(error, TV_ERROR_INPUT,
            "\"%s\" has more unattached rows than can be tracked under this --memory",
            step->node->table->name);
    return tv_error_hint(error, "raise --memory, or give the table a collection of its own");
}

static TvCode junction_code(const TvNode *junction, const TvValue *row)
{
    const TvNode *far = junction->children->pdata[0];
    g_auto(TvBuffer) key = {0};
    /* This first byte starts no key, so the code is not that of a link. */
    tv_buffer_append_byte(&key, 1);
    tv_join_key(&junction->own_side, row, &key);
    tv_join_key(&far->parent_side, row, &key);
    /* With no seed, since slices tell each other of these. */
    TvHash128 hash = tv_hash_bytes_128(key.data, key.length, 0);
    return (TvCode){hash.low, (uint32_t)hash.high | 1, 1};
}

bool tv_strays_add_junction(const TvJob *job, const TvStep *step, const TvValue *row,
                            GError **error)
{
    TvCode code = junction_code(step->node, row);
    return tv_strays_add(job, step, &code, 1, error);
}

bool tv_strays_pool(const TvJob *job, const TvStep *step, const TvSlice *slice, GError **error)
{
    const TvKeyTable *keys = &job->strays->keys[step->node->number];
    g_auto(TvBuffer) codes = {0};
    for (size_t i = 0; slice->position > 0 && i < keys->capacity; i++)
        if (keys->slots[i].value != 0)
            tv_buffer_append(&codes, &keys->slots[i], sizeof(TvCode));
    return slice->pool(slice->data, &codes, error) &&
           (slice->position > 0 || tv_strays_add(job, step, (const void *)codes.data,
                                                 codes.length / sizeof(TvCode), error));
}

static void mark_beneath(const TvStep *step, const TvGroup *group)
{
    const TvRecord *const *records = tv_group_members(group, step->node->is_array);
    /* A to-one group keeps one record, even of a key that repeats. */
    for (size_t i = 0; i < (step->node->is_array ? group->count : MIN(group->count, 1)); i++)
        for (unsigned child = 0; child < step->child_count; child++)
            tv_groups_mark(&step->children[child]->index, records[i]->children[child].group,
                           TV_BENEATH_FILTERED);
}

static bool has_filter_above(const TvNode *node)
{
    for (node = node->parent; node != NULL; node = node->parent)
        if (node->where_slot >= 0)
            return true;
    return false;
}

void tv_strays_settle(TvJob *job)
{
    for (const TvStep *step = job->steps + 1; step < job->steps + job->step_count; step++) {
        if (step->child_count == 0 || !has_filter_above(step->node))
            continue;
        for (size_t i = 1; i < step->index.count; i++)
            if (step->index.reach[i] == TV_BENEATH_FILTERED)
                mark_beneath(step, &step->index.groups[i]);
    }
}

bool tv_strays_suspected(const TvJob *job, TvStep *home, uint64_t *placed)
{
    *placed = UINT64_MAX;
    if (job->strays != NULL)
        return job->strays->keys[home->node->number].count > 0;
    uint64_t rows[TV_PLACED + 1] = {0};
    for (size_t i = 1; i < home->index.count; i++)
        rows[atomic_load_explicit(&home->index.reach[i], memory_order_relaxed)] +=
            home->index.groups[i].count;
    *placed = rows[TV_PLACED];
    return rows[TV_PLACED] + rows[TV_BENEATH_FILTERED] + home->rejected < home->read;
}

typedef struct {
    const TvJob *job;
    const TvStep *home;
    size_t offset; /* of the home's slots in a row */
} Search;

static void find_in_memory(const Search *search, const TvBatch *batch, TvBench *bench, bool *stray)
{
    const TvStep *home = search->home;
    uint32_t *numbers = bench->numbers;
    uint32_t *far_numbers = bench->numbers + TV_BATCH_ROWS;
    const TvStep *far = home->node->shape == TV_SHAPE_JUNCTION ? home->children[0] : NULL;
    tv_groups_find(&home->index, tv_join_codes(&home->node->own_side, batch, bench), batch->rows,
                   numbers);
    if (far != NULL)
        tv_groups_find(&far->index, tv_join_codes(&far->node->parent_side, batch, bench),
                       batch->rows, far_numbers);
    for (size_t i = 0; i < batch->rows; i++) {
        TvReach reach = numbers[i] == 0 ? TV_UNREACHED : home->index.reach[numbers[i]];
        stray[i] = reach == TV_UNREACHED || (reach == TV_PLACED && far != NULL &&
                                             far->index.groups[far_numbers[i]].count == 0);
    }
}

static void find_remembered(const Search *search, const TvBatch *batch, TvBench *bench, bool *stray)
{
    const TvNode *home = search->home->node;
    const TvKeyTable *keys = &search->job->strays->keys[home->number];
    const TvCode *codes = tv_join_codes(&home->own_side, batch, bench);
    for (size_t i = 0; i < batch->rows; i++) {
        stray[i] = tv_key_table_get(keys, codes[i], tv_code_hash(codes[i])) != 0;
        if (stray[i] || home->shape != TV_SHAPE_JUNCTION)
            continue;
        TvCode code = junction_code(home, tv_batch_row(batch, i));
        stray[i] = tv_key_table_get(keys, code, tv_code_hash(code)) != 0;
    }
}

static bool keep_strays(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                        GError **error)
{
    const Search *search = data;
    TvBatch at_home = {batch->values + search->offset, batch->rows, batch->width};
    bool stray[TV_BATCH_ROWS];
    if (search->job->strays != NULL)
        find_remembered(search, &at_home, &search->job->benches[worker], stray);
    else
        find_in_memory(search, &at_home, &search->job->benches[worker], stray);
    batch->rows = 0;
    for (size_t i = 0; i < at_home.rows; i++)
        if (stray[i] && tv_row_is_kept(search->home->node, tv_batch_row(&at_home, i)))
            memmove(tv_batch_row(batch, batch->rows++), tv_batch_row(batch, i),
                    batch->width * sizeof(TvValue));
    tv_progress_add(search->job->context, at_home.rows - batch->rows);
    return tv_context_check(search->job->context, error);
}

static bool starts_with(const TvScanRequest *request, const TvScanRequest *start)
{
    for (size_t i = 0; i < start->count; i++)
        if (i >= request->count || request->columns[i].column != start->columns[i].column ||
            request->columns[i].compare_as != start->columns[i].compare_as)
            return false;
    return true;
}

TvScan *tv_strays_scan(const TvJob *job, const TvStep *home, const TvScanRequest *reads,
                       GError **error)
{
    const TvScanRequest *own = &home->node->reads;
    Search search = {job, home, starts_with(own, reads) ? 0 : reads->count};
    g_autofree TvScanColumn *columns = g_new(TvScanColumn, search.offset + own->count);
    for (size_t i = 0; i < search.offset + own->count; i++)
        columns[i] = i < search.offset ? reads->columns[i] : own->columns[i - search.offset];
    TvScan *scan = tv_table_scan(home->node->rows,
                                 &(TvScanRequest){columns, search.offset + own->count}, error);
    return scan ? tv_scan_sieve(scan, keep_strays, g_memdup2(&search, sizeof search), g_free)
                : NULL;
}
