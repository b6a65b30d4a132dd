/* The statements that make, change and list tables, in each dialect. */
#include "connect/database_driver.h"

#include "base/hash.h"

#include <inttypes.h>

/* MySQL indexes only the start of a long column. */
enum { MYSQL_INDEX_CHARACTERS = 700, MYSQL_MOST_PREFIX = 100 };

bool tv_database_use_schema(TvDatabase *database, const char *schema, GError **error)
{
    TvValue name = tv_text(schema);
    int64_t found = 0;
    if (!tv_database_query_integer(database, "SELECT count(*) FROM pg_namespace WHERE nspname = ?",
                                   &name, 1, &found, error))
        return false;
    if (found == 0)
        return tv_fail(error, TV_ERROR_INPUT, "%s has no schema \"%s\"", database->shown, schema);
    return tv_database_run(database, error, "SET search_path = %s",
                           tv_database_quote(database, schema));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The cells (char *) of a query of texts, row by row. `table` is its parameter, or NULL. */
static GPtrArray *query_texts(TvDatabase *database, const char *sql, const char *table,
                              GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_auto(TvResult) result = {0};
    TvValue name = table != NULL ? tv_text(table) : tv_null();
    if (!tv_database_query(database, sql, &name, table != NULL, NULL, &result, error))
        return NULL;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_stream_next(result.rows, &batch, error))
            return NULL;
        for (size_t i = 0; i < batch.rows * batch.width; i++)
            g_ptr_array_add(texts, g_strndup(batch.values[i].bytes, batch.values[i].length));
    }
    return g_steal_pointer(&texts);
}

GPtrArray *tv_database_list_tables(TvDatabase *database, GError **error)
{
    GPtrArray *names = query_texts(database, database->driver->list_tables, NULL, error);
    if (names != NULL)
        g_ptr_array_sort(names, compare_names);
    return names;
}

bool tv_database_describe(TvDatabase *database, const char *table, TvTable **shape, GError **error)
{
    bool found = false;
    *shape = NULL;
    if (!database->driver->has_table(database, table, &found, error))
        return false;
    if (!found)
        return true;
    g_autofree char *sql =
        g_strdup_printf("SELECT * FROM %s LIMIT 0", tv_database_quote(database, table));
    g_auto(TvResult) result = {0};
    if (!tv_database_query(database, sql, NULL, 0, NULL, &result, error))
        return false;
    *shape = g_steal_pointer(&result.shape);
    g_free((*shape)->name);
    (*shape)->name = g_strdup(table);
    return true;
}

static bool counts_any(TvDatabase *database, const char *sql, const char *table, bool *any,
                       GError **error)
{
    TvValue name = tv_text(table);
    int64_t count = 0;
    if (sql != NULL && !tv_database_query_integer(database, sql, &name, 1, &count, error))
        return false;
    *any = count > 0;
    return true;
}

bool tv_database_has_dependents(TvDatabase *database, const char *table, bool *any, GError **error)
{
    return counts_any(database, database->driver->count_dependents, table, any, error);
}

static bool check_follower(TvDatabase *database, const char *table, const char *follower,
                           const char *sql_name, GError **error)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT 1) t", sql_name);
    int64_t rows = 0;
    if (!tv_database_query_integer(database, sql, NULL, 0, &rows, error))
        return false;
    if (rows == 0)
        return true;
    tv_fail(error, TV_ERROR_INPUT,
            "table \"%s\" cannot be replaced, since emptying it would delete or change the rows of "
            "\"%s\"",
            table, follower);
    return tv_error_hint(
        error, "empty \"%s\" first, or drop the foreign key or inheritance that ties it", follower);
}

bool tv_database_empty_table(TvDatabase *database, const char *table, GPtrArray *replaced,
                             GError **error)
{
    const char *sql = database->driver->list_followers;
    g_autoptr(GPtrArray) followers =
        sql != NULL ? query_texts(database, sql, table, error) : g_ptr_array_new();
    if (followers == NULL)
        return false;
    for (unsigned i = 0; i < followers->len; i += 2) {
        const char *name = followers->pdata[i];
        if (!g_ptr_array_find_with_equal_func(replaced, name, g_str_equal, NULL) &&
            !check_follower(database, table, name, followers->pdata[i + 1], error))
            return false;
    }
    return tv_database_run(database, error, "DELETE FROM %s", tv_database_quote(database, table));
}

bool tv_database_require_rollback(TvDatabase *database, const char *table, GError **error)
{
    bool lacks = false;
    if (!counts_any(database, database->driver->count_untransacted, table, &lacks, error))
        return false;
    if (!lacks)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "table \"%s\" cannot undo a write that fails half-way", table);
    return tv_error_hint(error, "change its engine to InnoDB");
}

const char *tv_database_column_type(TvDatabase *database, TvType type, unsigned key_width)
{
    g_autofree char *name = database->driver->column_type(database, type, key_width);
    return g_string_chunk_insert_const(database->texts, name);
}

void tv_database_append_names(TvDatabase *database, GString *sql, const TvTable *shape,
                              const TvColumns *columns)
{
    for (unsigned i = 0; i < (columns != NULL ? columns->count : shape->column_count); i++) {
        const char *name = shape->columns[columns != NULL ? columns->at[i] : i].name;
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", tv_database_quote(database, name));
    }
}

bool tv_database_check_name(const TvDatabase *database, const char *name, GError **error)
{
    size_t most = database->driver->most_name_bytes;
    return most == 0 || strlen(name) <= most ||
           tv_fail(error, TV_ERROR_INPUT, "the name \"%s\" is longer than the %zu bytes of %s",
                   name, most, database->shown);
}

/* The comment tells a later reader of a MySQL table that its text is JSON. */
static const char *column_remark(const TvDatabase *database, const TvColumn *column)
{
    bool is_json = database->dialect == TV_DIALECT_MYSQL && column->type.kind == TV_JSON;
    return is_json ? " COMMENT 'JSON'" : "";
}

static unsigned widest_key(const TvTable *shape, unsigned column)
{
    unsigned width = tv_columns_contain(shape->key, column) ? shape->key.count : 0;
    for (unsigned i = 0; i < shape->unique_keys->len; i++) {
        TvColumns key = g_array_index(shape->unique_keys, TvColumns, i);
        width = tv_columns_contain(key, column) ? MAX(width, key.count) : width;
    }
    return width;
}

static void append_key(TvDatabase *database, GString *sql, const char *words, const TvTable *shape,
                       TvColumns key)
{
    g_string_append_printf(sql, ", %s (", words);
    tv_database_append_names(database, sql, shape, &key);
    g_string_append_c(sql, ')');
}

bool tv_database_create_table(TvDatabase *database, const TvTable *shape, TvTableFlags flags,
                              GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "CREATE %sTABLE %s%s (", flags & TV_TABLE_TEMPORARY ? "TEMPORARY " : "",
                    flags & TV_TABLE_IF_MISSING ? "IF NOT EXISTS " : "",
                    tv_database_quote(database, shape->name));
    for (unsigned i = 0; i < shape->column_count; i++) {
        const TvColumn *column = &shape->columns[i];
        if (!tv_database_check_name(database, column->name, error))
            return false;
        g_string_append_printf(
            sql, "%s%s %s%s%s", i > 0 ? ", " : "", tv_database_quote(database, column->name),
            tv_database_column_type(database, column->type, widest_key(shape, i)),
            column->not_null || tv_columns_contain(shape->key, i) ? " NOT NULL" : "",
            column_remark(database, column));
    }
    if (shape->key.count > 0)
        append_key(database, sql, "PRIMARY KEY", shape, shape->key);
    for (unsigned i = 0; i < shape->unique_keys->len; i++)
        append_key(database, sql, "UNIQUE", shape, g_array_index(shape->unique_keys, TvColumns, i));
    g_string_append(sql, database->dialect == TV_DIALECT_MYSQL ? ") ENGINE = InnoDB" : ")");
    return tv_database_check_name(database, shape->name, error) &&
           tv_database_execute(database, sql->str, NULL, 0, error);
}

bool tv_database_add_column(TvDatabase *database, const char *table, const TvColumn *column,
                            GError **error)
{
    return tv_database_check_name(database, column->name, error) &&
           tv_database_run(
               database, error, "ALTER TABLE %s ADD COLUMN %s %s%s",
               tv_database_quote(database, table), tv_database_quote(database, column->name),
               tv_database_column_type(database, column->type, 0), column_remark(database, column));
}

bool tv_database_retype_column(TvDatabase *database, const char *table, const TvColumn *column,
                               GError **error)
{
    const char *of = tv_database_quote(database, table);
    const char *name = tv_database_quote(database, column->name);
    const char *type = tv_database_column_type(database, column->type, 0);
    if (database->dialect == TV_DIALECT_MYSQL)
        return tv_database_run(database, error, "ALTER TABLE %s MODIFY %s %s", of, name, type);
    if (database->dialect == TV_DIALECT_POSTGRESQL)
        return tv_database_run(database, error, "ALTER TABLE %s ALTER %s TYPE %s", of, name, type);
    return tv_database_run(database, error, "ALTER TABLE %s ADD transvase_new %s", of, type) &&
           tv_database_run(database, error, "UPDATE %s SET transvase_new = %s(%s)", of,
                           column->type.kind == TV_TIMESTAMP ? "datetime" : "", name) &&
           tv_database_run(database, error, "ALTER TABLE %s DROP %s", of, name) &&
           tv_database_run(database, error, "ALTER TABLE %s RENAME transvase_new TO %s", of, name);
}

static bool create_mysql_index(TvDatabase *database, const TvTable *shape, TvColumns columns,
                               const char *index, GError **error)
{
    TvValue names[] = {tv_text(shape->name), tv_text(index)};
    int64_t found = 0;
    if (!tv_database_query_integer(database,
                                   "SELECT count(*) FROM information_schema.statistics WHERE"
                                   " table_schema = DATABASE() AND table_name = ? AND"
                                   " index_name = ?",
                                   names, G_N_ELEMENTS(names), &found, error))
        return false;
    g_autoptr(GString) parts = g_string_new(NULL);
    for (unsigned i = 0; i < columns.count; i++) {
        const TvColumn *column = &shape->columns[columns.at[i]];
        g_string_append_printf(parts, "%s%s", i > 0 ? ", " : "",
                               tv_database_quote(database, column->name));
        if (g_str_has_prefix(tv_database_column_type(database, column->type, 0), "LONG") &&
            widest_key(shape, columns.at[i]) == 0)
            g_string_append_printf(parts, "(%u)",
                                   MIN(MYSQL_MOST_PREFIX, MYSQL_INDEX_CHARACTERS / columns.count));
    }
    return found > 0 || tv_database_run(database, error, "CREATE INDEX %s ON %s (%s)", index,
                                        tv_database_quote(database, shape->name), parts->str);
}

bool tv_database_create_index(TvDatabase *database, const TvTable *shape, TvColumns columns,
                              GError **error)
{
    g_autoptr(GString) on = g_string_new(tv_database_quote(database, shape->name));
    tv_database_append_names(database, g_string_append(on, " ("), shape, &columns);
    g_string_append_c(on, ')');
    g_autofree char *index =
        g_strdup_printf("transvase_%016" PRIx64, tv_hash_bytes(on->str, on->len, 0));
    if (database->dialect == TV_DIALECT_MYSQL)
        return create_mysql_index(database, shape, columns, index, error);
    return tv_database_run(database, error, "CREATE INDEX IF NOT EXISTS %s ON %s", index, on->str);
}

bool tv_database_drop_table(TvDatabase *database, const char *table, TvTableFlags flags,
                            GError **error)
{
    static const char *const temporary[] = {
        [TV_DIALECT_POSTGRESQL] = "TABLE IF EXISTS pg_temp.",
        [TV_DIALECT_MYSQL] = "TEMPORARY TABLE IF EXISTS ",
        [TV_DIALECT_SQLITE] = "TABLE IF EXISTS temp.",
    };
    const char *name = tv_database_quote(database, table);
    if (flags & TV_TABLE_TEMPORARY)
        return tv_database_run(database, error, "DROP %s%s", temporary[database->dialect], name);
    /* IF EXISTS would also find a table of another schema on the search path. */
    bool found = false;
    return database->driver->has_table(database, table, &found, error) &&
           (!found || tv_database_run(database, error, "DROP TABLE %s", name));
}

/* Links to an old table would follow it as it is renamed, and it could then not be dropped. */
static bool check_unlinked(TvDatabase *database, const char *table, GError **error)
{
    bool is_linked = false;
    return counts_any(database,
                      "SELECT count(*) FROM information_schema.referential_constraints"
                      " WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = ?"
                      " AND table_name <> referenced_table_name",
                      table, &is_linked, error) &&
           (!is_linked ||
            tv_fail(error, TV_ERROR_INPUT,
                    "table \"%s\" cannot be made anew, since a foreign key points to it", table));
}

static bool plan_renaming(TvDatabase *database, TvTableSwap swap, GString *renames, GString *olds,
                          GError **error)
{
    g_autofree char *old = g_strconcat(swap.staged, "_old", NULL);
    const char *name = tv_database_quote(database, swap.table);
    const char *old_name = tv_database_quote(database, old);
    bool found = false;
    if (!database->driver->has_table(database, swap.table, &found, error) ||
        (found && !check_unlinked(database, swap.table, error)))
        return false;
    if (found) {
        g_string_append_printf(renames, ", %s TO %s", name, old_name);
        g_string_append_printf(olds, ", %s", old_name);
    }
    g_string_append_printf(renames, ", %s TO %s", tv_database_quote(database, swap.staged), name);
    return true;
}

/* One RENAME is atomic. If an old table then outlives a crash, it has a name that starts as the
 * staged one did. */
bool tv_database_commit_and_rename(TvDatabase *database, const TvTableSwap *swaps, size_t count,
                                   GError **error)
{
    g_autoptr(GString) renames = g_string_new(NULL);
    g_autoptr(GString) olds = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        if (!plan_renaming(database, swaps[i], renames, olds, error))
            return false;
    g_autofree char *drop =
        olds->len ? g_strconcat("DROP TABLE IF EXISTS", olds->str + 1, NULL) : NULL;
    if ((database->in_transaction && !tv_database_commit(database, error)) ||
        (drop != NULL && !tv_database_execute(database, drop, NULL, 0, error)) ||
        (count > 0 && !tv_database_run(database, error, "RENAME TABLE%s", renames->str + 1)))
        return false;
    if (drop != NULL)
        tv_database_execute(database, drop, NULL, 0, NULL);
    return true;
}

bool tv_database_swap_table(TvDatabase *database, const char *staged, const char *table,
                            GError **error)
{
    if (!tv_database_can(database, TV_DATABASE_UNDOES_DDL))
        return tv_database_commit_and_rename(database, &(TvTableSwap){staged, table}, 1, error);
    bool is_own = !database->in_transaction;
    if (!tv_database_check_name(database, table, error) ||
        (is_own && !tv_database_begin(database, error)))
        return false;
    bool done =
        tv_database_drop_table(database, table, 0, error) &&
        tv_database_run(database, error, "ALTER TABLE %s RENAME TO %s",
                        tv_database_quote(database, staged), tv_database_quote(database, table)) &&
        (!is_own || tv_database_commit(database, error));
    if (is_own)
        tv_database_rollback(database);
    return done;
}

/* `t."a" = s."a" AND ...` over the key, or `"b" = s."b", ...` over the other columns. */
static char *pairs(TvDatabase *database, const TvTable *staged, bool of_key)
{
    GString *sql = g_string_new(NULL);
    const char *owner = of_key || database->dialect == TV_DIALECT_MYSQL ? "t." : "";
    for (unsigned i = 0; i < staged->column_count; i++) {
        const char *name = tv_database_quote(database, staged->columns[i].name);
        const char *gap = of_key ? " AND " : ", ";
        if (tv_columns_contain(staged->key, i) == of_key)
            g_string_append_printf(sql, "%s%s%s = s.%s", sql->len > 0 ? gap : "", owner, name,
                                   name);
    }
    return g_string_free(sql, FALSE);
}

/* Without statistics, a join may walk the large table to look each row up in the small one. */
static bool measure(TvDatabase *database, const char *quoted, GError **error)
{
    return tv_database_run(database, error, "ANALYZE %s", quoted);
}

bool tv_database_update_from(TvDatabase *database, const char *table, const TvTable *staged,
                             GError **error)
{
    g_autofree char *match = pairs(database, staged, true);
    g_autofree char *changes = pairs(database, staged, false);
    const char *name = tv_database_quote(database, table);
    const char *from = tv_database_quote(database, staged->name);
    if (database->dialect == TV_DIALECT_MYSQL)
        return tv_database_run(database, error, "UPDATE %s AS s JOIN %s AS t ON %s SET %s", from,
                               name, match, changes);
    return measure(database, from, error) &&
           tv_database_run(database, error, "UPDATE %s AS t SET %s FROM %s AS s WHERE %s", name,
                           changes, from, match);
}

bool tv_database_delete_from(TvDatabase *database, const char *table, const TvTable *staged,
                             GError **error)
{
    const char *name = tv_database_quote(database, table);
    const char *from = tv_database_quote(database, staged->name);
    if (database->dialect == TV_DIALECT_MYSQL) {
        g_autofree char *match = pairs(database, staged, true);
        return tv_database_run(database, error, "DELETE t FROM %s AS s JOIN %s AS t ON %s", from,
                               name, match);
    }
    g_autoptr(GString) key = g_string_new(NULL);
    tv_database_append_names(database, key, staged, &staged->key);
    return measure(database, from, error) &&
           tv_database_run(database, error, "DELETE FROM %s WHERE (%s) IN (SELECT %s FROM %s)",
                           name, key->str, key->str, from);
}
