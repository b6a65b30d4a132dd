/* How one CSV file is laid out, worked out from its first rows. */
#pragma once

#include "format/csv_options.h"
#include "format/csv_split.h"
#include "model/value.h"

typedef struct {
    TvCsvOptions options; /* with the separator that was found */
    size_t width;         /* the columns */
    size_t widest;        /* a row may have empty fields up to this many, as all the first do */
    bool quotes_all;      /* so "" is the only way in which it can write NULL */

} TvCsvDialect;

typedef struct {
    TvCsvDialect dialect;
    GPtrArray *names;    /* char *, distinct; empty if the file is */
    size_t header;       /* where the header starts */
    size_t body;         /* where the rows start */
    bool has_title;      /* text above the header was passed over */
    bool header_is_data; /* it was not pointed out, and starts with a number or a date */
    bool header_misquoted;
} TvCsvHead;

/* `text` is the start of a file, after any byte-order mark. Only rows that end in it count, and
 * TV_BUFFER_SLACK readable bytes follow it. */
void tv_csv_read_head(const char *text, size_t length, const TvCsvOptions *options,
                      TvCsvHead *head);
void tv_csv_head_clear(TvCsvHead *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvCsvHead, tv_csv_head_clear)

static inline TvCsvSyntax tv_csv_syntax(const TvCsvOptions *options)
{
    return (TvCsvSyntax){options->separator, options->quote, options->padded};
}

/* A field's text, without its quotes. The result may be in `arena`. */
TvCsvField tv_csv_unquote(TvCsvField field, char quote, TvArena *arena);
