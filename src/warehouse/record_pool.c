#include "warehouse/record_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"

TvRecordPool tv_record_pool_new(size_t limit)
{
    return (TvRecordPool){
        .limit = limit, .file = -1, .mapped = g_ptr_array_new_with_free_func(g_free)};
}

void tv_record_pool_clear(TvRecordPool *pool)
{
    for (unsigned i = 0; i < pool->mapped->len; i++)
        munmap(((TvRecordChunk *)pool->mapped->pdata[i])->start,
               ((TvRecordChunk *)pool->mapped->pdata[i])->size);
    if (pool->file >= 0)
        close(pool->file);
    g_ptr_array_unref(pool->mapped);
    g_clear_error(&pool->error);
}

/* The pages stay in the file, and come back when they are next touched. */
static void evict(const TvRecordPool *pool)
{
    for (unsigned i = 0; i < pool->mapped->len; i++) {
        const TvRecordChunk *chunk = pool->mapped->pdata[i];
        madvise(chunk->start, chunk->size, MADV_DONTNEED);
    }
}

void tv_record_pool_evict(TvRecordPool *pool)
{
    g_mutex_lock(&pool->lock);
    evict(pool);
    g_mutex_unlock(&pool->lock);
}

bool tv_record_pool_check(TvRecordPool *pool, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    if (pool->error != NULL)
        g_propagate_error(error, g_error_copy(pool->error));
    return pool->error == NULL;
}

static bool map_chunk(TvRecordPool *pool, TvRecordChunk *chunk)
{
    if (pool->file < 0)
        pool->file = tv_file_temporary(&pool->error);
    if (pool->file < 0)
        return false;
    errno = posix_fallocate(pool->file, (off_t)pool->file_size, (off_t)chunk->size);
    chunk->start = errno != 0 ? MAP_FAILED
                              : mmap(NULL, chunk->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     pool->file, (off_t)pool->file_size);
    if (chunk->start == MAP_FAILED)
        return tv_fail_errno(&pool->error, "could not grow a temporary file");
    if (pool->mapped->len % TV_CHUNKS_BETWEEN_EVICTIONS == 0)
        evict(pool);
    pool->file_size += chunk->size;
    g_ptr_array_add(pool->mapped, g_memdup2(chunk, sizeof *chunk));
    return true;
}

void tv_record_pool_take(TvRecordPool *pool, TvRecordChunk *chunk)
{
    g_mutex_lock(&pool->lock);
    chunk->is_mapped =
        pool->held + chunk->size > pool->limit && pool->error == NULL && map_chunk(pool, chunk);
    g_mutex_unlock(&pool->lock);
    if (chunk->is_mapped)
        return;
    chunk->start = tv_pages_new(chunk->size);
    pool->held += chunk->size;
}

void tv_record_pool_give_back(TvRecordPool *pool, const TvRecordChunk *chunk)
{
    if (chunk->is_mapped)
        return;
    tv_pages_free(chunk->start, chunk->size);
    pool->held -= chunk->size;
}
