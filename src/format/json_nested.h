/* A JSON value as nested BSON or Extended JSON. */
#pragma once

#include "format/bson_write.h"

/* False, with nothing appended, where MongoDB would refuse the value or read it otherwise: a key
 * that repeats, starts with "$" or holds a zero byte; half a surrogate pair; a number that no BSON
 * type holds; more than `levels` levels. */
bool tv_json_nest(TvBuffer *out, const TvValue *json, unsigned levels, bool as_ejson,
                  TvBsonType *type);
