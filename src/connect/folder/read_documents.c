#include "connect/folder/read_documents.h"

#include "base/file.h"
#include "connect/chunk_feed.h"

#include <sys/stat.h>

enum { LEAST_BSON_BYTES = 5 };

typedef struct {
    int file;
    const char *name;
    bool is_bson;
    uint64_t size;
    uint64_t next; /* where the next document starts */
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

static bool fill_from_file(void *source, TvBuffer *block, GError **error)
{
    Reading *reading = source;
    uint64_t left = reading->size - reading->next;
    size_t whole = 0;
    while (whole == 0 && block->length < left) {
        uint64_t offset = reading->next + block->length;
        size_t more = MIN(left - block->length, MAX(TV_FEED_BYTES, block->length / 8));
        if (!tv_file_read_at(reading->file, tv_buffer_extend(block, more), more, offset,
                             reading->name, error))
            return false;
        whole = block->length == left ? block->length
                : reading->is_bson    ? whole_bson(block)
                                      : whole_lines(block);
    }
    reading->next += whole;
    block->length = whole;
    /* An editor may have saved the last line without its end. */
    if (whole > 0 && !reading->is_bson && block->data[whole - 1] != '\n')
        tv_buffer_append_byte(block, '\n');
    return true;
}

bool tv_read_documents(int file, const char *name, TvFormat format, TvContext *context,
                       TvChunkVisitor visit, void *data, GError **error)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return tv_fail_errno(error, "could not read %s", name);
    Reading reading = {file, name, format == TV_FORMAT_BSON, (uint64_t)status.st_size};
    return tv_chunk_feed(context, fill_from_file, &reading, visit, data, error);
}
