#include "design/sample.h"

#include "base/hash.h"
#include "model/key.h"

enum { MOST_ROWS = 20000, MOST_HASHED_BYTES = 256 };
/* A record is these, then a hash for each column, in which 0 is NULL. */
enum { TICKET, BYTES, FIRST_HASH };

static size_t record_size(const TvSample *sample)
{
    return (FIRST_HASH + sample->width) * sizeof(uint32_t);
}

static uint32_t *record_at(const TvSample *sample, size_t row)
{
    return (uint32_t *)(void *)(sample->records.data + row * record_size(sample));
}

static bool is_drawn(const TvSample *sample, uint32_t ticket)
{
    return (ticket & ((UINT64_C(1) << sample->halvings) - 1)) == 0;
}

static void halve(TvSample *sample)
{
    sample->halvings++;
    size_t kept = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (is_drawn(sample, record_at(sample, i)[TICKET]))
            memmove(record_at(sample, kept++), record_at(sample, i), record_size(sample));
    sample->count = kept;
    sample->records.length = kept * record_size(sample);
}

static uint32_t hash_value(TvValue value, TvBuffer *key)
{
    if (value.kind == TV_NULL)
        return 0;
    if (value.kind != TV_DECIMAL && tv_kind_has_bytes(value.kind))
        return (uint32_t)tv_hash_bytes(value.bytes, MIN(value.length, MOST_HASHED_BYTES), 0) | 1;
    key->length = 0;
    tv_key_append(key, &value);
    return (uint32_t)tv_hash_bytes(key->data, key->length, 0) | 1;
}

int tv_sample_offer(TvSample *sample, uint64_t place, const TvValue *row, size_t bytes)
{
    uint32_t ticket = (uint32_t)tv_hash_integer(place + 1);
    sample->offered++;
    if (!is_drawn(sample, ticket))
        return -1;
    uint32_t *record = tv_buffer_extend(&sample->records, record_size(sample));
    sample->count++;
    record[TICKET] = ticket;
    record[BYTES] = (uint32_t)MIN(bytes, UINT32_MAX);
    for (unsigned i = 0; i < sample->width; i++)
        record[FIRST_HASH + i] = hash_value(row[i], &sample->key);
    while (sample->count > MOST_ROWS)
        halve(sample);
    return __builtin_ctzll(ticket | UINT64_C(1) << (TV_SAMPLE_LEVELS - 1));
}

static int compare_records(const void *left, const void *right, void *sample)
{
    return memcmp(left, right, record_size(sample));
}

void tv_sample_sort(TvSample *sample)
{
    if (sample->count > 0)
        g_qsort_with_data(sample->records.data, (int)sample->count, record_size(sample),
                          compare_records, sample);
}

void tv_sample_clear(TvSample *sample)
{
    tv_buffer_clear(&sample->records);
    tv_buffer_clear(&sample->key);
}

double tv_sample_bytes(const TvSample *sample, size_t row)
{
    return record_at(sample, row)[BYTES];
}

/* NULL where any of the values is. */
static void *key_at(const TvSample *sample, size_t row, TvColumns columns)
{
    uint64_t key = 0;
    for (unsigned i = 0; i < columns.count; i++) {
        uint32_t hash = record_at(sample, row)[FIRST_HASH + columns.at[i]];
        if (hash == 0)
            return NULL;
        key = tv_hash_integer(key + hash);
    }
    return GSIZE_TO_POINTER(key);
}

/* Haas and Stokes's estimator, from how many values were seen only once. */
double tv_sample_distinct(const TvSample *sample, TvColumns columns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < sample->count; i++)
        if (!g_hash_table_add(seen, key_at(sample, i, columns)))
            g_hash_table_add(repeated, key_at(sample, i, columns));
    if (sample->count == 0)
        return 1;
    double count = (double)sample->count;
    double once = g_hash_table_size(seen) - g_hash_table_size(repeated);
    return count * g_hash_table_size(seen) /
           (count - once + once * count / (double)sample->offered);
}

int32_t *tv_sample_join(const TvSample *children, const TvSample *parents, const TvLink *link)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < parents->count; i++)
        g_hash_table_insert(positions, key_at(parents, i, link->target_columns),
                            GSIZE_TO_POINTER(i + 1));
    g_hash_table_remove(positions, NULL);
    int32_t *joined = g_new(int32_t, children->count + 1);
    for (size_t i = 0; i < children->count; i++)
        joined[i] =
            GPOINTER_TO_INT(g_hash_table_lookup(positions, key_at(children, i, link->columns))) - 1;
    return joined;
}
