#include "cluster/exchange.h"

#include "base/spill.h"
#include "model/packed_row.h"

/* The bytes for one rank, or from one. A row follows its length, and may span rounds. */
typedef struct {
    TvBuffer bytes;
    size_t taken;
    size_t next_block;
} Queue;

struct TvExchange {
    TvRanks *ranks;
    size_t width;
    bool to_all;
    TvSpill *spill;
    Queue *outgoing;
    Queue *incoming;
    TvValue *values;
};

TvExchange *tv_exchange_new(TvRanks *ranks, size_t width, bool to_all)
{
    TvExchange *exchange = g_new(TvExchange, 1);
    *exchange = (TvExchange){
        .ranks = ranks,
        .width = width,
        .to_all = to_all,
        .spill =
            tv_spill_new(ranks->context, to_all ? 1 : ranks->count, ranks->context->memory / 2),
        .outgoing = g_new0(Queue, ranks->count),
        .incoming = g_new0(Queue, ranks->count),
        .values = g_new(TvValue, width * TV_BATCH_ROWS),
    };
    return exchange;
}

void tv_exchange_free(TvExchange *exchange)
{
    for (unsigned i = 0; i < exchange->ranks->count; i++) {
        tv_buffer_clear(&exchange->outgoing[i].bytes);
        tv_buffer_clear(&exchange->incoming[i].bytes);
    }
    tv_spill_free(exchange->spill);
    g_free(exchange->outgoing);
    g_free(exchange->incoming);
    g_free(exchange->values);
    g_free(exchange);
}

void tv_exchange_add(TvExchange *exchange, const TvValue *row, unsigned rank)
{
    TvBuffer *block = tv_spill_buffer(exchange->spill, 0, exchange->to_all ? 0 : rank);
    size_t start = block->length;
    tv_buffer_extend(block, sizeof(uint32_t));
    tv_row_pack(block, row, exchange->width);
    uint32_t size = (uint32_t)(block->length - start);
    memcpy(block->data + start, &size, sizeof size);
}

static void forget_taken(Queue *queue)
{
    if (queue->taken > 0)
        memmove(queue->bytes.data, queue->bytes.data + queue->taken,
                queue->bytes.length - queue->taken);
    queue->bytes.length -= queue->taken;
    queue->taken = 0;
}

/* Reads on until more than `wanted` bytes wait, or there are no more. */
static bool refill(TvExchange *exchange, unsigned partition, size_t wanted, GError **error)
{
    Queue *queue = &exchange->outgoing[partition];
    while (queue->bytes.length - queue->taken <= wanted &&
           queue->next_block < tv_spill_blocks(exchange->spill, partition)) {
        forget_taken(queue);
        if (!tv_spill_read_block(exchange->spill, partition, queue->next_block++, &queue->bytes,
                                 error))
            return false;
    }
    return true;
}

static bool fill_parcels(TvExchange *exchange, size_t most, TvParcels *out, bool *more,
                         GError **error)
{
    out->bytes.length = 0;
    *more = false;
    for (unsigned i = 0; i < exchange->ranks->count; i++) {
        unsigned partition = exchange->to_all ? 0 : i;
        Queue *queue = &exchange->outgoing[partition];
        if (!refill(exchange, partition, most, error))
            return false;
        size_t waiting = queue->bytes.length - queue->taken;
        out->sizes[i] = (int)MIN(waiting, most);
        *more |= waiting > most;
        if (waiting > 0)
            tv_buffer_append(&out->bytes, queue->bytes.data + queue->taken, MIN(waiting, most));
        if (!exchange->to_all || i + 1 == exchange->ranks->count)
            queue->taken += MIN(waiting, most);
    }
    return true;
}

static void unpack_rows(const TvExchange *exchange, Queue *queue, TvBatch *batch)
{
    *batch = (TvBatch){exchange->values, 0, exchange->width};
    uint32_t size = 0;
    while (batch->rows < TV_BATCH_ROWS && queue->bytes.length - queue->taken >= sizeof size) {
        const char *start = queue->bytes.data + queue->taken;
        memcpy(&size, start, sizeof size);
        if (size > queue->bytes.length - queue->taken)
            return;
        tv_row_unpack(start + sizeof size, tv_batch_row(batch, batch->rows++), batch->width);
        queue->taken += size;
    }
}

static bool open_parcels(TvExchange *exchange, const TvParcels *in, TvReceiver receive, void *data,
                         TvTraffic *traffic, GError **error)
{
    size_t start = 0;
    for (unsigned i = 0; i < exchange->ranks->count; start += (size_t)in->sizes[i++]) {
        Queue *queue = &exchange->incoming[i];
        if (in->sizes[i] == 0)
            continue;
        forget_taken(queue);
        tv_buffer_append(&queue->bytes, in->bytes.data + start, (size_t)in->sizes[i]);
        for (TvBatch batch; unpack_rows(exchange, queue, &batch), batch.rows > 0;) {
            traffic->rows += batch.rows;
            if (!receive(data, &batch, error))
                return false;
        }
    }
    return true;
}

bool tv_exchange_deliver(TvExchange *exchange, size_t buffer, TvReceiver receive, void *data,
                         TvTraffic *traffic, GError **error)
{
    TvRanks *ranks = exchange->ranks;
    g_auto(TvParcels) out = tv_parcels_new(ranks);
    g_auto(TvParcels) in = tv_parcels_new(ranks);
    uint64_t sent = 0;
    uint64_t received = 0;
    *traffic = (TvTraffic){0};
    if (!tv_spill_finish(exchange->spill, error))
        return false;
    for (bool more = true; more; traffic->rounds++) {
        if (!fill_parcels(exchange, MAX(buffer / ranks->count, 1), &out, &more, error) ||
            !tv_ranks_swap(ranks, &out, &in, &more, error) ||
            !open_parcels(exchange, &in, receive, data, traffic, error))
            return false;
        sent += out.bytes.length - (size_t)out.sizes[ranks->rank];
        received += in.bytes.length - (size_t)in.sizes[ranks->rank];
    }
    traffic->bytes = MAX(sent, received);
    return true;
}

static bool load_batch(void *loader, const TvBatch *batch, GError **error)
{
    return tv_loader_write(loader, batch, error);
}

bool tv_exchange_load(TvExchange *exchange, size_t buffer, TvDatabase *database,
                      const TvTable *shape, TvTraffic *traffic, GError **error)
{
    g_autoptr(TvLoader) loader = tv_database_load(database, shape, error);
    return loader != NULL &&
           tv_exchange_deliver(exchange, buffer, load_batch, loader, traffic, error) &&
           tv_loader_flush(loader, error);
}
