#include "connect/sqlite/database.h"
#include "transform/embedding.h"
#include "transform/shortcuts.h"

enum { BATCH_BYTES = 1 << 20 };

typedef struct {
    TvStream stream;
    TvEmbedded *embedded;
    bool ended;
} Rows;

static void free_table(void *data)
{
    TvHeldTable *held = data;
    g_array_unref(held->columns);
    sqlite3_finalize(held->insert);
    sqlite3_finalize(held->empty);
    g_free(held);
}

static const char *collation_of(const TvColumn *column)
{
    const char *name = column->collation ? column->collation : "";
    if (g_ascii_strcasecmp(name, "RTRIM") == 0 || strcmp(name, "bpchar") == 0)
        return "RTRIM";
    return g_ascii_strcasecmp(name, "NOCASE") == 0 || strcmp(name, "citext") == 0 ||
                   g_str_has_suffix(name, "_ci")
               ? "NOCASE"
               : "BINARY";
}

/* In SQLite's dialect, text that is compared with a column of numbers is read as a number. No
 * stored value may change by it, and the floats of a stash may have integers among them. */
static const char *affinity_of(const TvEmbedded *embedded, const TvTable *table, TvHeldColumn held)
{
    TvKind kind = table->columns[held.column].type.kind;
    if (embedded->plan->dialect != TV_DIALECT_SQLITE)
        return "";
    if (kind == TV_DECIMAL && held.form == TV_FORM_EQUATED && table->source != NULL &&
        !table->is_overlaid && tv_plan_needs_affinities(embedded->plan))
        return "NUMERIC";
    return kind == TV_INTEGER ? "INTEGER" : kind == TV_FLOAT && table->source != NULL ? "REAL" : "";
}

static bool create_table(TvEmbedded *embedded, unsigned number, GError **error)
{
    TvHeldTable *held = embedded->tables->pdata[number];
    if (held->columns->len == 0)
        g_array_append_vals(held->columns, &(TvHeldColumn){0, TV_FORM_EXACT}, 1);
    g_autoptr(GString) create = g_string_new(NULL);
    g_autoptr(GString) insert = g_string_new(NULL);
    g_string_printf(create, "CREATE TEMP TABLE t%u", number);
    g_string_printf(insert, "INSERT INTO t%u VALUES", number);
    for (unsigned i = 0; i < held->columns->len; i++) {
        TvHeldColumn column = g_array_index(held->columns, TvHeldColumn, i);
        g_string_append_printf(create, "%cs%u %s COLLATE %s", i == 0 ? '(' : ',', i,
                               affinity_of(embedded, held->table, column),
                               collation_of(&held->table->columns[column.column]));
        g_string_append(insert, i == 0 ? "(?" : ",?");
    }
    if (!tv_sqlite_execute(embedded->handle, g_string_append_c(create, ')')->str, error))
        return false;
    g_autofree char *empty = g_strdup_printf("DELETE FROM t%u", number);
    held->insert = tv_sqlite_prepare(embedded->handle, g_string_append_c(insert, ')')->str, error);
    held->empty = held->insert ? tv_sqlite_prepare(embedded->handle, empty, error) : NULL;
    return held->empty != NULL;
}

static bool prepare(TvEmbedded *embedded, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    if (embedded->plan->parameters->len > 0)
        return tv_fail(error, TV_ERROR_INPUT, "a query cannot have parameters here");
    if (!tv_embedded_print(embedded, sql, error) ||
        !tv_call_sites_define(&embedded->sites, embedded->handle, error) ||
        !tv_sqlite_execute(embedded->handle, "BEGIN", error))
        return false;
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (!create_table(embedded, i, error))
            return false;
    embedded->statement = tv_sqlite_prepare(embedded->handle, sql->str, error);
    return embedded->statement != NULL || tv_error_prefix(error, "SQLite cannot run this query");
}

TvEmbedded *tv_embedded_new(const TvPlan *plan, TvContext *context, GError **error)
{
    TvDatabase *database = tv_sqlite_database_new(context, error);
    if (database == NULL)
        return NULL;
    sqlite3 *handle = tv_sqlite_database_handle(database);
    g_autoptr(TvEmbedded) embedded = g_new(TvEmbedded, 1);
    *embedded = (TvEmbedded){plan,
                             context,
                             database,
                             handle,
                             .tables = g_ptr_array_new_with_free_func(free_table),
                             .indexes = tv_held_indexes_new(),
                             .sites = tv_call_sites_new(),
                             .results = {handle}};
    if (prepare(embedded, error))
        return g_steal_pointer(&embedded);
    tv_error_locate(error, plan->at);
    return NULL;
}

void tv_embedded_free(TvEmbedded *embedded)
{
    sqlite3_finalize(embedded->statement);
    g_ptr_array_unref(embedded->tables);
    g_ptr_array_unref(embedded->indexes);
    tv_call_sites_clear(&embedded->sites);
    tv_forms_clear(&embedded->forms);
    tv_sqlite_decoder_clear(&embedded->results);
    tv_database_free(embedded->database);
    g_free(embedded);
}

static bool execute(sqlite3_stmt *statement, GError **error)
{
    bool failed = false;
    tv_sqlite_step(statement, &failed, error);
    sqlite3_reset(statement);
    return !failed;
}

/* `is_whole` rows have all the table's columns, and others only the held ones. */
static bool insert_rows(TvEmbedded *embedded, const TvHeldTable *held, const TvBatch *rows,
                        bool is_whole, GError **error)
{
    TvArena *arena = &embedded->sites.arguments.arena;
    for (size_t row = 0; row < rows->rows; row++) {
        tv_arena_reset(arena);
        for (unsigned i = 0; i < held->columns->len; i++) {
            TvHeldColumn column = g_array_index(held->columns, TvHeldColumn, i);
            TvValue value = tv_batch_row(rows, row)[is_whole ? column.column : i];
            if (!tv_embedded_encode(&value, column.form, arena)) {
                g_autofree char *subject =
                    g_strdup_printf("column \"%s\" of \"%s\"",
                                    held->table->columns[column.column].name, held->table->name);
                return tv_embedded_refuse(&value, subject, error);
            }
            if (value.kind == TV_TEXT && value.length > 0)
                sqlite3_bind_text(held->insert, (int)i + 1, value.bytes, (int)value.length, NULL);
            else if (!tv_sqlite_bind(held->insert, (int)i + 1, &value, error))
                return false;
        }
        if (!execute(held->insert, error))
            return false;
    }
    return true;
}

static bool load_table(TvEmbedded *embedded, const TvHeldTable *held, GError **error)
{
    g_auto(TvColumns) columns = {0};
    for (unsigned i = 0; i < held->columns->len; i++)
        tv_columns_add(&columns, g_array_index(held->columns, TvHeldColumn, i).column);
    TvScan *scan = tv_scan_columns(held->table, columns, error);
    if (scan == NULL)
        return false;
    g_autoptr(TvStream) rows = tv_scan_to_stream(scan);
    tv_progress_begin(embedded->context, held->table->estimated_rows, "reading %s",
                      held->table->name);
    TvBatch batch = {0};
    do {
        if (!tv_context_check(embedded->context, error) || !tv_stream_next(rows, &batch, error) ||
            !insert_rows(embedded, held, &batch, false, error))
            return false;
        tv_progress_add(embedded->context, batch.rows);
    } while (batch.rows > 0);
    return true;
}

bool tv_embedded_load(TvEmbedded *embedded, GError **error)
{
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (!load_table(embedded, embedded->tables->pdata[i], error))
            return false;
    tv_embedded_create_indexes(embedded);
    return true;
}

bool tv_embedded_insert(TvEmbedded *embedded, const TvTable *table, const TvBatch *rows,
                        GError **error)
{
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (((const TvHeldTable *)embedded->tables->pdata[i])->table == table)
            return insert_rows(embedded, embedded->tables->pdata[i], rows, true, error);
    return true;
}

bool tv_embedded_empty(TvEmbedded *embedded, GError **error)
{
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (!execute(((const TvHeldTable *)embedded->tables->pdata[i])->empty, error))
            return false;
    return true;
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    TvEmbedded *embedded = rows->embedded;
    const GPtrArray *outputs = embedded->plan->select->outputs;
    TvSqliteDecoder *decoder = &embedded->results;
    tv_arena_reset(&decoder->arena);
    decoder->bytes = 0;
    *batch =
        (TvBatch){tv_arena_alloc(&decoder->arena, sizeof(TvValue) * TV_BATCH_ROWS * outputs->len),
                  0, outputs->len};
    bool failed = false;
    while (!rows->ended && batch->rows < TV_BATCH_ROWS && decoder->bytes < BATCH_BYTES) {
        rows->ended = !tv_sqlite_step(embedded->statement, &failed, error);
        for (unsigned i = 0; !rows->ended && i < outputs->len; i++)
            tv_batch_row(batch, batch->rows)[i] =
                tv_embedded_decode(decoder, sqlite3_column_value(embedded->statement, (int)i),
                                   ((const TvOutput *)outputs->pdata[i])->type.kind);
        batch->rows += !rows->ended;
    }
    return !failed || tv_call_sites_explain(&embedded->sites, error);
}

static void rows_free(TvStream *stream)
{
    TvEmbedded *embedded = ((Rows *)stream)->embedded;
    sqlite3_reset(embedded->statement);
    embedded->millions = 0;
    g_clear_error(&embedded->sites.error);
    g_free(stream);
}

static int is_past_limit(void *data)
{
    TvEmbedded *embedded = data;
    if (!sqlite3_stmt_busy(embedded->statement) || ++embedded->millions <= embedded->most_millions)
        return !tv_context_check(embedded->context, NULL);
    if (embedded->sites.error == NULL)
        tv_fail(&embedded->sites.error, TV_ERROR_INPUT, "it has not ended after %u million steps",
                embedded->most_millions);
    return true;
}

void tv_embedded_limit(TvEmbedded *embedded, unsigned millions)
{
    embedded->most_millions = millions;
    sqlite3_progress_handler(embedded->handle, 1000000, is_past_limit, embedded);
}

TvStream *tv_embedded_run(TvEmbedded *embedded)
{
    return g_memdup2(&(Rows){{rows_next, rows_free}, embedded}, sizeof(Rows));
}
