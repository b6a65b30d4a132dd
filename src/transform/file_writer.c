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
#include "base/text.h"

enum { COPY_BYTES = 1 << 20 };

const char *const tv_file_formats[] = {"csv", "tsv", "jsonl", NULL};

struct TvFileWriter {
    TvContext *context;
    TvFileTarget target; /* owns its path */
    char *staging;
    int file; /* -1 unless this writer holds the staging file */
    TvRowText text;
};

bool tv_file_check_folder(const TvPlace *place, GError **error)
{
    if (g_str_has_suffix(place->text, ".json")) {
        tv_fail(error, TV_ERROR_INPUT, "rows are written as JSON Lines, not as one JSON value");
        return tv_error_hint(error, "name the file \"%sl\"", place->shown);
    }
    return tv_check_folder_name(place->text, place->shown, error) ||
           tv_error_hint(error, "name a .csv, .tsv or .jsonl file, or end this name with \"/\"");
}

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

static bool write_chunk(void *data, const TvChunk *chunk, unsigned worker G_GNUC_UNUSED,
                        GError **error)
{
    const TvFileWriter *writer = data;
    if (!tv_file_write_at(writer->file, chunk->bytes, chunk->size, chunk->offset,
                          writer->target.path, error))
        return false;
    /* So that the disk works meanwhile, and the commit has little to wait for. */
    if (chunk->size > 0)
        sync_file_range(writer->file, (off_t)chunk->offset, (off_t)chunk->size,
                        SYNC_FILE_RANGE_WRITE);
    return true;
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
    if (writer->text.header.length == 0)
        return true;
    size_t start = size >= 3 && memcmp(old, TV_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    size_t length = writer->text.header.length - 1;
    size_t end = start + length;
    if (end <= size && memcmp(old + start, writer->text.header.data, length) == 0 &&
        (end == size || old[end] == '\n' || old[end] == '\r'))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "cannot append to \"%s\": its first line differs from ours",
            writer->target.path);
    return tv_error_hint(error, "it must be: %.*s", (int)length, writer->text.header.data);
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
    while (copied && writer->text.size < size) {
        count = MIN(size - writer->text.size, COPY_BYTES);
        copied = tv_context_check(writer->context, error) &&
                 tv_file_read_at(old, bytes, count, writer->text.size, path, error) &&
                 (writer->text.size > 0 || check_header(writer, bytes, count, error)) &&
                 tv_row_text_add_bytes(&writer->text, bytes, count, error);
    }
    close(old);
    return copied && (count == 0 || bytes[count - 1] == '\n' ||
                      tv_row_text_add_bytes(&writer->text, "\n", 1, error));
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
    return tv_row_text_add_header(&writer->text, error);
}

TvFileWriter *tv_file_writer_open(const TvFileTarget *target, const TvTable *shape,
                                  TvContext *context, GError **error)
{
    g_autoptr(TvFileWriter) writer = g_new(TvFileWriter, 1);
    *writer = (TvFileWriter){
        context, *target, .file = -1,
        .text = {target->format, target->spreadsheet, .write = write_chunk, .data = writer}};
    /* A rename would replace a link, and leave the file that it points to. */
    g_autofree char *real =
        g_file_test(target->path, G_FILE_TEST_IS_SYMLINK) ? realpath(target->path, NULL) : NULL;
    writer->target.path = g_strdup(real ? real : target->path);
    tv_row_text_init(&writer->text, shape);
    return claim_staging(writer, error) && begin(writer, error) ? g_steal_pointer(&writer) : NULL;
}

bool tv_file_writer_write(TvFileWriter *writer, TvScan *scan, uint64_t *rows, GError **error)
{
    const char *path = writer->target.path;
    uint64_t before = writer->text.rows;
    if (!tv_row_text_add_rows(&writer->text, scan, writer->context, error))
        return false;
    *rows += writer->text.rows - before;
    g_autofree char *blank = tv_text_count(writer->text.null_rows);
    if (writer->text.null_rows > 0)
        tv_context_note(writer->context,
                        "%s: rows of only NULLs (%s) look blank in CSV; read them back with "
                        "--blank-rows keep",
                        path, blank);
    return fsync(writer->file) == 0 || tv_fail_errno(error, "could not write \"%s\"", path);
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
    tv_row_text_clear(&writer->text);
    g_free((char *)writer->target.path);
    g_free(writer->staging);
    g_free(writer);
}
