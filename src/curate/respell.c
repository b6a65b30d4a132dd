#include "curate/respell.h"

#include "connect/files/files.h"
#include "curate/look_up.h"
#include "curate/row_finder.h"
#include "model/key_text.h"
#include "model/value_text.h"

typedef struct {
    uint32_t *cell;
    uint32_t *logged; /* gets the old cell, unless it is NULL */
    TvValue written;
} Move;

static bool is_in_file(const TvLoggedTable *table)
{
    return table->key.count > 0 && table->table->source->driver == &tv_files_driver;
}

static TvKind kind_of(const TvLoggedTable *table, unsigned part)
{
    return table->table->columns[table->key.at[part]].type.kind;
}

static bool has_spellings(TvKind kind)
{
    return kind != TV_TEXT && kind != TV_INTEGER;
}

TvColumns tv_reads_add_written(GArray *reads, const TvLoggedTable *table)
{
    TvColumns slots = {0};
    for (unsigned i = 0; is_in_file(table) && i < table->key.count; i++) {
        tv_columns_add(&slots, reads->len);
        g_array_append_vals(reads, &(TvScanColumn){table->key.at[i], &tv_files_as_written}, 1);
    }
    return slots;
}

bool tv_key_has_spellings(const TvLoggedTable *table)
{
    for (unsigned i = 0; is_in_file(table) && i < table->key.count; i++)
        if (has_spellings(kind_of(table, i)))
            return true;
    return false;
}

static bool settle_link(const TvLink *link, GError **error)
{
    for (unsigned i = 0; i < link->columns.count; i++)
        if (has_spellings(link->table->columns[link->columns.at[i]].type.kind))
            return tv_table_settle_types(link->table, error) &&
                   tv_table_settle_types(link->target, error);
    return true;
}

bool tv_settle_linked_keys(const TvLoggedTable *table, GError **error)
{
    const GPtrArray *tables = table->table->source->tables;
    for (unsigned i = 0; i < tables->len && tv_key_has_spellings(table); i++) {
        const GPtrArray *links = ((const TvTable *)tables->pdata[i])->links;
        for (unsigned j = 0; j < links->len; j++)
            if (!settle_link(links->pdata[j], error))
                return false;
    }
    return true;
}

/* Then a row that is written so would have been found under that very key. */
static bool reads_as_itself(const TvLoggedTable *table, TvValue key)
{
    const char *end = key.bytes + key.length;
    const char *part = key.bytes;
    for (unsigned i = 0; i < table->key.count && part <= end; i++) {
        const char *stop = tv_spelled_part_end(part, end);
        TvKind kind = kind_of(table, i);
        if (kind != TV_TEXT &&
            !(kind == TV_INTEGER && tv_read_integer(part, (size_t)(stop - part), &(int64_t){0})))
            return false;
        part = stop + 1;
    }
    return true;
}

static void consider(const TvJournal *journal, Move move, const TvValue *written, GArray *moves)
{
    const TvLoggedRow *row = tv_row_of_cell(journal, *move.cell);
    const TvLoggedTable *table = tv_logged_table(journal, row->table);
    if (!is_in_file(table))
        return;
    move.written = written != NULL ? *written : row->key;
    if (written != NULL ? !tv_value_is_identical(*written, row->written)
                        : row->presence == TV_ROW_ABSENT && !reads_as_itself(table, row->key))
        g_array_append_val(moves, move);
}

static TvCode code_of(TvValue written)
{
    return tv_code_of_bytes(written.bytes, written.length);
}

/* `wanted` maps a written key to its place in `rows`, which gets the row of today. */
static bool find_rows(TvJournal *journal, uint32_t number, const TvKeyTable *wanted, uint32_t *rows,
                      GError **error)
{
    const TvLoggedTable *logged = tv_logged_table(journal, number);
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(TvScanColumn));
    for (unsigned i = 0; i < logged->key.count; i++)
        g_array_append_vals(reads, &(TvScanColumn){logged->key.at[i]}, 1);
    g_auto(TvColumns) written = tv_reads_add_written(reads, logged);
    TvScan *scan =
        tv_table_scan(logged->table, &(TvScanRequest){(void *)reads->data, reads->len}, error);
    g_autoptr(TvStream) stream = scan != NULL ? tv_scan_to_stream(scan) : NULL;
    for (TvBatch batch = {.rows = 1}; stream != NULL && batch.rows > 0;) {
        if (!tv_context_check(logged->table->source->context, error) ||
            !tv_stream_next(stream, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            TvCode code = code_of(tv_spell_row_key(logged->table, row, written, &journal->scratch));
            uint32_t place = tv_key_table_get(wanted, code, tv_code_hash(code));
            if (place != 0)
                rows[place] = tv_journal_row_of(journal, number, row);
        }
    }
    return stream != NULL;
}

static bool move_in_table(TvJournal *journal, uint32_t table, const GArray *moves, GError **error)
{
    g_auto(TvKeyTable) wanted = {0};
    g_autofree uint32_t *places = g_new0(uint32_t, moves->len);
    g_autofree uint32_t *rows = g_new0(uint32_t, moves->len + 1);
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        if (tv_row_of_cell(journal, *move->cell)->table != table)
            continue;
        tv_key_table_reserve(&wanted, 1);
        TvCode code = code_of(move->written);
        uint32_t *place = tv_key_table_put(&wanted, code, tv_code_hash(code));
        places[i] = *place = *place != 0 ? *place : i + 1;
    }
    if (wanted.count > 0 && !find_rows(journal, table, &wanted, rows, error))
        return false;
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        if (rows[places[i]] == 0)
            continue;
        if (move->logged != NULL)
            *move->logged = *move->cell;
        *move->cell = tv_journal_same_cell(journal, *move->cell, rows[places[i]]);
    }
    return true;
}

static bool move_all(TvJournal *journal, const GArray *moves, TvContext *context, GError **error)
{
    for (uint32_t table = 1; moves->len > 0 && table < journal->tables->len; table++)
        if (!move_in_table(journal, table, moves, error))
            return false;
    return moves->len == 0 || tv_journal_look_up(journal, context, error);
}

bool tv_respell_cells(TvJournal *journal, uint32_t *const *cells, size_t count, TvContext *context,
                      GError **error)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    for (size_t i = 0; i < count; i++)
        consider(journal, (Move){cells[i]}, NULL, moves);
    return move_all(journal, moves, context, error);
}

bool tv_respell_operations(TvJournal *journal, TvContext *context, GError **error)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    for (uint32_t i = 1; i < journal->operations->len; i++) {
        TvOperation *operation = tv_operation(journal, i);
        consider(journal, (Move){&operation->target, &operation->logged_target},
                 operation->written[0], moves);
        consider(journal, (Move){&operation->origin, &operation->logged_origin},
                 operation->written[1], moves);
    }
    return move_all(journal, moves, context, error);
}
