#include "connect/held_rows.h"

#include "model/packed_row.h"
#include "model/spilled_rows.h"

enum { HELD_BYTES_A_THREAD = 4 << 20 };

typedef struct {
    TvStream stream;
    TvSpill *spill;
    TvStream *rows;
} Held;

static bool held_next(TvStream *stream, TvBatch *batch, GError **error)
{
    return tv_stream_next(((Held *)stream)->rows, batch, error);
}

static void held_free(TvStream *stream)
{
    Held *held = (Held *)stream;
    tv_stream_free(held->rows);
    tv_spill_free(held->spill);
    g_free(held);
}

static bool fill(TvSpill *spill, TvStream *rows, size_t *width, TvContext *context, GError **error)
{
    for (;;) {
        TvBatch batch = {0};
        if (!tv_context_check(context, error) || !tv_spill_check(spill, error) ||
            !tv_stream_next(rows, &batch, error))
            return false;
        if (batch.rows == 0)
            return tv_spill_finish(spill, error);
        *width = batch.width;
        for (size_t row = 0; row < batch.rows; row++)
            tv_row_pack(tv_spill_buffer(spill, 0, 0), tv_batch_row(&batch, row), batch.width);
    }
}

TvStream *tv_hold_rows(TvStream *rows, TvContext *context, GError **error)
{
    g_autoptr(TvStream) original = rows;
    g_autoptr(TvSpill) spill =
        tv_spill_new(context, 1, (size_t)HELD_BYTES_A_THREAD * context->threads);
    size_t width = 0;
    if (!fill(spill, original, &width, context, error))
        return NULL;
    TvStream *again = tv_scan_to_stream(tv_spilled_partition_scan(spill, 0, width));
    Held held = {{held_next, held_free}, g_steal_pointer(&spill), again};
    return g_memdup2(&held, sizeof held);
}
