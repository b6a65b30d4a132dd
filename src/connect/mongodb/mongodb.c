/* A MongoDB database as a target. A staged collection's name holds its run's, so that an insert
 * that outlives a killed run cannot reach the next run's data. */
#include "connect/chunk_feed.h"
#include "connect/index_spec.h"
#include "connect/mongodb/collection.h"
#include "connect/mongodb/loader.h"
#include "connect/mongodb/lock.h"

#define STAGED_PREFIX TV_TARGET_RESERVED "."
#define MANIFEST TV_TARGET_RESERVED
#define JOURNAL TV_TARGET_RESERVED "_journal"
#define MANIFEST_ID "manifest"

enum { CHUNK_BYTES = 256 << 10, WINDOW_BYTES = 16 << 20, PIECE_BYTES = 8 << 20 };
enum { LEAST_CONNECTIONS = 4, MOST_CONNECTIONS = 16 };
enum { LISTING_MICROS = G_USEC_PER_SEC };

typedef struct {
    char *name;
    char *staged_name;
    _Atomic uint64_t documents;
    bool is_created; /* or else its first insert creates it, beside the others */
} Staged;

typedef struct {
    TvStore store;
    TvMongo *mongo;
    TvMongoLock *lock;
    TvMongoLoader *loader; /* NULL until a collection is begun */
    GHashTable *staged;    /* name to Staged * */
    Staged *current;
    GPtrArray *pieces;   /* bson_t *: what the staged manifest's collection will hold */
    GHashTable *listing; /* as `tv_mongo_list` gave it, or NULL */
    int64_t listed_at;
} Database;

typedef struct {
    TvMongo *mongo;
    mongoc_cursor_t *cursor; /* NULL after its end */
    const char *name;
} Reading;

static char *staged_name(const char *run, const char *name)
{
    return g_strconcat(STAGED_PREFIX, run, ".", name, NULL);
}

static char *record_name(const TvStore *store, TvRecord record)
{
    if (record == TV_RECORD_STAGED)
        return staged_name(store->run, MANIFEST);
    return g_strdup(record == TV_RECORD_JOURNAL ? JOURNAL : MANIFEST);
}

/* A text too long for one document goes on in "2 of the ID", "3 of the ID" and so on. */
static char *piece_id(const char *id, unsigned piece)
{
    return piece == 1 ? g_strdup(id) : g_strdup_printf("%u of the %s", piece, id);
}

static void free_staged(void *data)
{
    Staged *staged = data;
    g_free(staged->name);
    g_free(staged->staged_name);
    g_free(staged);
}

static void forget_listing(Database *database)
{
    g_clear_pointer(&database->listing, g_hash_table_unref);
}

/* `description` is NULL for no such collection, and lasts until the next call. One list serves the
 * questions that come in a row. */
static bool describe(Database *database, const char *name, const bson_t **description,
                     GError **error)
{
    if (database->listing == NULL ||
        g_get_monotonic_time() - database->listed_at > LISTING_MICROS) {
        forget_listing(database);
        database->listing = tv_mongo_list(database->mongo, error);
        database->listed_at = g_get_monotonic_time();
    }
    *description = database->listing ? g_hash_table_lookup(database->listing, name) : NULL;
    return database->listing != NULL;
}

static bool mongodb_open(TvStore *store, const char *place, GError **error)
{
    Database *database = (Database *)store;
    database->staged = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_staged);
    database->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)bson_destroy);
    database->mongo = tv_mongo_connect(place, store->shown, store->context, error);
    if (database->mongo == NULL)
        return false;
    return store->mode != TV_TARGET_WRITE ||
           (database->lock = tv_mongo_lock_take(database->mongo, store, error)) != NULL;
}

static void mongodb_close(TvStore *store)
{
    Database *database = (Database *)store;
    g_clear_pointer(&database->loader, tv_mongo_loader_free);
    g_clear_pointer(&database->lock, tv_mongo_lock_release);
    g_clear_pointer(&database->mongo, tv_mongo_free);
    g_hash_table_unref(database->staged);
    g_ptr_array_unref(database->pieces);
    forget_listing(database);
}

static void mongodb_name_entries(G_GNUC_UNUSED TvStore *store, const char *collection,
                                 G_GNUC_UNUSED bool has_schema, GPtrArray *names)
{
    g_ptr_array_add(names, g_strdup(collection));
}

static bool mongodb_look(TvStore *store, const char *entry, TvEntryState *state, GError **error)
{
    TvMongo *mongo = ((Database *)store)->mongo;
    const bson_t *description = NULL;
    if (!describe((Database *)store, entry, &description, error))
        return false;
    if (description == NULL)
        return true;
    /* A sharded collection's heir would lie on one shard, and nobody would be told. */
    bool is_special = !g_str_equal(tv_bson_text(description, "type"), "collection");
    if (!is_special && !tv_mongo_is_sharded(mongo, entry, &is_special, error))
        return false;
    *state = is_special ? TV_ENTRY_IMMOVABLE : TV_ENTRY_PRESENT;
    return true;
}

static bool drop_staged(Database *database, const char *ending, GError **error)
{
    TvMongo *mongo = database->mongo;
    if (!tv_mongo_lock_check(database->lock, error))
        return false;
    bson_error_t cause;
    char **names = mongoc_database_get_collection_names_with_opts(mongo->database, NULL, &cause);
    bool dropped = names != NULL || tv_mongo_fail(mongo, &cause, error, "list the collections");
    for (size_t i = 0; names != NULL && dropped && names[i] != NULL; i++)
        if (g_str_has_prefix(names[i], STAGED_PREFIX) && g_str_has_suffix(names[i], ending))
            dropped = tv_mongo_drop(mongo, names[i], error);
    bson_strfreev(names);
    return dropped;
}

static bool mongodb_load(TvStore *store, TvRecord record, char **text, GError **error)
{
    Database *database = (Database *)store;
    /* A rename whose connection was lost may still be on its way to the server. */
    if (record == TV_RECORD_JOURNAL && store->mode == TV_TARGET_WRITE &&
        !drop_staged(database, "." MANIFEST, error))
        return false;
    g_autofree char *name = record_name(store, record);
    g_autoptr(GString) whole = g_string_new(NULL);
    for (unsigned piece = 1; whole->len >= (piece - 1) * (size_t)PIECE_BYTES; piece++) {
        g_autofree char *id = piece_id(MANIFEST_ID, piece);
        g_autoptr(bson_t) document = NULL;
        if (!tv_mongo_find(database->mongo, name, id, &document, error))
            return false;
        if (document == NULL)
            break;
        g_string_append(whole, tv_bson_text(document, "json"));
    }
    *text = whole->len > 0 ? g_strdup(whole->str) : NULL;
    return true;
}

static bool fill_from_cursor(void *source, TvBuffer *block, GError **error)
{
    Reading *reading = source;
    while (reading->cursor != NULL && block->length < TV_FEED_BYTES) {
        const bson_t *document = NULL;
        if (!tv_mongo_next(reading->mongo, reading->cursor, reading->name, &document, error))
            return false;
        if (document == NULL)
            reading->cursor = NULL;
        else
            tv_buffer_append(block, bson_get_data(document), document->len);
    }
    return true;
}

static bool finish_loading(Database *database, GError **error)
{
    return database->loader == NULL || tv_mongo_loader_wait(database->loader, error);
}

static bool mongodb_read(TvStore *store, const char *name, TvChunkVisitor visit, void *data,
                         bool *found, GError **error)
{
    Database *database = (Database *)store;
    g_autofree char *stored = store->is_staging ? staged_name(store->run, name) : g_strdup(name);
    const bson_t *description = NULL;
    if (!finish_loading(database, error) ||
        (!store->is_staging && !describe(database, name, &description, error)))
        return false;
    *found =
        store->is_staging ? g_hash_table_contains(database->staged, name) : description != NULL;
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(database->mongo->database, stored);
    g_autoptr(bson_t) all = bson_new();
    g_autoptr(mongoc_cursor_t) cursor =
        mongoc_collection_find_with_opts(collection, all, NULL, NULL);
    Reading reading = {database->mongo, cursor, name};
    return !*found || tv_chunk_feed(store->context, fill_from_cursor, &reading, visit, data, error);
}

static bool mongodb_discard(TvStore *store, GError **error)
{
    Database *database = (Database *)store;
    g_clear_pointer(&database->loader, tv_mongo_loader_free);
    g_hash_table_remove_all(database->staged);
    g_ptr_array_set_size(database->pieces, 0);
    forget_listing(database);
    return drop_staged(database, "", error);
}

static bool create_staged(Database *database, Staged *staged, const bson_t *old, GError **error)
{
    staged->is_created = true;
    return tv_mongo_create_like(database->mongo, staged->staged_name, staged->name, old,
                                !database->store.validators, error);
}

static bool has_options(const bson_t *description)
{
    bson_t options;
    return description != NULL && tv_bson_child(description, "options", &options) &&
           !bson_empty(&options);
}

static bool mongodb_begin(TvStore *store, const TvCollection *collection, GError **error)
{
    Database *database = (Database *)store;
    unsigned connections = CLAMP(store->context->threads, LEAST_CONNECTIONS, MOST_CONNECTIONS);
    size_t window = MIN(WINDOW_BYTES, store->context->memory / 16 / store->context->threads);
    if (database->loader == NULL && (database->loader = tv_mongo_loader_new(
                                         database->mongo, connections, window, error)) == NULL)
        return false;
    Staged *staged = database->current = g_new0(Staged, 1);
    staged->name = g_strdup(collection->name);
    staged->staged_name = staged_name(store->run, collection->name);
    g_hash_table_insert(database->staged, staged->name, staged);
    const bson_t *old = NULL;
    return store->mode == TV_TARGET_JOIN ||
           (describe(database, staged->name, &old, error) &&
            (!has_options(old) || create_staged(database, staged, old, error)));
}

static bool mongodb_write(TvStore *store, const TvChunk *chunk, G_GNUC_UNUSED unsigned worker,
                          GError **error)
{
    Database *database = (Database *)store;
    Staged *staged = database->current;
    staged->documents += chunk->documents;
    return chunk->size == 0 ||
           tv_mongo_loader_add(database->loader, staged->staged_name, staged->name, chunk, error);
}

static bool mongodb_end(TvStore *store, GError **error)
{
    Database *database = (Database *)store;
    const Staged *staged = database->current;
    return tv_mongo_loader_end(database->loader, staged->staged_name, staged->name, error) &&
           (store->mode != TV_TARGET_JOIN || finish_loading(database, error));
}

/* The staged manifest's collection holds the schemas too. Each is JSON text, since a document's
 * member names may not start with "$" and its depth is limited. */
static void stage_text(Database *database, const char *id, const char *text)
{
    for (unsigned piece = 1; *text != '\0'; piece++) {
        size_t length = strnlen(text, PIECE_BYTES);
        while ((text[length] & 0xc0) == 0x80)
            length++;
        g_autofree char *name = piece_id(id, piece);
        g_autofree char *part = g_strndup(text, length);
        g_ptr_array_add(database->pieces, BCON_NEW("_id", BCON_UTF8(name), "version", BCON_INT32(1),
                                                   "json", BCON_UTF8(part)));
        text += length;
    }
}

static bool stage_schema(Database *database, const Staged *staged, const json_t *validator,
                         GError **error)
{
    g_autofree char *id = g_strconcat("schema of ", staged->name, NULL);
    g_autofree char *text = tv_json_dump(validator, false);
    stage_text(database, id, text);
    return !database->store.validators ||
           tv_mongo_set_validator(database->mongo, staged->staged_name, staged->name, validator,
                                  error);
}

static bool mongodb_complete(TvStore *store, const TvCollection *collection,
                             const json_t *validator, GError **error)
{
    Database *database = (Database *)store;
    Staged *staged = g_hash_table_lookup(database->staged, collection->name);
    g_autoptr(json_t) indexes = tv_index_specs(collection);
    const bson_t *old = NULL;
    tv_progress_begin(store->context, 0, "indexing %s", staged->name);
    return finish_loading(database, error) && describe(database, staged->name, &old, error) &&
           (staged->is_created || staged->documents > 0 ||
            create_staged(database, staged, old, error)) &&
           tv_mongo_check_count(database->mongo, staged->staged_name, staged->name,
                                staged->documents, error) &&
           tv_mongo_build_indexes(database->mongo, staged->staged_name, staged->name, old != NULL,
                                  indexes, error) &&
           (validator == NULL || stage_schema(database, staged, validator, error));
}

static bool mongodb_seal(TvStore *store, const char *manifest, GError **error)
{
    Database *database = (Database *)store;
    TvMongo *mongo = database->mongo;
    stage_text(database, MANIFEST_ID, manifest);
    forget_listing(database);
    g_autofree char *name = record_name(store, TV_RECORD_STAGED);
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(mongo->database, name);
    bson_error_t cause;
    return mongoc_collection_insert_many(collection, (const bson_t **)database->pieces->pdata,
                                         database->pieces->len, mongo->durable, NULL, &cause) ||
           tv_mongo_fail(mongo, &cause, error, "write the manifest");
}

static bool rename_collection(TvMongo *mongo, const char *from, const char *to,
                              const bson_t *options, bson_error_t *cause)
{
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(mongo->database, from);
    return mongoc_collection_rename_with_opts(collection, mongo->name, to, true, options, cause);
}

static bool mongodb_advance(TvStore *store, TvRecord record, GError **error)
{
    Database *database = (Database *)store;
    TvMongo *mongo = database->mongo;
    g_autofree char *from = record_name(store, record);
    g_autofree char *to = record_name(store, record + 1);
    forget_listing(database);
    bson_error_t cause;
    return tv_mongo_lock_check(database->lock, error) &&
           (rename_collection(mongo, from, to, mongo->durable, &cause) ||
            tv_mongo_fail(mongo, &cause, error, "write \"%s\"", to));
}

static bool mongodb_promote(TvStore *store, const char *run, const char *entry, GError **error)
{
    TvMongo *mongo = ((Database *)store)->mongo;
    g_autofree char *staged = staged_name(run, entry);
    bson_error_t cause;
    return rename_collection(mongo, staged, entry, NULL, &cause) ||
           cause.code == TV_MONGO_NO_NAMESPACE ||
           tv_mongo_fail(mongo, &cause, error, "move \"%s\" into place", entry);
}

static bool mongodb_remove(TvStore *store, const char *entry, GError **error)
{
    Database *database = (Database *)store;
    return tv_mongo_lock_check(database->lock, error) &&
           tv_mongo_drop(database->mongo, entry, error);
}

const TvStoreDriver tv_mongodb_store = {
    .size = sizeof(Database),
    .chunk_size = CHUNK_BYTES,
    .entry_kind = "unsharded collection",
    .open = mongodb_open,
    .close = mongodb_close,
    .name_entries = mongodb_name_entries,
    .look = mongodb_look,
    .load = mongodb_load,
    .read = mongodb_read,
    .discard = mongodb_discard,
    .begin = mongodb_begin,
    .write = mongodb_write,
    .end = mongodb_end,
    .complete = mongodb_complete,
    .seal = mongodb_seal,
    .advance = mongodb_advance,
    .promote = mongodb_promote,
    .remove = mongodb_remove,
};
