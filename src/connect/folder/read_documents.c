#include "connect/folder/read_documents.h"

#include "base/file.h"
#include "connect/chunk_feed.h"

#include <sys/stat.h>

enum { LEAST_BSON_BYTES = 5 };

typedef struct {
    int file;
    const char *name;
    TvFormat format;
    uint64_t size;
    uint64_t next;   /* where the next document starts */
    TvBuffer header; /* a CSV file's first line */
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

/* Where the first CSV record ends, or the last; 0 if none does. */
static size_t end_of_record(const TvBuffer *block, size_t start, bool is_first)
{
    size_t end = 0;
    bool is_quoted = false;
    for (size_t i = start; i < block->length && !(is_first && end > 0); i++) {
        is_quoted ^= block->data[i] == '"';
        end = block->data[i] == '\n' && !is_quoted ? i + 1 : end;
    }
    return end;
}

static size_t whole_documents(const Reading *reading, const TvBuffer *block)
{
    if (reading->format == TV_FORMAT_CSV)
        return end_of_record(block, reading->header.length, false);
    return reading->format == TV_FORMAT_BSON ? whole_bson(block) : whole_lines(block);
}

static bool fill_from_file(void *source, TvBuffer *block, GError **error)
{
    Reading *reading = source;
    size_t start = reading->header.length;
    uint64_t end = start + reading->size - reading->next;
    size_t whole = 0;
    if (start > 0 && end > start)
        tv_buffer_append(block, reading->header.data, start);
    while (whole == 0 && end > start && block->length < end) {
        uint64_t offset = reading->next + block->length - start;
        size_t more = MIN(end - block->length, MAX(TV_FEED_BYTES, block->length / 8));
        if (!tv_file_read_at(reading->file, tv_buffer_extend(block, more), more, offset,
                             reading->name, error))
            return false;
        whole = block->length == end ? block->length : whole_documents(reading, block);
    }
    block->length = whole;
    if (whole == 0)
        return true;
    /* An editor may have saved the last line without its end. */
    if (reading->format != TV_FORMAT_BSON && block->data[whole - 1] != '\n')
        tv_buffer_append_byte(block, '\n');
    if (reading->format == TV_FORMAT_CSV && reading->next == 0)
        tv_buffer_append(&reading->header, block->data, end_of_record(block, 0, true));
    reading->next += whole - start;
    return true;
}

bool tv_read_documents(int file, const char *name, TvFormat format, TvContext *context,
                       TvChunkVisitor visit, void *data, GError **error)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return tv_fail_errno(error, "could not read %s", name);
    Reading reading = {file, name, format, (uint64_t)status.st_size};
    bool done = tv_chunk_feed(context, fill_from_file, &reading, visit, data, error);
    tv_buffer_clear(&reading.header);
    return done;
}
