/* The catalog, from ODBC's catalog functions. Their results have the same columns in every driver.
 */
#include "connect/odbc/source.h"

#include <stdlib.h>

enum { DATABASE, SCHEMA, TABLE, TABLE_TYPE };
enum { COLUMN_NAME = 3, DATA_TYPE, TYPE_NAME, NULLABLE = 10 };
enum { KEY_COLUMN = 3, KEY_POSITION };
enum { NON_UNIQUE = 3, INDEX_POSITION = 7, INDEX_COLUMN, CARDINALITY = 10, FILTER = 12 };
enum { BASE_TYPE = 4, LIKELY_ROWS = 3, LIKELY_VALUE_BYTES = 16 };
enum {
    TARGET_COLUMN = 3,
    LINK_OWNER,
    LINK_COLUMN = 7,
    LINK_POSITION,
    LINK_NAME = 11,
    MOST_FIELDS = 13
};

typedef struct {
    TvOdbcSource *source;
    GPtrArray *listed;  /* the rows of SQLTables */
    GHashTable *tables; /* by `full_name` */
    char *database;     /* the one to read, where the driver would list them all; or NULL */
} Catalog;

/* Takes over the statement. Each row is a GStrv, in which NULL is "". */
static GPtrArray *collect(const Catalog *catalog, SQLHSTMT statement, SQLRETURN status,
                          size_t width, GError **error)
{
    TvOdbcCell cells[MOST_FIELDS];
    for (size_t i = 0; i < width; i++)
        cells[i] = (TvOdbcCell){SQL_C_WCHAR, TV_TEXT};
    g_autoptr(TvStream) stream =
        tv_odbc_rows(catalog->source, statement, status, cells, width, error);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (stream == NULL || !tv_stream_next(stream, &batch, error))
            return NULL;
        for (size_t row = 0; row < batch.rows; row++) {
            const TvValue *values = tv_batch_row(&batch, row);
            GStrv fields = g_new0(char *, width + 1);
            for (size_t i = 0; i < width; i++)
                fields[i] = values[i].kind == TV_TEXT ? g_strndup(values[i].bytes, values[i].length)
                                                      : g_strdup("");
            g_ptr_array_add(rows, fields);
        }
    }
    return g_steal_pointer(&rows);
}

static GPtrArray *ask(const Catalog *catalog, const char *sql, size_t width, GError **error)
{
    SQLHSTMT statement = tv_odbc_statement(catalog->source, error);
    return statement ? collect(catalog, statement,
                               SQLExecDirect(statement, (SQLCHAR *)sql, SQL_NTS), width, error)
                     : NULL;
}

static bool find_database(Catalog *catalog, GError **error)
{
    if (!catalog->source->quirks->lists_all_databases)
        return true;
    g_autoptr(GPtrArray) rows = ask(catalog, "SELECT database()", 1, error);
    if (rows == NULL)
        return false;
    catalog->database = g_strdup(*(GStrv)rows->pdata[0]);
    return *catalog->database != '\0' ||
           tv_fail(error, TV_ERROR_INPUT, "the connection string names no database");
}

/* The catalog functions take the database's name for a pattern. */
static bool is_elsewhere(const Catalog *catalog, GStrv row)
{
    return catalog->database != NULL && *row[DATABASE] != '\0' &&
           strcmp(row[DATABASE], catalog->database) != 0;
}

static int number(const char *field)
{
    return (int)CLAMP(strtol(field, NULL, 10), G_MININT16, G_MAXINT16);
}

static char *full_name(GStrv row)
{
    return g_strconcat(row[SCHEMA], "\n", row[TABLE], NULL);
}

static TvTable *find_table(const Catalog *catalog, GStrv row)
{
    g_autofree char *name = full_name(row);
    return is_elsewhere(catalog, row) ? NULL : g_hash_table_lookup(catalog->tables, name);
}

static bool is_system_schema(const char *schema)
{
    return g_ascii_strcasecmp(schema, "information_schema") == 0 ||
           g_ascii_strcasecmp(schema, "sys") == 0 || g_str_has_prefix(schema, "pg_");
}

/* ODBC does not tell the default schema: it is the only one, or else the customary one. */
static const char *default_schema(const GPtrArray *listed)
{
    const char *only = NULL;
    bool are_several = false;
    for (unsigned i = 0; i < listed->len; i++) {
        const char *schema = ((GStrv)listed->pdata[i])[SCHEMA];
        if (strcmp(schema, "public") == 0 || strcmp(schema, "dbo") == 0)
            return schema;
        are_several = are_several || (only != NULL && strcmp(only, schema) != 0);
        only = schema;
    }
    return are_several ? "" : only;
}

static int compare_tables(const void *left, const void *right)
{
    GStrv one = *(const GStrv *)left;
    GStrv other = *(const GStrv *)right;
    int order = strcmp(one[SCHEMA], other[SCHEMA]);
    return order != 0 ? order : strcmp(one[TABLE], other[TABLE]);
}

static void add_table(Catalog *catalog, GStrv row, const char *home)
{
    bool is_at_home = *row[SCHEMA] == '\0' || strcmp(row[SCHEMA], home) == 0;
    g_autofree char *name = g_strconcat(row[SCHEMA], ".", row[TABLE], NULL);
    TvTable *table = tv_source_add_table(&catalog->source->source, is_at_home ? row[TABLE] : name);
    GString *sql = g_string_new(NULL);
    if (*row[SCHEMA] != '\0')
        tv_odbc_append_name(catalog->source, sql, row[SCHEMA]);
    tv_odbc_append_name(catalog->source, g_string_append(sql, sql->len > 0 ? "." : ""), row[TABLE]);
    table->sql_name = g_string_free(sql, FALSE);
    table->is_view = strcmp(row[TABLE_TYPE], "VIEW") == 0;
    table->is_system = g_str_has_prefix(row[TABLE], "sqlite_");
    table->reader = (TvReader){tv_odbc_scan, g_array_new(FALSE, FALSE, sizeof(TvOdbcCell)),
                               (GDestroyNotify)g_array_unref};
    g_hash_table_insert(catalog->tables, full_name(row), table);
}

static SQLCHAR *any_schema(const Catalog *catalog)
{
    return catalog->database ? NULL : (SQLCHAR *)"%";
}

static bool read_tables(Catalog *catalog, GError **error)
{
    SQLHSTMT statement = tv_odbc_statement(catalog->source, error);
    if (statement == NULL)
        return false;
    SQLRETURN status =
        SQLTables(statement, (SQLCHAR *)catalog->database, SQL_NTS, any_schema(catalog), SQL_NTS,
                  (SQLCHAR *)"%", SQL_NTS, (SQLCHAR *)"TABLE,VIEW", SQL_NTS);
    GPtrArray *listed = catalog->listed =
        collect(catalog, statement, status, TABLE_TYPE + 1, error);
    if (listed == NULL)
        return false;
    for (unsigned i = listed->len; i-- > 0;)
        if (is_system_schema(((GStrv)listed->pdata[i])[SCHEMA]) ||
            is_elsewhere(catalog, listed->pdata[i]))
            g_ptr_array_remove_index_fast(listed, i);
    g_ptr_array_sort(listed, compare_tables);
    const char *home = default_schema(listed);
    for (unsigned i = 0; i < listed->len; i++)
        add_table(catalog, listed->pdata[i], home);
    return true;
}

static const struct {
    int sql_type;
    TvKind kind;
    SQLSMALLINT c_type;
} sql_types[] = {
    {SQL_BIT, TV_BOOLEAN, SQL_C_WCHAR},           {SQL_TINYINT, TV_INTEGER, SQL_C_SBIGINT},
    {SQL_SMALLINT, TV_INTEGER, SQL_C_SBIGINT},    {SQL_INTEGER, TV_INTEGER, SQL_C_SBIGINT},
    {SQL_BIGINT, TV_INTEGER, SQL_C_WCHAR},        {SQL_REAL, TV_FLOAT, SQL_C_FLOAT},
    {SQL_FLOAT, TV_FLOAT, SQL_C_DOUBLE},          {SQL_DOUBLE, TV_FLOAT, SQL_C_DOUBLE},
    {SQL_NUMERIC, TV_DECIMAL, SQL_C_WCHAR},       {SQL_DECIMAL, TV_DECIMAL, SQL_C_WCHAR},
    {SQL_TYPE_DATE, TV_DATE, SQL_C_WCHAR},        {SQL_TYPE_TIMESTAMP, TV_TIMESTAMP, SQL_C_WCHAR},
    {SQL_TYPE_TIME, TV_TIME, SQL_C_WCHAR},        {SQL_GUID, TV_UUID, SQL_C_WCHAR},
    {SQL_BINARY, TV_BINARY, SQL_C_BINARY},        {SQL_VARBINARY, TV_BINARY, SQL_C_BINARY},
    {SQL_LONGVARBINARY, TV_BINARY, SQL_C_BINARY},
};

static TvOdbcCell choose_cell(const TvOdbcQuirks *quirks, GStrv row, const char *type_name)
{
    g_autofree char *lower = g_ascii_strdown(type_name, -1);
    for (const TvOdbcType *type = quirks->types; type != NULL && type->name != NULL; type++)
        if (g_pattern_match_simple(type->name, lower))
            return (TvOdbcCell){SQL_C_WCHAR, type->kind, type->spell};
    TvOdbcCell cell = {SQL_C_WCHAR, TV_TEXT};
    for (size_t i = 0; i < G_N_ELEMENTS(sql_types); i++)
        if (sql_types[i].sql_type == number(row[DATA_TYPE]))
            cell = (TvOdbcCell){sql_types[i].c_type, sql_types[i].kind};
    /* ODBC has no codes for the last two, and calls an exact number with no size a double. */
    TvType named = {0};
    if (tv_type_parse(type_name, &named) && named.kind != TV_NULL &&
        (quirks->types_by_name || named.kind == TV_DECIMAL || named.kind == TV_TIMESTAMPTZ ||
         named.kind == TV_JSON))
        cell = (TvOdbcCell){SQL_C_WCHAR, named.kind};
    if (quirks->spell_tagged != NULL)
        cell = (TvOdbcCell){SQL_C_CHAR, *type_name == '\0' ? TV_NULL : cell.kind,
                            quirks->spell_tagged};
    else if (tv_kind_is_moment(cell.kind) || cell.kind == TV_TIME)
        cell.spell = quirks->spell_moment;
    else if (cell.kind == TV_TEXT && quirks->spell_utf8 != NULL)
        cell = (TvOdbcCell){SQL_C_BINARY, TV_TEXT, quirks->spell_utf8};
    return cell;
}

static void add_column(const TvOdbcQuirks *quirks, TvTable *table, GStrv row, const char *base_type)
{
    TvOdbcCell cell = choose_cell(quirks, row, base_type ? base_type : row[TYPE_NAME]);
    g_array_append_val((GArray *)table->reader.state, cell);
    TvType named = {0};
    /* A decimal's stated size is often the driver's invention. */
    TvType type = {cell.kind, .narrow = cell.c_type == SQL_C_SBIGINT &&
                                        tv_type_parse(row[TYPE_NAME], &named) && named.narrow};
    TvColumn *column = tv_table_add_column(table, row[COLUMN_NAME], type);
    column->declared_type = g_strdup(row[TYPE_NAME]);
    column->not_null = strcmp(row[NULLABLE], G_STRINGIFY(SQL_NO_NULLS)) == 0;
}

static char *column_name(GStrv row)
{
    return g_strjoin("\n", row[SCHEMA], row[TABLE], row[COLUMN_NAME], NULL);
}

/* Type names by `column_name`. */
static GHashTable *read_base_types(const Catalog *catalog)
{
    GHashTable *types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *sql = catalog->source->quirks->list_base_types;
    g_autoptr(GPtrArray) rows = sql ? ask(catalog, sql, BASE_TYPE + 1, NULL) : NULL;
    for (unsigned i = 0; rows != NULL && i < rows->len; i++)
        g_hash_table_insert(types, column_name(rows->pdata[i]),
                            g_strdup(((GStrv)rows->pdata[i])[BASE_TYPE]));
    return types;
}

static bool read_columns(Catalog *catalog, GError **error)
{
    g_autoptr(GHashTable) base_types = read_base_types(catalog);
    SQLHSTMT statement = tv_odbc_statement(catalog->source, error);
    if (statement == NULL)
        return false;
    SQLRETURN status =
        SQLColumns(statement, (SQLCHAR *)catalog->database, SQL_NTS, any_schema(catalog), SQL_NTS,
                   (SQLCHAR *)"%", SQL_NTS, (SQLCHAR *)"%", SQL_NTS);
    g_autoptr(GPtrArray) rows = collect(catalog, statement, status, NULLABLE + 1, error);
    for (unsigned i = 0; rows != NULL && i < rows->len; i++) {
        TvTable *table = find_table(catalog, rows->pdata[i]);
        g_autofree char *name = column_name(rows->pdata[i]);
        if (table != NULL)
            add_column(catalog->source->quirks, table, rows->pdata[i],
                       g_hash_table_lookup(base_types, name));
    }
    return rows != NULL;
}

/* The columns that `field` names in rows `start` to `end`; none if one is not a column. */
static TvColumns find_columns(const TvTable *table, const GPtrArray *rows, unsigned start,
                              unsigned end, size_t field)
{
    TvColumns columns = {0};
    for (unsigned i = start; i < end; i++) {
        int column = tv_table_find_column(table, ((GStrv)rows->pdata[i])[field], NULL);
        if (column < 0) {
            tv_columns_clear(&columns);
            break;
        }
        tv_columns_add(&columns, (unsigned)column);
    }
    return columns;
}

/* Where the key that starts at `start` ends: at the next row whose position is 1. */
static unsigned end_of_key(const GPtrArray *rows, unsigned start, size_t position)
{
    unsigned end = start + 1;
    while (end < rows->len && number(((GStrv)rows->pdata[end])[position]) > 1)
        end++;
    return end;
}

static int compare_key_rows(const void *left, const void *right)
{
    return number((*(const GStrv *)left)[KEY_POSITION]) -
           number((*(const GStrv *)right)[KEY_POSITION]);
}

static void read_key(TvTable *table, GPtrArray *rows)
{
    g_ptr_array_sort(rows, compare_key_rows);
    table->key = find_columns(table, rows, 0, rows->len, KEY_COLUMN);
}

static void raise_estimate(TvTable *table, const char *rows)
{
    table->estimated_rows = MAX(table->estimated_rows, (uint64_t)MAX(strtoll(rows, NULL, 10), 0));
    table->estimated_bytes = table->estimated_rows * table->column_count * LIKELY_VALUE_BYTES;
}

static void read_unique_keys(TvTable *table, const GPtrArray *rows)
{
    for (unsigned start = 0, end = 0; start < rows->len; start = end) {
        GStrv first = rows->pdata[start];
        end = end_of_key(rows, start, INDEX_POSITION);
        raise_estimate(table, first[CARDINALITY]);
        TvColumns key = find_columns(table, rows, start, end, INDEX_COLUMN);
        if (key.count > 0 && strcmp(first[NON_UNIQUE], "0") == 0 && *first[FILTER] == '\0' &&
            !tv_table_is_unique(table, key))
            g_array_append_val(table->unique_keys, key);
        else
            tv_columns_clear(&key);
    }
}

/* Two links to one table come interleaved. */
static int compare_link_rows(const void *left, const void *right)
{
    return strcmp((*(const GStrv *)left)[LINK_NAME], (*(const GStrv *)right)[LINK_NAME]);
}

static void read_links(const Catalog *catalog, TvTable *table, GPtrArray *rows)
{
    g_ptr_array_sort(rows, compare_link_rows);
    for (unsigned start = 0, end = 0; start < rows->len; start = end) {
        end = end_of_key(rows, start, LINK_POSITION);
        TvTable *target = find_table(catalog, rows->pdata[start]);
        if (target == NULL)
            continue;
        g_auto(TvColumns) columns = find_columns(table, rows, start, end, LINK_COLUMN);
        g_auto(TvColumns) named = find_columns(target, rows, start, end, TARGET_COLUMN);
        /* SQLite names no columns where a link is to the primary key. */
        TvColumns pointed = named.count > 0 ? named : target->key;
        if (columns.count > 0 && columns.count == pointed.count &&
            tv_table_is_unique(target, pointed))
            tv_table_add_link(table, columns, target, pointed)->declared_by_source = true;
    }
}

static const size_t constraint_widths[] = {KEY_POSITION + 1, FILTER + 1, LINK_NAME + 1};

static void add_constraint(const Catalog *catalog, TvTable *table, TvOdbcConstraint constraint,
                           GPtrArray *rows)
{
    if (constraint == TV_ODBC_PRIMARY_KEY)
        read_key(table, rows);
    else if (constraint == TV_ODBC_UNIQUE_KEYS)
        read_unique_keys(table, rows);
    else
        read_links(catalog, table, rows);
}

/* A driver may lack any of these functions, and its tables then have no such keys. */
static void read_constraint(const Catalog *catalog, GStrv listed, TvOdbcConstraint constraint)
{
    TvTable *table = find_table(catalog, listed);
    SQLHSTMT statement = table->is_view ? NULL : tv_odbc_statement(catalog->source, NULL);
    if (statement == NULL)
        return;
    SQLCHAR *schema = *listed[SCHEMA] != '\0' ? (SQLCHAR *)listed[SCHEMA] : NULL;
    SQLCHAR *name = (SQLCHAR *)listed[TABLE];
    SQLRETURN status = SQL_ERROR;
    if (constraint == TV_ODBC_PRIMARY_KEY)
        status = SQLPrimaryKeys(statement, NULL, 0, schema, SQL_NTS, name, SQL_NTS);
    else if (constraint == TV_ODBC_UNIQUE_KEYS)
        status = SQLStatistics(statement, NULL, 0, schema, SQL_NTS, name, SQL_NTS, SQL_INDEX_UNIQUE,
                               SQL_QUICK);
    else
        status = SQLForeignKeys(statement, NULL, 0, NULL, 0, NULL, 0, NULL, 0, schema, SQL_NTS,
                                name, SQL_NTS);
    g_autoptr(GPtrArray) rows =
        collect(catalog, statement, status, constraint_widths[constraint], NULL);
    if (rows != NULL)
        add_constraint(catalog, table, constraint, rows);
}

/* In one query where the product has one that works, and else table by table. */
static void read_constraints(const Catalog *catalog, TvOdbcConstraint constraint)
{
    const char *sql = catalog->source->quirks->list_constraints[constraint];
    g_autoptr(GPtrArray) rows = sql ? ask(catalog, sql, constraint_widths[constraint], NULL) : NULL;
    g_autoptr(GHashTable) owned =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; rows != NULL && i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        TvTable *owner = find_table(catalog, row + (constraint == TV_ODBC_LINKS ? LINK_OWNER : 0));
        if (!g_hash_table_contains(owned, owner))
            g_hash_table_insert(owned, owner, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(owned, owner), row);
    }
    for (unsigned i = 0; i < catalog->listed->len; i++) {
        TvTable *table = find_table(catalog, catalog->listed->pdata[i]);
        if (rows == NULL)
            read_constraint(catalog, catalog->listed->pdata[i], constraint);
        else if (g_hash_table_contains(owned, table))
            add_constraint(catalog, table, constraint, g_hash_table_lookup(owned, table));
    }
}

/* An estimate is not worth failing for. */
static void read_sizes(const Catalog *catalog, const char *sql, TvTable *only)
{
    g_autoptr(GPtrArray) rows = ask(catalog, sql, LIKELY_ROWS + 1, NULL);
    for (unsigned i = 0; rows != NULL && i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        TvTable *table = only != NULL ? only : find_table(catalog, row);
        if (table != NULL)
            raise_estimate(table, row[LIKELY_ROWS]);
    }
}

/* Most drivers have given the sizes with the unique keys. */
static void estimate_sizes(const Catalog *catalog)
{
    const TvOdbcSource *source = catalog->source;
    if (source->quirks->list_sizes != NULL)
        read_sizes(catalog, source->quirks->list_sizes, NULL);
    for (unsigned i = 0; source->quirks->counts_cheaply && i < source->source.tables->len; i++) {
        TvTable *table = source->source.tables->pdata[i];
        g_autofree char *sql =
            g_strconcat("SELECT '', '', '', count(*) FROM ", table->sql_name, NULL);
        if (!table->is_view)
            read_sizes(catalog, sql, table);
    }
}

bool tv_odbc_describe(TvOdbcSource *source, GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Catalog catalog = {source, .tables = tables};
    bool done = find_database(&catalog, error) && read_tables(&catalog, error) &&
                read_columns(&catalog, error);
    G_GNUC_UNUSED g_autoptr(GPtrArray) listed = catalog.listed;
    G_GNUC_UNUSED g_autofree char *database = catalog.database;
    for (TvOdbcConstraint constraint = 0; done && constraint <= TV_ODBC_LINKS; constraint++)
        read_constraints(&catalog, constraint);
    if (done)
        estimate_sizes(&catalog);
    for (unsigned i = source->source.tables->len; done && i-- > 0;) {
        const TvTable *table = source->source.tables->pdata[i];
        if (table->column_count == 0 && !table->is_view)
            return tv_fail(error, TV_ERROR_SYSTEM, "the driver shows no columns of table \"%s\"",
                           table->name);
        if (table->column_count == 0)
            g_ptr_array_remove_index(source->source.tables, i);
    }
    return done;
}
