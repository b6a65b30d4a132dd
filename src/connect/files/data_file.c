#include "connect/files/data_file.h"

#include "base/file.h"
#include "format/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

enum { PART_SIZE = 256 << 10, LARGEST_PART = 64 << 20 };

size_t tv_data_file_part_size(void)
{
    const char *given = g_getenv("TRANSVASE_PART_BYTES");
    guint64 size = given ? g_ascii_strtoull(given, NULL, 10) : 0;
    return size > 0 ? MIN(size, LARGEST_PART) : PART_SIZE;
}

static bool is_same(const struct stat *before, const struct stat *now)
{
    return before->st_ino == now->st_ino && before->st_size == now->st_size &&
           before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

static bool read_original(const TvDataFile *file, char *bytes, size_t size, uint64_t offset,
                          GError **error)
{
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return tv_fail_errno(error, "could not read %s", file->path);
    bool done = tv_file_read_at(descriptor, bytes, size, offset, file->path, error);
    struct stat now;
    bool changed = fstat(descriptor, &now) != 0 || !is_same(&file->status, &now);
    close(descriptor);
    if (!changed)
        return done;
    g_clear_error(error);
    tv_fail(error, TV_ERROR_SYSTEM, "%s changed while it was being read", file->path);
    return tv_error_hint(error, "run again once nothing writes to it, or work on a copy");
}

bool tv_data_file_read(const TvDataFile *file, uint64_t offset, size_t size, TvBuffer *out,
                       GError **error)
{
    size = MIN(size, file->size - MIN(offset, file->size));
    char *bytes = tv_buffer_extend(out, size);
    memset(bytes + size, 0, TV_BUFFER_SLACK);
    if (file->held != NULL) {
        memcpy(bytes, file->held + file->mark + MIN(offset, file->size), size);
        return true;
    }
    if (file->converted >= 0)
        return tv_file_read_at(file->converted, bytes, size, file->mark + offset, file->path,
                               error);
    return read_original(file, bytes, size, file->mark + offset, error);
}

TvPosition tv_data_file_locate(const TvDataFile *file, TvLineCounter *counter, uint64_t offset)
{
    g_auto(TvBuffer) text = {0};
    for (offset = MIN(offset, file->size); counter->offset < offset; text.length = 0) {
        size_t size = MIN(offset - counter->offset, PART_SIZE);
        if (!tv_data_file_read(file, counter->offset, size, &text, NULL))
            return (TvPosition){file->path};
        for (size_t i = 0; i < size; counter->last = text.data[i++])
            counter->breaks +=
                text.data[i] == '\r' || (text.data[i] == '\n' && counter->last != '\r');
        counter->offset += size;
    }
    return (TvPosition){file->path, counter->breaks + 1};
}

bool tv_data_file_fail(const TvDataFile *file, uint64_t offset, GError **error, const char *format,
                       ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    TvPosition at = tv_data_file_locate(file, &(TvLineCounter){0}, offset);
    g_autofree char *name = g_filename_display_basename(file->path);
    return tv_fail_at(error, at, "%s, line %u: %s", name, at.line, fact);
}

bool tv_data_file_check_text(const TvDataFile *file, uint64_t offset, const char *text,
                             size_t length, GError **error)
{
    size_t valid = tv_utf8_valid_length(text, length);
    if (valid == length)
        return true;
    tv_data_file_fail(file, offset + valid, error, "the byte 0x%02X is not valid UTF-8",
                      (uint8_t)text[valid]);
    return tv_error_hint(error, "name the file's encoding, as in --encoding windows-1252");
}

/* `copy` grows by the text of `file`. */
static bool convert_text(const TvDataFile *file, iconv_t converter, const char *encoding,
                         TvDataFile *copy, GError **error)
{
    g_autofree char *converted = g_malloc(PART_SIZE);
    g_auto(TvBuffer) text = {0};
    for (uint64_t offset = 0; offset < file->size; text.length = 0) {
        if (!tv_data_file_read(file, offset, PART_SIZE / 2, &text, error))
            return false;
        char *in = text.data;
        char *out = converted;
        size_t left = text.length;
        size_t room = PART_SIZE;
        iconv(converter, &in, &left, &out, &room);
        if (offset + text.length - left == file->size)
            iconv(converter, NULL, NULL, &out, &room);
        if (!tv_file_write_at(copy->converted, converted, PART_SIZE - room, copy->size,
                              "a temporary file", error))
            return false;
        copy->size += PART_SIZE - room;
        if (left == text.length) {
            tv_data_file_fail(copy, copy->size, error, "the text is not valid %s", encoding);
            return tv_error_hint(error, "name the file's own encoding with --encoding");
        }
        offset += text.length - left;
    }
    return true;
}

static bool hold_if_small(TvDataFile *copy, GError **error)
{
    if (copy->size > PART_SIZE)
        return true;
    copy->held = g_malloc(copy->size + 1);
    bool done = tv_file_read_at(copy->converted, copy->held, copy->size, 0, copy->path, error);
    close(copy->converted);
    copy->converted = -1;
    return done;
}

static bool convert(TvDataFile *file, const char *encoding, GError **error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        tv_fail(error, TV_ERROR_INPUT, "there is no encoding \"%s\"", encoding);
        return tv_error_hint(error, "\"iconv -l\" lists them: windows-1252, utf-16, ...");
    }
    TvDataFile copy = {file->path, .converted = tv_file_temporary(error)};
    bool done = copy.converted >= 0 && convert_text(file, converter, encoding, &copy, error);
    iconv_close(converter);
    *file = copy;
    return done && hold_if_small(file, error);
}

bool tv_data_file_open(TvDataFile *file, const char *path, const char *encoding, GError **error)
{
    *file = (TvDataFile){g_intern_string(path), .converted = -1};
    if (stat(path, &file->status) != 0)
        return tv_fail(error, TV_ERROR_INPUT, "could not open %s: %s", path, g_strerror(errno));
    if (!S_ISREG(file->status.st_mode))
        return tv_fail(error, TV_ERROR_INPUT, "%s is not a regular file", path);
    file->size = (uint64_t)file->status.st_size;
    g_auto(TvBuffer) start = {0};
    if ((encoding != NULL && !convert(file, encoding, error)) ||
        !tv_data_file_read(file, 0, 4, &start, error))
        return false;
    if (memcmp(start.data, "\xff\xfe", 2) == 0 || memcmp(start.data, "\xfe\xff", 2) == 0 ||
        memchr(start.data, '\0', MIN(start.length, 2)) != NULL) {
        tv_data_file_fail(file, 0, error, "the text is not UTF-8; it looks like UTF-16");
        return tv_error_hint(error, "name the file's encoding, as in --encoding utf-16");
    }
    file->mark = memcmp(start.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    file->size -= file->mark;
    return true;
}

void tv_data_file_clear(TvDataFile *file)
{
    if (file->path != NULL && file->converted >= 0)
        close(file->converted);
    g_free(file->held);
    *file = (TvDataFile){0};
}
