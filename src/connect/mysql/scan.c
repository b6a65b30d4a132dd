/* Scans, in parts by ranges of the primary key's first column. The first and the last range are
 * open, so the bounds need not come from the snapshot. */
#include "connect/mysql/source.h"

#include "model/value_text.h"
#include "sql/quote.h"

enum { PART_ROWS = 16384, PART_BYTES = 8 << 20, MOST_KEYS_A_ROW = 4 };

typedef struct {
    TvScan scan;
    const TvTable *table;
    const GArray *bounds;
    char *select; /* up to where a condition goes */
    char *order;
    char *key;
    TvType *types;
} Scan;

static char *column_name(const TvTable *table, unsigned column)
{
    return tv_sql_quote_name(TV_DIALECT_MYSQL, table->columns[column].name);
}

/* Writers that wait for the guard's lock would otherwise go before us, and so wait for ever. */
static const char *select_word(const TvTable *table)
{
    return ((TvMysqlSource *)table->source)->guard != NULL ? "SELECT HIGH_PRIORITY" : "SELECT";
}

/* Whether its values go to the client and back unchanged, and compare as the index sorts them. */
static bool can_bound(const TvColumn *column)
{
    const char *type = column->declared_type;
    if (column->type.kind == TV_TEXT)
        return strstr(type, "char(") != NULL && strchr(type, '\'') == NULL &&
               column->collation != NULL && g_str_has_prefix(column->collation, "utf8");
    return (tv_kind_is_number(column->type.kind) && strstr(type, "int") != NULL) ||
           (column->type.kind == TV_BINARY && strstr(type, "binary(") != NULL);
}

static size_t rows_a_part(const TvTable *table)
{
    uint64_t row_bytes = table->estimated_bytes / MAX(table->estimated_rows, 1);
    /* A new table's statistics count its pages before its rows. */
    if (table->estimated_rows == 0)
        return PART_ROWS;
    return CLAMP(PART_BYTES / MAX(row_bytes, 1), 256, PART_ROWS);
}

/* The first value that `sql` gives, or NULL. */
static bool fetch_value(const TvTable *table, const char *sql, const TvValue *parameter,
                        TvValue *value, GError **error)
{
    TvMysqlTable *state = table->reader.state;
    MYSQL *spare = ((TvMysqlSource *)table->source)->spare;
    g_autoptr(MYSQL_STMT) statement = tv_mysql_prepare(spare, sql, parameter != NULL, error);
    if (statement == NULL || !tv_mysql_execute(statement, parameter, error))
        return false;
    g_autoptr(TvStream) rows = tv_mysql_rows(statement, &(TvMysqlReading){0});
    TvBatch batch = {0};
    if (!tv_stream_next(rows, &batch, error))
        return false;
    *value = batch.rows > 0 ? tv_value_copy(batch.values[0], &state->arena) : tv_null();
    return true;
}

/* Dense integers need no walk along the index. */
static bool divide_evenly(const TvTable *table, TvValue least, TvValue most, GArray *bounds)
{
    if (least.kind != TV_INTEGER || most.kind != TV_INTEGER || most.integer < least.integer)
        return false;
    uint64_t span = (uint64_t)most.integer - (uint64_t)least.integer;
    if (span / MOST_KEYS_A_ROW >= table->estimated_rows)
        return false;
    uint64_t step = span / (table->estimated_rows / rows_a_part(table) + 1) + 1;
    for (uint64_t offset = step; offset <= span; offset += step) {
        TvValue bound = tv_integer(least.integer + (int64_t)offset);
        g_array_append_val(bounds, bound);
    }
    return true;
}

static bool find_bounds(const TvTable *table, unsigned column, GArray *bounds, GError **error)
{
    g_autofree char *key = column_name(table, column);
    const char *select = select_word(table);
    g_autofree char *lowest = g_strdup_printf("%s MIN(%s) FROM %s", select, key, table->sql_name);
    g_autofree char *highest = g_strdup_printf("%s MAX(%s) FROM %s", select, key, table->sql_name);
    TvValue bound = tv_null();
    TvValue most = tv_null();
    if (!fetch_value(table, lowest, NULL, &bound, error) ||
        !fetch_value(table, highest, NULL, &most, error))
        return false;
    if (divide_evenly(table, bound, most, bounds))
        return true;
    g_autofree char *next =
        g_strdup_printf("%s %s FROM %s WHERE %s > ? ORDER BY %s LIMIT 1 OFFSET %zu", select, key,
                        table->sql_name, key, key, rows_a_part(table));
    while (bound.kind != TV_NULL) {
        if (!tv_context_check(table->source->context, error) ||
            !fetch_value(table, next, &bound, &bound, error))
            return false;
        if (bound.kind != TV_NULL)
            g_array_append_val(bounds, bound);
    }
    return true;
}

static bool split_table(const TvTable *table, TvMysqlTable *state, GError **error)
{
    TvMysqlSource *source = (TvMysqlSource *)table->source;
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&source->spare_lock);
    if (state->bounds != NULL)
        return true;
    g_autoptr(GArray) bounds = g_array_new(FALSE, FALSE, sizeof(TvValue));
    /* No rows may only mean that nobody has counted them. */
    bool is_small = table->estimated_rows > 0 && table->estimated_rows < rows_a_part(table) / 4;
    if (!is_small && state->order.count > 0 && can_bound(&table->columns[state->order.at[0]]) &&
        !find_bounds(table, state->order.at[0], bounds, error))
        return false;
    state->bounds = g_steal_pointer(&bounds);
    return true;
}

/* The weights by which the collation compares. Under PAD SPACE, what weighs as a space does not
 * count at the end. Text that the collation's character set cannot hold joins nothing. */
static bool append_join_key(GString *sql, const char *name, const TvColumn *column,
                            const char *collation, GError **error)
{
    const char *gap = strchr(collation, '_');
    if (gap == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "MySQL cannot compare \"%s\" by the collation %s",
                       column->name, collation);
    g_autofree char *set_name = g_strndup(collation, (size_t)(gap - collation));
    g_autofree char *set = tv_sql_quote_name(TV_DIALECT_MYSQL, set_name);
    g_autofree char *rule = tv_sql_quote_name(TV_DIALECT_MYSQL, collation);
    g_autofree char *text = g_strdup_printf("CONVERT(%s USING %s) COLLATE %s", name, set, rule);
    g_autofree char *space = g_strdup_printf("CONVERT(' ' USING %s) COLLATE %s", set, rule);
    bool may_not_fit = g_strcmp0(column->collation, collation) != 0;
    if (may_not_fit)
        g_string_append_printf(sql,
                               "IF(HEX(CONVERT(%s USING utf8mb4)) <> "
                               "HEX(CONVERT(%s USING utf8mb4)), NULL, ",
                               text, name);
    g_string_append_printf(sql,
                           "IF(%s = '', TRIM(TRAILING WEIGHT_STRING(%s) FROM "
                           "WEIGHT_STRING(RTRIM(%s))), WEIGHT_STRING(%s))%s",
                           space, space, text, text, may_not_fit ? ")" : "");
    return true;
}

bool tv_mysql_join_key(TvSource *source, const TvColumn *column, const TvColumn *compare_as,
                       TvValue *value, TvArena *arena, GError **error)
{
    if (compare_as->collation == NULL)
        return true;
    g_autoptr(GString) literal = g_string_new(NULL);
    tv_sql_append_value(literal, TV_DIALECT_MYSQL, value);
    g_autoptr(GString) sql = g_string_new("SELECT ");
    /* Unlike the column's own values, this one may not fit the character set. */
    TvColumn unchecked = {.name = column->name};
    g_auto(TvResult) result = {0};
    return append_join_key(sql, literal->str, &unchecked, compare_as->collation, error) &&
           tv_mysql_read((TvMysqlSource *)source, 0, sql->str, NULL, 0, &column->type, &result,
                         error) &&
           tv_result_first_value(&result, arena, value, error);
}

static bool build_select(Scan *scan, const TvScanRequest *request, GError **error)
{
    const TvTable *table = scan->table;
    const TvMysqlTable *state = table->reader.state;
    g_autoptr(GString) sql = g_string_new(select_word(table));
    for (size_t i = 0; i < request->count; i++) {
        const TvScanColumn *wanted = &request->columns[i];
        const TvColumn *column = &table->columns[wanted->column];
        const char *collation = wanted->compare_as != NULL ? wanted->compare_as->collation : NULL;
        g_autofree char *name = column_name(table, wanted->column);
        g_string_append(sql, i > 0 ? ", " : " ");
        scan->types[i] = column->type;
        if (collation == NULL)
            g_string_append(sql, name);
        else if (!append_join_key(sql, name, column, collation, error))
            return false;
    }
    /* An index that covers these columns would give the rows in another order. */
    const char *hint = table->is_view           ? ""
                       : state->order.count > 0 ? " USE INDEX (PRIMARY)"
                                                : " USE INDEX ()";
    scan->select = g_strconcat(sql->str, " FROM ", table->sql_name, hint, NULL);
    return true;
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    g_autoptr(GString) sql = g_string_new(scan->select);
    TvValue limits[2];
    size_t count = 0;
    if (part > 0) {
        g_string_append_printf(sql, " WHERE %s >= ?", scan->key);
        limits[count++] = g_array_index(scan->bounds, TvValue, part - 1);
    }
    if (part < scan->bounds->len) {
        g_string_append_printf(sql, " %s %s < ?", part > 0 ? "AND" : "WHERE", scan->key);
        limits[count++] = g_array_index(scan->bounds, TvValue, part);
    }
    g_string_append(sql, scan->order);
    g_auto(TvResult) result = {0};
    if (!tv_mysql_read((TvMysqlSource *)scan->table->source, worker, sql->str, limits, count,
                       scan->types, &result, error))
        tv_error_prefix(error, "could not read table \"%s\"", scan->table->name);
    return g_steal_pointer(&result.rows);
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_free(scan->select);
    g_free(scan->order);
    g_free(scan->key);
    g_free(scan->types);
    g_free(scan);
}

TvScan *tv_mysql_scan(const TvTable *table, void *state, const TvScanRequest *request,
                      GError **error)
{
    TvMysqlTable *known = state;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){{1, scan_open, scan_free}, table, .types = g_new(TvType, request->count)};
    g_autoptr(TvScan) owned = &scan->scan;
    if (!split_table(table, known, error) || !build_select(scan, request, error)) {
        tv_error_prefix(error, "could not read table \"%s\"", table->name);
        return NULL;
    }
    GString *order = g_string_new(NULL);
    for (unsigned i = 0; i < known->order.count; i++) {
        g_autofree char *name = column_name(table, known->order.at[i]);
        g_string_append_printf(order, "%s%s", i > 0 ? ", " : " ORDER BY ", name);
        if (i == 0)
            scan->key = g_steal_pointer(&name);
    }
    scan->order = g_string_free(order, FALSE);
    scan->bounds = known->bounds;
    scan->scan.parts = known->bounds->len + 1;
    return g_steal_pointer(&owned);
}
