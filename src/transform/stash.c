#include "transform/stash.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/workers.h"
#include "model/packed_row.h"
#include "model/value_text.h"

enum { BLOCK_BYTES = 64 << 10, MOST_HELD_BYTES = 32 << 20, BATCH_VALUES = 4096 };

typedef struct {
    char *bytes; /* NULL for one in the file */
    uint64_t offset;
    size_t size;
} Block;

typedef struct {
    GMutex lock;
    GPtrArray *parts; /* each a GArray of Block */
    size_t room;      /* in memory */
    int file;
    uint64_t file_size;
    _Atomic unsigned *kinds; /* for each column with no type: a bit for each kind met */
    TvColumns untyped;
} Stash;

typedef struct {
    TvScan scan;
    const TvTable *table;
} Scan;

typedef struct {
    TvFlow flow;
    const TvTable *table;
    const GArray *blocks;
    unsigned next_block;
    TvBuffer read;
    const char *at;
    const char *end;
    TvArena arena;
} Stream;

static bool read_block(Stream *stream, GError **error)
{
    const Stash *stash = stream->table->reader.state;
    const Block *block = &g_array_index(stream->blocks, Block, stream->next_block++);
    char *room = block->bytes ? block->bytes : tv_buffer_reserve(&stream->read, block->size);
    stream->at = room;
    stream->end = room + block->size;
    return block->bytes != NULL || tv_file_read_at(stash->file, room, block->size, block->offset,
                                                   "a temporary file", error);
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    const TvTable *table = stream->table;
    TvColumns untyped = ((const Stash *)table->reader.state)->untyped;
    if (stream->at == stream->end && stream->next_block < stream->blocks->len &&
        !read_block(stream, error))
        return false;
    size_t width = table->column_count;
    size_t most = CLAMP(BATCH_VALUES / width, 1, TV_BATCH_ROWS);
    tv_arena_reset(&stream->arena);
    *batch = (TvBatch){tv_arena_alloc(&stream->arena, most * width * sizeof(TvValue)), 0, width};
    for (; batch->rows < most && stream->at != stream->end; batch->rows++) {
        TvValue *row = tv_batch_row(batch, batch->rows);
        memcpy(&stream->flow.places[batch->rows], stream->at, sizeof(uint64_t));
        stream->at = tv_row_unpack(stream->at + sizeof(uint64_t), row, width);
        for (unsigned i = 0; i < untyped.count; i++) {
            TvValue *value = &row[untyped.at[i]];
            TvKind kind = table->columns[untyped.at[i]].type.kind;
            if (kind != TV_NULL && value->kind != kind)
                tv_value_convert(value, kind, &stream->arena, value);
        }
    }
    return true;
}

static void stream_free(TvStream *base)
{
    tv_buffer_clear(&((Stream *)base)->read);
    tv_arena_clear(&((Stream *)base)->arena);
    g_free(base);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    Stream *stream = g_new0(Stream, 1);
    stream->flow.stream = (TvStream){stream_next, stream_free};
    stream->table = ((Scan *)base)->table;
    stream->blocks = ((const Stash *)stream->table->reader.state)->parts->pdata[part];
    return &stream->flow.stream;
}

static void scan_free(TvScan *scan)
{
    g_free(scan);
}

static TvScan *scan_stash(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error G_GNUC_UNUSED)
{
    Scan scan = {{((Stash *)state)->parts->len, scan_open, scan_free}, table};
    return tv_flows_project(g_memdup2(&scan, sizeof scan), table->column_count, request);
}

static void free_stash(void *state)
{
    Stash *stash = state;
    if (stash->file >= 0)
        close(stash->file);
    g_ptr_array_unref(stash->parts);
    tv_columns_clear(&stash->untyped);
    g_free((void *)stash->kinds);
    g_free(stash);
}

static void clear_block(void *block)
{
    g_free(((Block *)block)->bytes);
}

static GArray *find_part(Stash *stash, size_t part)
{
    while (stash->parts->len <= part) {
        GArray *blocks = g_array_new(FALSE, FALSE, sizeof(Block));
        g_array_set_clear_func(blocks, clear_block);
        g_ptr_array_add(stash->parts, blocks);
    }
    return stash->parts->pdata[part];
}

TvTable *tv_stash_new(const TvTable *shape, TvContext *context)
{
    TvTable *table = tv_table_new(shape->name);
    Stash *stash = g_new(Stash, 1);
    *stash = (Stash){.parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                     .room = MIN(context->memory / 8, MOST_HELD_BYTES),
                     .file = -1,
                     .kinds = g_malloc0_n(shape->column_count, sizeof *stash->kinds)};
    for (unsigned i = 0; i < shape->column_count; i++) {
        tv_table_add_column(table, shape->columns[i].name, shape->columns[i].type);
        if (shape->columns[i].type.kind == TV_NULL)
            tv_columns_add(&stash->untyped, i);
    }
    find_part(stash, 0);
    table->reader = (TvReader){scan_stash, stash, free_stash};
    return table;
}

bool tv_stash_flush(TvStashWriter *writer, GError **error)
{
    Stash *stash = writer->stash->reader.state;
    Block block = {.size = writer->block.length};
    if (block.size == 0)
        return true;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&stash->lock);
    if (block.size <= stash->room) {
        stash->room -= block.size;
        block.bytes = g_memdup2(writer->block.data, block.size + TV_BUFFER_SLACK);
    } else {
        if (stash->file < 0)
            stash->file = tv_file_temporary(error);
        if (stash->file < 0)
            return false;
        block.offset = stash->file_size;
        stash->file_size += block.size;
    }
    g_array_append_val(find_part(stash, writer->part), block);
    writer->stash->estimated_bytes += block.size;
    writer->block.length = 0;
    g_clear_pointer(&locked, g_mutex_locker_free);
    return block.bytes != NULL || tv_file_write_at(stash->file, writer->block.data, block.size,
                                                   block.offset, "a temporary file", error);
}

bool tv_stash_put(TvStashWriter *writer, const TvValue *row, uint64_t place, GError **error)
{
    Stash *stash = writer->stash->reader.state;
    for (unsigned i = 0; i < stash->untyped.count; i++) {
        unsigned bit = 1U << row[stash->untyped.at[i]].kind;
        if ((stash->kinds[i] & bit) == 0)
            stash->kinds[i] |= bit;
    }
    tv_buffer_append(&writer->block, &place, sizeof place);
    tv_row_pack(&writer->block, row, writer->stash->column_count);
    writer->rows++;
    return writer->block.length < BLOCK_BYTES || tv_stash_flush(writer, error);
}

void tv_stash_writer_clear(TvStashWriter *writer)
{
    tv_buffer_clear(&writer->block);
}

static TvKind shared_kind(unsigned kinds)
{
    const unsigned numbers = 1U << TV_INTEGER | 1U << TV_FLOAT | 1U << TV_DECIMAL;
    kinds &= ~(1U << TV_NULL);
    if (kinds == 0 || ((kinds & (kinds - 1)) != 0 && (kinds & ~numbers) != 0))
        return TV_NULL;
    return (TvKind)g_bit_nth_msf(kinds, -1);
}

void tv_stash_seal(TvTable *stash)
{
    const Stash *state = stash->reader.state;
    for (unsigned i = 0; i < state->untyped.count; i++)
        stash->columns[state->untyped.at[i]].type.kind = shared_kind(state->kinds[i]);
}

void tv_stash_unseal(TvTable *stash)
{
    const Stash *state = stash->reader.state;
    for (unsigned i = 0; i < state->untyped.count; i++)
        stash->columns[state->untyped.at[i]].type.kind = TV_NULL;
}

TvTable *tv_stash_stream(const TvTable *shape, TvStream *rows, TvContext *context, GError **error)
{
    g_autoptr(TvTable) stash = tv_stash_new(shape, context);
    g_auto(TvStashWriter) writer = {stash};
    TvBatch batch = {0};
    do {
        if (!tv_context_check(context, error) || !tv_stream_next(rows, &batch, error))
            return NULL;
        for (size_t row = 0; row < batch.rows; row++)
            if (!tv_stash_put(&writer, tv_batch_row(&batch, row), 0, error))
                return NULL;
        stash->estimated_rows += batch.rows;
        if (batch.rows > 0 && writer.rows < TV_STASH_PART_ROWS)
            continue;
        if (!tv_stash_flush(&writer, error))
            return NULL;
        writer.part++;
        writer.rows = 0;
    } while (batch.rows > 0);
    tv_stash_seal(stash);
    return g_steal_pointer(&stash);
}

typedef struct {
    TvTable *stash;
    TvScan *scan;
    TvContext *context;
    uint64_t most_rows;
    _Atomic uint64_t rows;
} Filling;

static bool fill_part(void *data, size_t part, unsigned worker, GError **error)
{
    Filling *filling = data;
    g_autoptr(TvStream) flow = filling->scan->open(filling->scan, part, worker, error);
    g_auto(TvStashWriter) writer = {filling->stash, part};
    TvBatch batch = {0};
    do {
        if (flow == NULL || !tv_context_check(filling->context, error) ||
            !tv_stream_next(flow, &batch, error))
            return false;
        for (size_t row = 0; row < batch.rows; row++)
            if (!tv_stash_put(&writer, tv_batch_row(&batch, row), tv_flow_places(flow)[row], error))
                return false;
        tv_progress_add(filling->context, batch.rows);
        filling->rows += batch.rows;
    } while (batch.rows > 0 && (filling->most_rows == 0 || filling->rows < filling->most_rows));
    return tv_stash_flush(&writer, error);
}

TvTable *tv_stash_flows(const TvTable *table, uint64_t most_rows, TvContext *context,
                        GError **error)
{
    g_autoptr(TvTable) stash = tv_stash_new(table, context);
    g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
    Filling filling = {stash, scan, context, most_rows};
    tv_progress_begin(context, table->estimated_rows, "computing %s", table->name);
    if (scan == NULL ||
        (most_rows == 0 && !tv_workers_run(context, scan->parts, fill_part, &filling, error)))
        return NULL;
    for (size_t part = 0; part < scan->parts && filling.rows < most_rows; part++)
        if (!fill_part(&filling, part, 0, error))
            return NULL;
    stash->estimated_rows = filling.rows;
    tv_stash_seal(stash);
    return g_steal_pointer(&stash);
}
