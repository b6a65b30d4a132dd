/* A record is a byte of flags, its size, and then its key and its row, packed. It never moves. A
 * slot holds its address below 16 bits of its hash. */
#include "warehouse/records.h"

#include "base/file.h"
#include "base/hash.h"
#include "model/packed_row.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only REMOVED is ever stored. */
enum { REMOVED = 1, REPLACED = 2, MARKED = 4, CHANGED = 8 };
enum { LONG_SIZE = 255, ADDRESS_BITS = 48, FETCHED_AHEAD = 64, CHUNKS_BETWEEN_EVICTIONS = 2 };

enum { WALKED_AHEAD = 4096 };

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define FIRST_CHUNK ((size_t)64 << 10)
#define LARGE_CHUNK ((size_t)8 << 20)
#define BLOCK_SIZE ((size_t)1000 << 10)

typedef struct {
    char *start;
    size_t used;
    size_t size;
    bool is_mapped;
} Chunk;

TvRecordPool tv_record_pool_new(size_t limit)
{
    return (TvRecordPool){
        .limit = limit, .file = -1, .mapped = g_ptr_array_new_with_free_func(g_free)};
}

void tv_record_pool_clear(TvRecordPool *pool)
{
    for (unsigned i = 0; i < pool->mapped->len; i++)
        munmap(((Chunk *)pool->mapped->pdata[i])->start, ((Chunk *)pool->mapped->pdata[i])->size);
    if (pool->file >= 0)
        close(pool->file);
    g_ptr_array_unref(pool->mapped);
    g_clear_error(&pool->error);
}

/* The pages stay in the file, and come back when they are next touched. */
static void evict(const TvRecordPool *pool)
{
    for (unsigned i = 0; i < pool->mapped->len; i++) {
        const Chunk *chunk = pool->mapped->pdata[i];
        madvise(chunk->start, chunk->size, MADV_DONTNEED);
    }
}

static void evict_now(TvRecordPool *pool)
{
    g_mutex_lock(&pool->lock);
    evict(pool);
    g_mutex_unlock(&pool->lock);
}

bool tv_record_pool_check(TvRecordPool *pool, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    if (pool->error != NULL)
        g_propagate_error(error, g_error_copy(pool->error));
    return pool->error == NULL;
}

static bool map_chunk(TvRecordPool *pool, Chunk *chunk)
{
    if (pool->file < 0)
        pool->file = tv_file_temporary(&pool->error);
    if (pool->file < 0)
        return false;
    errno = posix_fallocate(pool->file, (off_t)pool->file_size, (off_t)chunk->size);
    chunk->start = errno != 0 ? MAP_FAILED
                              : mmap(NULL, chunk->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     pool->file, (off_t)pool->file_size);
    if (chunk->start == MAP_FAILED)
        return tv_fail_errno(&pool->error, "could not grow a temporary file");
    if (pool->mapped->len % CHUNKS_BETWEEN_EVICTIONS == 0)
        evict(pool);
    pool->file_size += chunk->size;
    g_ptr_array_add(pool->mapped, g_memdup2(chunk, sizeof *chunk));
    return true;
}

static char *allocate(TvRecords *records, size_t size)
{
    GArray *chunks = records->chunks;
    Chunk *last = chunks->len > 0 ? &g_array_index(chunks, Chunk, chunks->len - 1) : NULL;
    if (G_LIKELY(last != NULL && last->used + size + TV_BUFFER_SLACK <= last->size)) {
        last->used += size;
        return last->start + last->used - size;
    }
    TvRecordPool *pool = records->pool;
    Chunk chunk = {.used = size,
                   .size = last != NULL ? MIN(4 * last->size, LARGE_CHUNK) : FIRST_CHUNK};
    while (chunk.size < size + TV_BUFFER_SLACK)
        chunk.size *= 2;
    g_mutex_lock(&pool->lock);
    chunk.is_mapped =
        pool->held + chunk.size > pool->limit && pool->error == NULL && map_chunk(pool, &chunk);
    g_mutex_unlock(&pool->lock);
    if (!chunk.is_mapped) {
        chunk.start = tv_pages_new(chunk.size);
        pool->held += chunk.size;
    }
    g_array_append_val(chunks, chunk);
    return chunk.start;
}

static void resize_slots(TvRecords *records, size_t capacity)
{
    tv_pages_free(records->slots, records->capacity * sizeof(uint64_t));
    records->pool->held += (capacity - records->capacity) * sizeof(uint64_t);
    records->slots = capacity > 0 ? tv_pages_new(capacity * sizeof(uint64_t)) : NULL;
    records->capacity = capacity;
}

TvRecords tv_records_new(TvRecordPool *pool, size_t width)
{
    return (TvRecords){pool, width, g_array_new(FALSE, FALSE, sizeof(Chunk))};
}

void tv_records_clear(TvRecords *records)
{
    for (unsigned i = 0; records->chunks != NULL && i < records->chunks->len; i++) {
        const Chunk *chunk = &g_array_index(records->chunks, Chunk, i);
        if (chunk->is_mapped)
            continue;
        tv_pages_free(chunk->start, chunk->size);
        records->pool->held -= chunk->size;
    }
    if (records->chunks != NULL)
        resize_slots(records, 0);
    g_clear_pointer(&records->chunks, g_array_unref);
    tv_buffer_clear(&records->packed);
}

static inline char *body_of(const char *record, size_t *size)
{
    uint32_t length = (uint8_t)record[1];
    if (G_LIKELY(length != LONG_SIZE)) {
        *size = length;
        return (char *)record + 2;
    }
    memcpy(&length, record + 2, sizeof length);
    *size = length;
    return (char *)record + 2 + sizeof length;
}

/* Each step of a walk depends on the last, so the processor cannot fetch ahead by itself. */
static inline char *after(const char *record)
{
    size_t size = 0;
    __builtin_prefetch(record + WALKED_AHEAD);
    char *body = body_of(record, &size);
    return body + size;
}

/* Returns where the row starts. */
static inline const char *read_key(const char *record, TvValue *key)
{
    size_t size = 0;
    return tv_value_unpack(body_of(record, &size), key);
}

static inline uint64_t hash_of(TvValue key)
{
    return key.kind == TV_TEXT ? tv_hash_bytes(key.bytes, key.length, 0)
                               : tv_hash_integer((uint64_t)key.integer);
}

static inline char *record_in(uint64_t slot)
{
    return (char *)(uintptr_t)(slot & ADDRESS_MASK); // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t slot_for(const char *record, uint64_t hash)
{
    return (hash & ~ADDRESS_MASK) | (uintptr_t)record;
}

/* The next slot from `*at` on that is empty or has the hash's high bits. */
static inline uint64_t *probe(const TvRecords *records, uint64_t hash, size_t *at)
{
    for (;;) {
        uint64_t *slot = &records->slots[(*at)++ & (records->capacity - 1)];
        if (*slot == 0 || (*slot ^ hash) >> ADDRESS_BITS == 0)
            return slot;
    }
}

/* The key's slot, or the empty one that it would take. `row` is where its row starts. */
static inline uint64_t *find(const TvRecords *records, TvValue key, uint64_t hash, const char **row)
{
    for (size_t at = hash;;) {
        uint64_t *slot = probe(records, hash, &at);
        if (*slot == 0)
            return slot;
        TvValue found;
        *row = read_key(record_in(*slot), &found);
        if (found.kind == key.kind &&
            (key.kind != TV_TEXT
                 ? found.integer == key.integer
                 : found.length == key.length &&
                       (key.length == 0 || memcmp(found.bytes, key.bytes, key.length) == 0)))
            return slot;
    }
}

static void occupy(TvRecords *records, uint64_t *slot, const char *record, uint64_t hash)
{
    char *old = record_in(*slot);
    if (old != NULL) {
        records->live -= !(*old & REMOVED);
        *old |= REPLACED;
    }
    records->keys += old == NULL;
    records->live += !(*record & REMOVED);
    *slot = slot_for(record, hash);
}

static void index_chunk(TvRecords *records, const Chunk *chunk)
{
    const char *next = chunk->start;
    while (next < chunk->start + chunk->used) {
        const char *group[FETCHED_AHEAD];
        TvValue keys[FETCHED_AHEAD];
        uint64_t hashes[FETCHED_AHEAD];
        size_t count = 0;
        for (; count < FETCHED_AHEAD && next < chunk->start + chunk->used; next = after(next)) {
            if (*next & REPLACED)
                continue;
            group[count] = next;
            read_key(next, &keys[count]);
            hashes[count] = hash_of(keys[count]);
            __builtin_prefetch(&records->slots[hashes[count++] & (records->capacity - 1)]);
        }
        const char *row = NULL;
        for (size_t i = 0; i < count; i++)
            occupy(records, find(records, keys[i], hashes[i], &row), group[i], hashes[i]);
    }
}

static void index_with_room_for(TvRecords *records, size_t keys)
{
    size_t capacity = 64;
    while (capacity / 4 * 3 <= keys)
        capacity *= 2;
    resize_slots(records, capacity);
    records->keys = records->live = 0;
    for (unsigned i = 0; i < records->chunks->len; i++) {
        index_chunk(records, &g_array_index(records->chunks, Chunk, i));
        if (i % CHUNKS_BETWEEN_EVICTIONS == 0)
            evict_now(records->pool);
    }
}

TvPresence tv_records_get(TvRecords *records, TvValue key, TvValue *row, bool marks)
{
    if (records->live == 0)
        return TV_ROW_ABSENT;
    const char *packed = NULL;
    char *record = record_in(*find(records, key, hash_of(key), &packed));
    if (record == NULL || (*record & REMOVED))
        return TV_ROW_ABSENT;
    tv_row_unpack(packed, row, records->width);
    TvPresence presence = *record & MARKED ? TV_ROW_MARKED : TV_ROW_UNMARKED;
    if (marks)
        *record |= MARKED;
    return presence;
}

static char *append(TvRecords *records, const char *body, size_t size)
{
    bool is_long = size >= LONG_SIZE;
    uint32_t length = (uint32_t)size;
    char *record = allocate(records, 2 + (is_long ? sizeof length : 0) + size);
    record[0] = MARKED | CHANGED;
    record[1] = (char)MIN(size, LONG_SIZE);
    memcpy(is_long ? mempcpy(record + 2, &length, sizeof length) : record + 2, body, size);
    return record;
}

void tv_records_put(TvRecords *records, TvValue key, const TvValue *row)
{
    TvBuffer *packed = &records->packed;
    packed->length = 0;
    tv_row_pack(packed, &key, 1);
    tv_row_pack(packed, row, records->width);
    if (G_UNLIKELY(records->keys >= records->capacity / 4 * 3))
        index_with_room_for(records, records->keys);
    uint64_t hash = hash_of(key);
    const char *unused = NULL;
    uint64_t *slot = find(records, key, hash, &unused);
    char *old = record_in(*slot);
    size_t size = 0;
    char *body = old != NULL && !(*old & REMOVED) ? body_of(old, &size) : NULL;
    bool fits = body != NULL && size == packed->length;
    if (fits && !(*old & CHANGED) && memcmp(body, packed->data, size) == 0) {
        *old |= MARKED;
        return;
    }
    records->changed += old == NULL || !(*old & CHANGED);
    if (fits) {
        memcpy(body, packed->data, size);
        *old |= MARKED | CHANGED;
    } else {
        occupy(records, slot, append(records, packed->data, packed->length), hash);
    }
}

void tv_records_remove(TvRecords *records, TvValue key)
{
    const char *unused = NULL;
    char *record = records->live > 0 ? record_in(*find(records, key, hash_of(key), &unused)) : NULL;
    if (record == NULL || (*record & REMOVED))
        return;
    records->changed += !(*record & CHANGED);
    records->live--;
    *record |= REMOVED | CHANGED;
}

void tv_records_expect(const TvRecords *records, const TvValue *keys, size_t stride, size_t count)
{
    enum { GROUP = 64, SMALL_RECORD = 32, FITS_IN_CACHE = 1 << 14 };
    for (size_t first = 0; records->capacity > FITS_IN_CACHE && first < count; first += GROUP) {
        uint64_t hashes[GROUP];
        size_t size = MIN(GROUP, count - first);
        for (size_t i = 0; i < size; i++) {
            hashes[i] = hash_of(keys[(first + i) * stride]);
            __builtin_prefetch(&records->slots[hashes[i] & (records->capacity - 1)]);
        }
        for (size_t i = 0; i < size; i++) {
            size_t at = hashes[i];
            const char *record = record_in(*probe(records, hashes[i], &at));
            if (record == NULL)
                continue;
            __builtin_prefetch(record);
            __builtin_prefetch(record + SMALL_RECORD);
        }
    }
}

typedef bool (*RecordVisitor)(void *data, const char *record, GError **error);

/* Visits the records that were there at the start and have none of the flags `skipped`. */
static bool each_record(const TvRecords *records, int skipped, RecordVisitor visit, void *data,
                        GError **error)
{
    unsigned count = records->chunks->len;
    size_t last_used = count > 0 ? g_array_index(records->chunks, Chunk, count - 1).used : 0;
    for (unsigned i = 0; i < count; i++) {
        Chunk chunk = g_array_index(records->chunks, Chunk, i);
        const char *end = chunk.start + (i + 1 < count ? chunk.used : last_used);
        for (const char *record = chunk.start; record < end; record = after(record))
            if (!(*record & skipped) && !visit(data, record, error))
                return false;
        if (chunk.is_mapped)
            evict_now(records->pool);
    }
    return true;
}

typedef struct {
    TvRowVisitor visitor;
    void *data;
    TvValue *row;
    size_t width;
} Walk;

static bool visit_row(void *data, const char *record, GError **error)
{
    const Walk *walk = data;
    TvValue key;
    tv_row_unpack(read_key(record, &key), walk->row, walk->width);
    return walk->visitor(walk->data, key, walk->row, error);
}

bool tv_records_walk(TvRecords *records, bool only_unmarked, TvRowVisitor visitor, void *data,
                     GError **error)
{
    g_autofree TvValue *row = g_new(TvValue, records->width);
    return each_record(records, REMOVED | REPLACED | (only_unmarked ? MARKED : 0), visit_row,
                       &(Walk){visitor, data, row, records->width}, error);
}

void tv_records_add_block(TvRecords *records, const char *block, size_t size)
{
    memcpy(allocate(records, size), block, size);
    for (const char *record = block; record < block + size; record = after(record))
        records->stored++;
}

void tv_records_index(TvRecords *records)
{
    index_with_room_for(records, records->stored);
}

typedef struct {
    bool only_changed;
    TvBlockWriter write;
    void *data;
    TvBuffer block;
} Saving;

static bool write_block(Saving *saving, GError **error)
{
    size_t size = saving->block.length;
    saving->block.length = 0;
    return size == 0 || saving->write(saving->data, saving->block.data, size, error);
}

static bool save_record(void *data, const char *record, GError **error)
{
    Saving *saving = data;
    if (saving->only_changed && !(*record & CHANGED))
        return true;
    size_t size = (size_t)(after(record) - record);
    char *copy = memcpy(tv_buffer_extend(&saving->block, size), record, size);
    *copy &= REMOVED;
    return saving->block.length < BLOCK_SIZE || write_block(saving, error);
}

bool tv_records_save(const TvRecords *records, bool only_changed, TvBlockWriter write, void *data,
                     GError **error)
{
    Saving saving = {only_changed, write, data};
    bool done = each_record(records, REPLACED | (only_changed ? 0 : REMOVED), save_record, &saving,
                            error) &&
                write_block(&saving, error);
    tv_buffer_clear(&saving.block);
    return done;
}
