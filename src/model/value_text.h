/* Values to and from their standard text. Nothing here depends on the locale or the time zone. */
#pragma once

#include "model/value.h"

/* Room for any `tv_write_*` result below, and for the scratch bytes that it may touch. */
enum { TV_SCALAR_TEXT_SIZE = 40, TV_PLAIN_FLOAT_SIZE = 352 };

/* Each writes at `out` and returns the end. */
char *tv_write_integer(char *out, int64_t integer);
/* The shortest digits that read back the same: 0.1, 2.0, 1e+21, NaN, Infinity, -Infinity. */
char *tv_write_float(char *out, double real);
/* The same digits as a decimal, with no exponent: 2, 0.0000001. Finite values only. */
char *tv_write_float_plain(char *out, double real);
char *tv_write_date(char *out, int64_t days);
/* 2024-01-31T10:00:00, with a fraction of 3 or 6 digits where there is one. */
char *tv_write_timestamp(char *out, int64_t micros);
char *tv_write_uuid(char *out, const char *bytes);

/* The double with the same shortest digits as `real`. */
double tv_float_widen(float real);

/* Each takes the whole text or fails. */
bool tv_read_integer(const char *text, size_t length, int64_t *integer);
bool tv_read_float(const char *text, size_t length, double *real);
/* Whether the text is already in the form of a TV_DECIMAL. */
bool tv_is_decimal(const char *text, size_t length);
bool tv_read_date(const char *text, size_t length, int64_t *days);
/* A date, then optionally "T" or a space, a time and a zone. Fails on a fraction finer than a
 * microsecond. `zoned` tells whether the text had a zone, and the result is then in UTC. */
bool tv_read_timestamp(const char *text, size_t length, int64_t *micros, bool *zoned);
/* Zero bytes are allowed. */
bool tv_is_utf8(const char *text, size_t length);

/* Appends a value's text: nothing for NULL, "true", base64 for binary, "Z" after a zoned time. */
void tv_value_append_text(TvBuffer *out, const TvValue *value);
/* A moment or a UUID as SQL's text: a space before the time, and no zone. There is room after it
 * for one. */
TvValue tv_value_spell(const TvValue *value, TvArena *arena);
/* For messages: NULL, 12, 'text', cut short if it is long; several stand in brackets. */
char *tv_values_describe(const TvValue *values, size_t count);

/* Converts without loss, or returns false: '12' to 12, 2.0 to 2, but not 2.5 to an integer. Text
 * is read as `tv_value_append_text` writes it, except that JSON is not checked here and so is
 * refused. NULL stays NULL. The result may borrow from `value` or from `arena`. */
bool tv_value_convert(const TvValue *value, TvKind kind, TvArena *arena, TvValue *result);
