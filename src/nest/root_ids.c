#include "nest/root_ids.h"

#include "base/workers.h"
#include "model/identity.h"
#include "model/key.h"
#include "model/value_text.h"
#include "nest/code_spill.h"
#include "nest/columns.h"
#include "nest/render.h"

#define MOST_BITMAP_BYTES ((size_t)64 << 20)
enum { BYTES_A_REMEMBERED_ROW = 64, AHEAD = 8 };

struct TvRootIds {
    _Atomic uint64_t *bitmap; /* the small integer keys seen */
    size_t bitmap_size;
    TvSpill *codes; /* all the others */
    GMutex lock;
    TvKeyTable occurrences; /* one more than the rows so far with each hash */
    bool only_repeated;     /* `occurrences` was filled beforehand with the hashes that repeat */
};

void tv_root_ids_free(TvRootIds *ids)
{
    tv_pages_free((void *)ids->bitmap, ids->bitmap_size);
    g_clear_pointer(&ids->codes, tv_spill_free);
    tv_key_table_clear(&ids->occurrences);
    g_free(ids);
}

static TvCode code_of_hash(TvHash128 hash)
{
    return (TvCode){.low = hash.low, .high = (uint32_t)hash.high | 1};
}

static bool collect_repeats(void *data, size_t partition, unsigned worker G_GNUC_UNUSED,
                            GError **error)
{
    TvRootIds *ids = data;
    g_auto(TvKeyTable) seen = {0};
    g_auto(TvBuffer) block = {0};
    for (size_t i = 0; i < tv_spill_blocks(ids->codes, partition); i++) {
        block.length = 0;
        if (!tv_spill_read_block(ids->codes, partition, i, &block, error))
            return false;
        TvCode *codes = (void *)block.data;
        size_t count = block.length / sizeof *codes;
        tv_key_table_reserve(&seen, count);
        for (TvCode *code = codes; code < codes + count; code++) {
            code->value = 1;
            if ((*tv_key_table_put(&seen, *code, tv_code_hash(*code)))++ != 1)
                continue;
            g_mutex_lock(&ids->lock);
            tv_key_table_merge(&ids->occurrences, code, 1);
            g_mutex_unlock(&ids->lock);
        }
    }
    return true;
}

static bool find_repeats(const TvJob *job, GError **error)
{
    TvRootIds *ids = job->ids;
    if (!tv_spill_finish(ids->codes, error))
        return false;
    bool any = false;
    for (size_t i = 0; i < ids->codes->partitions; i++)
        any = any || tv_spill_blocks(ids->codes, i) > 0;
    bool found =
        !any || tv_workers_run(job->context, ids->codes->partitions, collect_repeats, ids, error);
    g_clear_pointer(&ids->codes, tv_spill_free);
    return found;
}

static bool spill_row_hashes(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                             GError **error)
{
    const TvJob *job = data;
    for (size_t i = 0; i < batch->rows; i++) {
        TvHash128 hash =
            tv_row_hash(job->steps->node, tv_batch_row(batch, i), &job->benches[worker].key);
        tv_code_spill_add(job->ids->codes, worker, code_of_hash(hash));
    }
    return tv_spill_check(job->ids->codes, error);
}

bool tv_root_ids_begin(TvJob *job, TvInputs *inputs, GError **error)
{
    const TvNode *root = job->steps->node;
    size_t memory = job->context->memory / 8;
    TvRootIds *ids = job->ids = g_new0(TvRootIds, 1);
    if (root->key_count > 0 && job->collection->check_key) {
        uint64_t likely_keys = 8 * root->table->estimated_rows + (1 << 16);
        ids->bitmap_size = MIN(MIN(likely_keys / 8, memory / 2), MOST_BITMAP_BYTES) & ~(size_t)7;
        ids->bitmap = tv_pages_new(ids->bitmap_size);
        ids->codes = tv_code_spill_new(job->context, memory);
    }
    if (root->key_count > 0)
        return true;
    if (root->table->estimated_rows < memory / BYTES_A_REMEMBERED_ROW) {
        /* Growing would happen in turn, with the other workers waiting. */
        tv_key_table_reserve(&ids->occurrences,
                             job->collection->completes ? 0 : root->table->estimated_rows);
        return true;
    }
    ids->only_repeated = true;
    ids->codes = tv_code_spill_new(job->context, memory);
    g_autoptr(TvScan) scan = inputs->scan(inputs, job->steps, error);
    return scan != NULL && tv_scan_visit(scan, job->context, spill_row_hashes, job, error) &&
           find_repeats(job, error);
}

/* Keys clash where the target would spell them alike, so all but numbers count as their text. */
static bool encode_key(const TvJob *job, const TvValue *row, TvBuffer *key)
{
    const TvStep *root = job->steps;
    key->length = 0;
    for (unsigned i = 0; i < root->node->key_count; i++) {
        const TvValue *value = tv_cell_value(job, &root->key_cells[i], row);
        if (value->kind == TV_NULL || value->kind == TV_JSON)
            return false;
        if (tv_kind_is_number(value->kind)) {
            tv_key_append(key, value);
            continue;
        }
        size_t start = key->length;
        tv_buffer_append_byte(key, '"');
        tv_value_append_text(key, value);
        tv_buffer_append(key, &(size_t){key->length - start}, sizeof(size_t));
    }
    if (job->layout->format == TV_FORMAT_COLUMNS) {
        key->length = 0;
        tv_columns_append_rowkey(root->node, row, key);
    }
    return key->length > 0;
}

static bool claim_bits(TvRootIds *ids, uint64_t word, uint64_t bits)
{
    return bits == 0 ||
           (atomic_fetch_or_explicit(&ids->bitmap[word], bits, memory_order_relaxed) & bits) == 0;
}

static bool keys_are_new(const TvJob *job, const TvBatch *batch, unsigned worker)
{
    TvRootIds *ids = job->ids;
    const TvNode *root = job->steps->node;
    TvBuffer *key = &job->benches[worker].key;
    bool is_text = job->layout->format == TV_FORMAT_COLUMNS;
    bool one_integer = root->key_count == 1 && root->key->type.kind == TV_INTEGER && !is_text;
    /* Neighbouring keys share a word of the bitmap, which is then touched once. */
    uint64_t word = 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        TvCode code = tv_code_of_integer(row[root->key->slot].integer);
        if (!tv_row_is_kept(root, row))
            continue;
        if (!one_integer || row[root->key->slot].kind != TV_INTEGER) {
            if (!encode_key(job, row, key))
                return false;
            code = is_text ? tv_code_of_bytes(key->data, key->length) : tv_code_of_key(key);
        }
        if (code.high != 0 || code.low / 8 >= ids->bitmap_size) {
            tv_code_spill_add(ids->codes, worker, code);
            continue;
        }
        uint64_t bit = UINT64_C(1) << code.low % 64;
        if (code.low / 64 != word || (bits & bit) != 0) {
            if (!claim_bits(ids, word, bits))
                return false;
            word = code.low / 64;
            bits = 0;
        }
        bits |= bit;
    }
    return claim_bits(ids, word, bits);
}

bool tv_root_ids_check(const TvJob *job, const TvBatch *batch, unsigned worker, GError **error)
{
    if (job->ids->codes == NULL)
        return true;
    if (!keys_are_new(job, batch, worker))
        return tv_refute_key(job->steps->node, error);
    return tv_spill_check(job->ids->codes, error);
}

bool tv_root_ids_finish(const TvJob *job, GError **error)
{
    if (job->ids->codes == NULL)
        return true;
    return find_repeats(job, error) &&
           (job->ids->occurrences.count == 0 || tv_refute_key(job->steps->node, error));
}

static uint32_t next_occurrence(TvRootIds *ids, TvHash128 row_hash)
{
    TvCode code = code_of_hash(row_hash);
    uint64_t hash = tv_code_hash(code);
    if (ids->only_repeated && tv_key_table_get(&ids->occurrences, code, hash) == 0)
        return 0;
    uint32_t *next = tv_key_table_put(&ids->occurrences, code, hash);
    uint32_t occurrence = MAX(*next, 1) - 1;
    *next = occurrence + 2;
    return occurrence;
}

void tv_root_ids_skip(const TvJob *job, const TvBatch *batch, unsigned worker)
{
    tv_key_table_reserve(&job->ids->occurrences, job->ids->only_repeated ? 0 : batch->rows);
    for (size_t i = 0; i < batch->rows; i++)
        next_occurrence(job->ids, tv_row_hash(job->steps->node, tv_batch_row(batch, i),
                                              &job->benches[worker].key));
}

void tv_root_ids_assign(const TvJob *job, const TvHash128 *hashes, TvRecord *const *records,
                        size_t count)
{
    TvKeyTable *table = &job->ids->occurrences;
    unsigned children = job->layout->format == TV_FORMAT_COLUMNS ? 0 : job->steps->child_count;
    size_t offset = tv_render_hashed_id_offset(job->layout->format);
    tv_key_table_reserve(table, job->ids->only_repeated ? 0 : count);
    for (size_t i = 0; i < count; i++) {
        TV_KEY_TABLE_PREFETCH(table, tv_code_hash(code_of_hash(hashes[MIN(i + AHEAD, count - 1)])));
        uint32_t occurrence = next_occurrence(job->ids, hashes[i]);
        tv_hashed_id(hashes[i], occurrence, (char *)(records[i]->children + children) + offset);
    }
}
