#include "curate/look_up.h"

#include "curate/respell.h"
#include "curate/row_finder.h"
#include "model/key.h"
#include "model/key_text.h"
#include "sql/key_query.h"

/* A look-up by key costs about as much as scanning so many rows. */
enum { ROWS_A_LOOK_UP = 20, KEYS_A_QUERY = 5000 };

typedef struct {
    TvBuffer scratch;
    TvArena arena;
    char apart[64]; /* so that two workers share no cache line */
} Worker;

typedef struct {
    TvJournal *journal;
    TvRowFinder finder;
    TvColumns key;
    unsigned *slots;     /* by logged column */
    atomic_uint *counts; /* by logged row */
    Worker *workers;
    TvColumns written; /* the slots of the key as its file writes it, if that is read */
} LookUp;

static bool is_wanted(const TvJournal *journal, const TvLoggedCell *cell)
{
    return !cell->is_read && cell->column != 0 &&
           tv_logged_column(journal, cell->column)->position >= 0;
}

static void note_written(const LookUp *look, TvLoggedRow *row, const TvValue *values, Worker *own)
{
    TvValue written = tv_spell_row_key(tv_logged_table(look->journal, row->table)->table, values,
                                       look->written, &own->scratch);
    bool is_same =
        tv_key_compare(written.bytes, written.length, row->key.bytes, row->key.length) == 0;
    row->written = is_same ? tv_null() : tv_value_copy(written, &own->arena);
}

static bool visit(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                  GError **error G_GNUC_UNUSED)
{
    const LookUp *look = data;
    const TvJournal *journal = look->journal;
    Worker *own = &look->workers[worker];
    TvFoundRow found[TV_BATCH_ROWS];
    size_t count = tv_row_finder_match(&look->finder, batch, look->key, &own->scratch, found);
    for (const TvFoundRow *hit = found; hit < found + count; hit++) {
        if (atomic_fetch_add(&look->counts[hit->row], 1) > 0)
            continue;
        const TvValue *values = tv_batch_row(batch, hit->place);
        if (look->written.count > 0 && tv_logged_row(journal, hit->row)->presence == TV_ROW_UNREAD)
            note_written(look, tv_logged_row(journal, hit->row), values, own);
        for (uint32_t i = tv_logged_row(journal, hit->row)->existence; i != 0;) {
            TvLoggedCell *cell = tv_logged_cell(journal, i);
            if (is_wanted(journal, cell))
                cell->imported = tv_value_copy(values[look->slots[cell->column]], &own->arena);
            i = cell->next;
        }
    }
    return true;
}

/* A miss settles the table's types, and those of the tables that it links to. */
static bool scan(LookUp *look, const TvTable *table, const GArray *reads, TvContext *context,
                 GError **error)
{
    TvScanRequest request = {(const TvScanColumn *)(void *)reads->data, reads->len};
    for (;;) {
        g_autoptr(GError) cause = NULL;
        memset(look->counts, 0, look->journal->rows->len * sizeof *look->counts);
        tv_progress_begin(context, table->estimated_rows, "checking the corrections of %s",
                          table->name);
        g_autoptr(TvScan) rows = tv_table_scan(table, &request, &cause);
        if (rows != NULL && tv_scan_visit(rows, context, visit, look, &cause))
            return true;
        if (!g_error_matches(cause, TV_ERROR, TV_ERROR_RESTART)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

static bool is_one_integer(const TvTable *table)
{
    return table->key.count == 1 && table->columns[table->key.at[0]].type.kind == TV_INTEGER;
}

/* A query by another key may give more rows than were asked for, and a second one those again. */
static bool has_index(const TvTable *table, TvColumns key, guint rows)
{
    return key.count == table->key.count &&
           memcmp(key.at, table->key.at, key.count * sizeof *key.at) == 0 &&
           (uint64_t)rows * ROWS_A_LOOK_UP < table->estimated_rows &&
           (is_one_integer(table) || rows <= KEYS_A_QUERY);
}

/* By the key's first column. `is_answered` stays false where only a scan is sure to be right. */
static bool ask(LookUp *look, const TvTable *table, const GArray *reads, const uint32_t *rows,
                guint count, bool *is_answered, GError **error)
{
    g_autofree TvValue *keys = g_new(TvValue, count);
    g_auto(TvArena) arena = {0};
    for (guint i = 0; i < count; i++) {
        g_auto(GStrv) parts = tv_spelled_key_split(tv_logged_row(look->journal, rows[i])->key);
        keys[i] = tv_column_adopt(&table->columns[table->key.at[0]],
                                  tv_value_copy(tv_text(parts[0]), &arena), &arena);
    }
    g_auto(TvResult) result = {0};
    *is_answered = false;
    if (!tv_table_query_keys(table, &(TvScanRequest){(void *)reads->data, reads->len},
                             table->key.at[0], keys, count, &result, error))
        return false;
    for (TvBatch batch = {0}; result.rows != NULL && !*is_answered;) {
        if (!tv_stream_next(result.rows, &batch, error))
            return false;
        visit(look, &batch, 0, 0, NULL);
        *is_answered = batch.rows == 0;
    }
    return true;
}

static bool fetch(LookUp *look, const GArray *rows, const GArray *reads, TvContext *context,
                  GError **error)
{
    const TvLoggedTable *logged = tv_logged_table(look->journal, look->finder.table);
    bool is_answered = has_index(logged->table, logged->key, rows->len);
    for (guint done = 0; is_answered && done < rows->len; done += KEYS_A_QUERY)
        if (!ask(look, logged->table, reads, &g_array_index(rows, uint32_t, done),
                 MIN(KEYS_A_QUERY, rows->len - done), &is_answered, error))
            return false;
    /* SQLite may hold a key as another kind than the one that was asked for. */
    for (guint i = 0; is_answered && !is_one_integer(logged->table) && i < rows->len; i++)
        is_answered = logged->table->source->dialect != TV_DIALECT_SQLITE ||
                      look->counts[g_array_index(rows, uint32_t, i)] > 0;
    return is_answered || scan(look, logged->table, reads, context, error);
}

static void settle_row(TvJournal *journal, uint32_t number, TvPresence presence)
{
    TvLoggedRow *row = tv_logged_row(journal, number);
    row->presence = presence;
    row->written =
        presence == TV_ROW_PRESENT ? tv_value_copy(row->written, &journal->arena) : tv_null();
    for (uint32_t i = row->existence; i != 0; i = tv_logged_cell(journal, i)->next) {
        TvLoggedCell *cell = tv_logged_cell(journal, i);
        if (!cell->is_read)
            cell->imported = presence == TV_ROW_PRESENT
                                 ? tv_value_copy(cell->imported, &journal->arena)
                                 : tv_null();
        cell->is_read = true;
    }
    tv_logged_cell(journal, row->existence)->imported =
        tv_boolean(presence == TV_ROW_PRESENT || presence == TV_ROW_REPEATED);
}

static void plan_reads(LookUp *look, const GArray *rows, GArray *reads)
{
    const TvJournal *journal = look->journal;
    const TvLoggedTable *logged = tv_logged_table(journal, look->finder.table);
    for (unsigned i = 0; i < logged->key.count; i++)
        tv_columns_add(&look->key, tv_reads_slot(reads, logged->key.at[i]));
    if (journal->wants_written)
        look->written = tv_reads_add_written(reads, logged);
    for (guint row = 0; row < rows->len; row++) {
        uint32_t i = tv_logged_row(journal, g_array_index(rows, uint32_t, row))->existence;
        for (const TvLoggedCell *cell; i != 0; i = cell->next) {
            cell = tv_logged_cell(journal, i);
            if (is_wanted(journal, cell))
                look->slots[cell->column] = tv_reads_slot(
                    reads, (unsigned)tv_logged_column(journal, cell->column)->position);
        }
    }
}

static bool read_rows(TvJournal *journal, uint32_t table, const GArray *rows, TvContext *context,
                      GError **error)
{
    g_autofree unsigned *slots = g_new0(unsigned, journal->columns->len);
    g_autofree atomic_uint *counts = g_new0(atomic_uint, journal->rows->len);
    g_autofree Worker *workers = g_new0(Worker, context->threads);
    g_auto(TvRowFinder) finder = tv_row_finder_new(journal, table, rows);
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(TvScanColumn));
    LookUp look = {journal, finder, {0}, slots, counts, workers};
    plan_reads(&look, rows, reads);
    bool done = tv_settle_linked_keys(tv_logged_table(journal, table), error) &&
                fetch(&look, rows, reads, context, error);
    for (guint i = 0; done && i < rows->len; i++) {
        uint32_t row = g_array_index(rows, uint32_t, i);
        unsigned count = counts[row];
        settle_row(journal, row, (TvPresence)(TV_ROW_ABSENT + MIN(count, 2)));
    }
    for (unsigned i = 0; i < context->threads; i++) {
        tv_buffer_clear(&workers[i].scratch);
        tv_arena_clear(&workers[i].arena);
    }
    tv_columns_clear(&look.key);
    tv_columns_clear(&look.written);
    return done;
}

static bool look_up_table(TvJournal *journal, uint32_t number, const GArray *rows,
                          TvContext *context, GError **error)
{
    const TvTable *table = tv_logged_table(journal, number)->table;
    if (tv_logged_table(journal, number)->key.count > 0)
        return read_rows(journal, number, rows, context, error);
    for (guint i = 0; i < rows->len; i++)
        settle_row(journal, g_array_index(rows, uint32_t, i),
                   table != NULL ? TV_ROW_OTHER_KEY : TV_ROW_NO_TABLE);
    return true;
}

bool tv_journal_look_up(TvJournal *journal, TvContext *context, GError **error)
{
    g_autoptr(GPtrArray) unread = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t i = 0; i < journal->tables->len; i++)
        g_ptr_array_add(unread, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    /* A row's new cells are at the end of its list. */
    for (uint32_t i = 1; i < journal->cells->len; i++) {
        const TvLoggedCell *cell = tv_logged_cell(journal, i);
        if (!cell->is_read && cell->next == 0)
            g_array_append_vals(unread->pdata[tv_logged_row(journal, cell->row)->table], &cell->row,
                                1);
    }
    for (uint32_t i = 1; i < unread->len; i++) {
        const GArray *rows = unread->pdata[i];
        if (rows->len > 0 && !look_up_table(journal, i, rows, context, error))
            return false;
    }
    return true;
}
