#include "connect/retype.h"

#include "format/json_syntax.h"
#include "model/value_text.h"

/* The driver goes on seeing the table as it described it. */
typedef struct {
    TvTable original; /* owns only its array of columns, their collations, its key and its reader */
} Retyping;

typedef struct {
    TvScan scan;
    TvScan *inner;
    TvType *types; /* for each value of a row; TV_NULL leaves it alone */
    size_t width;
} Scan;

typedef struct {
    TvStream stream;
    TvStream *inner;
    TvArena arena;
    TvKind kinds[];
} Stream;

bool tv_value_retype(TvValue *value, TvKind kind, TvArena *arena)
{
    if (kind != TV_JSON || value->kind != TV_TEXT || !tv_json_is_valid(value->bytes, value->length))
        return tv_value_convert(value, kind, arena, value);
    value->kind = TV_JSON;
    return true;
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    tv_arena_reset(&stream->arena);
    if (!tv_stream_next(stream->inner, batch, error))
        return false;
    for (size_t slot = 0; batch->rows > 0 && slot < batch->width; slot++)
        for (size_t row = 0; stream->kinds[slot] != TV_NULL && row < batch->rows; row++)
            tv_value_retype(&tv_batch_row(batch, row)[slot], stream->kinds[slot], &stream->arena);
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    tv_stream_free(stream->inner);
    tv_arena_clear(&stream->arena);
    g_free(stream);
}

TvStream *tv_stream_retype(TvStream *rows, const TvType *types, size_t width)
{
    Stream *stream = g_malloc(sizeof *stream + width * sizeof(TvKind));
    *stream = (Stream){{stream_next, stream_free}, rows};
    for (size_t slot = 0; slot < width; slot++)
        stream->kinds[slot] = types[slot].kind;
    return &stream->stream;
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    Scan *scan = (Scan *)base;
    TvStream *rows = scan->inner->open(scan->inner, part, worker, error);
    return rows != NULL ? tv_stream_retype(rows, scan->types, scan->width) : NULL;
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    tv_scan_free(scan->inner);
    g_free(scan->types);
    g_free(scan);
}

static TvScan *scan_table(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error)
{
    const TvTable *original = &((Retyping *)state)->original;
    TvScan *inner = tv_table_scan(original, request, error);
    if (inner == NULL)
        return NULL;
    Scan scan = {{inner->parts, scan_open, scan_free},
                 inner,
                 g_new0(TvType, request->count),
                 request->count};
    for (size_t slot = 0; slot < request->count; slot++) {
        const TvScanColumn *wanted = &request->columns[slot];
        TvKind kind = table->columns[wanted->column].type.kind;
        bool is_collated = wanted->compare_as != NULL && wanted->compare_as->collation != NULL;
        if (!is_collated && kind != original->columns[wanted->column].type.kind)
            scan.types[slot].kind = kind;
    }
    return g_memdup2(&scan, sizeof scan);
}

static void free_retyping(void *state)
{
    TvTable *original = &((Retyping *)state)->original;
    if (original->reader.free_state != NULL)
        original->reader.free_state(original->reader.state);
    for (unsigned i = 0; i < original->column_count; i++)
        g_free(original->columns[i].collation);
    g_free(original->columns);
    tv_columns_clear(&original->key);
    g_free(state);
}

static void wrap_reader(TvTable *table)
{
    Retyping *retyping = g_new(Retyping, 1);
    retyping->original = *table;
    retyping->original.key = tv_columns_copy(table->key.at, table->key.count);
    TvColumn *columns = g_memdup2(table->columns, table->column_count * sizeof(TvColumn));
    for (unsigned i = 0; i < table->column_count; i++)
        columns[i].collation = g_strdup(columns[i].collation);
    retyping->original.columns = columns;
    table->reader = (TvReader){scan_table, retyping, free_retyping};
    table->is_overlaid = true;
}

void tv_table_retype(TvTable *table, unsigned column, TvType type)
{
    if (table->columns[column].type.kind == type.kind)
        return;
    if (table->reader.scan != scan_table)
        wrap_reader(table);
    /* The source does not promise that a value fits in 32 bits. */
    type.narrow = false;
    table->columns[column].type = type;
    g_clear_pointer(&table->columns[column].collation, g_free);
    /* '1' and '01' become one integer. */
    if (tv_columns_contain(table->key, column))
        table->key_enforced = false;
}
