/* The catalog, from information_schema. Its names compare without case, so rows are matched to
 * tables here and never by a join. */
#include "connect/mysql/source.h"

#include "sql/quote.h"

#include <inttypes.h>

/* Below this, a table is searched for huge numbers even without an index. */
enum { SMALL_TABLE_BYTES = 16 << 20 };

typedef struct {
    TvMysqlSource *source;
    GHashTable *tables;  /* by name */
    GHashTable *indexed; /* TvColumn *: those that lead an index */
} Catalog;

/* Takes `count` rows that agree in their first two fields, the first being the table's name. */
typedef void (*GroupReader)(Catalog *catalog, TvTable *table, MYSQL_ROW *rows, size_t count);

static void free_state(void *data)
{
    TvMysqlTable *state = data;
    g_clear_pointer(&state->bounds, g_array_unref);
    tv_columns_clear(&state->order);
    tv_arena_clear(&state->arena);
    g_free(state);
}

static uint64_t number_or_zero(const char *text)
{
    return text != NULL ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static bool read_tables(Catalog *catalog, GError **error)
{
    g_autoptr(MYSQL_RES) rows = tv_mysql_look_up(
        catalog->source->spare,
        "SELECT table_name, table_type, table_rows, data_length, engine IN (SELECT engine FROM"
        " information_schema.engines WHERE transactions = 'YES') FROM information_schema.tables"
        " WHERE table_schema = DATABASE() ORDER BY CAST(table_name AS BINARY)",
        error);
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        TvTable *table = tv_source_add_table(&catalog->source->source, row[0]);
        TvMysqlTable *state = g_new0(TvMysqlTable, 1);
        table->sql_name = tv_sql_quote_name(TV_DIALECT_MYSQL, row[0]);
        table->is_view = strstr(row[1], "VIEW") != NULL;
        table->is_system = strcmp(row[1], "SEQUENCE") == 0;
        table->estimated_rows = number_or_zero(row[2]);
        table->estimated_bytes = number_or_zero(row[3]);
        table->reader = (TvReader){tv_mysql_scan, state, free_state};
        state->has_snapshot = number_or_zero(row[4]) == 1 && !table->is_system;
        g_hash_table_insert(catalog->tables, table->name, table);
    }
    return rows != NULL;
}

static bool read_groups(Catalog *catalog, const char *sql, GroupReader reader, GError **error)
{
    g_autoptr(MYSQL_RES) result = tv_mysql_look_up(catalog->source->spare, sql, error);
    if (result == NULL)
        return false;
    size_t count = mysql_num_rows(result);
    g_autofree MYSQL_ROW *rows = g_new(MYSQL_ROW, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = mysql_fetch_row(result);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(rows[end][0], rows[start][0]) == 0 &&
               strcmp(rows[end][1], rows[start][1]) == 0)
            end++;
        TvTable *table = g_hash_table_lookup(catalog->tables, rows[start][0]);
        if (table != NULL)
            reader(catalog, table, rows + start, end - start);
    }
    return true;
}

static bool compares_bytes(const char *collation)
{
    return collation == NULL || g_str_has_suffix(collation, "_nopad_bin") ||
           g_str_has_suffix(collation, "_0900_bin") || strcmp(collation, "binary") == 0;
}

/* A query that starts with these columns, or NULL. The server allows "*" only to a user who may see
 * them all. */
static MYSQL_STMT *prepare_columns(Catalog *catalog, const TvTable *table, MYSQL_ROW *rows,
                                   size_t count)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        tv_sql_append_name(g_string_append(names, i > 0 ? ", " : ""), TV_DIALECT_MYSQL, rows[i][2]);
    g_autofree char *all = g_strdup_printf("SELECT %s, t.* FROM %s t", names->str, table->sql_name);
    MYSQL_STMT *query = tv_mysql_prepare(catalog->source->spare, all, 0, NULL);
    if (query != NULL)
        return query;
    g_autofree char *some = g_strdup_printf("SELECT %s FROM %s", names->str, table->sql_name);
    query = tv_mysql_prepare(catalog->source->spare, some, 0, NULL);
    if (query != NULL)
        tv_context_note(catalog->source->source.context,
                        "table \"%s\" has columns that this user may not see", table->name);
    return query;
}

/* The types are those of the columns of a query, as a scan will meet them. Where the server refuses
 * that query they stay unknown, and a scan of the table gives its reason. */
static void read_columns(Catalog *catalog, TvTable *table, MYSQL_ROW *rows, size_t count)
{
    g_autoptr(MYSQL_STMT) query = prepare_columns(catalog, table, rows, count);
    g_autoptr(TvTable) shape = query != NULL ? tv_mysql_shape(query) : NULL;
    for (size_t i = 0; i < count; i++) {
        TvColumn *column =
            tv_table_add_column(table, rows[i][2], shape ? shape->columns[i].type : (TvType){0});
        column->declared_type = g_strdup(rows[i][3]);
        column->not_null = strcmp(rows[i][4], "NO") == 0 && !table->is_view;
        if (column->type.kind == TV_TEXT && g_strcmp0(rows[i][6], "JSON") == 0 &&
            strcmp(rows[i][3], "longtext") == 0 && compares_bytes(rows[i][5]))
            column->type.kind = TV_JSON; /* as `tv_database_create_table` marks it */
        if (column->type.kind == TV_TEXT && !compares_bytes(rows[i][5]))
            column->collation = g_strdup(rows[i][5]);
    }
}

/* False if one is not a column, as in an index on an expression. */
static bool find_columns(const TvTable *table, MYSQL_ROW *rows, size_t count, size_t field,
                         TvColumns *columns)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = rows[i][field];
        int column = name != NULL ? tv_table_find_column(table, name, NULL) : -1;
        if (column >= 0)
            tv_columns_add(columns, (unsigned)column);
        else if (g_strcmp0(name, "row_end") != 0) /* hidden, in a system-versioned table's keys */
            return false;
    }
    return columns->count > 0;
}

static void read_index(Catalog *catalog, TvTable *table, MYSQL_ROW *rows, size_t count)
{
    g_auto(TvColumns) columns = {0};
    if (!find_columns(table, rows, count, 2, &columns))
        return;
    g_hash_table_add(catalog->indexed, &table->columns[columns.at[0]]);
    if (number_or_zero(rows[0][3]) != 0)
        return;
    TvColumns key = tv_columns_copy(columns.at, columns.count);
    if (strcmp(rows[0][1], "PRIMARY") != 0) {
        g_array_append_val(table->unique_keys, key);
        return;
    }
    TvMysqlTable *state = table->reader.state;
    table->key = key;
    table->key_enforced = true;
    for (size_t i = 0; i < count; i++)
        if (rows[i][4] != NULL)
            return;
    state->order = tv_columns_copy(key.at, key.count);
}

static void read_link(Catalog *catalog, TvTable *table, MYSQL_ROW *rows, size_t count)
{
    TvTable *target = g_hash_table_lookup(catalog->tables, rows[0][3]);
    g_auto(TvColumns) columns = {0};
    g_auto(TvColumns) target_columns = {0};
    if (target != NULL && find_columns(table, rows, count, 2, &columns) &&
        find_columns(target, rows, count, 4, &target_columns) &&
        columns.count == target_columns.count)
        tv_table_add_link(table, columns, target, target_columns)->declared_by_source = true;
}

/* BIGINT UNSIGNED mostly holds ordinary ids, so it is a decimal only where it is seen to need one.
 * A huge number that is not seen here is still read exactly. */
static void widen_if_huge(Catalog *catalog, const TvTable *table, TvColumn *column)
{
    const char *type = column->declared_type;
    bool may_be_huge = (g_str_has_prefix(type, "bigint") && strstr(type, "unsigned") != NULL) ||
                       strcmp(type, "bit(64)") == 0;
    if (!may_be_huge || table->is_view ||
        (table->estimated_bytes > SMALL_TABLE_BYTES &&
         !g_hash_table_contains(catalog->indexed, column)))
        return;
    g_autofree char *name = tv_sql_quote_name(TV_DIALECT_MYSQL, column->name);
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s WHERE %s > %" PRId64 " LIMIT 1",
                                           table->sql_name, name, INT64_MAX);
    g_autoptr(MYSQL_RES) rows = tv_mysql_look_up(catalog->source->spare, sql, NULL);
    if (rows != NULL && mysql_num_rows(rows) > 0)
        column->type = (TvType){TV_DECIMAL, .precision = 20};
}

static bool finish_tables(Catalog *catalog, GError **error)
{
    TvSource *source = &catalog->source->source;
    for (unsigned i = source->tables->len; i-- > 0;) {
        TvTable *table = source->tables->pdata[i];
        for (unsigned j = 0; j < table->column_count; j++)
            widen_if_huge(catalog, table, &table->columns[j]);
        if (table->column_count > 0)
            continue;
        if (!table->is_view)
            return tv_fail(error, TV_ERROR_SYSTEM, "the server shows no columns of table \"%s\"",
                           table->name);
        tv_context_note(source->context, "view \"%s\" is broken, and was left out", table->name);
        g_ptr_array_remove_index(source->tables, i);
    }
    return true;
}

bool tv_mysql_describe(TvMysqlSource *source, GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) indexed = g_hash_table_new(NULL, NULL);
    Catalog catalog = {source, tables, indexed};
    return read_tables(&catalog, error) &&
           read_groups(&catalog,
                       "SELECT table_name, '', column_name, column_type, is_nullable,"
                       " collation_name, column_comment FROM information_schema.columns"
                       " WHERE table_schema = DATABASE()"
                       " ORDER BY CAST(table_name AS BINARY), ordinal_position",
                       read_columns, error) &&
           read_groups(&catalog,
                       "SELECT table_name, index_name, column_name, non_unique, sub_part"
                       " FROM information_schema.statistics WHERE table_schema = DATABASE()"
                       " ORDER BY CAST(table_name AS BINARY), index_name, seq_in_index",
                       read_index, error) &&
           read_groups(&catalog,
                       "SELECT table_name, constraint_name, column_name, referenced_table_name,"
                       " referenced_column_name FROM information_schema.key_column_usage"
                       " WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE()"
                       " ORDER BY CAST(table_name AS BINARY), constraint_name, ordinal_position",
                       read_link, error) &&
           finish_tables(&catalog, error);
}
