/* An HBase namespace as a target. Tables cannot be renamed, so they are written in place and none
 * is ever replaced. One row of the manifest's table says which run has claimed the namespace,
 * which tables it has begun and, last of all, holds the manifest. */
#include "connect/chunk_feed.h"
#include "connect/hbase/cell_set.h"
#include "connect/hbase/rest.h"
#include "connect/store.h"

#define MANIFEST TV_TARGET_RESERVED
#define MANIFEST_FAMILY "m"

enum { CHUNK_BYTES = 512 << 10 };

typedef struct {
    TvStore store;
    TvRest *rest;
    GPtrArray *writers; /* TvRest *, one for each worker */
    bool made_space;
    bool has_claimed;
    GPtrArray *begun; /* char *: the tables that this run has made, and has not yet committed */
} Space;

typedef struct {
    TvRest *rest;
    char *scanner; /* its path */
    TvOpenRow row;
    bool ended;
} Scan;

/* The layout has made the names of collections and families fit for HBase. */
static char *table_name(const Space *space, const char *collection)
{
    if (g_str_equal(space->rest->space, "default"))
        return g_strdup(collection);
    return g_strconcat(space->rest->space, ":", collection, NULL);
}

static bool call_table(TvRest *rest, const char *method, const char *table, const char *resource,
                       const char *body, long tolerated, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(table, ":", FALSE);
    g_autofree char *path = g_strconcat("/", escaped, "/", resource, NULL);
    return tv_rest_call(rest, method, path, body, tolerated, error);
}

static char *list_begun(const Space *space)
{
    GString *list = g_string_new(NULL);
    for (unsigned i = 0; i < space->begun->len; i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (char *)space->begun->pdata[i]);
    return g_string_free(list, FALSE);
}

static bool name_incomplete(const Space *space, GError **error)
{
    if (space->begun->len == 0)
        return false;
    g_autofree char *list = list_begun(space);
    return tv_error_hint(error,
                         "these tables are incomplete, and remain unless the server lets this "
                         "run drop them: %s",
                         list);
}

static bool hbase_open(TvStore *store, const char *place, GError **error)
{
    Space *space = (Space *)store;
    space->writers = g_ptr_array_new_with_free_func((GDestroyNotify)tv_rest_free);
    space->begun = g_ptr_array_new_with_free_func(g_free);
    space->rest = tv_rest_new(place, store->shown, error);
    for (unsigned i = 0; space->rest != NULL && i < store->context->threads; i++)
        g_ptr_array_add(space->writers, tv_rest_new(place, store->shown, NULL));
    return space->rest != NULL;
}

static void hbase_close(TvStore *store)
{
    Space *space = (Space *)store;
    g_clear_pointer(&space->rest, tv_rest_free);
    g_ptr_array_unref(space->writers);
    g_ptr_array_unref(space->begun);
}

static void hbase_name_entries(TvStore *store, const char *collection,
                               G_GNUC_UNUSED bool has_schema, GPtrArray *names)
{
    g_ptr_array_add(names, table_name((Space *)store, collection));
}

static bool hbase_look(TvStore *store, const char *entry, TvEntryState *state, GError **error)
{
    TvRest *rest = ((Space *)store)->rest;
    if (!call_table(rest, "GET", entry, "schema", NULL, TV_HTTP_NOT_FOUND, error))
        return name_incomplete((Space *)store, error);
    *state = rest->status == TV_HTTP_NOT_FOUND ? TV_ENTRY_ABSENT : TV_ENTRY_PRESENT;
    return true;
}

static bool fill_from_scanner(void *source, TvBuffer *block, GError **error)
{
    Scan *scan = source;
    while (!scan->ended && block->length < TV_FEED_BYTES) {
        if (!tv_rest_call(scan->rest, "GET", scan->scanner, NULL, 0, error))
            return false;
        scan->ended = scan->rest->status == TV_HTTP_NO_CONTENT;
        if (scan->ended)
            tv_open_row_end(&scan->row, block);
        else if (!tv_cell_set_to_lines(&scan->rest->answer, &scan->row, block, error))
            return false;
    }
    return true;
}

static bool scan_table(Space *space, const char *table, TvChunkVisitor visit, void *data,
                       GError **error)
{
    TvRest *rest = space->rest;
    if (!call_table(rest, "PUT", table, "scanner", "{\"batch\":5000}", 0, error))
        return false;
    const char *id = tv_rest_created_id(rest);
    if (id == NULL)
        return tv_fail(error, TV_ERROR_SYSTEM, "%s made no scanner for %s", rest->shown, table);
    g_autofree char *escaped = g_uri_escape_string(table, ":", FALSE);
    g_autofree char *path = g_strdup_printf("/%s/scanner/%s", escaped, id);
    Scan scan = {rest, path};
    bool done = tv_chunk_feed(space->store.context, fill_from_scanner, &scan, visit, data, error);
    tv_open_row_clear(&scan.row);
    tv_rest_call(rest, "DELETE", path, NULL, TV_HTTP_ANY, NULL);
    return done;
}

static bool hbase_read(TvStore *store, const char *collection, TvChunkVisitor visit, void *data,
                       bool *found, GError **error)
{
    g_autofree char *table = table_name((Space *)store, collection);
    TvEntryState state = TV_ENTRY_ABSENT;
    if (!hbase_look(store, table, &state, error))
        return false;
    *found = state != TV_ENTRY_ABSENT;
    return !*found || scan_table((Space *)store, table, visit, data, error) ||
           name_incomplete((Space *)store, error);
}

static bool keep_first_row(void *data, const TvChunk *chunk, G_GNUC_UNUSED unsigned worker,
                           G_GNUC_UNUSED GError **error)
{
    if (chunk->offset == 0)
        *(json_t **)data = json_loadb(chunk->bytes, chunk->size, JSON_DISABLE_EOF_CHECK, NULL);
    return true;
}

static bool hbase_load(TvStore *store, G_GNUC_UNUSED TvRecord record, char **text, GError **error)
{
    g_autoptr(json_t) row = NULL;
    bool found = false;
    if (!hbase_read(store, MANIFEST, keep_first_row, &row, &found, error))
        return false;
    const json_t *cells = json_object_get(row, MANIFEST_FAMILY);
    *text = g_strdup(json_string_value(json_object_get(cells, "json")));
    if (*text != NULL || cells == NULL)
        return true;
    const char *tables = json_string_value(json_object_get(cells, "tables"));
    tv_fail(error, TV_ERROR_INPUT,
            "another run is writing to %s, or one stopped and left these tables incomplete: %s",
            store->shown, tables != NULL ? tables : MANIFEST);
    return tv_error_hint(error, "if no run is under way, drop them and migrate again");
}

/* The manifest's table goes last, so that it names whatever could not be dropped. */
static bool hbase_discard(TvStore *store, GError **error)
{
    Space *space = (Space *)store;
    for (GPtrArray *begun = space->begun; begun->len > 0;) {
        if (!call_table(space->rest, "DELETE", begun->pdata[begun->len - 1], "schema", NULL,
                        TV_HTTP_NOT_FOUND, error))
            return false;
        g_ptr_array_remove_index(begun, begun->len - 1);
    }
    g_autofree char *path = g_strconcat("/namespaces/", space->rest->space, NULL);
    if (space->made_space && space->has_claimed)
        tv_rest_call(space->rest, "DELETE", path, NULL, TV_HTTP_ANY, NULL);
    space->made_space = space->has_claimed = false;
    return true;
}

/* A user may be allowed to write in a namespace and not to list them. */
static bool make_space(Space *space, GError **error)
{
    TvRest *rest = space->rest;
    if (!tv_rest_call(rest, "GET", "/namespaces", NULL, TV_HTTP_ANY, error))
        return false;
    g_autofree char *quoted = g_strdup_printf("\"%s\"", rest->space);
    if (rest->status != TV_HTTP_OK || strstr(tv_buffer_text(&rest->answer), quoted) != NULL)
        return true;
    g_autofree char *path = g_strconcat("/namespaces/", rest->space, NULL);
    return space->made_space = tv_rest_call(rest, "POST", path, "{}", 0, error);
}

static bool make_table(Space *space, const char *table, json_t *families, GError **error)
{
    g_autoptr(json_t) schema = json_pack("{s:s, s:O}", "name", table, "ColumnSchema", families);
    g_autofree char *body = tv_json_dump(schema, false);
    return call_table(space->rest, "PUT", table, "schema", body, 0, error);
}

/* `cells` is the inside of a JSON object. */
static bool put_in_manifest_row(Space *space, const char *cells, const char *query, GError **error)
{
    g_autofree char *table = table_name(space, MANIFEST);
    g_autofree char *resource = g_strconcat("manifest", query, NULL);
    g_autofree char *line =
        g_strdup_printf("{\"rowkey\":\"manifest\",\"" MANIFEST_FAMILY "\":{%s}}", cells);
    g_auto(TvBuffer) body = {0};
    return tv_cell_set_from_lines(line, strlen(line), &body, error) &&
           call_table(space->rest, "PUT", table, resource, tv_buffer_text(&body),
                      query[0] != '\0' ? TV_HTTP_NOT_MODIFIED : 0, error);
}

static bool put_manifest_cell(Space *space, const char *name, const char *text, GError **error)
{
    g_autoptr(json_t) value = tv_json_text(text);
    g_autofree char *quoted = tv_json_dump(value, false);
    g_autofree char *cell = g_strdup_printf("\"%s\":%s", name, quoted);
    return put_in_manifest_row(space, cell, "", error);
}

/* A check-and-put's last cell is the value that it expects, and an empty one matches none. */
static bool claim(Space *space, GError **error)
{
    if (space->has_claimed)
        return true;
    g_autofree char *table = table_name(space, MANIFEST);
    g_autoptr(json_t) families = json_pack("[{s:s}]", "name", MANIFEST_FAMILY);
    g_autofree char *cells = g_strdup_printf("\"run\":\"%s\",\"run\":\"\"", space->store.run);
    TvEntryState state = TV_ENTRY_ABSENT;
    if (!make_space(space, error) || !hbase_look(&space->store, table, &state, error) ||
        (state == TV_ENTRY_ABSENT && !make_table(space, table, families, error)) ||
        !put_in_manifest_row(space, cells, "?check=put", error))
        return false;
    if (space->rest->status == TV_HTTP_NOT_MODIFIED)
        return tv_store_fail_busy(&space->store, error);
    g_ptr_array_add(space->begun, g_steal_pointer(&table));
    return space->has_claimed = true;
}

static json_t *list_families(const TvCollection *collection)
{
    json_t *families = json_array();
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        json_array_append_new(families, json_pack("{s:s}", "name", node->name));
    }
    return families;
}

static bool hbase_begin(TvStore *store, const TvCollection *collection, GError **error)
{
    Space *space = (Space *)store;
    g_autofree char *table = table_name(space, collection->name);
    g_autoptr(json_t) families = list_families(collection);
    TvEntryState state = TV_ENTRY_ABSENT;
    if (!claim(space, error) || !hbase_look(store, table, &state, error))
        return false;
    /* The call that makes a table would also rewrite one that appeared since the run began. */
    if (state != TV_ENTRY_ABSENT)
        return tv_fail(error, TV_ERROR_INPUT, "%s already holds %s", store->shown, table);
    g_ptr_array_add(space->begun, g_strdup(table));
    g_autofree char *list = list_begun(space);
    return (put_manifest_cell(space, "tables", list, error) &&
            make_table(space, table, families, error)) ||
           name_incomplete(space, error);
}

static bool hbase_write(TvStore *store, const TvChunk *chunk, unsigned worker, GError **error)
{
    const Space *space = (Space *)store;
    const char *table = space->begun->pdata[space->begun->len - 1];
    g_auto(TvBuffer) body = {0};
    if (!tv_cell_set_from_lines(chunk->bytes, chunk->size, &body, error))
        return tv_error_prefix(error, "cannot write %s", table);
    /* The path needs a row, which the CellSet's own keys override. */
    return call_table(space->writers->pdata[worker], "PUT", table, "rows", tv_buffer_text(&body), 0,
                      error) ||
           name_incomplete(space, error);
}

static bool hbase_seal(TvStore *store, const char *manifest, GError **error)
{
    Space *space = (Space *)store;
    if (!tv_context_check(store->context, error) || !claim(space, error))
        return false;
    if (!put_manifest_cell(space, "json", manifest, error))
        return name_incomplete(space, error);
    g_ptr_array_set_size(space->begun, 0);
    space->made_space = false;
    return true;
}

const TvStoreDriver tv_hbase_store = {
    .size = sizeof(Space),
    .chunk_size = CHUNK_BYTES,
    .entry_kind = "table",
    .open = hbase_open,
    .close = hbase_close,
    .name_entries = hbase_name_entries,
    .look = hbase_look,
    .load = hbase_load,
    .read = hbase_read,
    .discard = hbase_discard,
    .begin = hbase_begin,
    .write = hbase_write,
    .seal = hbase_seal,
};
