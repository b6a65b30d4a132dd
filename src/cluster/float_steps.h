/* What a server does to its floats, as functions for SQLite nodes. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

typedef enum {
    TV_STEP_WIDEN,  /* to the exact value of the float of 32 bits */
    TV_STEP_NARROW, /* to the shortest digits of the nearest one */
    TV_STEP_ROUND,  /* half to even */
    TV_STEP_SINGLE_DIGITS,
    TV_STEP_DOUBLE_DIGITS,
    TV_STEP_SINGLE_TEXT,
    TV_STEP_DOUBLE_TEXT,
    TV_STEP_COUNT,
} TvFloatStep;

/* Their names in SQL. */
extern const char *const tv_float_steps[TV_STEP_COUNT];

bool tv_float_steps_define(sqlite3 *handle, GError **error);
