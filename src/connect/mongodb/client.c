#include "connect/mongodb/client.h"

#include <string.h>

enum { CONNECT_MILLISECONDS = 5000, UNAUTHORIZED = 13, FAILED_VALIDATION = 121 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_uri_t, mongoc_uri_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_read_prefs_t, mongoc_read_prefs_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_write_concern_t, mongoc_write_concern_destroy)

static _Thread_local TvContext *context_reading_uri;

/* libmongoc would print. Its log is also the only sign of a misspelt option. */
static void take_log(G_GNUC_UNUSED mongoc_log_level_t level, G_GNUC_UNUSED const char *domain,
                     const char *message, G_GNUC_UNUSED void *data)
{
    if (context_reading_uri != NULL && g_str_has_prefix(message, "Unsupported URI option"))
        tv_context_note(context_reading_uri, "MongoDB's driver ignores this: %s", message);
}

static void set_defaults(mongoc_uri_t *uri)
{
    if (!mongoc_uri_has_option(uri, MONGOC_URI_CONNECTTIMEOUTMS))
        mongoc_uri_set_option_as_int32(uri, MONGOC_URI_CONNECTTIMEOUTMS, CONNECT_MILLISECONDS);
    /* An index may take hours to build. TCP's keep-alive still finds a dead server. */
    if (!mongoc_uri_has_option(uri, MONGOC_URI_SOCKETTIMEOUTMS))
        mongoc_uri_set_option_as_int32(uri, MONGOC_URI_SOCKETTIMEOUTMS, INT32_MAX);
    if (mongoc_uri_get_appname(uri) == NULL)
        mongoc_uri_set_appname(uri, "transvase");
    g_autoptr(mongoc_read_prefs_t) primary = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_uri_set_read_prefs_t(uri, primary);
    if (!mongoc_write_concern_is_acknowledged(mongoc_uri_get_write_concern(uri))) {
        g_autoptr(mongoc_write_concern_t) servers_default = mongoc_write_concern_new();
        mongoc_uri_set_write_concern(uri, servers_default);
    }
}

static mongoc_uri_t *read_uri(const char *place, const char *shown, TvContext *context,
                              GError **error)
{
    bson_error_t cause;
    context_reading_uri = context;
    g_autoptr(mongoc_uri_t) uri = mongoc_uri_new_with_error(place, &cause);
    context_reading_uri = NULL;
    if (uri == NULL || mongoc_uri_get_database(uri) == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "cannot use %s: %s", shown,
                uri == NULL ? cause.message : "it names no database");
        tv_error_hint(error, "write it as mongodb://HOST:27017/DATABASE");
        return NULL;
    }
    set_defaults(uri);
    return g_steal_pointer(&uri);
}

static bson_t *durable_options(const mongoc_uri_t *uri)
{
    g_autoptr(mongoc_write_concern_t) concern =
        mongoc_write_concern_copy(mongoc_uri_get_write_concern(uri));
    if (mongoc_write_concern_get_w(concern) == MONGOC_WRITE_CONCERN_W_DEFAULT)
        mongoc_write_concern_set_w(concern, MONGOC_WRITE_CONCERN_W_MAJORITY);
    mongoc_write_concern_set_journal(concern, true);
    bson_t *options = bson_new();
    mongoc_write_concern_append(concern, options);
    return options;
}

/* A client outside any pool tries each server once, so a wrong address fails at once. */
static TvMongo *new_mongo(const mongoc_uri_t *uri, const char *shown, GError **error)
{
    bson_error_t cause;
    mongoc_client_t *client = mongoc_client_new_from_uri_with_error(uri, &cause);
    if (client == NULL) {
        tv_fail(error, TV_ERROR_SYSTEM, "could not connect to %s: %s", shown, cause.message);
        return NULL;
    }
    mongoc_client_set_error_api(client, MONGOC_ERROR_API_VERSION_2);
    mongoc_database_t *database = mongoc_client_get_default_database(client);
    TvMongo *mongo = g_new(TvMongo, 1);
    *mongo = (TvMongo){client, database, mongoc_database_get_name(database), g_strdup(shown),
                       durable_options(uri)};
    return mongo;
}

static bool greet(TvMongo *mongo, GError **error)
{
    g_autoptr(bson_t) ping = BCON_NEW("ping", BCON_INT32(1));
    bson_error_t cause;
    if (mongoc_database_command_simple(mongo->database, ping, NULL, NULL, &cause))
        return true;
    const char *reason = strstr(cause.message, ": [");
    tv_fail(error, TV_ERROR_SYSTEM, "could not connect to %s: %s", mongo->shown,
            reason != NULL ? reason + 2 : cause.message);
    if (cause.domain == MONGOC_ERROR_CLIENT && cause.code == MONGOC_ERROR_CLIENT_AUTHENTICATE)
        return tv_error_hint(error, "check the user and the password; for a user of another "
                                    "database, add it as in ?authSource=admin");
    return tv_error_hint(error, "check that the server is running there, and whether it needs "
                                "?tls=true, and &tlsCAFile=FILE for a private authority");
}

TvMongo *tv_mongo_connect(const char *place, const char *shown, TvContext *context, GError **error)
{
    mongoc_log_set_handler(take_log, NULL);
    mongoc_init();
    g_autoptr(mongoc_uri_t) uri = read_uri(place, shown, context, error);
    g_autoptr(TvMongo) mongo = uri != NULL ? new_mongo(uri, shown, error) : NULL;
    return mongo != NULL && greet(mongo, error) ? g_steal_pointer(&mongo) : NULL;
}

TvMongo *tv_mongo_copy(const TvMongo *mongo, GError **error)
{
    return new_mongo(mongoc_client_get_uri(mongo->client), mongo->shown, error);
}

void tv_mongo_free(TvMongo *mongo)
{
    mongoc_database_destroy(mongo->database);
    mongoc_client_destroy(mongo->client);
    bson_destroy(mongo->durable);
    g_free(mongo->shown);
    g_free(mongo);
}

bool tv_mongo_fail(TvMongo *mongo, const bson_error_t *cause, GError **error, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mongo->code = cause->domain == MONGOC_ERROR_SERVER ? cause->code : 0;
    bool breaks_rule = mongo->code == TV_MONGO_DUPLICATE_KEY || mongo->code == FAILED_VALIDATION;
    tv_fail(error, breaks_rule ? TV_ERROR_INPUT : TV_ERROR_SYSTEM, "could not %s in %s: %s", action,
            mongo->shown, cause->message);
    if (breaks_rule)
        tv_error_hint(error, "the new documents must satisfy the tree's unique indexes, and the "
                             "indexes and validator of a collection that they replace");
    if (mongo->code == UNAUTHORIZED)
        tv_error_hint(error, "log in as in mongodb://USER:${PASSWORD}@HOST/DATABASE, with the "
                             "role readWrite (and dbAdmin to set validators)");
    return false;
}

bool tv_mongo_next(TvMongo *mongo, mongoc_cursor_t *cursor, const char *collection,
                   const bson_t **document, GError **error)
{
    bson_error_t cause;
    if (mongoc_cursor_next(cursor, document))
        return true;
    *document = NULL;
    return !mongoc_cursor_error(cursor, &cause) ||
           tv_mongo_fail(mongo, &cause, error, "read \"%s\"", collection);
}

bool tv_mongo_find(TvMongo *mongo, const char *collection, const char *id, bson_t **document,
                   GError **error)
{
    g_autoptr(mongoc_collection_t) handle =
        mongoc_database_get_collection(mongo->database, collection);
    g_autoptr(bson_t) filter = BCON_NEW("_id", BCON_UTF8(id));
    g_autoptr(mongoc_cursor_t) cursor =
        mongoc_collection_find_with_opts(handle, filter, NULL, NULL);
    const bson_t *found = NULL;
    if (!tv_mongo_next(mongo, cursor, collection, &found, error))
        return false;
    *document = found != NULL ? bson_copy(found) : NULL;
    return true;
}

bool tv_mongo_drop(TvMongo *mongo, const char *collection, GError **error)
{
    g_autoptr(mongoc_collection_t) handle =
        mongoc_database_get_collection(mongo->database, collection);
    bson_error_t cause;
    return mongoc_collection_drop_with_opts(handle, NULL, &cause) ||
           cause.code == TV_MONGO_NO_NAMESPACE ||
           tv_mongo_fail(mongo, &cause, error, "drop \"%s\"", collection);
}

const char *tv_bson_text(const bson_t *document, const char *key)
{
    bson_iter_t member;
    return bson_iter_init_find(&member, document, key) && BSON_ITER_HOLDS_UTF8(&member)
               ? bson_iter_utf8(&member, NULL)
               : "";
}

int64_t tv_bson_integer(const bson_t *document, const char *key)
{
    bson_iter_t member;
    return bson_iter_init_find(&member, document, key) ? bson_iter_as_int64(&member) : 0;
}

bool tv_bson_child(const bson_t *document, const char *key, bson_t *child)
{
    bson_iter_t member;
    if (!bson_iter_init_find(&member, document, key) || !BSON_ITER_HOLDS_DOCUMENT(&member))
        return false;
    uint32_t size = 0;
    const uint8_t *bytes = NULL;
    bson_iter_document(&member, &size, &bytes);
    return bson_init_static(child, bytes, size);
}
