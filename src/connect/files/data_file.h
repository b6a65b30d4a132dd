/* A file of text as UTF-8 bytes. Files have no snapshot, so each read checks that the file is
 * still the one that was opened. Only a large converted file holds a descriptor, so a folder may
 * have any number. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/stat.h>

/* The longest row, and so the longest value. */
#define TV_MOST_ROW_BYTES ((size_t)256 << 20)

typedef struct {
    const char *path; /* interned */
    struct stat status;
    int converted; /* a nameless UTF-8 copy of a file in another encoding, or -1 */
    char *held;    /* in its place, where the copy is small; or NULL */
    uint64_t mark; /* the length of the byte-order mark, which offsets do not count */
    uint64_t size;
} TvDataFile;

/* `encoding` is NULL for UTF-8. Clear `file` whatever the result. */
bool tv_data_file_open(TvDataFile *file, const char *path, const char *encoding, GError **error);
void tv_data_file_clear(TvDataFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvDataFile, tv_data_file_clear)

/* Appends `size` bytes, or as many as there are. From any thread. */
bool tv_data_file_read(const TvDataFile *file, uint64_t offset, size_t size, TvBuffer *out,
                       GError **error);
/* How many bytes make a part of a scan. TRANSVASE_PART_BYTES changes it. */
size_t tv_data_file_part_size(void);

/* For messages. `{0}` is the file's start; offsets must not go down from call to call. */
typedef struct {
    uint64_t offset;
    unsigned breaks;
    char last;
} TvLineCounter;

TvPosition tv_data_file_locate(const TvDataFile *file, TvLineCounter *counter, uint64_t offset);
/* An input error on the line that holds `offset`. */
bool tv_data_file_fail(const TvDataFile *file, uint64_t offset, GError **error, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);
/* Fails unless `text`, which was read at `offset`, is UTF-8. */
bool tv_data_file_check_text(const TvDataFile *file, uint64_t offset, const char *text,
                             size_t length, GError **error);
