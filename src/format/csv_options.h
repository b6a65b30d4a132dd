/* What the user may say about how CSV files are written. */
#pragma once

#include "base/error.h"

typedef enum { TV_ORDER_UNKNOWN, TV_ORDER_DMY, TV_ORDER_MDY } TvDateOrder;
typedef enum { TV_RAGGED_ERROR, TV_RAGGED_PAD, TV_RAGGED_SKIP } TvRagged;
typedef enum { TV_BLANKS_UNKNOWN, TV_BLANKS_SKIP, TV_BLANKS_KEEP } TvBlankRows;
enum { TV_CSV_FIND_HEADER = -1 };

/* The texts are interned, so a copy owns nothing. */
typedef struct {
    char separator; /* 0: work it out */
    char quote;
    char decimal; /* 0: work it out */
    bool padded;  /* a space follows each separator; always worked out */
    TvDateOrder date_order;
    int header_line; /* from 1; 0 for no header */
    TvRagged ragged;
    TvBlankRows blank_rows; /* whether a row of empty fields is a row of NULLs */
    const char *encoding;   /* NULL for UTF-8 */
    const char *null_text;  /* may be NULL */
} TvCsvOptions;

/* Ends with NULL. Each is also a flag, with dashes. */
extern const char *const tv_csv_option_names[];

/* `given` maps names to values, and may be NULL. */
bool tv_csv_options_parse(GHashTable *given, TvCsvOptions *options, GError **error);
