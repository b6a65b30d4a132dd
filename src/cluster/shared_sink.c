#include "cluster/shared_sink.h"

#include "base/file.h"

#include <unistd.h>

#define WAITING "a temporary file"

typedef struct {
    uint64_t bytes;
    uint64_t documents;
} Written;

typedef struct {
    TvSink sink;
    TvSlice slice;
    TvRanks *ranks;
    bool waits;
    int file;
    _Atomic uint64_t bytes;
    _Atomic uint64_t documents;
} Shared;

static bool begin(TvSink *sink, const TvCollection *collection, GError **error)
{
    Shared *shared = (Shared *)sink;
    TvSink *own = shared->slice.own;
    bool is_first = shared->ranks->rank == 0;
    shared->bytes = shared->documents = 0;
    if (shared->waits && (shared->file = tv_file_temporary(error)) < 0)
        return false;
    return (!is_first || own->begin(own, collection, error)) &&
           tv_ranks_agree(shared->ranks, true, error) &&
           (is_first || own->begin(own, collection, error));
}

static bool write_chunk(TvSink *sink, const TvChunk *chunk, unsigned worker, GError **error)
{
    Shared *shared = (Shared *)sink;
    shared->bytes += chunk->size;
    shared->documents += chunk->documents;
    return shared->waits ? tv_file_write_at(shared->file, chunk->bytes, chunk->size, chunk->offset,
                                            WAITING, error)
                         : shared->slice.own->write(shared->slice.own, chunk, worker, error);
}

static void close_file(Shared *shared)
{
    if (shared->file >= 0)
        close(shared->file);
    shared->file = -1;
}

static bool copy_out(Shared *shared, uint64_t offset, GError **error)
{
    TvSink *own = shared->slice.own;
    g_autofree char *bytes = g_malloc(own->chunk_size);
    for (uint64_t at = 0; at < shared->bytes; at += own->chunk_size) {
        TvChunk chunk = {bytes, MIN(own->chunk_size, shared->bytes - at), 0, offset + at};
        if (!tv_context_check(shared->ranks->context, error) ||
            !tv_file_read_at(shared->file, bytes, chunk.size, at, WAITING, error) ||
            !own->write(own, &chunk, 0, error))
            return false;
    }
    close_file(shared);
    return true;
}

static bool end(TvSink *sink, GError **error)
{
    Shared *shared = (Shared *)sink;
    TvRanks *ranks = shared->ranks;
    TvSink *own = shared->slice.own;
    g_auto(TvBuffer) pooled = {0};
    tv_buffer_append(&pooled, &(Written){shared->bytes, shared->documents}, sizeof(Written));
    if (!tv_ranks_pool(ranks, &pooled, error))
        return false;
    const Written *all = (const void *)pooled.data;
    uint64_t offset = 0;
    TvChunk by_others = {0};
    for (unsigned i = 0; i < ranks->count; i++) {
        offset += i < ranks->rank ? all[i].bytes : 0;
        by_others.documents += i > 0 ? all[i].documents : 0;
    }
    return (!shared->waits || copy_out(shared, offset, error)) &&
           (ranks->rank > 0 || own->write(own, &by_others, 0, error)) && own->end(own, error) &&
           tv_ranks_agree(ranks, true, error);
}

static bool pool(void *ranks, TvBuffer *bytes, GError **error)
{
    return tv_ranks_pool(ranks, bytes, error);
}

TvSink *tv_shared_sink_new(TvRanks *ranks, TvSink *own, bool in_order)
{
    Shared *shared = g_new(Shared, 1);
    *shared = (Shared){
        .sink = {own->chunk_size, own->writes_in_series, begin, write_chunk, end, &shared->slice},
        .slice = {ranks->rank, ranks->count, own, pool, ranks},
        .ranks = ranks,
        .waits = in_order && ranks->rank > 0,
        .file = -1,
    };
    return &shared->sink;
}

void tv_shared_sink_free(TvSink *sink)
{
    close_file((Shared *)sink);
    g_free(sink);
}
