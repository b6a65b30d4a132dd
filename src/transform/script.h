/* One thread's JavaScript interpreter for one mapping. Private to this folder. */
#pragma once

#include <duktape.h>

#include "transform/user_function.h"

/* What stays on the interpreter's stack. */
enum {
    TV_JS_FUNCTION,
    TV_JS_RESULT,
    TV_JS_EXACT,     /* makes the object that stands for a number which a double cannot hold */
    TV_JS_PROTOTYPE, /* of those objects */
    TV_JS_PARSE,
    TV_JS_STRINGIFY,
    TV_JS_DATE,
    TV_JS_NAMES, /* the inputs', then the outputs' */
};

/* In JSON text on its way in or out, a string that starts with this is such a number. */
#define TV_JS_MARK "\\u0000transvase-exact:"

typedef struct {
    TvFolder folder;
    const TvUserFunction *function;
    duk_context *js;
    void **names;
    bool has_exact; /* such an object has been made */
    TvBuffer text;
    TvArena scratch;

    /* The call under way */
    const TvValue *inputs;
    TvValue *outputs;
    TvArena *arena;
    bool is_first;

    /* Its limits */
    size_t memory;
    bool ran_out;
    double first_checked; /* the thread's seconds when this call was first checked; or 0 */
    bool timed_out;
} TvScript;

/* These throw JavaScript errors, so they run only in a protected call. */
void tv_script_push(TvScript *script, const TvValue *value);
/* Pops the value of the output with this number. */
TvValue tv_script_pop(TvScript *script, unsigned output);
/* Whether the top value is a plain object: no array, date or number. */
bool tv_script_is_record(TvScript *script);
