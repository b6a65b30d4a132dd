#include "transform/row_text.h"

#include "base/workers.h"
#include "format/csv_write.h"
#include "format/json_write.h"

enum { MOST_HELD_BYTES = 8 << 20 };

typedef struct {
    TvRowText *text;
    TvScan *scan;
    TvContext *context;
    TvBuffer *buffers; /* one for each worker */
    TvTurns turns;
} Pour;

static size_t count_null_rows(const TvBatch *batch)
{
    size_t count = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t nulls = 0;
        while (nulls < batch->width && tv_batch_row(batch, row)[nulls].kind == TV_NULL)
            nulls++;
        count += nulls == batch->width;
    }
    return count;
}

static void render(TvRowText *text, const TvBatch *batch, TvBuffer *out)
{
    if (text->format != TV_FILE_JSONL) {
        tv_csv_append_rows(out, batch, text->format == TV_FILE_TSV ? '\t' : ',', text->spreadsheet);
        text->null_rows += count_null_rows(batch);
        return;
    }
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->width; i++) {
            tv_buffer_append_text(out, text->labels->pdata[i]);
            tv_json_append_value(out, &tv_batch_row(batch, row)[i]);
        }
        tv_buffer_append(out, "}\n", 2);
    }
}

void tv_row_text_init(TvRowText *text, const TvTable *shape)
{
    text->spreadsheet = text->spreadsheet && text->format != TV_FILE_JSONL;
    text->labels = g_ptr_array_new_with_free_func(g_free);
    g_autofree TvValue *names = g_new(TvValue, shape->column_count);
    for (unsigned i = 0; i < shape->column_count; i++) {
        names[i] = tv_text(shape->columns[i].name);
        g_auto(TvBuffer) name = {0};
        tv_json_append_value(&name, &names[i]);
        g_ptr_array_add(text->labels,
                        g_strconcat(i == 0 ? "{" : ",", tv_buffer_text(&name), ":", NULL));
    }
    if (text->format != TV_FILE_JSONL)
        render(text, &(TvBatch){names, 1, shape->column_count}, &text->header);
}

void tv_row_text_clear(TvRowText *text)
{
    g_clear_pointer(&text->labels, g_ptr_array_unref);
    tv_buffer_clear(&text->header);
}

bool tv_row_text_add_bytes(TvRowText *text, const char *bytes, size_t size, GError **error)
{
    TvChunk chunk = {bytes, size, .offset = text->size};
    text->size += size;
    return text->write(text->data, &chunk, 0, error);
}

bool tv_row_text_add_header(TvRowText *text, GError **error)
{
    return (!text->spreadsheet || tv_row_text_add_bytes(text, TV_BYTE_ORDER_MARK, 3, error)) &&
           tv_row_text_add_bytes(text, text->header.data, text->header.length, error);
}

/* A part waits for its turn only to take an offset, unless it is too long to hold. */
static bool write_rows(Pour *pour, TvStream *rows, size_t part, unsigned worker, TvBuffer *held,
                       GError **error)
{
    TvRowText *text = pour->text;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_context_check(pour->context, error) || !tv_stream_next(rows, &batch, error))
            return false;
        render(text, &batch, held);
        text->rows += batch.rows;
        tv_progress_add(pour->context, batch.rows);
        if (batch.rows > 0 && held->length < MOST_HELD_BYTES)
            continue;
        if (!tv_turns_wait(&pour->turns, part))
            return true;
        TvChunk chunk = {held->data, held->length, .offset = text->size};
        text->size += held->length;
        held->length = 0;
        if (batch.rows == 0)
            tv_turns_pass(&pour->turns);
        if (!text->write(text->data, &chunk, worker, error))
            return false;
    }
    return true;
}

static bool write_part(void *data, size_t part, unsigned worker, GError **error)
{
    Pour *pour = data;
    g_autoptr(TvStream) rows = pour->scan->open(pour->scan, part, worker, error);
    /* A copy, since the workers' buffers lie side by side in one cache line. */
    TvBuffer held = pour->buffers[worker];
    bool written = rows != NULL && write_rows(pour, rows, part, worker, &held, error);
    pour->buffers[worker] = held;
    if (!written)
        tv_turns_abandon(&pour->turns);
    return written;
}

bool tv_row_text_add_rows(TvRowText *text, TvScan *scan, TvContext *context, GError **error)
{
    g_autofree TvBuffer *buffers = g_new0(TvBuffer, context->threads);
    Pour pour = {text, scan, context, buffers};
    bool written = tv_workers_run(context, scan->parts, write_part, &pour, error);
    for (unsigned i = 0; i < context->threads; i++)
        tv_buffer_clear(&buffers[i]);
    return written;
}
