#include "curate/overlay.h"

#include "curate/row_finder.h"
#include "curate/spelling.h"

typedef struct {
    const TvJournal *journal;
    const TvOutcome *outcome;
    TvTable original; /* as the driver goes on seeing it; owns only its key */
    TvRowFinder finder;
    GArray *changed;  /* uint32_t: the source's rows that are edited or removed */
    GArray *inserted; /* uint32_t, oldest first */
} Overlay;

/* A row's patches end with one of the first two slots. */
enum { KEEP_ROW = G_MAXINT, DROP_ROW = G_MAXINT - 1 };

typedef struct {
    unsigned slot;
    TvValue value;
} Patch;

typedef struct {
    TvScan scan;
    const Overlay *overlay;
    const TvTable *table;
    TvScan *inner;
    GArray *reads;  /* TvScanColumn: those asked for, then any more of the key */
    size_t patched; /* how many were asked for */
    size_t width;   /* of the batches that it gives */
    TvColumns key;
    uint32_t *starts; /* by logged row, in `patches`; 0 is none */
    uint32_t row_count;
    GArray *patches;
    TvArena arena;
} Scan;

typedef struct {
    TvStream stream;
    const Scan *scan;
    TvStream *inner; /* NULL for the inserted rows */
    guint inserted;
    TvBuffer scratch;
} Stream;

static bool is_changed(const Overlay *overlay, uint32_t cell)
{
    uint32_t winner = tv_outcome_winner(overlay->outcome, cell);
    return winner != 0 && overlay->outcome->fates[winner].status != TV_STATUS_SATISFIED;
}

/* False if the row is dropped. */
static bool patch_row(const Scan *scan, uint32_t row, TvValue *values)
{
    const Patch *patch =
        &g_array_index(scan->patches, Patch, row < scan->row_count ? scan->starts[row] : 0);
    for (; patch->slot < DROP_ROW; patch++)
        values[patch->slot] = patch->value;
    return patch->slot == KEEP_ROW;
}

/* Closes the gaps that dropped rows and the key's own slots leave. */
static void compact(TvBatch *batch, size_t width, const TvFoundRow *dropped, size_t count)
{
    const TvFoundRow *end = dropped + count;
    TvValue *out = batch->values;
    for (size_t row = 0; row < batch->rows; row++) {
        if (dropped < end && dropped->place == row) {
            dropped++;
            continue;
        }
        const TvValue *values = tv_batch_row(batch, row);
        for (size_t slot = 0; slot < width; slot++)
            *out++ = values[slot];
    }
    *batch = (TvBatch){batch->values, batch->rows - count, width};
}

static void correct(Stream *stream, TvBatch *batch)
{
    const Scan *scan = stream->scan;
    TvFoundRow found[TV_BATCH_ROWS];
    size_t count =
        tv_row_finder_match(&scan->overlay->finder, batch, scan->key, &stream->scratch, found);
    size_t dropped = 0;
    for (size_t i = 0; i < count; i++)
        if (!patch_row(scan, found[i].row, tv_batch_row(batch, found[i].place)))
            found[dropped++] = found[i];
    if (dropped > 0 || batch->width != scan->width)
        compact(batch, scan->width, found, dropped);
}

static bool next_corrected(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    do {
        if (!tv_stream_next(stream->inner, batch, error))
            return false;
        if (batch->rows == 0)
            return true;
        correct(stream, batch);
    } while (batch->rows == 0);
    return true;
}

static bool next_inserted(TvStream *base, TvBatch *batch, GError **error G_GNUC_UNUSED)
{
    Stream *stream = (Stream *)base;
    const Scan *scan = stream->scan;
    const GArray *rows = scan->overlay->inserted;
    *batch =
        (TvBatch){.rows = MIN(rows->len - stream->inserted, TV_BATCH_ROWS), .width = scan->width};
    size_t size = batch->rows * batch->width * sizeof(TvValue);
    batch->values = memset(tv_buffer_reserve(&stream->scratch, size), 0, size);
    for (size_t i = 0; i < batch->rows; i++)
        patch_row(scan, g_array_index(rows, uint32_t, stream->inserted++), tv_batch_row(batch, i));
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    g_clear_pointer(&stream->inner, tv_stream_free);
    tv_buffer_clear(&stream->scratch);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream stream = {{next_inserted, stream_free}, scan};
    if (part < scan->inner->parts) {
        stream.stream.next = next_corrected;
        stream.inner = scan->inner->open(scan->inner, part, worker, error);
        if (stream.inner == NULL)
            return NULL;
    }
    return g_memdup2(&stream, sizeof stream);
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_clear_pointer(&scan->inner, tv_scan_free);
    g_array_unref(scan->reads);
    g_array_unref(scan->patches);
    tv_columns_clear(&scan->key);
    tv_arena_clear(&scan->arena);
    g_free(scan->starts);
    g_free(scan);
}

static void add_patch(Scan *scan, unsigned slot, TvValue value)
{
    g_array_append_vals(scan->patches, &(Patch){slot, value}, 1);
}

/* The value takes the column's type of today, which may not be the one that it was logged with. */
static bool add_cell(Scan *scan, uint32_t cell, GError **error)
{
    const Overlay *overlay = scan->overlay;
    int position = tv_column_of_cell(overlay->journal, cell)->position;
    const TvColumn *column = &scan->table->columns[position];
    TvSource *source = scan->table->source;
    for (unsigned slot = 0; slot < scan->patched; slot++) {
        TvScanColumn read = g_array_index(scan->reads, TvScanColumn, slot);
        if ((int)read.column != position)
            continue;
        TvValue value = tv_column_adopt(
            column, tv_outcome_value(overlay->outcome, overlay->journal, cell), &scan->arena);
        if (read.compare_as != NULL && value.kind != TV_NULL && source->driver->join_key != NULL &&
            !source->driver->join_key(source, column, read.compare_as, &value, &scan->arena, error))
            return false;
        add_patch(scan, slot, value);
    }
    return true;
}

static void add_imported_key(Scan *scan, TvValue key)
{
    g_auto(GStrv) parts = tv_spelled_key_split(key);
    for (unsigned i = 0; i < scan->key.count && parts[i] != NULL; i++)
        add_patch(scan, scan->key.at[i], tv_value_copy(tv_text(parts[i]), &scan->arena));
}

static bool add_rows(Scan *scan, const GArray *rows, GError **error)
{
    const TvJournal *journal = scan->overlay->journal;
    for (guint i = 0; i < rows->len; i++) {
        uint32_t number = g_array_index(rows, uint32_t, i);
        const TvLoggedRow *row = tv_logged_row(journal, number);
        scan->starts[number] = scan->patches->len;
        for (uint32_t cell = row->existence; (cell = tv_logged_cell(journal, cell)->next) != 0;)
            if (is_changed(scan->overlay, cell) && !add_cell(scan, cell, error))
                return false;
        if (row->presence == TV_ROW_ABSENT && scan->width > scan->patched)
            add_imported_key(scan, row->key);
        bool is_kept = tv_outcome_has_row(scan->overlay->outcome, journal, number);
        add_patch(scan, is_kept ? KEEP_ROW : DROP_ROW, tv_null());
    }
    return true;
}

/* With `gives_key`, each row ends with its imported key. */
static TvScan *scan_new(const Overlay *overlay, const TvTable *table, const TvScanRequest *request,
                        bool gives_key, GError **error)
{
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){{0, scan_open, scan_free},
                   overlay,
                   table,
                   .reads = g_array_new(FALSE, FALSE, sizeof(TvScanColumn)),
                   .patched = request->count,
                   .starts = g_new0(uint32_t, overlay->journal->rows->len),
                   .row_count = overlay->journal->rows->len,
                   .patches = g_array_new(FALSE, FALSE, sizeof(Patch))};
    g_autoptr(TvScan) owned = &scan->scan;
    GArray *reads = g_array_append_vals(scan->reads, request->columns, (guint)request->count);
    TvColumns key = tv_logged_table(overlay->journal, overlay->finder.table)->key;
    for (const unsigned *column = key.at; column < key.at + key.count; column++)
        tv_columns_add(&scan->key,
                       gives_key ? g_array_append_vals(reads, &(TvScanColumn){*column}, 1)->len - 1
                                 : tv_reads_slot(reads, *column));
    scan->width = gives_key ? reads->len : request->count;
    add_patch(scan, KEEP_ROW, tv_null());
    if (!add_rows(scan, overlay->changed, error) || !add_rows(scan, overlay->inserted, error))
        return NULL;
    scan->inner =
        tv_table_scan(&overlay->original,
                      &(TvScanRequest){(TvScanColumn *)(void *)reads->data, reads->len}, error);
    if (scan->inner == NULL)
        return NULL;
    scan->scan.parts = scan->inner->parts + (overlay->inserted->len > 0);
    return g_steal_pointer(&owned);
}

static TvScan *scan_table(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error)
{
    return scan_new(state, table, request, false, error);
}

static int oldest_first(const void *left, const void *right, void *data)
{
    const Overlay *overlay = data;
    const TvOperation *inserts[2];
    for (size_t i = 0; i < G_N_ELEMENTS(inserts); i++) {
        const TvLoggedRow *row =
            tv_logged_row(overlay->journal, *(const uint32_t *)(i ? right : left));
        inserts[i] =
            tv_operation(overlay->journal, tv_outcome_winner(overlay->outcome, row->existence));
    }
    return tv_operation_compare(inserts[0], inserts[1]);
}

static Overlay *overlay_new(const TvJournal *journal, const TvOutcome *outcome, uint32_t table)
{
    Overlay *overlay = g_new(Overlay, 1);
    *overlay = (Overlay){journal, outcome, *tv_logged_table(journal, table)->table,
                         .changed = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                         .inserted = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    overlay->original.key = tv_columns_copy(overlay->original.key.at, overlay->original.key.count);
    for (uint32_t number = 1; number < journal->rows->len; number++) {
        const TvLoggedRow *row = tv_logged_row(journal, number);
        uint32_t cell = row->table == table ? row->existence : 0;
        while (cell != 0 && !is_changed(overlay, cell))
            cell = tv_logged_cell(journal, cell)->next;
        if (cell != 0)
            g_array_append_vals(
                row->presence == TV_ROW_ABSENT ? overlay->inserted : overlay->changed, &number, 1);
    }
    g_array_sort_with_data(overlay->inserted, oldest_first, overlay);
    overlay->finder = tv_row_finder_new(journal, table, overlay->changed);
    return overlay;
}

static void overlay_free(Overlay *overlay)
{
    tv_columns_clear(&overlay->original.key);
    tv_row_finder_clear(&overlay->finder);
    g_array_unref(overlay->changed);
    g_array_unref(overlay->inserted);
    g_free(overlay);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_free)

static void free_with_reader(void *state)
{
    const TvReader *reader = &((Overlay *)state)->original.reader;
    if (reader->free_state != NULL)
        reader->free_state(reader->state);
    overlay_free(state);
}

static void relax_column(TvTable *table, unsigned position, TvValue value)
{
    TvColumn *column = &table->columns[position];
    column->not_null &= value.kind != TV_NULL;
    table->key_enforced &= !tv_columns_contain(table->key, position);
    if (value.kind == TV_INTEGER && value.integer != (int32_t)value.integer &&
        column->type.narrow) {
        /* A guess that was settled later would be narrow again. */
        tv_table_settle_types(table, NULL);
        column->type.narrow = false;
    }
}

static void relax(const Overlay *overlay, TvTable *table, const GArray *rows)
{
    const TvJournal *journal = overlay->journal;
    for (guint i = 0; i < rows->len; i++) {
        uint32_t cell = tv_logged_row(journal, g_array_index(rows, uint32_t, i))->existence;
        while ((cell = tv_logged_cell(journal, cell)->next) != 0)
            if (is_changed(overlay, cell))
                relax_column(table, (unsigned)tv_column_of_cell(journal, cell)->position,
                             tv_outcome_value(overlay->outcome, journal, cell));
    }
}

bool tv_overlay_install(const TvJournal *journal, const TvOutcome *outcome, uint32_t table)
{
    g_autoptr(Overlay) overlay = overlay_new(journal, outcome, table);
    TvTable *corrected = tv_logged_table(journal, table)->table;
    if (overlay->changed->len == 0 && overlay->inserted->len == 0)
        return false;
    relax(overlay, corrected, overlay->changed);
    relax(overlay, corrected, overlay->inserted);
    /* The source may have gained a column since a row was inserted. */
    for (unsigned i = 0; overlay->inserted->len > 0 && i < corrected->column_count; i++)
        corrected->columns[i].not_null &= tv_columns_contain(corrected->key, i);
    corrected->estimated_rows += overlay->inserted->len;
    corrected->is_overlaid = true;
    corrected->reader = (TvReader){scan_table, g_steal_pointer(&overlay), free_with_reader};
    return true;
}

bool tv_overlay_visit(const TvJournal *journal, const TvOutcome *outcome, uint32_t table,
                      TvColumns columns, TvCorrectedRowVisitor visit, void *data, GError **error)
{
    TvTable *shape = tv_logged_table(journal, table)->table;
    if (!tv_table_settle_types(shape, error))
        return false;
    g_autoptr(Overlay) overlay = overlay_new(journal, outcome, table);
    g_autofree TvScanColumn *reads = g_new0(TvScanColumn, columns.count);
    for (unsigned i = 0; i < columns.count; i++)
        reads[i].column = columns.at[i];
    TvScan *scan = scan_new(overlay, shape, &(TvScanRequest){reads, columns.count}, true, error);
    if (scan == NULL)
        return false;
    g_autoptr(TvStream) rows = tv_scan_to_stream(scan);
    g_auto(TvBuffer) scratch = {0};
    for (TvBatch batch = {0};
         tv_context_check(shape->source->context, error) && tv_stream_next(rows, &batch, error);) {
        if (batch.rows == 0)
            return true;
        for (size_t i = 0; i < batch.rows; i++)
            visit(data,
                  tv_spell_row_key(shape, tv_batch_row(&batch, i), ((Scan *)scan)->key, &scratch),
                  tv_batch_row(&batch, i));
    }
    return false;
}
