#include "connect/postgres/scan.h"

#include "connect/postgres/rows.h"

enum { PART_BYTES = 2 << 20, FIRST_VERSION_WITH_PAGE_RANGES = 140000 };

typedef struct {
    TvScan scan;
    const TvTable *table;
    TvPostgresSnapshot *snapshot;
    TvPostgres **readers; /* for each worker; NULL until it opens a part */
    GString *select_list;
    GPtrArray *from_clauses; /* char *, for each part */
    TvPostgresType *types;
    size_t width;
    char *subject;
} Scan;

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    if (scan->readers[worker] == NULL)
        scan->readers[worker] = tv_postgres_snapshot_reader(
            scan->snapshot, worker, scan->table->is_view ? NULL : scan->table->sql_name);
    g_autofree char *select = g_strdup_printf("SELECT %s FROM %s", scan->select_list->str,
                                              (char *)scan->from_clauses->pdata[part]);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = tv_postgres_claim(scan->readers[worker]);
    return tv_postgres_copy_rows(scan->readers[worker], select,
                                 &(TvPostgresRowsSpec){scan->types, scan->width, scan->subject},
                                 error);
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_string_free(scan->select_list, TRUE);
    g_ptr_array_unref(scan->from_clauses);
    g_free(scan->readers);
    g_free(scan->types);
    g_free(scan->subject);
    g_free(scan);
}

/* Even a single part names ctid, so that no index can supply the rows in its own order. */
static void split_heap(Scan *scan, const TvPostgresHeap *heap)
{
    int version = PQserverVersion(tv_postgres_snapshot_holder(scan->snapshot)->connection);
    uint64_t step = version >= FIRST_VERSION_WITH_PAGE_RANGES
                        ? MAX(PART_BYTES * heap->pages / MAX(heap->bytes, 1), 1)
                        : heap->pages + 1;
    for (uint64_t page = 0; page == 0 || page < heap->pages; page += step) {
        GString *from = g_string_new(NULL);
        g_string_printf(from, "ONLY %s t WHERE ctid >= '(%" G_GUINT64_FORMAT ",0)'", heap->sql_name,
                        page);
        if (page + step < heap->pages)
            g_string_append_printf(from, " AND ctid < '(%" G_GUINT64_FORMAT ",0)'", page + step);
        g_ptr_array_add(scan->from_clauses, g_string_free(from, FALSE));
    }
}

/* SQL cannot give a nondeterministic collation's sort key, so the key is the least spelling among
 * the target's equal values, which its index finds. NULL where `target` has no such collation. */
static char *least_equal_value(const GPtrArray *tables, const TvColumn *target, const char *value)
{
    for (unsigned i = 0; i < tables->len; i++) {
        const TvPostgresTable *stored = tables->pdata[i];
        const TvTable *table = stored->table;
        size_t place = ((uintptr_t)target - (uintptr_t)table->columns) / sizeof *target;
        if (place >= stored->columns->len)
            continue;
        const TvPostgresColumn *column = &g_array_index(stored->columns, TvPostgresColumn, place);
        if (column->loose_collation != NULL)
            return g_strdup_printf("(SELECT coalesce(min(k.%s::text COLLATE \"C\"), %s::text)"
                                   " FROM %s k WHERE k.%s = %s::text COLLATE %s)",
                                   column->sql_name, value, table->sql_name, column->sql_name,
                                   value, column->loose_collation);
    }
    return NULL;
}

/* A cast of bpchar to text drops trailing spaces. */
char *tv_postgres_join_key(const GPtrArray *tables, const TvColumn *target, const char *value)
{
    if (target->collation == NULL)
        return target->type.kind == TV_TEXT ? g_strdup_printf("%s::text", value) : NULL;
    if (g_str_equal(target->collation, "bpchar"))
        return g_strdup_printf("%s::text::bpchar::text", value);
    if (g_str_equal(target->collation, "citext"))
        return g_strdup_printf("pg_catalog.lower(%s::text COLLATE \"default\")", value);
    return least_equal_value(tables, target, value);
}

static void add_column(Scan *scan, const TvPostgresTable *stored, TvScanColumn wanted)
{
    const TvPostgresColumn *column =
        &g_array_index(stored->columns, TvPostgresColumn, wanted.column);
    g_autofree char *value = g_strconcat("t.", column->sql_name, NULL);
    g_autofree char *key = wanted.compare_as && column->type.cast == NULL
                               ? tv_postgres_join_key(stored->all, wanted.compare_as, value)
                               : NULL;
    TvPostgresType type = key ? (TvPostgresType){{TV_TEXT}, TV_WIRE_TEXT} : column->type;
    g_string_append(scan->select_list, scan->width > 0 ? ", " : "");
    tv_postgres_append_read(scan->select_list, &type, key ? key : value);
    scan->types[scan->width++] = type;
}

static TvScan *scan_table(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error G_GNUC_UNUSED)
{
    const TvPostgresTable *stored = state;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){
        .scan = {0, scan_open, scan_free},
        .table = table,
        .snapshot = stored->snapshot,
        .readers = g_new0(TvPostgres *, table->source->context->threads),
        .select_list = g_string_new(NULL),
        .from_clauses = g_ptr_array_new_with_free_func(g_free),
        .types = g_new(TvPostgresType, request->count),
        .subject = g_strdup_printf("table \"%s\" of %s", table->name, table->source->shown),
    };
    for (size_t i = 0; i < request->count; i++)
        add_column(scan, stored, request->columns[i]);
    for (unsigned i = 0; i < stored->heaps->len; i++)
        split_heap(scan, &g_array_index(stored->heaps, TvPostgresHeap, i));
    if (stored->heaps->len == 0)
        g_ptr_array_add(scan->from_clauses, g_strconcat(table->sql_name, " t", NULL));
    scan->scan.parts = scan->from_clauses->len;
    return &scan->scan;
}

static void clear_column(void *data)
{
    TvPostgresColumn *column = data;
    g_free(column->sql_name);
    g_free(column->loose_collation);
}

static void clear_heap(void *heap)
{
    g_free(((TvPostgresHeap *)heap)->sql_name);
}

static void table_free(void *state)
{
    TvPostgresTable *stored = state;
    g_array_unref(stored->columns);
    g_array_unref(stored->heaps);
    g_ptr_array_unref(stored->all);
    g_free(stored);
}

void tv_postgres_table_attach(TvTable *table, TvPostgresSnapshot *snapshot, GPtrArray *all)
{
    TvPostgresTable *stored = g_new(TvPostgresTable, 1);
    *stored = (TvPostgresTable){table, snapshot, g_ptr_array_ref(all),
                                g_array_new(FALSE, FALSE, sizeof(TvPostgresColumn)),
                                g_array_new(FALSE, FALSE, sizeof(TvPostgresHeap))};
    g_array_set_clear_func(stored->columns, clear_column);
    g_array_set_clear_func(stored->heaps, clear_heap);
    g_ptr_array_add(all, stored);
    table->reader = (TvReader){scan_table, stored, table_free};
}
