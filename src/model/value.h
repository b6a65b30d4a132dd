/* The one value type. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The longest text or binary value. */
#define TV_MOST_VALUE_BYTES ((size_t)1 << 30)
#define TV_MICROS_A_DAY INT64_C(86400000000)

typedef enum {
    TV_NULL, /* as a column's type: any kind may come, and none is a misfit */
    /* Held in `integer`. Dates lie in the years 0000 to 9999; a driver gives others as text. */
    TV_BOOLEAN,
    TV_INTEGER,
    TV_DATE,        /* days from 1970-01-01 */
    TV_TIMESTAMP,   /* microseconds from 1970-01-01, with no zone */
    TV_TIMESTAMPTZ, /* the same, in UTC */
    /* Held in `real`. A single-precision source gives the double with the same shortest digits. */
    TV_FLOAT,
    /* Held in `bytes` and `length`, with no zero byte at the end. */
    TV_DECIMAL,  /* -?(0|[1-9][0-9]*)(\.[0-9]+)?, with the source's digits; also huge integers */
    TV_TEXT,     /* valid UTF-8: a driver checks, and gives anything else as binary */
    TV_TIME,     /* ISO 8601 text: 13:05:00, 13:05:00.25, 13:05:00+02:00 */
    TV_INTERVAL, /* ISO 8601 text: P1Y2DT3.5S */
    TV_JSON,     /* valid JSON text, arrays included */
    TV_BINARY,
    TV_UUID, /* 16 bytes */
} TvKind;

/* A value whose kind is neither TV_NULL nor its column's is a misfit, kept as it was stored. */
typedef struct {
    union {
        int64_t integer;
        double real;
        const char *bytes; /* borrowed */
    };
    uint32_t length;
    TvKind kind;
} TvValue;

typedef struct {
    TvKind kind;
    bool narrow;        /* an integer that the source's type keeps within 32 signed bits */
    uint16_t precision; /* a decimal's declared digits; 0 is unknown */
    uint16_t scale;
} TvType;

static inline TvValue tv_null(void)
{
    return (TvValue){.kind = TV_NULL};
}

/* For every kind that is held in `integer`. */
static inline TvValue tv_scalar(TvKind kind, int64_t integer)
{
    return (TvValue){.integer = integer, .kind = kind};
}

static inline TvValue tv_integer(int64_t integer)
{
    return tv_scalar(TV_INTEGER, integer);
}

static inline TvValue tv_boolean(bool truth)
{
    return tv_scalar(TV_BOOLEAN, truth);
}

static inline TvValue tv_float(double real)
{
    return (TvValue){.real = real, .kind = TV_FLOAT};
}

/* For every kind that is held in `bytes`. */
static inline TvValue tv_bytes(TvKind kind, const void *bytes, size_t length)
{
    return (TvValue){.bytes = bytes, .length = (uint32_t)length, .kind = kind};
}

static inline TvValue tv_text(const char *text)
{
    return tv_bytes(TV_TEXT, text, strlen(text));
}

static inline bool tv_kind_has_bytes(TvKind kind)
{
    return kind >= TV_DECIMAL;
}

static inline bool tv_kind_is_number(TvKind kind)
{
    return kind == TV_INTEGER || kind == TV_DECIMAL || kind == TV_FLOAT;
}

static inline bool tv_kind_is_moment(TvKind kind)
{
    return kind >= TV_DATE && kind <= TV_TIMESTAMPTZ;
}

static inline int64_t tv_moment_micros(TvValue moment)
{
    return moment.kind == TV_DATE ? moment.integer * TV_MICROS_A_DAY : moment.integer;
}

/* Of the same kind and spelling. */
static inline bool tv_value_is_identical(TvValue left, TvValue right)
{
    if (left.kind != right.kind || left.kind == TV_NULL)
        return left.kind == right.kind;
    if (!tv_kind_has_bytes(left.kind))
        return left.integer == right.integer;
    return left.length == right.length &&
           (left.length == 0 || memcmp(left.bytes, right.bytes, left.length) == 0);
}

/* The same value, with its bytes in `arena`. */
static inline TvValue tv_value_copy(TvValue value, TvArena *arena)
{
    if (tv_kind_has_bytes(value.kind))
        value.bytes = tv_arena_copy(arena, value.bytes, value.length);
    return value;
}

/* "integer", "timestamptz", ...; "any" for TV_NULL. */
const char *tv_kind_name(TvKind kind);
/* Reads a type as SQL or the project file spells it: "varchar(20)", "NUMERIC(12,2)", "int4",
 * "timestamp with time zone". "smallint" and "int" are narrow; "bigint" is not. */
bool tv_type_parse(const char *name, TvType *type);
/* A spelling that `tv_type_parse` reads back the same. The caller frees it. */
char *tv_type_name(TvType type);
