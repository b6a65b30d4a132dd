/* What a server's types mean beyond the kinds that they are read as. */
#include "cluster/census.h"

#include "sql/lexer.h"

#define BY_BYTES "('C', 'POSIX', 'C.utf8', 'ucs_basic', 'pg_c_utf8')"
/* The catalog's columns differ from version to version, which JSON forgives. */
#define DEFAULT_COLLATION                                                                          \
    "(SELECT CASE d ->> 'datlocprovider' WHEN 'b' THEN 'C'"                                        \
    " WHEN 'i' THEN coalesce(d ->> 'daticulocale', d ->> 'datlocale') || '-x-icu'"                 \
    " ELSE regexp_replace(d ->> 'datcollate', 'utf-8', 'utf8', 'i') END"                           \
    " FROM pg_catalog.pg_database b, to_jsonb(b) d WHERE datname = current_database())"

const char tv_database_locale_sql[] =
    "SELECT name FROM " DEFAULT_COLLATION " c (name) WHERE name NOT IN " BY_BYTES;

/* Each column's name, its type beneath any domains, and the collation that orders it. */
static const char columns_sql[] =
    "WITH RECURSIVE c (name, type, ordering) AS (SELECT attname::text, atttypid,"
    " (SELECT CASE collname WHEN 'default' THEN " DEFAULT_COLLATION " ELSE collname::text END"
    "  FROM pg_catalog.pg_collation o WHERE o.oid = attcollation)"
    " FROM pg_catalog.pg_attribute WHERE attrelid = $1::regclass AND attnum > 0"
    " UNION ALL SELECT name, typbasetype, ordering FROM c, pg_catalog.pg_type t"
    " WHERE t.oid = type AND typbasetype <> 0)"
    " SELECT name, format_type(type, NULL), CASE WHEN ordering NOT IN " BY_BYTES
    " THEN ordering END FROM c, pg_catalog.pg_type t WHERE t.oid = type AND typbasetype = 0";

bool tv_source_is_server(const TvSource *source)
{
    return source->dialect != TV_DIALECT_SQLITE && source->driver != NULL &&
           (source->driver->abilities & TV_CAN_QUERY);
}

static void set_text(json_t *json, const char *member, const char *text)
{
    json_object_set_new(json, member, tv_json_text(text));
}

static bool is_type(const char *type, const char *words)
{
    return tv_word_is(type, strcspn(type, " ("), words) && strchr(type, '[') == NULL;
}

static void describe_postgres(const TvColumn *column, const char *type, json_t *json)
{
    TvKind kind = column->type.kind;
    json_object_set_new(json, "single", json_boolean(is_type(type, "real")));
    if (is_type(type, "real jsonb"))
        set_text(json, "node_type", type);
    if (strcmp(type, "character") == 0)
        set_text(json, "node_type", "bpchar");
    if (kind == TV_JSON || kind == TV_INTERVAL ||
        (kind == TV_TEXT && !is_type(type, "text character name citext")))
        set_text(json, "odd_type", type);
}

/* FLOAT(7,2) is compared by its decimals, as its shortest digits are. */
static void describe_mysql(const TvColumn *column, json_t *json)
{
    const char *type = column->declared_type != NULL ? column->declared_type : "";
    bool is_list = tv_word_is(type, strcspn(type, "("), "enum set");
    json_object_set_new(json, "single", json_boolean(is_type(type, "float") && !strchr(type, '(')));
    if (is_list || is_type(type, "float year"))
        set_text(json, "node_type", type);
    if (is_list)
        set_text(json, "odd_type", *type == 'e' ? "enum" : "set");
}

static void read_row(const TvTable *table, const TvValue *row, json_t *columns)
{
    g_autofree char *name = g_strndup(row[0].bytes, row[0].length);
    g_autofree char *type = g_strndup(row[1].bytes, row[1].length);
    int position = tv_table_find_column(table, name, NULL);
    if (position < 0 || table->columns[position].is_declared)
        return;
    json_t *json = json_array_get(columns, (size_t)position);
    describe_postgres(&table->columns[position], type, json);
    if (row[2].kind == TV_TEXT)
        json_object_set_new(json, "locale", json_stringn(row[2].bytes, row[2].length));
}

bool tv_census_ask_types(const TvTable *table, json_t *columns, GError **error)
{
    TvSource *source = table->source;
    if (!tv_source_is_server(source))
        return true;
    if (source->dialect == TV_DIALECT_MYSQL) {
        for (unsigned i = 0; i < table->column_count; i++)
            if (!table->columns[i].is_declared)
                describe_mysql(&table->columns[i], json_array_get(columns, i));
        return true;
    }
    g_auto(TvResult) result = {0};
    TvValue name = tv_text(table->sql_name);
    if (!source->driver->query(source, columns_sql, &name, 1, &result, error))
        return false;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_stream_next(result.rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++)
            read_row(table, tv_batch_row(&batch, i), columns);
    }
    return true;
}
