#include "cluster/trial_tables.h"

#include "base/hash.h"
#include "cluster/node.h"

enum { PART_ROWS = 8192, SMALL_ROWS = 2000, FACTS_A_KEY = 4, FACT_COLUMNS = 6, WORD_BYTES = 12 };

typedef struct {
    TvScan scan;
    const TvTable *table;
} Scan;

typedef struct {
    TvStream stream;
    const TvTable *table;
    uint64_t next;
    uint64_t end;
    TvValue values[TV_BATCH_ROWS * FACT_COLUMNS];
    char words[TV_BATCH_ROWS][WORD_BYTES];
} Rows;

static TvValue draw(uint64_t row, uint64_t column, uint64_t choices)
{
    return tv_integer((int64_t)(tv_hash_integer(row * FACT_COLUMNS + column) % MAX(choices, 1)));
}

static void make_row(const TvTable *table, uint64_t number, TvValue *row, char *word)
{
    if (table->column_count < FACT_COLUMNS) {
        row[0] = tv_integer((int64_t)number);
        row[1] = draw(number, 1, table->estimated_rows);
        row[2] = draw(number, 2, 20);
        return;
    }
    row[0] = draw(number, 0, table->estimated_rows / FACTS_A_KEY);
    row[1] = draw(number, 1, SMALL_ROWS);
    row[2] = draw(number, 2, 50);
    row[3] = tv_integer((int64_t)(number / FACTS_A_KEY));
    row[4] = draw(number, 4, 100);
    uint64_t letters = tv_hash_integer((uint64_t)draw(number, 5, 500).integer + 1);
    for (unsigned i = 0; i < WORD_BYTES; i++, letters /= 26)
        word[i] = (char)('a' + letters % 26);
    row[5] = tv_bytes(TV_TEXT, word, WORD_BYTES);
}

static bool next_rows(TvStream *stream, TvBatch *batch, G_GNUC_UNUSED GError **error)
{
    Rows *rows = (Rows *)stream;
    *batch = (TvBatch){rows->values, MIN(TV_BATCH_ROWS, rows->end - rows->next),
                       rows->table->column_count};
    for (size_t i = 0; i < batch->rows; i++)
        make_row(rows->table, rows->next++, tv_batch_row(batch, i), rows->words[i]);
    return true;
}

static void free_rows(TvStream *stream)
{
    g_free(stream);
}

static TvStream *open_part(TvScan *scan, size_t part, G_GNUC_UNUSED unsigned worker,
                           G_GNUC_UNUSED GError **error)
{
    Rows *rows = g_malloc0(sizeof *rows + TV_BUFFER_SLACK);
    rows->stream = (TvStream){next_rows, free_rows};
    rows->table = ((Scan *)scan)->table;
    rows->next = part * PART_ROWS;
    rows->end = MIN(rows->next + PART_ROWS, rows->table->estimated_rows);
    return &rows->stream;
}

static void free_scan(TvScan *scan)
{
    g_free(scan);
}

/* A census and a layout read every column, in order. */
static TvScan *scan_table(const TvTable *table, G_GNUC_UNUSED void *state,
                          G_GNUC_UNUSED const TvScanRequest *request, G_GNUC_UNUSED GError **error)
{
    Scan scan = {{(table->estimated_rows + PART_ROWS - 1) / PART_ROWS, open_part, free_scan},
                 table};
    return g_memdup2(&scan, sizeof scan);
}

static void add_table(TvSource *source, uint64_t rows, const char *columns, bool is_keyed)
{
    g_autofree char *name = tv_node_staged_name(TV_TRIAL_ID, source->tables->len);
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    TvTable *table = tv_source_add_table(source, name);
    for (GStrv each = names; *each != NULL; each++) {
        TvKind kind = strcmp(*each, "word") == 0 ? TV_TEXT : TV_INTEGER;
        tv_table_add_column(table, *each, (TvType){kind, true})->declared_type =
            g_strdup(tv_kind_name(kind));
    }
    if (is_keyed)
        tv_columns_add(&table->key, 0);
    table->key_enforced = is_keyed;
    table->estimated_rows = rows;
    table->reader.scan = scan_table;
}

TvSource *tv_trial_source(uint64_t facts, TvDialect dialect, TvContext *context)
{
    TvSource *source = tv_source_new_bare("trial", "", dialect, context);
    add_table(source, facts, "big mid few run v word", false);
    add_table(source, SMALL_ROWS, "id ref grade", true);
    add_table(source, facts / FACTS_A_KEY, "id ref grade", true);
    add_table(source, facts / FACTS_A_KEY, "id ref grade", false);
    return source;
}

void tv_trial_lay_out(TvSpread *spread)
{
    tv_spread_set(spread, 0, (TvPlacement){TV_BY_ROUND_ROBIN});
    tv_spread_set(spread, 1, (TvPlacement){TV_BY_REPLICATING});
    tv_spread_set(spread, 2, (TvPlacement){TV_BY_HASH, spread->census->tables[2].table->key});
    tv_spread_set(spread, 3, (TvPlacement){TV_BY_ROUND_ROBIN});
}
