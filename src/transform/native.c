/* A mapping's function in a shared library: the other side of the plug-in part of transvase.h. */
#include <dlfcn.h>

#include "format/json_syntax.h"
#include "model/value_text.h"
#include "transform/user_function.h"
#include "transvase.h"

typedef struct {
    TvFolder folder;
    TransvaseCall call;
    void *library;
    TransvaseFunction *function;
    TransvaseValue *inputs;
    TvBuffer text;
    /* A call works in one, while the result so far lies in the other. */
    TvArena arenas[2];
    unsigned turn;
} Plugin;

static const TvKind our_kinds[] = {
    [TRANSVASE_NULL] = TV_NULL,
    [TRANSVASE_BOOLEAN] = TV_BOOLEAN,
    [TRANSVASE_INTEGER] = TV_INTEGER,
    [TRANSVASE_FLOAT] = TV_FLOAT,
    [TRANSVASE_DECIMAL] = TV_DECIMAL,
    [TRANSVASE_TEXT] = TV_TEXT,
    [TRANSVASE_BINARY] = TV_BINARY,
    [TRANSVASE_JSON] = TV_JSON,
    [TRANSVASE_DATE] = TV_DATE,
    [TRANSVASE_TIMESTAMP] = TV_TIMESTAMP,
    [TRANSVASE_TIMESTAMPTZ] = TV_TIMESTAMPTZ,
    [TRANSVASE_TIME] = TV_TIME,
    [TRANSVASE_INTERVAL] = TV_INTERVAL,
    [TRANSVASE_UUID] = TV_UUID,
};

static char *allocate(TransvaseCall *call, size_t size)
{
    Plugin *plugin = (Plugin *)(void *)((char *)call - offsetof(Plugin, call));
    return tv_arena_alloc(&plugin->arenas[plugin->turn], size + 1);
}

static TransvaseValue give(Plugin *plugin, TvValue value)
{
    TransvaseValue given = {TRANSVASE_NULL, .text = ""};
    while (our_kinds[given.kind] != value.kind)
        given.kind++;
    given.integer = value.kind == TV_BOOLEAN || value.kind == TV_INTEGER ? value.integer : 0;
    given.real = value.kind == TV_FLOAT ? value.real : 0;
    if (given.kind < TRANSVASE_DECIMAL)
        return given;
    plugin->text.length = 0;
    if (value.kind == TV_BINARY)
        tv_buffer_append(&plugin->text, value.bytes, value.length);
    else
        tv_value_append_text(&plugin->text, &value);
    given.length = plugin->text.length;
    given.text = tv_arena_copy(&plugin->arenas[plugin->turn], plugin->text.data, given.length);
    return given;
}

static bool fold(TvFolder *folder, const TvValue *inputs, bool is_first, GError **error)
{
    Plugin *plugin = (Plugin *)folder;
    TransvaseCall *call = &plugin->call;
    plugin->turn ^= 1;
    TvArena *arena = &plugin->arenas[plugin->turn];
    tv_arena_reset(arena);
    if (is_first)
        memset(call->outputs, 0, call->output_count * sizeof *call->outputs);
    for (size_t i = 0; i < call->input_count; i++)
        plugin->inputs[i] = give(plugin, inputs[i]);
    const char *reason = plugin->function(call);
    if (reason != NULL) {
        g_autofree char *valid = g_utf8_make_valid(reason, -1);
        return tv_fail(error, TV_ERROR_INPUT, "%s", g_strdelimit(valid, "\r\n", ' '));
    }
    for (TransvaseValue *out = call->outputs; out < call->outputs + call->output_count; out++) {
        if ((size_t)out->kind >= G_N_ELEMENTS(our_kinds) || out->length > TV_MOST_VALUE_BYTES)
            return tv_fail(error, TV_ERROR_INPUT, "the plug-in gave a value of no known kind");
        if (out->kind >= TRANSVASE_DECIMAL)
            out->text = tv_arena_copy(arena, out->text, out->length);
    }
    return true;
}

static bool take(const TransvaseValue *given, TvArena *arena, TvValue *value)
{
    TvKind kind = our_kinds[given->kind];
    if (given->kind < TRANSVASE_DECIMAL) {
        *value = kind == TV_FLOAT     ? tv_float(given->real)
                 : kind == TV_BOOLEAN ? tv_boolean(given->integer != 0)
                                      : tv_scalar(kind, given->integer);
        return true;
    }
    bool is_raw = kind == TV_BINARY || kind == TV_JSON;
    *value = tv_value_copy(tv_bytes(is_raw ? kind : TV_TEXT, given->text, given->length), arena);
    return kind == TV_BINARY || (tv_is_utf8(given->text, given->length) &&
                                 (kind == TV_JSON ? tv_json_is_valid(value->bytes, value->length)
                                                  : tv_value_convert(value, kind, arena, value)));
}

static bool finish(TvFolder *folder, const TvValue *inputs G_GNUC_UNUSED, TvValue *outputs,
                   TvArena *arena, GError **error)
{
    const TransvaseCall *call = &((Plugin *)folder)->call;
    for (size_t i = 0; i < call->output_count; i++)
        if (!take(&call->outputs[i], arena, &outputs[i]))
            return tv_fail(error, TV_ERROR_INPUT, "the plug-in's output %zu is not valid %s", i + 1,
                           tv_kind_name(our_kinds[call->outputs[i].kind]));
    return true;
}

static void free_plugin(TvFolder *folder)
{
    Plugin *plugin = (Plugin *)folder;
    g_clear_pointer(&plugin->library, dlclose);
    g_free(plugin->inputs);
    g_free(plugin->call.outputs);
    tv_buffer_clear(&plugin->text);
    tv_arena_clear(&plugin->arenas[0]);
    tv_arena_clear(&plugin->arenas[1]);
    g_free(plugin);
}

static bool load(Plugin *plugin, const TvMapping *mapping, GError **error)
{
    TvWord path = mapping->library;
    plugin->library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (plugin->library == NULL)
        return tv_fail_at(error, path.at, "could not load the plug-in: %s", dlerror());
    const int *version = dlsym(plugin->library, "transvase_plugin_version");
    if (version == NULL || *version != TRANSVASE_PLUGIN_VERSION) {
        tv_fail_at(error, path.at, "%s is not a plug-in for this version of Transvase", path.text);
        return tv_error_hint(error, "build it against transvase.h, with TRANSVASE_PLUGIN; in it");
    }
    plugin->function = (TransvaseFunction *)dlsym(plugin->library, mapping->function.text);
    return plugin->function != NULL || tv_fail_at(error, path.at, "%s has no function \"%s\"",
                                                  path.text, mapping->function.text);
}

TvFolder *tv_native_start(const TvUserFunction *function, GError **error)
{
    size_t outputs = function->mapping->to->len;
    Plugin *plugin = g_new0(Plugin, 1);
    plugin->folder = (TvFolder){fold, finish, free_plugin};
    plugin->inputs = g_new(TransvaseValue, function->columns.count);
    plugin->call = (TransvaseCall){plugin->inputs, function->columns.count,
                                   g_new(TransvaseValue, outputs), outputs, allocate};
    if (load(plugin, function->mapping, error))
        return &plugin->folder;
    free_plugin(&plugin->folder);
    return NULL;
}
