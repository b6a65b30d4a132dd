#include "connect/sqlite/describe.h"

#include "connect/sqlite/measure.h"
#include "connect/sqlite/values.h"
#include "sql/quote.h"

/* Names here are the database's own bytes, which need not be UTF-8. */
typedef struct {
    TvSource *source;
    TvSqliteSnapshot *snapshot;
    sqlite3 *database;
    GHashTable *tables; /* a name in lower case to its TvTable */
} Describer;

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static sqlite3_stmt *ask(const Describer *describer, const char *sql, const char *name,
                         GError **error)
{
    sqlite3_stmt *statement = tv_sqlite_prepare(describer->database, sql, error);
    if (statement != NULL)
        sqlite3_bind_text(statement, 1, name, -1, SQLITE_TRANSIENT);
    return statement;
}

/* Adds what only the stored column knows. Its names are NULL for an expression. */
static void consult_origin(sqlite3 *database, const char *table, const char *name, TvColumn *column)
{
    const char *collation = NULL;
    TvKind *kind = &column->type.kind;
    if (table == NULL || name == NULL ||
        sqlite3_table_column_metadata(database, "main", table, name, NULL, &collation, NULL, NULL,
                                      NULL) != SQLITE_OK)
        return;
    if (g_ascii_strcasecmp(collation, "BINARY") != 0)
        column->collation = g_ascii_strup(collation, -1);
    if (*kind == TV_TIMESTAMP || *kind == TV_TIMESTAMPTZ)
        *kind = tv_sqlite_timestamp_kind(database, table, name, *kind);
}

static TvColumn *add_column(TvTable *table, const char *name, const char *declared)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    TvColumn *column = tv_table_add_column(table, valid, tv_sqlite_type(declared));
    column->declared_type = declared && *declared ? g_utf8_make_valid(declared, -1) : NULL;
    return column;
}

void tv_sqlite_describe_result(sqlite3_stmt *statement, TvTable *shape)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        TvColumn *column = add_column(shape, sqlite3_column_name(statement, i),
                                      sqlite3_column_decltype(statement, i));
        consult_origin(sqlite3_db_handle(statement), sqlite3_column_table_name(statement, i),
                       sqlite3_column_origin_name(statement, i), column);
    }
}

/* SQLite ignores the case of ASCII letters only. */
static int find_column(const TvTable *table, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    for (unsigned i = 0; i < table->column_count; i++)
        if (g_ascii_strcasecmp(table->columns[i].name, valid) == 0)
            return (int)i;
    return -1;
}

static bool describe_columns(const Describer *describer, TvTable *table, const char *name,
                             GError **error)
{
    TvSqliteTable *stored = table->reader.state;
    g_autoptr(sqlite3_stmt) row = ask(
        describer, "SELECT name, type, \"notnull\", pk FROM pragma_table_xinfo(?)", name, error);
    bool failed = row == NULL;
    while (!failed && tv_sqlite_step(row, &failed, error)) {
        TvColumn *column = add_column(table, text_at(row, 0), text_at(row, 1));
        column->not_null = sqlite3_column_int(row, 2);
        consult_origin(describer->database, name, text_at(row, 0), column);
        g_ptr_array_add(stored->columns, tv_sql_quote_name(TV_DIALECT_SQLITE, text_at(row, 0)));
        unsigned place = (unsigned)sqlite3_column_int(row, 3);
        while (table->key.count < place)
            tv_columns_add(&table->key, 0);
        if (place > 0)
            table->key.at[place - 1] = table->column_count - 1;
    }
    return !failed;
}

/* Leaves `key` empty unless the index keeps whole columns unique as those columns compare. */
static bool read_index(const Describer *describer, const TvTable *table, const char *index,
                       TvColumns *key, GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        ask(describer, "SELECT cid, coll FROM pragma_index_xinfo(?) WHERE key", index, error);
    bool failed = row == NULL;
    while (!failed && tv_sqlite_step(row, &failed, error)) {
        int column = sqlite3_column_int(row, 0);
        const char *collation = column >= 0 ? table->columns[column].collation : NULL;
        if (column < 0 || (collation && g_ascii_strcasecmp(collation, text_at(row, 1)) != 0)) {
            tv_columns_clear(key);
            break;
        }
        tv_columns_add(key, (unsigned)column);
    }
    return !failed;
}

/* `key_index` is left NULL where the primary key is the rowid, or there is none. */
static bool describe_indexes(const Describer *describer, TvTable *table, const char *name,
                             char **key_index, GError **error)
{
    g_autoptr(sqlite3_stmt) row = ask(describer,
                                      "SELECT name, origin = 'pk' FROM pragma_index_list(?)"
                                      " WHERE \"unique\" AND NOT partial ORDER BY name",
                                      name, error);
    bool failed = row == NULL;
    while (!failed && tv_sqlite_step(row, &failed, error)) {
        TvColumns key = {0};
        if (sqlite3_column_int(row, 1))
            *key_index = g_strdup(text_at(row, 0));
        else
            failed = !read_index(describer, table, text_at(row, 0), &key, error);
        if (key.count > 0)
            g_array_append_val(table->unique_keys, key);
    }
    return !failed;
}

/* Any key but the rowid may hold NULL, and other kinds have several spellings of one value. */
static bool keeps_key_unique(const TvTable *table)
{
    for (unsigned i = 0; i < table->key.count; i++) {
        const TvColumn *column = &table->columns[table->key.at[i]];
        if (!column->not_null || (column->type.kind != TV_INTEGER && column->type.kind != TV_TEXT))
            return false;
    }
    return table->key.count > 0;
}

static const char *unhidden_rowid(const TvTable *table)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (find_column(table, names[i]) < 0)
            return names[i];
    return NULL;
}

/* A table without rowids is stored in its primary key's index. */
static bool describe_clustering(const Describer *describer, const TvTable *table, const char *index,
                                GError **error)
{
    TvSqliteTable *stored = table->reader.state;
    g_autofree char *quoted = tv_sql_quote_name(TV_DIALECT_SQLITE, index);
    stored->access = g_strconcat("INDEXED BY ", quoted, NULL);
    g_autoptr(sqlite3_stmt) row =
        ask(describer,
            "SELECT cid, upper(coll) FROM pragma_index_xinfo(?) WHERE seqno = 0 AND NOT \"desc\"",
            index, error);
    bool failed = row == NULL;
    if (failed || !tv_sqlite_step(row, &failed, error))
        return !failed;
    int column = sqlite3_column_int(row, 0);
    const char *collation = table->columns[column].collation;
    if (g_str_equal(text_at(row, 1), collation ? collation : "BINARY"))
        stored->leading = stored->columns->pdata[column];
    return true;
}

static bool describe_plain_table(const Describer *describer, TvTable *table, const char *name,
                                 bool has_rowid, GError **error)
{
    TvSqliteTable *stored = table->reader.state;
    g_autofree char *key_index = NULL;
    if (!describe_columns(describer, table, name, error) ||
        !describe_indexes(describer, table, name, &key_index, error))
        return false;
    if (table->key.count == 1 && key_index == NULL) {
        table->columns[table->key.at[0]].not_null = true;
        table->columns[table->key.at[0]].is_rowid = true;
    }
    table->key_enforced = keeps_key_unique(table);
    if (!has_rowid)
        return describe_clustering(describer, table, key_index, error);
    stored->has_rowid = true;
    stored->leading = unhidden_rowid(table);
    stored->access = g_strdup("NOT INDEXED");
    return true;
}

static TvTable *add_table(const Describer *describer, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    TvTable *table = tv_source_add_table(describer->source, valid);
    table->sql_name = tv_sql_quote_name(TV_DIALECT_SQLITE, name);
    tv_sqlite_table_attach(table, describer->snapshot);
    g_hash_table_insert(describer->tables, g_ascii_strdown(name, -1), table);
    return table;
}

/* A view or a virtual table; NULL, with a note, for one whose tables or module are missing. */
static TvTable *add_computed_table(const Describer *describer, const char *name, const char *type)
{
    g_autofree char *quoted = tv_sql_quote_name(TV_DIALECT_SQLITE, name);
    g_autofree char *sql = g_strconcat("SELECT * FROM ", quoted, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(sqlite3_stmt) all = tv_sqlite_prepare(describer->database, sql, &cause);
    bool is_view = g_str_equal(type, "view");
    if (all == NULL) {
        g_autofree char *valid = g_utf8_make_valid(name, -1);
        tv_context_note(describer->source->context, "%s \"%s\" cannot be read and is left out: %s",
                        is_view ? "view" : "virtual table", valid, cause->message);
        return NULL;
    }
    TvTable *table = add_table(describer, name);
    TvSqliteTable *stored = table->reader.state;
    table->is_view = is_view;
    tv_sqlite_describe_result(all, table);
    for (int i = 0; i < sqlite3_column_count(all); i++)
        g_ptr_array_add(stored->columns,
                        tv_sql_quote_name(TV_DIALECT_SQLITE, sqlite3_column_name(all, i)));
    return table;
}

static bool describe_table(const Describer *describer, const char *name, const char *type,
                           bool has_rowid, GError **error)
{
    bool is_plain = g_str_equal(type, "table") || g_str_equal(type, "shadow");
    TvTable *table =
        is_plain ? add_table(describer, name) : add_computed_table(describer, name, type);
    if (table == NULL)
        return true;
    table->is_system = g_str_equal(type, "shadow") || g_str_has_prefix(name, "sqlite_");
    if (is_plain && !describe_plain_table(describer, table, name, has_rowid, error))
        return false;
    if (!table->is_view)
        tv_sqlite_measure(describer->database, table, table->reader.state);
    return true;
}

typedef struct {
    char *target;
    TvColumns columns;
    TvColumns target_columns;
    bool names_missing_column;
} ForeignKey;

static TvTable *find_table(const Describer *describer, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(describer->tables, lower);
}

/* SQLite checks a foreign key only when it is used, so it may name anything. */
static void finish_link(const Describer *describer, TvTable *table, ForeignKey *key)
{
    TvTable *target = find_table(describer, key->target);
    TvColumns to = target && key->target_columns.count == 0 ? target->key : key->target_columns;
    if (target != NULL && !key->names_missing_column && to.count == key->columns.count &&
        tv_table_is_unique(target, to)) {
        tv_table_add_link(table, key->columns, target, to)->declared_by_source = true;
    } else {
        g_autofree char *columns = tv_table_column_names(table, key->columns);
        g_autofree char *valid = g_utf8_make_valid(key->target, -1);
        tv_context_note(describer->source->context,
                        "the foreign key %s(%s) is not used as a link: \"%s\" %s", table->name,
                        columns, valid, target ? "has no such key" : "does not exist");
    }
    g_free(key->target);
    tv_columns_clear(&key->columns);
    tv_columns_clear(&key->target_columns);
    *key = (ForeignKey){0};
}

static void add_link_column(const Describer *describer, const TvTable *table, sqlite3_stmt *row,
                            ForeignKey *key)
{
    if (key->target == NULL)
        key->target = g_strdup(text_at(row, 1));
    tv_columns_add(&key->columns, (unsigned)find_column(table, text_at(row, 2)));
    const TvTable *target = find_table(describer, key->target);
    if (target == NULL || text_at(row, 3) == NULL)
        return;
    int column = find_column(target, text_at(row, 3));
    key->names_missing_column |= column < 0;
    tv_columns_add(&key->target_columns, (unsigned)column);
}

static bool describe_links(const Describer *describer, const char *name, GError **error)
{
    TvTable *table = find_table(describer, name);
    g_autoptr(sqlite3_stmt) row = ask(describer,
                                      "SELECT seq, \"table\", \"from\", \"to\""
                                      " FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq",
                                      name, error);
    bool failed = row == NULL;
    ForeignKey key = {0};
    while (!failed && tv_sqlite_step(row, &failed, error)) {
        if (sqlite3_column_int(row, 0) == 0 && key.target != NULL)
            finish_link(describer, table, &key);
        add_link_column(describer, table, row, &key);
    }
    if (key.target != NULL)
        finish_link(describer, table, &key);
    return !failed;
}

bool tv_sqlite_describe(TvSource *source, TvSqliteSnapshot *snapshot, GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Describer describer = {source, snapshot, tv_sqlite_snapshot_reader(snapshot, 0)->database,
                           tables};
    g_autoptr(sqlite3_stmt) row =
        tv_sqlite_prepare(describer.database,
                          "SELECT name, type, NOT wr FROM pragma_table_list"
                          " WHERE schema = 'main' AND name <> 'sqlite_schema' ORDER BY name",
                          error);
    bool failed = row == NULL;
    while (!failed && tv_sqlite_step(row, &failed, error))
        failed = !describe_table(&describer, text_at(row, 0), text_at(row, 1),
                                 sqlite3_column_int(row, 2), error);
    sqlite3_reset(row);
    while (!failed && tv_sqlite_step(row, &failed, error))
        failed = g_str_equal(text_at(row, 1), "table") &&
                 !describe_links(&describer, text_at(row, 0), error);
    return !failed && tv_context_check(source->context, error);
}
