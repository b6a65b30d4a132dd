/* JSON objects as flat records: numbers keep their digits, and nested values keep their text. */
#pragma once

#include "model/value.h"

typedef struct {
    const char *name;
    size_t name_length;
    TvValue value;
} TvJsonMember;

typedef struct {
    size_t start;        /* in the text */
    size_t first_member; /* its last is before the next record's first */
} TvJsonRecord;

/* `{0}` is ready for use, and may be used again. Values borrow from the text or from `arena`. */
typedef struct {
    TvBuffer members; /* TvJsonMember */
    TvBuffer records; /* TvJsonRecord, and one more to end the last */
    size_t count;
    TvArena arena;
    /* After a failure: where it lies in the text, and where its record starts. */
    size_t fault;
    size_t faulty_record;
} TvJsonRecords;

/* `text` is valid UTF-8, and holds objects: one after another, or in arrays. */
bool tv_json_records_parse(TvJsonRecords *records, const char *text, size_t length, GError **error);
void tv_json_records_clear(TvJsonRecords *records);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvJsonRecords, tv_json_records_clear)

static inline const TvJsonRecord *tv_json_record(const TvJsonRecords *records, size_t record)
{
    return (const TvJsonRecord *)(const void *)records->records.data + record;
}

static inline const TvJsonMember *tv_json_member(const TvJsonRecords *records, size_t member)
{
    return (const TvJsonMember *)(const void *)records->members.data + member;
}

/* Whether the text is one JSON value. */
bool tv_json_is_valid(const char *text, size_t length);
/* Whether JSON text escapes half a surrogate pair, which yajl would turn into another character. */
bool tv_json_has_half_pair(const char *at, const char *end);
