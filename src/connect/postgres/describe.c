#include "connect/postgres/describe.h"

#include "connect/postgres/scan.h"
#include "sql/quote.h"

typedef struct {
    TvSource *source;
    TvPostgresSnapshot *snapshot;
    GHashTable *tables; /* an oid to its TvTable */
    GHashTable *names;  /* of the tables so far */
    GPtrArray *stored;  /* TvPostgresTable * */
} Describer;

/* Each query's first column is a table's oid. */
typedef struct {
    const PGresult *result;
    int row;
    TvTable *table;
} Row;

static const char *text_at(Row row, int column)
{
    return PQgetvalue(row.result, row.row, column);
}

static bool truth_at(Row row, int column)
{
    return tv_postgres_truth(row.result, row.row, column);
}

static int64_t integer_at(Row row, int column)
{
    return tv_postgres_integer(row.result, row.row, column);
}

static TvTable *table_at(const Describer *describer, Row row, int column)
{
    return g_hash_table_lookup(describer->tables, GUINT_TO_POINTER(integer_at(row, column)));
}

/* Partitions are read through their root, and a parent is read without its heirs, so that no row
 * comes twice. */
static const char tables_sql[] =
    "SELECT c.oid, CASE WHEN n.nspname = coalesce(current_schema(), 'public')"
    "  THEN c.relname::text ELSE n.nspname || '.' || c.relname END,"
    " " TV_POSTGRES_SQL_NAME ", c.relkind NOT IN ('r', 'p'),"
    " c.relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),"
    " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid"
    "  AND deptype = 'e'),"
    " EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)"
    " FROM pg_class c, pg_namespace n WHERE " TV_POSTGRES_IS_USERS
    " AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition"
    " ORDER BY n.nspname <> coalesce(current_schema(), 'public'), n.nspname, c.relname";

static bool add_table(const Describer *describer, Row row, GError **error G_GNUC_UNUSED)
{
    enum { OID, NAME, SQL_NAME, IS_VIEW, HAS_HEIRS, IS_EXTENSIONS, HAS_COLUMNS };
    TvContext *context = describer->source->context;
    g_autoptr(GString) name = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(text_at(row, NAME), -1);
    /* A table "a.b" and a table b in a schema a. */
    for (g_string_assign(name, valid); g_hash_table_contains(describer->names, name->str);)
        g_string_append_c(name, '_');
    if (!truth_at(row, HAS_COLUMNS)) {
        tv_context_note(context, "table \"%s\" has no columns and is left out", name->str);
        return true;
    }
    TvTable *table = tv_source_add_table(describer->source, name->str);
    table->sql_name =
        g_strconcat(truth_at(row, HAS_HEIRS) ? "ONLY " : "", text_at(row, SQL_NAME), NULL);
    table->is_view = truth_at(row, IS_VIEW);
    table->is_system = truth_at(row, IS_EXTENSIONS);
    if (truth_at(row, HAS_HEIRS))
        tv_context_note(context, "table \"%s\" is read without the tables that inherit from it",
                        table->name);
    tv_postgres_table_attach(table, describer->snapshot, describer->stored);
    g_hash_table_insert(describer->tables, GUINT_TO_POINTER(integer_at(row, OID)), table);
    g_hash_table_add(describer->names, table->name);
    return true;
}

static const char columns_sql[] =
    "SELECT c.oid, attname, atttypid, atttypmod, format_type(atttypid, atttypmod), attnotnull,"
    " (SELECT format('%I.%I', s.nspname, collname) FROM pg_collation o, pg_namespace s"
    "  WHERE o.oid = attcollation AND s.oid = collnamespace AND NOT collisdeterministic)"
    " FROM pg_attribute, pg_class c, pg_namespace n WHERE " TV_POSTGRES_IS_USERS
    " AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition"
    " AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

static bool add_column(const Describer *describer, Row row, GError **error)
{
    enum { NAME = 1, TYPE, MODIFIER, DECLARED, NOT_NULL, LOOSE_COLLATION };
    TvPostgresColumn stored = {0};
    if (!tv_postgres_type(tv_postgres_snapshot_holder(describer->snapshot),
                          (Oid)integer_at(row, TYPE), (int)integer_at(row, MODIFIER), &stored.type,
                          error))
        return false;
    TvColumn *column = tv_postgres_add_column(row.table, text_at(row, NAME), &stored.type);
    column->declared_type = g_utf8_make_valid(text_at(row, DECLARED), -1);
    column->not_null = truth_at(row, NOT_NULL);
    stored.sql_name = tv_sql_quote_name(TV_DIALECT_POSTGRESQL, text_at(row, NAME));
    if (*text_at(row, LOOSE_COLLATION) != '\0' && !stored.type.is_array) {
        stored.loose_collation = g_strdup(text_at(row, LOOSE_COLLATION));
        g_free(column->collation);
        column->collation = g_utf8_make_valid(stored.loose_collation, -1);
    }
    g_array_append_val(((TvPostgresTable *)row.table->reader.state)->columns, stored);
    return true;
}

/* The columns' positions, which differ from their numbers once one has been dropped. */
#define POSITIONS(table, numbers)                                                                  \
    "array_to_string(ARRAY(SELECT (SELECT count(*) FROM pg_attribute WHERE attrelid = " table      \
    " AND attnum > 0 AND attnum < number AND NOT attisdropped)"                                    \
    " FROM unnest(" numbers ") WITH ORDINALITY u (number, place) ORDER BY place), ' ')"

static TvColumns columns_at(Row row, int column)
{
    TvColumns columns = {0};
    char *end = NULL;
    for (const char *at = text_at(row, column); *at != '\0'; at = end)
        tv_columns_add(&columns, (unsigned)g_ascii_strtoull(at, &end, 10));
    return columns;
}

static const char keys_sql[] =
    "SELECT c.oid, indisprimary, " POSITIONS("c.oid", "(indkey::int2[])[0:indnkeyatts - 1]") //
    " FROM pg_index, pg_class c, pg_namespace n WHERE " TV_POSTGRES_IS_USERS
    " AND indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL"
    " ORDER BY indexrelid";

static bool add_key(const Describer *describer G_GNUC_UNUSED, Row row, GError **error G_GNUC_UNUSED)
{
    enum { IS_PRIMARY = 1, COLUMNS };
    TvColumns columns = columns_at(row, COLUMNS);
    if (truth_at(row, IS_PRIMARY)) {
        row.table->key = columns;
        row.table->key_enforced = true;
    } else {
        g_array_append_val(row.table->unique_keys, columns);
    }
    return true;
}

static const char links_sql[] =
    "SELECT conrelid, confrelid, " POSITIONS("conrelid", "conkey") ", " //
    POSITIONS("confrelid", "confkey")                                   //
    " FROM pg_constraint WHERE contype = 'f' ORDER BY conkey, conname";

static bool add_link(const Describer *describer, Row row, GError **error G_GNUC_UNUSED)
{
    enum { TARGET = 1, COLUMNS, TARGET_COLUMNS };
    TvTable *target = table_at(describer, row, TARGET);
    g_auto(TvColumns) columns = columns_at(row, COLUMNS);
    g_auto(TvColumns) target_columns = columns_at(row, TARGET_COLUMNS);
    if (target != NULL)
        tv_table_add_link(row.table, columns, target, target_columns)->declared_by_source = true;
    return true;
}

/* A partition is read directly only where that gives what its root would give. Sizes come from
 * statistics for what we have not locked, since asking for the true size could wait. */
static const char heaps_sql[] =
    "WITH heap AS (SELECT r.oid AS root, " TV_POSTGRES_SQL_NAME " AS name, c.relkind, c.oid,"
    "  c.relpages, c.reltuples, c.relnatts, " TV_POSTGRES_IS_READABLE " AS readable,"
    "  c.oid = r.oid OR (NOT r.relrowsecurity AND NOT c.relrowsecurity"
    "   AND has_table_privilege(r.oid, 'SELECT') AND " TV_POSTGRES_IS_READABLE ") AS direct"
    " FROM pg_class c, pg_class r, pg_namespace n WHERE " TV_POSTGRES_IS_USERS
    "  AND (c.relkind IN ('r', 'm') OR (c.relkind = 'f' AND c.relispartition))"
    "  AND r.oid = coalesce(pg_partition_root(c.oid), c.oid)),"
    " sized AS (SELECT *, CASE WHEN readable THEN pg_relation_size(oid) / block ELSE relpages END"
    "  AS pages, CASE WHEN readable THEN pg_table_size(oid) ELSE relpages * block END AS bytes"
    " FROM heap, (SELECT current_setting('block_size')::int8) b (block))"
    " SELECT root, name, bool_and(direct AND relkind <> 'f') OVER (PARTITION BY root), pages, "
    "bytes,"
    "  ceil(CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples::float8 / relpages * pages"
    "   ELSE pages * block / (28.0 + 12 * relnatts) END)::int8"
    " FROM sized ORDER BY name COLLATE \"C\"";

static bool add_heap(const Describer *describer G_GNUC_UNUSED, Row row,
                     GError **error G_GNUC_UNUSED)
{
    enum { SQL_NAME = 1, IS_DIRECT, PAGES, BYTES, ROWS };
    row.table->estimated_rows += (uint64_t)integer_at(row, ROWS);
    row.table->estimated_bytes += (uint64_t)integer_at(row, BYTES);
    if (truth_at(row, IS_DIRECT)) {
        TvPostgresHeap heap = {g_strdup(text_at(row, SQL_NAME)), (uint64_t)integer_at(row, PAGES),
                               (uint64_t)integer_at(row, BYTES)};
        g_array_append_val(((TvPostgresTable *)row.table->reader.state)->heaps, heap);
    }
    return true;
}

typedef bool (*AddRow)(const Describer *describer, Row row, GError **error);

static bool add_all(const Describer *describer, const char *sql, AddRow add, GError **error)
{
    g_autoptr(PGresult) result =
        tv_postgres_ask(tv_postgres_snapshot_holder(describer->snapshot), sql, error);
    for (Row row = {result}; row.row < PQntuples(result); row.row++) {
        row.table = table_at(describer, row, 0);
        if ((row.table != NULL || add == add_table) && !add(describer, row, error))
            return false;
    }
    return result != NULL;
}

bool tv_postgres_describe(TvSource *source, TvPostgresSnapshot *snapshot, GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    Describer describer = {source, snapshot, tables, names, stored};
    return add_all(&describer, tables_sql, add_table, error) &&
           add_all(&describer, columns_sql, add_column, error) &&
           add_all(&describer, keys_sql, add_key, error) &&
           add_all(&describer, links_sql, add_link, error) &&
           add_all(&describer, heaps_sql, add_heap, error);
}
