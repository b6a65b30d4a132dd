/* A JSON or JSON Lines file, cut between records into parts that are parsed side by side. */
#pragma once

#include "base/context.h"
#include "connect/files/data_file.h"
#include "format/json_records.h"

typedef struct {
    TvDataFile data;
    bool is_lines;
    bool is_array; /* so each cut is at a comma */
    GArray *cuts;  /* uint64_t: 0, where each later part starts, and the file's size */
} TvJsonFile;

/* `{0}` is ready for use, and may be used again. */
typedef struct {
    TvBuffer text;
    TvJsonRecords records;
} TvJsonPart;

/* Clear `file` whatever the result. */
bool tv_json_file_open(TvJsonFile *file, const char *path, const char *encoding, TvContext *context,
                       GError **error);
void tv_json_file_clear(TvJsonFile *file);

static inline size_t tv_json_file_parts(const TvJsonFile *file)
{
    return file->cuts->len - 1;
}

/* Starts the part's `records`. */
bool tv_json_part_read(TvJsonPart *part, const TvJsonFile *file, size_t number, GError **error);
/* Fails if they have met a fault. */
bool tv_json_part_check(const TvJsonPart *part, const TvJsonFile *file, GError **error);
void tv_json_part_clear(TvJsonPart *part);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvJsonPart, tv_json_part_clear)
