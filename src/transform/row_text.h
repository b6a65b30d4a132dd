/* A table's rows as the text of a CSV or JSON Lines file, made on all the run's threads. */
#pragma once

#include "model/sink.h"

typedef enum { TV_FILE_CSV, TV_FILE_TSV, TV_FILE_JSONL } TvFileFormat;

#define TV_BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    TvFileFormat format;
    bool spreadsheet;
    TvBuffer header;   /* a CSV file's first line */
    GPtrArray *labels; /* for JSON: what stands before each value */
    /* Takes each piece with its offset, from several workers at once and in any order. */
    TvChunkVisitor write;
    void *data;
    uint64_t size;              /* of all that has been handed to `write` */
    _Atomic uint64_t rows;      /* likewise */
    _Atomic uint64_t null_rows; /* those that look blank in CSV */
} TvRowText;

/* Set `format`, `spreadsheet`, `write` and `data` first. */
void tv_row_text_init(TvRowText *text, const TvTable *shape);
void tv_row_text_clear(TvRowText *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvRowText, tv_row_text_clear)

bool tv_row_text_add_bytes(TvRowText *text, const char *bytes, size_t size, GError **error);
/* What a new file starts with. */
bool tv_row_text_add_header(TvRowText *text, GError **error);
/* In scan order. */
bool tv_row_text_add_rows(TvRowText *text, TvScan *scan, TvContext *context, GError **error);
