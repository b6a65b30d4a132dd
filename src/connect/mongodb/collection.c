#include "connect/mongodb/collection.h"

#include <string.h>

static bool run_command(TvMongo *mongo, const bson_t *command, const char *action, const char *name,
                        GError **error)
{
    bson_error_t cause;
    return mongoc_database_write_command_with_opts(mongo->database, command, NULL, NULL, &cause) ||
           tv_mongo_fail(mongo, &cause, error, "%s \"%s\"", action, name);
}

static bson_t *from_json(const json_t *json, const char *name, GError **error)
{
    g_autofree char *text = tv_json_dump(json, false);
    bson_error_t cause;
    bson_t *document = bson_new_from_json((const uint8_t *)text, -1, &cause);
    if (document == NULL)
        tv_fail(error, TV_ERROR_INPUT, "MongoDB cannot take the rules for \"%s\": %s", name,
                cause.message);
    return document;
}

GHashTable *tv_mongo_list(TvMongo *mongo, GError **error)
{
    g_autoptr(GHashTable) listing =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)bson_destroy);
    g_autoptr(mongoc_cursor_t) cursor =
        mongoc_database_find_collections_with_opts(mongo->database, NULL);
    for (const bson_t *found = NULL; tv_mongo_next(mongo, cursor, mongo->name, &found, error);) {
        if (found == NULL)
            return g_steal_pointer(&listing);
        g_hash_table_insert(listing, g_strdup(tv_bson_text(found, "name")), bson_copy(found));
    }
    return NULL;
}

static bool may_have_shards(const TvMongo *mongo)
{
    size_t count = 0;
    mongoc_server_description_t **servers =
        mongoc_client_get_server_descriptions(mongo->client, &count);
    const char *type = count > 0 ? mongoc_server_description_type(servers[0]) : "";
    bool has_none = g_str_equal(type, "Standalone") || g_str_has_prefix(type, "RS");
    mongoc_server_descriptions_destroy_all(servers, count);
    return !has_none;
}

bool tv_mongo_is_sharded(TvMongo *mongo, const char *name, bool *is_sharded, GError **error)
{
    *is_sharded = false;
    if (!may_have_shards(mongo))
        return true;
    g_autoptr(bson_t) command = BCON_NEW("collStats", BCON_UTF8(name));
    bson_t reply;
    bson_error_t cause;
    bool done = mongoc_database_command_simple(mongo->database, command, NULL, &reply, &cause);
    *is_sharded = tv_bson_integer(&reply, "sharded") != 0;
    bson_destroy(&reply);
    return done || tv_mongo_fail(mongo, &cause, error, "look at \"%s\"", name);
}

bool tv_mongo_create_like(TvMongo *mongo, const char *staged, const char *name, const bson_t *old,
                          bool keep_validator, GError **error)
{
    g_autoptr(bson_t) command = BCON_NEW("create", BCON_UTF8(staged));
    bson_t options;
    if (old != NULL && tv_bson_child(old, "options", &options))
        bson_copy_to_excluding_noinit(&options, command, "create",
                                      keep_validator ? NULL : "validator", NULL);
    return run_command(mongo, command, "create", name, error);
}

bool tv_mongo_check_count(TvMongo *mongo, const char *staged, const char *name, uint64_t expected,
                          GError **error)
{
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(mongo->database, staged);
    g_autoptr(bson_t) all = bson_new();
    bson_error_t cause;
    /* The estimate costs nothing, and is off only after a failover or a crash. */
    int64_t count =
        mongoc_collection_estimated_document_count(collection, NULL, NULL, NULL, &cause);
    if (count >= 0 && (uint64_t)count != expected)
        count = mongoc_collection_count_documents(collection, all, NULL, NULL, NULL, &cause);
    if (count < 0)
        return tv_mongo_fail(mongo, &cause, error, "count \"%s\"", name);
    if ((uint64_t)count == expected)
        return true;
    tv_fail(error, TV_ERROR_SYSTEM,
            "%s kept %" PRId64 " of the %" PRIu64 " documents sent for \"%s\"", mongo->shown, count,
            expected, name);
    return tv_error_hint(error, "a collection that replaces a capped one is capped too");
}

static bool list_indexes(TvMongo *mongo, const char *name, GPtrArray *indexes, GError **error)
{
    g_autoptr(mongoc_collection_t) collection =
        mongoc_database_get_collection(mongo->database, name);
    g_autoptr(mongoc_cursor_t) cursor = mongoc_collection_find_indexes_with_opts(collection, NULL);
    for (const bson_t *index = NULL; tv_mongo_next(mongo, cursor, name, &index, error);) {
        if (index == NULL)
            return true;
        if (strcmp(tv_bson_text(index, "name"), "_id_") == 0 || bson_has_field(index, "clustered"))
            continue;
        bson_t *copy = bson_new();
        bson_copy_to_excluding_noinit(index, copy, "ns", NULL);
        /* Listed without a collation it has none, but created without one it takes the default. */
        if (!bson_has_field(copy, "collation"))
            BCON_APPEND(copy, "collation", "{", "locale", "simple", "}");
        g_ptr_array_add(indexes, copy);
    }
    return false;
}

static gboolean does_same_job(const void *old, const void *wanted)
{
    bson_t old_key;
    bson_t wanted_key;
    return strcmp(tv_bson_text(old, "name"), tv_bson_text(wanted, "name")) == 0 ||
           (tv_bson_child(old, "key", &old_key) && tv_bson_child(wanted, "key", &wanted_key) &&
            bson_equal(&old_key, &wanted_key) &&
            tv_bson_integer(old, "unique") == tv_bson_integer(wanted, "unique"));
}

static bson_t *create_indexes_command(const char *staged, const GPtrArray *indexes)
{
    bson_t *command = BCON_NEW("createIndexes", BCON_UTF8(staged));
    bson_t list;
    BSON_APPEND_ARRAY_BEGIN(command, "indexes", &list);
    for (unsigned i = 0; i < indexes->len; i++) {
        g_autofree char *position = g_strdup_printf("%u", i);
        BSON_APPEND_DOCUMENT(&list, position, indexes->pdata[i]);
    }
    bson_append_array_end(command, &list);
    return command;
}

bool tv_mongo_build_indexes(TvMongo *mongo, const char *staged, const char *name, bool exists,
                            const json_t *specs, GError **error)
{
    g_autoptr(GPtrArray) indexes = g_ptr_array_new_with_free_func((GDestroyNotify)bson_destroy);
    if (exists && !list_indexes(mongo, name, indexes, error))
        return false;
    for (size_t i = 0; i < json_array_size(specs); i++) {
        g_autoptr(bson_t) index = from_json(json_array_get(specs, i), name, error);
        if (index == NULL)
            return false;
        if (!g_ptr_array_find_with_equal_func(indexes, index, does_same_job, NULL))
            g_ptr_array_add(indexes, g_steal_pointer(&index));
    }
    g_autoptr(bson_t) command = create_indexes_command(staged, indexes);
    return indexes->len == 0 || run_command(mongo, command, "index", name, error);
}

bool tv_mongo_set_validator(TvMongo *mongo, const char *staged, const char *name,
                            const json_t *validator, GError **error)
{
    g_autoptr(bson_t) rules = from_json(validator, name, error);
    if (rules == NULL)
        return false;
    g_autoptr(bson_t) command =
        BCON_NEW("collMod", BCON_UTF8(staged), "validator", BCON_DOCUMENT(rules));
    return run_command(mongo, command, "set the validator of", name, error);
}
