#include "model/stream.h"

#include "base/workers.h"

typedef struct {
    TvStream stream;
    TvScan *scan;
    size_t next_part;
    TvStream *part;
} Chain;

static bool chain_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Chain *chain = (Chain *)stream;
    batch->rows = 0;
    while (chain->part != NULL || chain->next_part < chain->scan->parts) {
        if (chain->part == NULL)
            chain->part = chain->scan->open(chain->scan, chain->next_part++, 0, error);
        if (chain->part == NULL || !tv_stream_next(chain->part, batch, error))
            return false;
        if (batch->rows > 0)
            break;
        g_clear_pointer(&chain->part, tv_stream_free);
    }
    return true;
}

static void chain_free(TvStream *stream)
{
    Chain *chain = (Chain *)stream;
    g_clear_pointer(&chain->part, tv_stream_free);
    tv_scan_free(chain->scan);
    g_free(chain);
}

TvStream *tv_scan_to_stream(TvScan *scan)
{
    Chain *chain = g_new0(Chain, 1);
    *chain = (Chain){.stream = {chain_next, chain_free}, .scan = scan};
    return &chain->stream;
}

typedef struct {
    TvScan *scan;
    TvContext *context;
    TvBatchVisitor visit;
    void *data;
} Visit;

static bool visit_part(void *data, size_t part, unsigned worker, GError **error)
{
    const Visit *visit = data;
    g_autoptr(TvStream) stream = visit->scan->open(visit->scan, part, worker, error);
    if (stream == NULL)
        return false;
    for (;;) {
        TvBatch batch = {0};
        if (!tv_context_check(visit->context, error) || !tv_stream_next(stream, &batch, error))
            return false;
        if (batch.rows == 0)
            return true;
        tv_progress_add(visit->context, batch.rows);
        if (!visit->visit(visit->data, &batch, part, worker, error))
            return false;
    }
}

bool tv_scan_visit(TvScan *scan, TvContext *context, TvBatchVisitor visit, void *data,
                   GError **error)
{
    Visit all = {scan, context, visit, data};
    return tv_workers_run(context, scan->parts, visit_part, &all, error);
}

bool tv_scan_visit_alone(TvScan *scan, TvContext *context, unsigned worker, TvBatchVisitor visit,
                         void *data, GError **error)
{
    Visit all = {scan, context, visit, data};
    for (size_t part = 0; part < scan->parts; part++)
        if (!visit_part(&all, part, worker, error))
            return false;
    return true;
}
