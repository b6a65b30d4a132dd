/* The rows go to a hidden file beside the target, which is also the writer's lock, and a rename
 * commits them. An append first copies the old file. */
#include "transform/file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/workers.h"
#include "format/csv_write.h"
#include "format/json_write.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MOST_HELD_BYTES = 8 << 20, COPY_BYTES = 1 << 20 };

const char *const tv_file_formats[] = {"csv", "tsv", "jsonl", NULL};

struct TvFileWriter {
    TvContext *context;
    TvFileTarget target; /* owns its path */
    char *staging;
    int file; /* -1 unless this writer holds the staging file */
    uint64_t size;
    TvBuffer header;
    GPtrArray *labels; /* for JSON: what stands before each value */
};

typedef struct {
    TvFileWriter *writer;
    TvScan *scan;
    TvBuffer *buffers; /* one for each worker */
    TvTurns turns;
    _Atomic uint64_t rows;
} Pour;

bool tv_file_format_of(const char *path, TvFileFormat *format)
{
    const char *dot = strrchr(path, '.');
    for (TvFileFormat each = 0; dot != NULL && each <= TV_FILE_JSONL; each++)
        if (g_ascii_strcasecmp(dot + 1, tv_file_formats[each]) == 0) {
            *format = each;
            return true;
        }
    return false;
}

static void render(const TvFileWriter *writer, const TvBatch *batch, TvBuffer *out)
{
    if (writer->target.format != TV_FILE_JSONL) {
        tv_csv_append_rows(out, batch, writer->target.format == TV_FILE_TSV ? '\t' : ',',
                           writer->target.spreadsheet);
        return;
    }
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->width; i++) {
            tv_buffer_append_text(out, writer->labels->pdata[i]);
            tv_json_append_value(out, &tv_batch_row(batch, row)[i]);
        }
        tv_buffer_append(out, "}\n", 2);
    }
}

static void name_columns(TvFileWriter *writer, const TvTable *shape)
{
    g_autofree TvValue *names = g_new(TvValue, shape->column_count);
    for (unsigned i = 0; i < shape->column_count; i++) {
        names[i] = tv_text(shape->columns[i].name);
        g_auto(TvBuffer) name = {0};
        tv_json_append_value(&name, &names[i]);
        g_ptr_array_add(writer->labels,
                        g_strconcat(i == 0 ? "{" : ",", tv_buffer_text(&name), ":", NULL));
    }
    if (writer->target.format != TV_FILE_JSONL)
        render(writer, &(TvBatch){names, 1, shape->column_count}, &writer->header);
}

static bool append(TvFileWriter *writer, const char *bytes, size_t size, GError **error)
{
    writer->size += size;
    return tv_file_write_at(writer->file, bytes, size, writer->size - size, writer->target.path,
                            error);
}

/* Its last holder may have renamed it between our opening and our locking. */
static bool claim_staging(TvFileWriter *writer, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(writer->target.path);
    g_autofree char *name = g_path_get_basename(writer->target.path);
    g_mkdir_with_parents(folder, 0777);
    writer->staging = g_strconcat(folder, "/.", name, ".transvase-new", NULL);
    int file = open(writer->staging, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0)
        return tv_fail_errno(error, "could not write \"%s\"", writer->target.path);
    struct stat held;
    struct stat named;
    if (flock(file, LOCK_EX | LOCK_NB) != 0 || fstat(file, &held) != 0 ||
        stat(writer->staging, &named) != 0 || held.st_ino != named.st_ino) {
        close(file);
        return tv_fail(error, TV_ERROR_SYSTEM, "another run or transform is writing \"%s\"",
                       writer->target.path);
    }
    writer->file = file;
    return ftruncate(file, 0) == 0 ||
           tv_fail_errno(error, "could not empty \"%s\"", writer->staging);
}

static bool check_header(const TvFileWriter *writer, const char *old, size_t size, GError **error)
{
    if (writer->header.length == 0)
        return true;
    size_t start = size >= 3 && memcmp(old, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    size_t length = writer->header.length - 1;
    size_t end = start + length;
    if (end <= size && memcmp(old + start, writer->header.data, length) == 0 &&
        (end == size || old[end] == '\n' || old[end] == '\r'))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "cannot append to \"%s\": its first line differs from ours",
            writer->target.path);
    return tv_error_hint(error, "it must be: %.*s", (int)length, writer->header.data);
}

static bool copy_old(TvFileWriter *writer, uint64_t size, GError **error)
{
    const char *path = writer->target.path;
    int old = open(path, O_RDONLY | O_CLOEXEC);
    if (old < 0)
        return tv_fail_errno(error, "could not read \"%s\"", path);
    g_autofree char *bytes = g_malloc(COPY_BYTES);
    bool copied = true;
    size_t count = 0;
    while (copied && writer->size < size) {
        count = MIN(size - writer->size, COPY_BYTES);
        copied = tv_context_check(writer->context, error) &&
                 tv_file_read_at(old, bytes, count, writer->size, path, error) &&
                 (writer->size > 0 || check_header(writer, bytes, count, error)) &&
                 append(writer, bytes, count, error);
    }
    close(old);
    return copied && (count == 0 || bytes[count - 1] == '\n' || append(writer, "\n", 1, error));
}

static bool fail_exists(const TvFileWriter *writer, GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "\"%s\" already exists", writer->target.path);
    return tv_error_hint(error, "set \"mode: replace\" or \"mode: append\"");
}

static bool begin(TvFileWriter *writer, GError **error)
{
    const TvFileTarget *target = &writer->target;
    struct stat old;
    bool exists = stat(target->path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a plain file", target->path);
    if (exists && target->mode == TV_WRITE_CREATE)
        return fail_exists(writer, error);
    if (exists && fchmod(writer->file, old.st_mode & 0777) != 0)
        return tv_fail_errno(error, "could not keep the permissions of \"%s\"", target->path);
    if (exists && target->mode == TV_WRITE_APPEND && old.st_size > 0)
        return copy_old(writer, (uint64_t)old.st_size, error);
    return (!target->spreadsheet || append(writer, BYTE_ORDER_MARK, 3, error)) &&
           append(writer, writer->header.data, writer->header.length, error);
}

TvFileWriter *tv_file_writer_open(const TvFileTarget *target, const TvTable *shape,
                                  TvContext *context, GError **error)
{
    g_autoptr(TvFileWriter) writer = g_new(TvFileWriter, 1);
    *writer = (TvFileWriter){context, *target, .file = -1,
                             .labels = g_ptr_array_new_with_free_func(g_free)};
    /* A rename would replace a link, and leave the file that it points to. */
    g_autofree char *real =
        g_file_test(target->path, G_FILE_TEST_IS_SYMLINK) ? realpath(target->path, NULL) : NULL;
    writer->target.path = g_strdup(real ? real : target->path);
    writer->target.spreadsheet = target->spreadsheet && target->format != TV_FILE_JSONL;
    name_columns(writer, shape);
    return claim_staging(writer, error) && begin(writer, error) ? g_steal_pointer(&writer) : NULL;
}

static bool write_out(TvFileWriter *writer, TvBuffer *text, uint64_t offset, GError **error)
{
    size_t size = text->length;
    text->length = 0;
    if (!tv_file_write_at(writer->file, text->data, size, offset, writer->target.path, error))
        return false;
    /* So that the disk works meanwhile, and the commit has little to wait for. */
    if (size > 0)
        sync_file_range(writer->file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    return true;
}

/* A part waits for its turn only to take an offset, unless it is too long to hold. */
static bool write_rows(Pour *pour, TvStream *rows, size_t part, TvBuffer *text, GError **error)
{
    TvFileWriter *writer = pour->writer;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_context_check(writer->context, error) || !tv_stream_next(rows, &batch, error))
            return false;
        render(writer, &batch, text);
        pour->rows += batch.rows;
        tv_progress_add(writer->context, batch.rows);
        if (batch.rows > 0 && text->length < MOST_HELD_BYTES)
            continue;
        if (!tv_turns_wait(&pour->turns, part))
            return true;
        uint64_t offset = writer->size;
        writer->size += text->length;
        if (batch.rows == 0)
            tv_turns_pass(&pour->turns);
        if (!write_out(writer, text, offset, error))
            return false;
    }
    return true;
}

static bool write_part(void *data, size_t part, unsigned worker, GError **error)
{
    Pour *pour = data;
    g_autoptr(TvStream) rows = pour->scan->open(pour->scan, part, worker, error);
    /* A copy, since the workers' buffers lie side by side in one cache line. */
    TvBuffer text = pour->buffers[worker];
    bool written = rows != NULL && write_rows(pour, rows, part, &text, error);
    pour->buffers[worker] = text;
    if (!written)
        tv_turns_abandon(&pour->turns);
    return written;
}

bool tv_file_writer_write(TvFileWriter *writer, TvScan *scan, uint64_t *rows, GError **error)
{
    g_autofree TvBuffer *buffers = g_new0(TvBuffer, writer->context->threads);
    Pour pour = {writer, scan, buffers};
    bool written = tv_workers_run(writer->context, scan->parts, write_part, &pour, error);
    for (unsigned i = 0; i < writer->context->threads; i++)
        tv_buffer_clear(&buffers[i]);
    *rows += pour.rows;
    return written && (fsync(writer->file) == 0 ||
                       tv_fail_errno(error, "could not write \"%s\"", writer->target.path));
}

bool tv_file_writer_commit(TvFileWriter *writer, GError **error)
{
    const char *path = writer->target.path;
    if (!tv_context_check(writer->context, error))
        return false;
    if (writer->target.mode == TV_WRITE_CREATE && g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_exists(writer, error);
    if (rename(writer->staging, path) != 0)
        return tv_fail_errno(error, "could not put \"%s\" in place", path);
    g_clear_pointer(&writer->staging, g_free);
    g_autofree char *name = g_path_get_dirname(path);
    int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || fsync(folder) != 0)
        tv_context_note(writer->context, "\"%s\" is written, but may not yet be on the disk: %s",
                        path, g_strerror(errno));
    if (folder >= 0)
        close(folder);
    return true;
}

void tv_file_writer_free(TvFileWriter *writer)
{
    if (writer->file >= 0 && writer->staging != NULL)
        unlink(writer->staging);
    if (writer->file >= 0)
        close(writer->file);
    g_ptr_array_unref(writer->labels);
    tv_buffer_clear(&writer->header);
    g_free((char *)writer->target.path);
    g_free(writer->staging);
    g_free(writer);
}
