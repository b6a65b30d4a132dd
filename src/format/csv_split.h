/* Finds the ends of fields and rows in CSV bytes, 64 at a time. A quote opens a quoted field only
 * at the field's start; elsewhere (5" disk) it is text. CR and LF each end a row, so CRLF leaves an
 * empty row between them. */
#pragma once

#include "base/buffer.h"

/* In place of a separator or a quote: there is none. */
enum { TV_CSV_NONE = '\n' };

typedef struct {
    char separator;
    char quote;
    bool padded;   /* spaces may stand before a field's opening quote */
    bool portable; /* use no vector instructions */
} TvCsvSyntax;

/* What the bytes before a position mean for those after it. */
typedef enum {
    TV_CSV_AT_FIELD,
    TV_CSV_IN_BARE,
    TV_CSV_IN_QUOTES,
    TV_CSV_AFTER_QUOTES,
} TvCsvState;

/* Each buffer is an array of uint32_t. */
typedef struct {
    TvCsvState state;
    TvBuffer ends;      /* -1, then the position of the byte that ends each field */
    TvBuffer rows;      /* 0, then the index in `ends` of each row's last field */
    TvBuffer misquotes; /* the positions of text that follows a closing quote */
} TvCsvSplit;

/* One row. Field `i` lies between the positions `ends[i]` and `ends[i + 1]`. */
typedef struct {
    const char *text;
    const uint32_t *ends;
    size_t width;
} TvCsvRow;

typedef struct {
    const char *bytes;
    size_t length;
} TvCsvField;

/* Starts again at position 0, keeping the memory. */
void tv_csv_split_reset(TvCsvSplit *split, TvCsvState state);
/* Goes on over positions `from` to `to`. TV_BUFFER_SLACK readable bytes follow them. */
void tv_csv_split(TvCsvSplit *split, TvCsvSyntax syntax, const char *text, size_t from, size_t to);
void tv_csv_split_clear(TvCsvSplit *split);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvCsvSplit, tv_csv_split_clear)

/* The state after `text`, which is not empty, at a fraction of the cost of splitting it. */
TvCsvState tv_csv_skip(TvCsvState state, TvCsvSyntax syntax, const char *text, size_t length);

static inline const uint32_t *tv_csv_positions(const TvBuffer *buffer)
{
    return (const uint32_t *)(const void *)buffer->data;
}

static inline size_t tv_csv_row_count(const TvCsvSplit *split)
{
    return split->rows.length / sizeof(uint32_t) - 1;
}

static inline TvCsvRow tv_csv_row(const TvCsvSplit *split, const char *text, size_t row)
{
    const uint32_t *rows = tv_csv_positions(&split->rows);
    return (TvCsvRow){text, tv_csv_positions(&split->ends) + rows[row], rows[row + 1] - rows[row]};
}

static inline uint32_t tv_csv_row_start(TvCsvRow row)
{
    return row.ends[0] + 1U;
}

/* As it stands in the file, with its quotes. */
static inline TvCsvField tv_csv_field(TvCsvRow row, size_t field)
{
    uint32_t start = row.ends[field] + 1U;
    return (TvCsvField){row.text + start, row.ends[field + 1] - start};
}

static inline TvCsvField tv_csv_trim(TvCsvField field)
{
    while (field.length > 0 && g_ascii_isspace(*field.bytes))
        field = (TvCsvField){field.bytes + 1, field.length - 1};
    while (field.length > 0 && g_ascii_isspace(field.bytes[field.length - 1]))
        field.length--;
    return field;
}

/* How many fields there are, up to the last that holds more than spaces. */
size_t tv_csv_used_width(TvCsvRow row);
/* The first misquote from position `from` on, or UINT32_MAX. */
uint32_t tv_csv_next_misquote(const TvCsvSplit *split, uint32_t from);
