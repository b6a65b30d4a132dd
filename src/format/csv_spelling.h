/* Numbers and dates as people and spreadsheets spell them. The fields have been trimmed. */
#pragma once

#include "format/csv_options.h"
#include "format/csv_split.h"

enum { TV_CSV_LONGEST_NUMBER = 120 };

typedef struct {
    char plain[TV_CSV_LONGEST_NUMBER + 2]; /* with a point, and no thousands separators */
    size_t length;
    char grouping; /* the last byte of its thousands separator, or 0 */
    bool has_fraction;
    bool like_code; /* 007, +1555, 1e3, 10.100.200.250: a number only where that is declared */
} TvCsvNumber;

typedef struct {
    int64_t micros;
    bool has_clock;
    bool zoned;
    bool ordered;    /* its day and month are told apart only by their order */
    bool dotted;     /* 01.02.2024, which nobody writes month first */
    bool short_year; /* two digits, taken as 1969 to 2068 */
} TvCsvMoment;

/* `mark` is the decimal mark; the other of "." and ",", a space or "'" may group thousands. */
bool tv_csv_read_number(TvCsvField field, char mark, TvCsvNumber *number);
/* 2024-01-31, 2024/1/31, 31.01.2024, 1/31/2024, 31-Jan-2024 or January 31, 2024; then perhaps a
 * time, AM or PM, and a zone. An unknown `order` refuses what needs one. */
bool tv_csv_read_moment(TvCsvField field, TvDateOrder order, TvCsvMoment *moment);
