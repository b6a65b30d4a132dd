/* Writes one table as a CSV or JSON Lines file, all or nothing. */
#pragma once

#include "connect/table_writer.h"
#include "transform/row_text.h"

/* Their names, which are also the files' endings; ends with NULL. */
extern const char *const tv_file_formats[];

typedef struct {
    const char *path;
    TvFileFormat format;
    TvWriteMode mode;
    /* CSV that a spreadsheet opens safely: a byte-order mark, and an apostrophe before any text
     * that it would run as a formula. */
    bool spreadsheet;
} TvFileTarget;

typedef struct TvFileWriter TvFileWriter;

/* False, with `format` as it was, for a path with another ending. */
bool tv_file_format_of(const char *path, TvFileFormat *format);
/* Such a path is a folder. Fails for one that is named like a file of a format that we lack. */
bool tv_file_check_folder(const TvPlace *place, GError **error);

/* Neither argument need outlive the call. A second writer of the same file is refused. */
TvFileWriter *tv_file_writer_open(const TvFileTarget *target, const TvTable *shape,
                                  TvContext *context, GError **error);
/* Reads `scan` on all the run's threads, writes its rows in order, and adds the count to `rows`. */
bool tv_file_writer_write(TvFileWriter *writer, TvScan *scan, uint64_t *rows, GError **error);
bool tv_file_writer_commit(TvFileWriter *writer, GError **error);
/* Without a commit, the file is left as it was. */
void tv_file_writer_free(TvFileWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvFileWriter, tv_file_writer_free)
