#include "connect/folder/read_documents.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/workers.h"

#include <sys/stat.h>

/* Small enough to be still in the core's cache when it is visited. */
enum { BLOCK_BYTES = 512 << 10, LEAST_BSON_BYTES = 5 };

typedef struct {
    int file;
    const char *name;
    bool is_bson;
    uint64_t size;
    TvContext *context;
    TvChunkVisitor visit;
    void *data;
    GMutex lock;
    uint64_t next; /* under `lock`: where the next document starts */
} Reading;

/* The bytes that whole documents take. A length that cannot be right ends a chunk too, so that
 * the visitor meets it. */
static size_t whole_bson(const TvBuffer *block)
{
    size_t end = 0;
    while (block->length - end >= sizeof(uint32_t)) {
        uint32_t length = 0;
        memcpy(&length, block->data + end, sizeof length);
        length = GUINT32_FROM_LE(length);
        if (length < LEAST_BSON_BYTES || length > TV_MOST_BSON_BYTES)
            return block->length;
        if (length > block->length - end)
            break;
        end += length;
    }
    return end;
}

static size_t whole_lines(const TvBuffer *block)
{
    const char *last = memrchr(block->data, '\n', block->length);
    return last != NULL ? (size_t)(last + 1 - block->data) : 0;
}

/* Gives an empty chunk at the end of the file. */
static bool take_chunk(Reading *reading, TvBuffer *block, TvChunk *chunk, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->lock);
    uint64_t left = reading->size - reading->next;
    size_t size = 0;
    for (block->length = 0; size == 0 && block->length < left;) {
        uint64_t offset = reading->next + block->length;
        size_t more = MIN(left - block->length, MAX(BLOCK_BYTES, block->length));
        if (!tv_file_read_at(reading->file, tv_buffer_extend(block, more), more, offset,
                             reading->name, error))
            return false;
        size = block->length == left ? block->length
               : reading->is_bson    ? whole_bson(block)
                                     : whole_lines(block);
    }
    uint64_t offset = reading->next;
    reading->next += size;
    /* An editor may have saved the last line without its end. */
    if (size > 0 && !reading->is_bson && block->data[size - 1] != '\n') {
        tv_buffer_append_byte(block, '\n');
        size++;
    }
    *chunk = (TvChunk){.bytes = block->data, .size = size, .offset = offset};
    return true;
}

static bool visit_chunks(void *data, G_GNUC_UNUSED size_t task, unsigned worker, GError **error)
{
    Reading *reading = data;
    g_auto(TvBuffer) block = {0};
    TvChunk chunk;
    while (tv_context_check(reading->context, error) &&
           take_chunk(reading, &block, &chunk, error)) {
        if (chunk.size == 0)
            return true;
        if (!reading->visit(reading->data, &chunk, worker, error))
            break;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->lock);
    reading->next = reading->size;
    return false;
}

bool tv_read_documents(int file, const char *name, TvFormat format, TvContext *context,
                       TvChunkVisitor visit, void *data, GError **error)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return tv_fail_errno(error, "could not read %s", name);
    Reading reading = {file,  name, format == TV_FORMAT_BSON, (uint64_t)status.st_size, context,
                       visit, data};
    size_t tasks = MIN(context->threads, reading.size / BLOCK_BYTES + 1);
    return tv_workers_run(context, tasks, visit_chunks, &reading, error);
}
