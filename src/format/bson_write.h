/* Values as BSON and as Extended JSON, by the table of values in docs/migrate.md. */
#pragma once

#include "model/value.h"

typedef enum {
    TV_BSON_DOUBLE = 0x01,
    TV_BSON_STRING = 0x02,
    TV_BSON_DOCUMENT = 0x03,
    TV_BSON_ARRAY = 0x04,
    TV_BSON_BINARY = 0x05,
    TV_BSON_BOOLEAN = 0x08,
    TV_BSON_DATE = 0x09,
    TV_BSON_NULL = 0x0a,
    TV_BSON_INT32 = 0x10,
    TV_BSON_INT64 = 0x12,
    TV_BSON_DECIMAL = 0x13,
} TvBsonType;

typedef struct {
    bool narrow;       /* an integer that fits is an int32 */
    bool micros_apart; /* the caller stores a timestamp's microseconds; else such a one is text */
    unsigned levels;   /* of nesting that a JSON value may use */
    bool fell_back;    /* set when BSON could not hold a value, which was stored as its text */
} TvBsonStyle;

/* Appends an element's value, and returns its type. */
TvBsonType tv_bson_append_value(TvBuffer *out, const TvValue *value, TvBsonStyle *style);
/* Appends the Extended JSON for the same element. */
void tv_ejson_append_value(TvBuffer *out, const TvValue *value, TvBsonStyle *style);

/* Takes a TV_DECIMAL's text. False if it has over 34 digits that count, or is out of range. */
bool tv_decimal128_encode(const char *text, size_t length, char bytes[16]);
