/* A mapping's JavaScript, in an interpreter that reaches nothing but its arguments. */
#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "transform/script.h"

enum { MOST_MEBIBYTES = 256 };

/* Gives the values of TV_JS_EXACT to TV_JS_DATE. */
static const char prelude[] =
    "(function (global) {"
    "  delete global.Duktape;"
    "  var mark = '" TV_JS_MARK "', prototype = Object.create(Number.prototype);"
    "  prototype.toString = prototype.toJSON = function () { return this.digits; };"
    "  function exact(digits) {"
    "    var number = Object.setPrototypeOf(new Number(digits), prototype);"
    "    return Object.defineProperty(number, 'digits', {value: digits});"
    "  }"
    "  function revive(key, value) {"
    "    var marked = typeof value === 'string' && value.lastIndexOf(mark, 0) === 0;"
    "    return marked ? exact(value.slice(mark.length)) : value;"
    "  }"
    "  function replace(key, value) {"
    "    return prototype.isPrototypeOf(this[key]) ? mark + value : value;"
    "  }"
    "  return [exact, prototype, function (text) { return JSON.parse(text, revive); },"
    "          function (value) { return JSON.stringify(value, replace); }, Date.prototype];"
    "})(this)";

static void *reallocate(void *data, void *old, duk_size_t size)
{
    TvScript *script = data;
    size_t others = script->memory - malloc_usable_size(old);
    if (size == 0) {
        script->memory = others;
        free(old);
        return NULL;
    }
    bool allowed = others + size <= (size_t)MOST_MEBIBYTES << 20;
    void *piece = allowed ? realloc(old, size) : NULL;
    script->ran_out = piece == NULL || script->ran_out;
    if (piece != NULL)
        script->memory = others + malloc_usable_size(piece);
    return piece;
}

static void *allocate(void *script, duk_size_t size)
{
    return reallocate(script, NULL, size);
}

static void release(void *script, void *piece)
{
    if (piece != NULL)
        reallocate(script, piece, 0);
}

/* Duktape asks every few hundred thousand instructions. Once true it stays so, which no `catch`
 * outlasts. The clock is the thread's own, so a busy machine stops nothing. */
duk_bool_t tv_javascript_must_stop(void *data);
duk_bool_t tv_javascript_must_stop(void *data)
{
    TvScript *script = data;
    struct timespec clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (script->first_checked == 0)
        script->first_checked = now;
    script->timed_out = now - script->first_checked > script->function->mapping->timeout;
    return script->timed_out || script->function->context->cancelled;
}

static bool fail(TvScript *script, GError **error)
{
    script->folder.is_broken = script->timed_out || script->ran_out;
    if (!tv_context_check(script->function->context, error))
        return false;
    if (script->timed_out) {
        tv_fail(error, TV_ERROR_INPUT, "the JavaScript was stopped at its time limit of %g s",
                script->function->mapping->timeout);
        return tv_error_hint(error, "look for a loop that never ends, or raise \"timeout\"");
    }
    if (script->ran_out)
        return tv_fail(error, TV_ERROR_INPUT,
                       "the JavaScript was stopped at its memory limit of %d MiB", MOST_MEBIBYTES);
    g_autofree char *message = g_utf8_make_valid(duk_safe_to_string(script->js, -1), -1);
    return tv_fail(error, TV_ERROR_INPUT, "JavaScript: %s", g_strdelimit(message, "\r\n", ' '));
}

static bool protect(TvScript *script, duk_safe_call_function work, GError **error)
{
    script->first_checked = 0;
    script->ran_out = false;
    tv_arena_reset(&script->scratch);
    bool done =
        duk_safe_call(script->js, work, script, 0, 1) == DUK_EXEC_SUCCESS || fail(script, error);
    duk_pop(script->js);
    return done;
}

static void *output_name(const TvScript *script, unsigned output)
{
    return script->names[script->function->columns.count + output];
}

/* Makes the returned value, which is on top, the result so far. */
static void keep_result(TvScript *script)
{
    duk_context *js = script->js;
    if (duk_is_undefined(js, -1)) {
        duk_enum(js, TV_JS_RESULT, DUK_ENUM_OWN_PROPERTIES_ONLY);
        if (!duk_next(js, -1, 0))
            (void)duk_type_error(js, "the function returned nothing; it needs a \"return\"");
        return;
    }
    if (!tv_script_is_record(script)) {
        if (script->function->mapping->to->len > 1 && !duk_is_null(js, -1))
            (void)duk_type_error(js, "the function must return an object of the \"to\" fields");
        duk_push_object(js);
        duk_swap_top(js, -2);
        duk_put_prop_heapptr(js, -2, output_name(script, 0));
    }
    duk_replace(js, TV_JS_RESULT);
}

static duk_ret_t call(duk_context *js, void *data)
{
    TvScript *script = data;
    if (script->is_first) {
        duk_push_object(js);
        duk_replace(js, TV_JS_RESULT);
    }
    duk_dup(js, TV_JS_FUNCTION);
    duk_push_object(js);
    for (unsigned i = 0; i < script->function->columns.count; i++) {
        tv_script_push(script, &script->inputs[i]);
        duk_put_prop_heapptr(js, -2, script->names[i]);
    }
    duk_dup(js, TV_JS_RESULT);
    duk_call(js, 2);
    keep_result(script);
    return 0;
}

/* A field that is missing is NULL, unless another is there that may be a slip for it. */
static void check_names(TvScript *script, unsigned missing)
{
    duk_context *js = script->js;
    const GArray *to = script->function->mapping->to;
    duk_enum(js, TV_JS_RESULT, DUK_ENUM_OWN_PROPERTIES_ONLY);
    for (; duk_next(js, -1, 0); duk_pop(js)) {
        bool is_known = false;
        for (unsigned i = 0; i < to->len; i++)
            is_known = is_known || duk_get_heapptr(js, -1) == output_name(script, i);
        if (!is_known)
            (void)duk_type_error(js, "the result has no field \"%s\", but has \"%s\"",
                                 tv_word_at(to, missing).text, duk_get_string(js, -1));
    }
    duk_pop(js);
}

static duk_ret_t read_result(duk_context *js, void *data)
{
    TvScript *script = data;
    for (unsigned i = 0; i < script->function->mapping->to->len; i++) {
        if (!duk_get_prop_heapptr(js, TV_JS_RESULT, output_name(script, i)))
            check_names(script, i);
        script->outputs[i] = tv_script_pop(script, i);
    }
    return 0;
}

static bool fold(TvFolder *folder, const TvValue *inputs, bool is_first, GError **error)
{
    TvScript *script = (TvScript *)folder;
    script->inputs = inputs;
    script->is_first = is_first;
    return protect(script, call, error);
}

static bool finish(TvFolder *folder, const TvValue *inputs, TvValue *outputs, TvArena *arena,
                   GError **error)
{
    TvScript *script = (TvScript *)folder;
    script->inputs = inputs;
    script->outputs = outputs;
    script->arena = arena;
    return protect(script, read_result, error);
}

static void free_script(TvFolder *folder)
{
    TvScript *script = (TvScript *)folder;
    duk_destroy_heap(script->js);
    tv_buffer_clear(&script->text);
    tv_arena_clear(&script->scratch);
    g_free(script->names);
    g_free(script);
}

static void add_name(TvScript *script, unsigned position, const char *name)
{
    TvValue text = tv_text(name);
    tv_script_push(script, &text);
    script->names[position] = duk_get_heapptr(script->js, -1);
    duk_put_prop_index(script->js, TV_JS_NAMES, position);
}

static duk_ret_t set_up(duk_context *js, void *data)
{
    TvScript *script = data;
    const TvUserFunction *function = script->function;
    duk_eval_string(js, prelude);
    for (duk_idx_t slot = TV_JS_EXACT; slot <= TV_JS_DATE; slot++) {
        duk_get_prop_index(js, -1, (duk_uarridx_t)(slot - TV_JS_EXACT));
        duk_replace(js, slot);
    }
    duk_push_array(js);
    duk_replace(js, TV_JS_NAMES);
    for (unsigned i = 0; i < function->columns.count; i++)
        add_name(script, i, function->input->columns[function->columns.at[i]].name);
    for (unsigned i = 0; i < function->mapping->to->len; i++)
        add_name(script, function->columns.count + i, tv_word_at(function->mapping->to, i).text);
    duk_push_sprintf(js, "function (row, result) { 'use strict'; %s\n}",
                     function->mapping->js.text);
    duk_push_string(js, "js");
    duk_compile(js, DUK_COMPILE_FUNCTION);
    duk_replace(js, TV_JS_FUNCTION);
    return 0;
}

TvFolder *tv_javascript_start(const TvUserFunction *function, GError **error)
{
    TvScript *script = g_new(TvScript, 1);
    *script =
        (TvScript){{fold, finish, free_script},
                   function,
                   .names = g_new(void *, function->columns.count + function->mapping->to->len)};
    script->js = duk_create_heap(allocate, reallocate, release, script, NULL);
    if (script->js == NULL)
        g_error("could not allocate a JavaScript interpreter");
    duk_set_top(script->js, TV_JS_NAMES + 1);
    if (protect(script, set_up, error))
        return &script->folder;
    if (error != NULL && strstr((*error)->message, "SyntaxError") != NULL)
        tv_error_hint(error, "write a function's body in ES5, which has no let, => or `text`");
    tv_error_locate(error, function->mapping->js.at);
    free_script(&script->folder);
    return NULL;
}
