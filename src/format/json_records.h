/* JSON objects as flat records: numbers keep their digits, and nested values keep their text. */
#pragma once

#include "format/json_keys.h"

/* `{0}` is ready to be started, and may be started again. One thread at a time. */
typedef struct {
    const char *text;
    const char *end;
    uint64_t offset;    /* of `text` in its file */
    const char *at;     /* what is read next, or the fault */
    const char *record; /* where the current one starts */
    bool in_array;
    bool follows_record; /* in that array */
    bool ends_in_array;
    TvArena arena; /* the reader of the values may reset it */
    char *fault;   /* why the records ended early, or NULL */
} TvJsonRecords;

/* `text` is valid UTF-8 and holds objects, one after another or in arrays. TV_BUFFER_SLACK zeros
 * follow it. A stretch of an array starts with a comma and ends with a record. */
void tv_json_records_start(TvJsonRecords *records, const char *text, size_t length, uint64_t offset,
                           bool starts_in_array, bool ends_in_array);
void tv_json_records_clear(TvJsonRecords *records);

/* Each takes one record, and returns false at the end or at a fault. */
bool tv_json_records_survey(TvJsonRecords *records, TvJsonKeys *keys);
/* Puts each value at its key's number in `row`. They borrow from the text or from `arena`. */
bool tv_json_records_read(TvJsonRecords *records, const TvJsonKeys *keys, TvValue *row);

static inline uint64_t tv_json_records_offset(const TvJsonRecords *records, const char *at)
{
    return records->offset + (uint64_t)(at - records->text);
}
