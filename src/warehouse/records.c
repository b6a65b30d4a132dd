/* A record is a byte of flags, its size, and then its key and its row, packed. It never moves. A
 * slot holds its address below 16 bits of its hash. */
#include "warehouse/records.h"

#include "base/hash.h"
#include "model/packed_row.h"

/* Only REMOVED is ever stored. */
enum { REMOVED = 1, REPLACED = 2, MARKED = 4, CHANGED = 8 };
enum { LONG_SIZE = 255, ADDRESS_BITS = 48, FETCHED_AHEAD = 64 };

enum { WALKED_AHEAD = 4096, VISITS_BETWEEN_EVICTIONS = 1 << 15, MOST_TRUST = 4, MOST_PADDING = 8 };
/* In place of a value's kind: the value before it again, as often as the high bits say. */
enum { REPEAT = 15, MOST_REPEATS = 15 };

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define FIRST_CHUNK ((size_t)64 << 10)
#define LARGE_CHUNK ((size_t)8 << 20)
#define BLOCK_SIZE ((size_t)1000 << 10)

static char *allocate(TvRecords *records, size_t size)
{
    GArray *chunks = records->chunks;
    TvRecordChunk *last =
        chunks->len > 0 ? &g_array_index(chunks, TvRecordChunk, chunks->len - 1) : NULL;
    if (G_LIKELY(last != NULL && last->used + size + TV_BUFFER_SLACK <= last->size)) {
        last->used += size;
        return last->start + last->used - size;
    }
    TvRecordChunk chunk = {.used = size,
                           .size = last != NULL ? MIN(4 * last->size, LARGE_CHUNK) : FIRST_CHUNK};
    while (chunk.size < size + TV_BUFFER_SLACK)
        chunk.size *= 2;
    tv_record_pool_take(records->pool, &chunk);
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
    return (TvRecords){pool, width, g_array_new(FALSE, FALSE, sizeof(TvRecordChunk))};
}

void tv_records_clear(TvRecords *records)
{
    for (unsigned i = 0; records->chunks != NULL && i < records->chunks->len; i++)
        tv_record_pool_give_back(records->pool, &g_array_index(records->chunks, TvRecordChunk, i));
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

static void pack(TvBuffer *out, const TvValue *row, size_t width)
{
    size_t packed = 0;
    for (size_t next = 1; next < width;) {
        unsigned repeats = 0;
        while (next + repeats < width && repeats < MOST_REPEATS &&
               !tv_kind_has_bytes(row[next - 1].kind) &&
               tv_value_is_identical(row[next + repeats], row[next - 1]))
            repeats++;
        if (repeats > 0) {
            tv_row_pack(out, row + packed, next - packed);
            tv_buffer_append_byte(out, (char)(repeats << 4 | REPEAT));
            packed = next + repeats;
        }
        next += MAX(repeats, 1);
    }
    tv_row_pack(out, row + packed, width - packed);
}

static inline void unpack(const char *packed, TvValue *row, size_t width)
{
    TvValue last = tv_null();
    for (const TvValue *end = row + width; row < end;) {
        if ((*packed & 15) != REPEAT) {
            packed = tv_value_unpack(packed, &last);
            *row++ = last;
            continue;
        }
        for (unsigned repeats = (uint8_t)*packed++ >> 4; repeats > 0 && row < end; repeats--)
            *row++ = last;
    }
}

/* Returns where the row starts, or NULL if the record has another key. */
static inline const char *match_key(const char *record, TvValue key)
{
    TvValue found;
    const char *row = read_key(record, &found);
    return tv_value_is_identical(found, key) ? row : NULL;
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

/* The key's slot, or the empty one that it would take. */
static inline uint64_t *find(TvRecords *records, TvValue key, uint64_t hash)
{
    records->searched++;
    for (size_t at = hash;;) {
        uint64_t *slot = probe(records, hash, &at);
        if (*slot == 0 || match_key(record_in(*slot), key) != NULL)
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

static void index_chunk(TvRecords *records, const TvRecordChunk *chunk)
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
        for (size_t i = 0; i < count; i++)
            occupy(records, find(records, keys[i], hashes[i]), group[i], hashes[i]);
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
        index_chunk(records, &g_array_index(records->chunks, TvRecordChunk, i));
        if (i % TV_CHUNKS_BETWEEN_EVICTIONS == 0)
            tv_record_pool_evict(records->pool);
    }
}

/* The zeros after a chunk's last record have no size. */
static inline char *look_up(TvRecords *records, TvValue key)
{
    char *guess = records->guess;
    bool is_right = records->trust > 0 && guess[1] != 0 && match_key(guess, key) != NULL;
    char *record =
        is_right && !(*guess & REPLACED) ? guess : record_in(*find(records, key, hash_of(key)));
    records->guessed += is_right;
    if (record == NULL)
        return NULL;
    if (is_right || record == guess) {
        records->trust = MOST_TRUST;
        records->guess = after(guess);
        return record;
    }
    size_t size = 0;
    records->trust -= records->trust > 0;
    records->guess = body_of(record, &size);
    records->guess += size;
    return record;
}

TvPresence tv_records_get(TvRecords *records, TvValue key, TvValue *row, bool marks)
{
    char *record = records->live > 0 ? look_up(records, key) : NULL;
    if (record == NULL || (*record & REMOVED))
        return TV_ROW_ABSENT;
    unpack(read_key(record, &key), row, records->width);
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
    pack(packed, row, records->width);
    if (G_UNLIKELY(records->keys >= records->capacity / 4 * 3))
        index_with_room_for(records, records->keys);
    uint64_t hash = hash_of(key);
    uint64_t *slot = find(records, key, hash);
    char *old = record_in(*slot);
    size_t size = 0;
    char *body = old != NULL && !(*old & REMOVED) ? body_of(old, &size) : NULL;
    bool fits = body != NULL && size >= packed->length && size <= packed->length + MOST_PADDING;
    while (fits && packed->length < size)
        tv_buffer_append_byte(packed, 0);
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
    char *record = records->live > 0 ? record_in(*find(records, key, hash_of(key))) : NULL;
    if (record == NULL || (*record & REMOVED))
        return;
    records->changed += !(*record & CHANGED);
    records->live--;
    *record |= REMOVED | CHANGED;
}

void tv_records_expect(TvRecords *records, const TvValue *keys, size_t stride, size_t count)
{
    enum { GROUP = 64, SMALL_RECORD = 32, FITS_IN_CACHE = 1 << 14, GUESSES_A_SEARCH = 8 };
    bool pays = records->capacity > FITS_IN_CACHE &&
                records->guessed <= GUESSES_A_SEARCH * records->searched;
    records->guessed = records->searched = 0;
    for (size_t first = 0; pays && first < count; first += GROUP) {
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
    size_t last_used =
        count > 0 ? g_array_index(records->chunks, TvRecordChunk, count - 1).used : 0;
    for (unsigned i = 0; i < count; i++) {
        TvRecordChunk chunk = g_array_index(records->chunks, TvRecordChunk, i);
        const char *end = chunk.start + (i + 1 < count ? chunk.used : last_used);
        size_t visited = 0;
        for (const char *record = chunk.start; record < end; record = after(record)) {
            if (*record & skipped)
                continue;
            if (!visit(data, record, error))
                return false;
            /* A visitor brings in the pages of other stores. */
            if (++visited % VISITS_BETWEEN_EVICTIONS == 0)
                tv_record_pool_evict(records->pool);
        }
        if (chunk.is_mapped)
            tv_record_pool_evict(records->pool);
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
    unpack(read_key(record, &key), walk->row, walk->width);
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
