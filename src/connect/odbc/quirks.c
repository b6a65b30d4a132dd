/* What we know of each product and its driver. */
#include "connect/odbc/source.h"

#define PG_TABLE " JOIN pg_namespace n ON n.oid = c.relnamespace"
#define PG_COLUMN " LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.own"
#define PG_INDEXES                                                                                 \
    " FROM pg_index x JOIN pg_class c ON c.oid = x.indrelid" PG_TABLE                              \
    " CROSS JOIN unnest(x.indkey) WITH ORDINALITY AS k(own, place)" PG_COLUMN                      \
    " WHERE k.place <= x.indnkeyatts AND x.indisvalid AND n.nspname !~ '^pg_'"

static const TvOdbcType postgres_types[] = {
    {"money", TV_DECIMAL, "CAST(@ AS numeric)"},
    {"interval*", TV_INTERVAL, "CAST(@ AS text)"},
    {"bit", TV_TEXT, "CAST(@ AS text)"},
    {"_*", TV_JSON, "CAST(to_json(@) AS text)"},
    {NULL},
};

static const TvOdbcQuirks postgres = {
    .first_read =
        "SELECT set_config('timezone', 'UTC', true), set_config('row_security', 'off', true),"
        " set_config('extra_float_digits', '3', true), set_config('statement_timeout', '0', true),"
        " set_config('intervalstyle', 'iso_8601', true)",
    .own_rows = "ONLY ",
    .spell_moment = "CAST(@ AS text)",
    .types = postgres_types,
    .list_base_types =
        "WITH RECURSIVE d(type, base) AS (SELECT oid, oid FROM pg_type WHERE typtype <> 'c'"
        " UNION ALL SELECT d.type, t.typbasetype FROM d JOIN pg_type t ON t.oid = d.base"
        " WHERE t.typtype = 'd') SELECT '', n.nspname, c.relname, a.attname, CASE WHEN"
        " b.typcategory = 'A' OR b.typnamespace = 'pg_catalog'::regnamespace THEN b.typname"
        " ELSE 'text' END FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid" PG_TABLE
        " JOIN d ON d.type = a.atttypid JOIN pg_type b ON b.oid = d.base AND b.typtype <> 'd'"
        " WHERE (d.type <> d.base OR b.typtype = 'e') AND n.nspname <> 'information_schema'",
    .list_sizes = "SELECT '', n.nspname, c.relname, greatest(c.reltuples::bigint, CASE WHEN"
                  " c.reltuples <= 0 THEN pg_relation_size(c.oid) / (28 + 8 * c.relnatts) END)"
                  " FROM pg_class c" PG_TABLE " WHERE c.relkind = 'r'",
    .list_constraints =
        {"SELECT '', n.nspname, c.relname, a.attname, k.place" PG_INDEXES " AND x.indisprimary",
         "SELECT '', n.nspname, c.relname, 0, '', '', '', k.place, a.attname, '', '', '', "
         "''" PG_INDEXES " AND x.indisunique AND x.indpred IS NULL ORDER BY x.indexrelid, k.place",
         /* A link to a partitioned table has a child for each partition. */
         "SELECT '', tn.nspname, t.relname, ta.attname, '', n.nspname, c.relname, a.attname,"
         " k.place, '', '', x.conname FROM pg_constraint x"
         " JOIN pg_class c ON c.oid = x.conrelid" PG_TABLE
         " CROSS JOIN unnest(x.conkey, x.confkey) WITH ORDINALITY AS k(own, other, place)" PG_COLUMN
         " JOIN pg_class t ON t.oid = x.confrelid JOIN pg_namespace tn ON tn.oid = t.relnamespace"
         " JOIN pg_attribute ta ON ta.attrelid = t.oid AND ta.attnum = k.other"
         " WHERE x.contype = 'f' AND NOT EXISTS (SELECT FROM pg_constraint p"
         " WHERE p.oid = x.conparentid AND p.conrelid = x.conrelid) ORDER BY x.oid, k.place"},
    .repeatable_read_is_snapshot = true,
};

static const TvOdbcQuirks sqlite = {
    .begin = "BEGIN",
    .first_read = "SELECT count(*) FROM sqlite_master",
    .spell_tagged = "CASE typeof(@) WHEN 'integer' THEN 'i' || @ WHEN 'text' THEN"
                    " CASE WHEN instr(@, char(0)) = 0 THEN 't' || @"
                    " WHEN hex('a') = '61' THEN 'z' || hex(@) ELSE '?' END"
                    " WHEN 'real' THEN printf('r%!.20g', @) WHEN 'blob' THEN 'b' || hex(@) END",
    .counts_cheaply = true,
    .types_by_name = true,
};

#define MYSQL_INDEXES " FROM information_schema.statistics WHERE table_schema = database()"

static const TvOdbcType mysql_types[] = {
    {"bit(1)", TV_BOOLEAN, "CAST(@ AS UNSIGNED)"},
    {"bit", TV_INTEGER, "CAST(@ AS UNSIGNED)"},
    {"timestamp", TV_TIMESTAMPTZ, "CAST(@ AS CHAR)"},
    {"uuid", TV_UUID, "CAST(@ AS CHAR)"},
    {"inet?", TV_TEXT, "CAST(@ AS CHAR)"},
    {NULL},
};

static const TvOdbcQuirks mysql = {
    .settings = "SET time_zone = '+00:00'",
    .spell_moment = "CAST(@ AS CHAR)",
    .spell_utf8 = "CAST(CONVERT(@ USING utf8mb4) AS BINARY)",
    .types = mysql_types,
    .list_base_types = "SELECT '', '', table_name, column_name, column_type"
                       " FROM information_schema.columns"
                       " WHERE table_schema = database() AND column_type = 'bit(1)'",
    .list_constraints =
        {"SELECT '', '', table_name, column_name, seq_in_index" MYSQL_INDEXES
         " AND index_name = 'PRIMARY'",
         "SELECT '', '', table_name, non_unique, '', '', '', seq_in_index, column_name, '',"
         " cardinality, '', ''" MYSQL_INDEXES " ORDER BY index_name, seq_in_index",
         "SELECT '', '', referenced_table_name, referenced_column_name, '', '', table_name,"
         " column_name, ordinal_position, '', '', constraint_name"
         " FROM information_schema.key_column_usage WHERE table_schema = database()"
         " AND referenced_table_schema = database() ORDER BY ordinal_position"},
    .lists_all_databases = true,
    .repeatable_read_is_snapshot = true,
};

const TvOdbcQuirks *tv_odbc_quirks(const char *product)
{
    static const TvOdbcQuirks none = {0};
    if (g_str_has_prefix(product, "MySQL") || g_str_has_prefix(product, "MariaDB"))
        return &mysql;
    return g_str_has_prefix(product, "PostgreSQL") ? &postgres
           : g_str_has_prefix(product, "SQLite")   ? &sqlite
                                                   : &none;
}
