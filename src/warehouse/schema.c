#include "warehouse/schema.h"

#include "warehouse/blocks.h"
#include "warehouse/fit.h"

#include <inttypes.h>

#define MEMORY_TABLE "transvase_warehouse"

enum { MOST_OWN_COLUMNS = 8 };

static const struct {
    const char *name;
    unsigned key_width; /* the first columns */
    struct {
        const char *name;
        TvKind kind;
    } columns[MOST_OWN_COLUMNS];
} own_tables[] = {
    {MEMORY_TABLE, 1, {{"version", TV_INTEGER}, {"declaration", TV_TEXT}}},
    {TV_STATE_TABLE,
     2,
     {{"store", TV_TEXT}, {"block", TV_INTEGER}, {"checksum", TV_INTEGER}, {"data", TV_BINARY}}},
    {TV_LOADS_TABLE,
     1,
     {{"load_number", TV_INTEGER},
      {"loaded_at", TV_TIMESTAMP},
      {"rows_read", TV_INTEGER},
      {"rows_unchanged", TV_INTEGER},
      {"rows_loaded", TV_INTEGER},
      {"rows_quarantined", TV_INTEGER},
      {"rows_discarded", TV_INTEGER},
      {"detail", TV_TEXT}}},
    {TV_DISCARDS_TABLE, 3, {{"name", TV_TEXT}, {"feed", TV_TEXT}, {"row_hash", TV_INTEGER}}},
};

static json_t *parse_memory(const TvDatabase *database, const TvValue *row, GError **error)
{
    if (row[0].integer != TV_WAREHOUSE_VERSION) {
        tv_fail(error, TV_ERROR_INPUT,
                "the warehouse %s has state of version %" PRId64
                ", but this program reads version %d",
                database->shown, row[0].integer, TV_WAREHOUSE_VERSION);
        tv_error_hint(error, "use the release of Transvase that loaded it, or a later one");
        return NULL;
    }
    json_t *memory =
        row[1].kind == TV_TEXT ? json_loadb(row[1].bytes, row[1].length, 0, NULL) : NULL;
    if (json_is_object(memory))
        return memory;
    json_decref(memory);
    tv_fail(error, TV_ERROR_INPUT, "table \"" MEMORY_TABLE "\" in %s is damaged", database->shown);
    return NULL;
}

json_t *tv_schema_read_memory(TvDatabase *database, GError **error)
{
    g_autoptr(TvTable) shape = NULL;
    g_auto(TvResult) result = {0};
    TvBatch batch = {0};
    if (!tv_database_describe(database, MEMORY_TABLE, &shape, error))
        return NULL;
    if (shape != NULL &&
        (!tv_database_query(database, "SELECT version, declaration FROM " MEMORY_TABLE, NULL, 0,
                            NULL, &result, error) ||
         !tv_stream_next(result.rows, &batch, error)))
        return NULL;
    json_t *memory = batch.rows > 0 ? parse_memory(database, batch.values, error) : json_object();
    /* A result that is left unread would cancel the transaction. */
    if (memory != NULL && batch.rows > 0 && !tv_stream_next(result.rows, &batch, error))
        g_clear_pointer(&memory, json_decref);
    return memory;
}

bool tv_schema_write_memory(TvDatabase *database, const json_t *memory, GError **error)
{
    g_autofree char *text = tv_json_dump(memory, false);
    return tv_database_run(database, error, "DELETE FROM " MEMORY_TABLE) &&
           tv_database_execute(database, "INSERT INTO " MEMORY_TABLE " VALUES (?, ?)",
                               (TvValue[]){tv_integer(TV_WAREHOUSE_VERSION), tv_text(text)}, 2,
                               error);
}

static bool create_own_tables(TvDatabase *database, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own_tables); i++) {
        g_autoptr(TvTable) shape = tv_table_new(own_tables[i].name);
        for (unsigned j = 0; j < MOST_OWN_COLUMNS && own_tables[i].columns[j].name != NULL; j++)
            tv_table_add_column(shape, own_tables[i].columns[j].name,
                                (TvType){own_tables[i].columns[j].kind});
        for (unsigned j = 0; j < own_tables[i].key_width; j++)
            tv_columns_add(&shape->key, j);
        if (!tv_database_create_table(database, shape, TV_TABLE_IF_MISSING, error))
            return false;
    }
    /* Digests do not compress, and trying costs more than writing them. */
    return database->dialect != TV_DIALECT_POSTGRESQL ||
           tv_database_run(database, error,
                           "ALTER TABLE " TV_STATE_TABLE " ALTER data SET STORAGE EXTERNAL");
}

/* A fact's table gets no index: its snapshot keeps the keys unique, at a fraction of the cost. With
 * room on its page, PostgreSQL changes a dimension's row without touching the index. */
static bool create_table(TvDatabase *database, const TvEtlStore *table, GError **error)
{
    TvTable shape = *table->shape;
    bool is_star = table->star != NULL && table == table->star->table;
    if (is_star && table->star->is_fact)
        shape.key.count = 0;
    return tv_database_create_table(database, &shape, TV_TABLE_NEW, error) &&
           (!is_star || table->star->is_fact || database->dialect != TV_DIALECT_POSTGRESQL ||
            tv_database_run(database, error, "ALTER TABLE %s SET (fillfactor = 90)",
                            tv_database_quote(database, shape.name)));
}

static bool check_is_empty(TvDatabase *database, const char *table, GError **error)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) FROM (SELECT 1 AS one FROM %s LIMIT 1) AS one",
                        tv_database_quote(database, table));
    int64_t rows = 0;
    if (!tv_database_query_integer(database, sql, NULL, 0, &rows, error))
        return false;
    return rows == 0 ||
           tv_fail(error, TV_ERROR_INPUT, "%s already has a table \"%s\" that no load made",
                   database->shown, table) ||
           tv_error_hint(error, "rename or drop it, or load into another database");
}

static bool add_columns(TvDatabase *database, const TvTable *shape, const TvTable *stored,
                        GError **error)
{
    for (unsigned i = 0; i < shape->column_count; i++) {
        const TvColumn *column = &shape->columns[i];
        if (tv_table_find_column(stored, column->name, NULL) >= 0)
            continue;
        if (!tv_database_add_column(database, shape->name, column, error))
            return false;
        tv_context_note(database->context, "added the column \"%s\" to \"%s\"", column->name,
                        shape->name);
    }
    return true;
}

/* Otherwise a narrower column is one that the user made so. */
static bool may_have_widened(const TvStar *star)
{
    for (unsigned i = 0; star != NULL && i < star->feeds->len; i++)
        if (((TvFeed *)star->feeds->pdata[i])->widened ||
            ((TvFeed *)star->feeds->pdata[i])->redeclared)
            return true;
    return false;
}

static bool widen_columns(TvDatabase *database, const TvTable *shape, const TvTable *stored,
                          GError **error)
{
    for (unsigned i = 0; i < shape->column_count; i++) {
        const TvColumn *column = &shape->columns[i];
        int found = tv_table_find_column(stored, column->name, NULL);
        if (found < 0 || !tv_kind_widens(stored->columns[found].type.kind, column->type.kind))
            continue;
        const char *kind = tv_kind_name(column->type.kind);
        if (!tv_database_retype_column(database, shape->name, column, error)) {
            tv_error_prefix(error, "could not widen the column \"%s\" of \"%s\" to %s",
                            column->name, shape->name, kind);
            return tv_error_hint(error, "drop any view or index that uses it, for this one load");
        }
        tv_context_note(database->context, "widened the column \"%s\" of \"%s\" to %s",
                        column->name, shape->name, kind);
    }
    return true;
}

/* Whether a column of kind `stored` is how the database holds `kind`. */
static bool holds(TvDatabase *database, TvKind stored, TvKind kind)
{
    return (kind == TV_BOOLEAN && stored == TV_INTEGER) ||
           strcmp(tv_database_column_type(database, (TvType){stored}, 0),
                  tv_database_column_type(database, (TvType){kind}, 0)) == 0;
}

/* New columns too, so that a first load converts its values just as later ones will. */
static bool adopt_types(TvDatabase *database, const TvStar *star, GError **error)
{
    g_autoptr(TvTable) stored = NULL;
    if (!tv_database_describe(database, star->table->shape->name, &stored, error))
        return false;
    for (TvEtlField *field = star->fields; field < star->fields + star->field_count; field++) {
        int found = stored != NULL ? tv_table_find_column(stored, field->name, NULL) : -1;
        if (found < 0 || field->column < 0 || field->role == TV_ROLE_REFERENCE)
            continue;
        TvKind kind = stored->columns[found].type.kind;
        if (field->type.kind == TV_NULL || !holds(database, kind, field->type.kind))
            field->type.kind = kind;
        star->table->shape->columns[field->column].type = field->type;
    }
    return true;
}

static bool prepare_table(TvDatabase *database, const TvEtlStore *table, const json_t *memory,
                          GError **error)
{
    const char *name = table->shape->name;
    bool was_loaded = json_object_get(json_object_get(memory, "tables"), name) != NULL;
    g_autoptr(TvTable) stored = NULL;
    if (!tv_database_describe(database, name, &stored, error))
        return false;
    if (stored == NULL && was_loaded) {
        tv_fail(error, TV_ERROR_INPUT, "table \"%s\" has gone from %s", name, database->shown);
        return tv_error_hint(error, "restore it, or load into a new database");
    }
    if (stored == NULL)
        return create_table(database, table, error);
    return (was_loaded || check_is_empty(database, name, error)) &&
           tv_database_require_rollback(database, name, error) &&
           add_columns(database, table->shape, stored, error) &&
           (!was_loaded || !may_have_widened(table->star) ||
            widen_columns(database, table->shape, stored, error));
}

bool tv_schema_prepare(TvDatabase *database, TvEtl *etl, const json_t *memory, GError **error)
{
    if (json_object_size(memory) == 0 && !create_own_tables(database, error))
        return false;
    for (unsigned i = 0; i < etl->stores->len; i++) {
        const TvEtlStore *store = etl->stores->pdata[i];
        if (store->kind == TV_STORE_TABLE && !prepare_table(database, store, memory, error))
            return false;
    }
    for (unsigned i = 0; i < etl->stars->len; i++)
        if (!adopt_types(database, etl->stars->pdata[i], error))
            return false;
    return true;
}
