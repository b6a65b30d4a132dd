/* Rebuilding a layout from a manifest. */
#include "format/schema_text.h"
#include "run/manifest_read.h"
#include "sql/derive.h"

enum { MOST_CHANGES_SHOWN = 10 };

static const char *member_text(const json_t *object, const char *name)
{
    return tv_manifest_text(json_object_get(object, name));
}

static TvTable *find_table(const TvCatalog *catalog, const json_t *recorded)
{
    const char *name = member_text(recorded, "name");
    const char *source = member_text(recorded, "source");
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        TvTable *table = catalog->tables->pdata[i];
        if (strcmp(table->name, name) == 0 &&
            g_ascii_strcasecmp(table->source ? table->source->name : "", source) == 0)
            return table;
    }
    return NULL;
}

/* `now` and `then` are the column's types, or NULL where it is absent. */
static void add_change(json_t *changes, const char *table, const char *column, const char *now,
                       const char *then)
{
    g_autofree char *subject = column ? g_strdup_printf("column \"%s\" of \"%s\"", column, table)
                                      : g_strdup_printf("table \"%s\"", table);
    g_autofree char *message = now == NULL    ? g_strdup_printf("%s is gone", subject)
                               : then == NULL ? g_strdup_printf("%s is new", subject)
                               : strcmp(now, then) == 0
                                   ? g_strdup_printf("%s has moved", subject)
                                   : g_strdup_printf("%s was %s and is now %s", subject, then, now);
    json_array_append_new(changes,
                          json_pack("{so sn so so so ss so}", "table", tv_json_text(table), "key",
                                    "column", tv_json_text(column), "source", tv_json_text(now),
                                    "target", tv_json_text(then), "kind", "structure", "message",
                                    tv_json_text(message)));
}

static json_t *column_changes(const TvTable *table, const json_t *columns)
{
    json_t *changes = json_array();
    g_autofree bool *recorded = g_new0(bool, table->column_count);
    g_autoptr(json_t) moves = json_array();
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = member_text(json_array_get(columns, i), "name");
        const char *then = member_text(json_array_get(columns, i), "type");
        int column = tv_table_find_column(table, name, NULL);
        if (column < 0 || strcmp(table->columns[column].name, name) != 0) {
            add_change(changes, table->name, name, NULL, then);
            continue;
        }
        recorded[column] = true;
        g_autofree char *now = tv_type_name(table->columns[column].type);
        if (strcmp(now, then) != 0 || (size_t)column != i)
            add_change(strcmp(now, then) != 0 ? changes : moves, table->name, name, now, then);
    }
    for (unsigned i = 0; i < table->column_count; i++) {
        g_autofree char *now = tv_type_name(table->columns[i].type);
        if (!recorded[i])
            add_change(changes, table->name, table->columns[i].name, now, NULL);
    }
    /* A column that comes or goes moves the others, which is no news. */
    if (json_array_size(changes) == 0)
        json_array_extend(changes, moves);
    return changes;
}

static bool compare_table(const TvCatalog *catalog, const json_t *recorded, json_t *changes,
                          GError **error)
{
    TvTable *table = find_table(catalog, recorded);
    if (table == NULL) {
        add_change(changes, member_text(recorded, "name"), NULL, NULL, "table");
        return true;
    }
    const json_t *columns = json_object_get(recorded, "columns");
    g_autoptr(json_t) guessed = column_changes(table, columns);
    if (json_array_size(guessed) == 0)
        return true;
    /* The manifest has the final types, where these may still be guesses from a sample. */
    if (!tv_table_settle_types(table, error))
        return false;
    g_autoptr(json_t) settled = column_changes(table, columns);
    json_array_extend(changes, settled);
    return true;
}

static bool fail_changed(json_t *found, json_t *changes, GError **error)
{
    if (changes != NULL)
        json_array_extend(changes, found);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(found), MOST_CHANGES_SHOWN); i++)
        g_string_append_printf(list, "\n  %s", member_text(json_array_get(found, i), "message"));
    if (json_array_size(found) > MOST_CHANGES_SHOWN)
        g_string_append_printf(list, "\n  and %zu more",
                               json_array_size(found) - MOST_CHANGES_SHOWN);
    tv_fail(error, TV_ERROR_INPUT, "the source has changed since the target was written:%s",
            list->str);
    return tv_error_hint(error, "migrate again, with --replace");
}

static bool read_columns(const TvTable *table, const json_t *names, TvColumns *columns)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        int column = tv_table_find_column(table, tv_manifest_text(json_array_get(names, i)), NULL);
        if (column < 0)
            return false;
        tv_columns_add(columns, (unsigned)column);
    }
    return true;
}

static bool restore_keys(TvTable *table, const json_t *recorded)
{
    g_auto(TvColumns) key = {0};
    if (!read_columns(table, json_object_get(recorded, "key"), &key))
        return false;
    if (key.count != table->key.count ||
        (key.count > 0 && memcmp(key.at, table->key.at, key.count * sizeof *key.at) != 0)) {
        tv_columns_clear(&table->key);
        table->key = tv_columns_copy(key.at, key.count);
        table->key_enforced = false;
    }
    table->key_refuted = json_is_true(json_object_get(recorded, "key_refuted"));
    const json_t *unique = json_object_get(recorded, "unique");
    g_array_set_size(table->unique_keys, 0);
    for (size_t i = 0; i < json_array_size(unique); i++) {
        g_array_append_vals(table->unique_keys, &(TvColumns){0}, 1);
        if (!read_columns(table, json_array_get(unique, i),
                          &g_array_index(table->unique_keys, TvColumns, i)))
            return false;
    }
    return true;
}

/* A link that the source has gained could make a tree ambiguous, so only the recorded ones stay. */
static bool restore_links(const TvCatalog *catalog, TvTable *table, const json_t *links)
{
    g_autoptr(GPtrArray) recorded = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        TvTable *target = find_table(catalog, json_object_get(link, "target"));
        g_auto(TvColumns) from = {0};
        g_auto(TvColumns) to = {0};
        if (target == NULL || !read_columns(table, json_object_get(link, "columns"), &from) ||
            !read_columns(target, json_object_get(link, "target_columns"), &to) ||
            from.count != to.count || from.count == 0)
            return false;
        g_ptr_array_add(recorded, tv_table_add_link(table, from, target, to));
    }
    for (unsigned i = table->links->len; i-- > 0;) {
        TvLink *link = table->links->pdata[i];
        if (g_ptr_array_find(recorded, link, NULL))
            continue;
        g_ptr_array_remove(link->target->referrers, link);
        g_ptr_array_remove_index(table->links, i);
    }
    return true;
}

/* A dataset has no columns until the catalog is asked for it. */
static bool describe_datasets(const json_t *tables, const TvCatalog *catalog, GError **error)
{
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const TvTable *table = find_table(catalog, json_array_get(tables, i));
        if (table != NULL && table->source == NULL &&
            tv_catalog_find_table(catalog, table->name, error) == NULL)
            return false;
    }
    return true;
}

static bool restore_tables(const json_t *tables, const TvCatalog *catalog, json_t *changes,
                           GError **error)
{
    if (!describe_datasets(tables, catalog, error))
        return false;
    bool restored = true;
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *recorded = json_array_get(tables, i);
        TvTable *table = find_table(catalog, recorded);
        if (table == NULL || !restore_keys(table, recorded) ||
            !restore_links(catalog, table, json_object_get(recorded, "links")))
            restored = false;
    }
    /* Guessed types depend on the links, so they are compared only now. */
    for (unsigned i = 0; i < catalog->sources->len; i++) {
        TvSource *source = catalog->sources->pdata[i];
        if (source->driver->match_link_types != NULL)
            source->driver->match_link_types(source);
    }
    g_autoptr(json_t) found = json_array();
    for (size_t i = 0; i < json_array_size(tables); i++)
        if (!compare_table(catalog, json_array_get(tables, i), found, error))
            return false;
    if (json_array_size(found) > 0)
        return fail_changed(found, changes, error);
    return restored || tv_manifest_damaged(error);
}

static TvLayout *bind_trees(const json_t *manifest, const TvCatalog *catalog, GError **error)
{
    const json_t *recorded = json_object_get(manifest, "options");
    int format = 0;
    int misfits = 0;
    if (!tv_choose("format", member_text(manifest, "format"), tv_project_formats, &format, NULL) ||
        !tv_choose("misfits", member_text(recorded, "misfits"), tv_project_misfits, &misfits,
                   NULL)) {
        tv_manifest_damaged(error);
        return NULL;
    }
    const json_t *patterns = json_object_get(recorded, "skip");
    g_autofree const char **skip = g_new0(const char *, json_array_size(patterns) + 1);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        skip[i] = tv_manifest_text(json_array_get(patterns, i));
    TvLayoutOptions options = {
        .format = (TvFormat)format,
        .misfits = (TvMisfits)misfits,
        .drop_rest = strcmp(member_text(recorded, "rest"), "drop") == 0,
        .drop_unattached = strcmp(member_text(recorded, "unattached"), "drop") == 0,
        .skip = skip,
        .derive = tv_derive_table,
        .spreadsheet = json_is_true(json_object_get(recorded, "spreadsheet")),
    };
    const json_t *trees = json_object_get(manifest, "trees");
    const char *name = member_text(manifest, "schema");
    g_autoptr(TvSchema) schema = json_array_size(trees) > 0
                                     ? tv_schema_from_json(name, trees, NULL, error)
                                     : tv_schema_new(name);
    return schema == NULL ? NULL : tv_layout_new(schema, catalog, &options, error);
}

static bool check_collections(const json_t *collections, const TvLayout *layout, GError **error)
{
    g_autoptr(json_t) rebuilt = json_object();
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        json_object_set_new(rebuilt, collection->name, tv_manifest_nodes(collection));
    }
    for (size_t i = 0; i < json_array_size(collections); i++) {
        const char *name = member_text(json_array_get(collections, i), "name");
        if (json_equal(json_object_get(rebuilt, name),
                       json_object_get(json_array_get(collections, i), "nodes")))
            continue;
        tv_fail(error, TV_ERROR_INPUT,
                "the source no longer gives collection \"%s\" the shape that the manifest records",
                name);
        return tv_error_hint(error, "migrate again, with --replace");
    }
    return true;
}

TvLayout *tv_manifest_layout(const json_t *manifest, TvSession *session, json_t *changes,
                             GError **error)
{
    if (!restore_tables(json_object_get(manifest, "tables"), session->catalog, changes, error))
        return NULL;
    g_autoptr(TvLayout) layout = bind_trees(manifest, session->catalog, error);
    if (layout == NULL ||
        !check_collections(json_object_get(manifest, "collections"), layout, error))
        return NULL;
    return g_steal_pointer(&layout);
}
