#include "check/world.h"

#include "base/hash.h"

/* A removed entry stays in place until the load ends, so that a walk can go on. */
enum { REMOVED = G_MAXINT };

static uint64_t bit(const TvEtlStore *store)
{
    return UINT64_C(1) << (store->number % 64);
}

static void reserve(TvWorld *world, unsigned count)
{
    if (count > world->capacity) {
        world->capacity = 2 * count;
        world->entries.at = g_renew(TvEntry, world->entries.at, world->capacity);
    }
}

static void append(TvWorld *world, TvEntry entry)
{
    reserve(world, world->entries.count + 1);
    world->entries.at[world->entries.count++] = entry;
}

static TvValue *copy_row(const TvValue *row, unsigned width, TvArena *arena)
{
    TvValue *copy = tv_arena_alloc(arena, width * sizeof *copy);
    for (unsigned i = 0; i < width; i++)
        copy[i] = tv_value_copy(row[i], arena);
    return copy;
}

static TvEntry make_entry(TvArena *arena, unsigned store, TvValue key, const TvValue *row,
                          unsigned width)
{
    return (TvEntry){.store = store,
                     .width = width,
                     .marked = true,
                     .key = tv_value_copy(key, arena),
                     .row = copy_row(row, width, arena)};
}

TvEntry *tv_entries_find(TvEntries entries, unsigned store, TvValue key)
{
    for (unsigned i = 0; i < entries.count; i++)
        if (entries.at[i].store == store && tv_value_is_identical(entries.at[i].key, key))
            return &entries.at[i];
    return NULL;
}

static TvPresence read_row(TvWorld *world, const TvEtlStore *store, TvValue key, TvValue *row,
                           bool marks)
{
    world->footprint.read |= bit(store);
    TvEntry *entry = tv_entries_find(world->entries, store->number, key);
    if (entry == NULL)
        return TV_ROW_ABSENT;
    memcpy(row, entry->row, entry->width * sizeof *row);
    TvPresence presence = entry->marked ? TV_ROW_MARKED : TV_ROW_UNMARKED;
    entry->marked |= marks;
    return presence;
}

static TvPresence get(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row)
{
    return read_row((TvWorld *)state, store, key, row, false);
}

static TvWorld *write_to(TvEtlState *state, const TvEtlStore *store)
{
    TvWorld *world = (TvWorld *)state;
    world->footprint.written |= bit(store);
    return world;
}

static TvPresence visit(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row)
{
    return read_row(write_to(state, store), store, key, row, true);
}

void tv_world_put(TvWorld *world, unsigned store, TvValue key, const TvValue *row, unsigned width)
{
    TvEntry made = make_entry(&world->arena, store, key, row, width);
    TvEntry *entry = tv_entries_find(world->entries, store, key);
    if (entry != NULL)
        *entry = made;
    else
        append(world, made);
}

static void put(TvEtlState *state, const TvEtlStore *store, TvValue key, const TvValue *row)
{
    tv_world_put(write_to(state, store), store->number, key, row, store->shape->column_count);
}

static void remove_key(TvEtlState *state, const TvEtlStore *store, TvValue key)
{
    TvEntry *entry = tv_entries_find(write_to(state, store)->entries, store->number, key);
    if (entry != NULL)
        entry->store = REMOVED;
}

static bool walk(TvEtlState *state, const TvEtlStore *store, bool only_unmarked,
                 TvRowVisitor visitor, void *data, GError **error)
{
    TvWorld *world = (TvWorld *)state;
    world->footprint.read |= bit(store);
    for (unsigned i = 0; i < world->entries.count; i++) {
        const TvEntry *entry = &world->entries.at[i];
        if (entry->store == store->number && !(only_unmarked && entry->marked) &&
            !visitor(data, entry->key, entry->row, error))
            return false;
    }
    return true;
}

static void expect(TvEtlState *state G_GNUC_UNUSED, const TvEtlStore *store G_GNUC_UNUSED,
                   const TvValue *keys G_GNUC_UNUSED, size_t stride G_GNUC_UNUSED,
                   size_t count G_GNUC_UNUSED)
{
}

static void insert(TvEtlState *state, const TvEtlStore *store, const TvValue *row)
{
    TvWorld *world = write_to(state, store);
    append(world,
           make_entry(&world->arena, store->number, tv_null(), row, store->shape->column_count));
}

static bool emit(TvEtlState *state, const TvEtlStore *queue, TvBatch *rows,
                 GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; i < rows->rows; i++)
        insert(state, queue, tv_batch_row(rows, i));
    return true;
}

static TvEntry *match(TvWorld *world, const TvEtlStore *table, const TvValue *row)
{
    TvColumns key = table->shape->key;
    TV_EACH_ENTRY(entry, world->entries, table->number)
    {
        unsigned same = 0;
        while (same < key.count &&
               tv_value_is_identical(entry->row[key.at[same]], row[key.at[same]]))
            same++;
        if (same == key.count && !entry->marked)
            return (TvEntry *)entry;
    }
    return NULL;
}

static void amend(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                  const TvColumns *columns)
{
    TvWorld *world = write_to(state, table);
    TvEntry *entry = match(world, table, row);
    if (entry == NULL)
        return;
    TvValue *amended = copy_row(entry->row, entry->width, &world->arena);
    for (unsigned i = 0; i < columns->count; i++)
        amended[columns->at[i]] = tv_value_copy(row[columns->at[i]], &world->arena);
    *entry = (TvEntry){.store = entry->store, .width = entry->width, .row = amended};
}

static void erase(TvEtlState *state, const TvEtlStore *table, const TvValue *row)
{
    TvEntry *entry = match(write_to(state, table), table, row);
    if (entry != NULL)
        entry->store = REMOVED;
}

static void archive(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                    const TvEtlStore *history)
{
    TvWorld *world = write_to(state, table);
    const TvEntry *entry = match(world, table, row);
    if (entry == NULL)
        return;
    TvValue *past = copy_row(entry->row, entry->width, &world->arena);
    past[entry->width - 1] = row[entry->width - 1];
    insert(state, history, past);
}

void tv_world_init(TvWorld *world, const TvEtl *etl)
{
    *world = (TvWorld){.state = {.get = get,
                                 .visit = visit,
                                 .put = put,
                                 .remove = remove_key,
                                 .walk = walk,
                                 .expect = expect,
                                 .emit = emit,
                                 .insert = insert,
                                 .amend = amend,
                                 .erase = erase,
                                 .archive = archive},
                       .etl = etl};
}

void tv_world_clear(TvWorld *world)
{
    g_free(world->entries.at);
    tv_arena_clear(&world->arena);
}

void tv_world_begin(TvWorld *world, TvEntries start)
{
    tv_arena_reset(&world->arena);
    reserve(world, start.count);
    if (start.count > 0)
        memcpy(world->entries.at, start.at, start.count * sizeof *start.at);
    world->entries.count = start.count;
}

void tv_world_give(TvWorld *world, const TvEtlStore *queue, const TvValue *row)
{
    append(world,
           (TvEntry){.store = queue->number, .width = queue->shape->column_count, .row = row});
}

TvBatch tv_entries_batch(TvEntries entries, const TvEtlStore *store, TvArena *arena)
{
    TvBatch batch = {.width = store->shape->column_count};
    size_t size = batch.width * sizeof(TvValue);
    batch.values = (TvValue *)tv_arena_reserve(arena, entries.count * size);
    TV_EACH_ENTRY(entry, entries, store->number)
    {
        memcpy(tv_batch_row(&batch, batch.rows++), entry->row, size);
    }
    tv_arena_commit(arena, (char *)tv_batch_row(&batch, batch.rows));
    return batch;
}

TvBatch tv_world_take(TvWorld *world, const TvEtlStore *queue, TvArena *arena)
{
    TvBatch batch = tv_entries_batch(world->entries, queue, arena);
    world->footprint.read |= bit(queue);
    for (unsigned i = 0; batch.rows > 0 && i < world->entries.count; i++)
        if (world->entries.at[i].store == queue->number)
            world->entries.at[i].store = REMOVED;
    while (world->entries.count > 0 && world->entries.at[world->entries.count - 1].store == REMOVED)
        world->entries.count--;
    return batch;
}

bool tv_world_end(TvWorld *world)
{
    const GPtrArray *stores = world->etl->stores;
    unsigned count = 0;
    bool drained = true;
    for (unsigned i = 0; i < world->entries.count; i++) {
        TvEntry *entry = &world->entries.at[i];
        TvStoreKind kind = entry->store < stores->len
                               ? ((const TvEtlStore *)stores->pdata[entry->store])->kind
                               : TV_STORE_KEPT;
        drained &= kind != TV_STORE_QUEUE;
        entry->marked = false;
        if (entry->store != REMOVED && (kind == TV_STORE_KEPT || kind == TV_STORE_TABLE))
            world->entries.at[count++] = *entry;
    }
    world->entries.count = count;
    return drained;
}

TvEntries tv_world_keep(const TvWorld *world, TvArena *arena)
{
    TvEntries kept = {tv_arena_alloc(arena, world->entries.count * sizeof(TvEntry)),
                      world->entries.count};
    for (unsigned i = 0; i < kept.count; i++) {
        TvEntry entry = world->entries.at[i];
        if (!entry.lasting) {
            entry.key = tv_value_copy(entry.key, arena);
            entry.row = copy_row(entry.row, entry.width, arena);
            entry.lasting = true;
        }
        kept.at[i] = entry;
    }
    return kept;
}

static uint64_t mix(uint64_t hash, TvValue value)
{
    hash = hash * 31 + value.kind;
    if (tv_kind_has_bytes(value.kind))
        return tv_hash_bytes(value.bytes, value.length, hash);
    return value.kind == TV_NULL ? hash : tv_hash_integer(hash) + (uint64_t)value.integer;
}

uint64_t tv_entry_hash(TvEntry *entry)
{
    if (entry->hash == 0) {
        uint64_t hash = mix(entry->store + 1, entry->key);
        for (unsigned i = 0; i < entry->width; i++)
            hash = mix(hash, entry->row[i]);
        entry->hash = tv_hash_integer(hash);
    }
    return entry->hash;
}

uint64_t tv_entries_hash(TvEntries entries)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < entries.count; i++)
        hash += tv_entry_hash(&entries.at[i]);
    return hash;
}
