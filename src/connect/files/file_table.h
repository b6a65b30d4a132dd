/* What the files driver asks of each kind of file. */
#pragma once

#include "format/csv_options.h"
#include "model/source.h"

enum { TV_MOST_FILE_COLUMNS = 20000 };

typedef struct TvFileTable TvFileTable;

typedef struct {
    /* Adds the columns that the file has to `table`, and sets its reader, whose state starts with
     * a TvFileTable. An empty file has no columns. Tables may be opened side by side. */
    bool (*open)(TvTable *table, const char *path, const TvCsvOptions *options, GError **error);
    /* Once the declared types are in the columns: gives the others a type, from the first rows. */
    bool (*guess)(TvFileTable *file, GError **error);
    /* For a table that is not settled: reads the whole file, and makes the types final. */
    bool (*settle)(TvFileTable *file, GError **error);
    bool opens_on_all_threads; /* so its tables are opened one at a time */
} TvFileKind;

struct TvFileTable {
    const TvFileKind *kind;
    TvTable *table;
    bool settled;
    unsigned header_line; /* where a title above it was passed over; otherwise 0 */
};

typedef struct {
    TvSource source;
    GMutex types_lock; /* held to change types once the source is open, or to copy them */
    GPtrArray *files;  /* TvFileTable *, in the order of the tables */
} TvFilesSource;

/* NULL for a table of another source. */
TvFileTable *tv_file_table_find(const TvFilesSource *source, const TvTable *table);
/* For a scan that met a value which its guess does not cover. Always fails: with TV_ERROR_RESTART
 * unless the file has a fault. */
bool tv_file_table_restart(TvFileTable *file, GError **error);

static inline GMutexLocker *tv_file_table_lock(const TvFileTable *file)
{
    return g_mutex_locker_new(&((TvFilesSource *)file->table->source)->types_lock);
}
