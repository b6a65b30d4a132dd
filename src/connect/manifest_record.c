#include "connect/manifest_record.h"

#include <string.h>

enum { RECORD_VERSION = 1 };

bool tv_format_by_name(const char *name, TvFormat *format)
{
    for (*format = TV_FORMAT_JSONL; strcmp(name, tv_format_name(*format)) != 0; ++*format)
        if (*format == TV_FORMAT_CSV)
            return false;
    return true;
}

TvManifestRecord *tv_manifest_record_new(const json_t *manifest, const char *run, TvFormat format)
{
    TvManifestRecord *record = g_new(TvManifestRecord, 1);
    *record = (TvManifestRecord){
        .manifest = json_copy((json_t *)manifest),
        .run = g_strdup(run),
        .format = format,
        .collections = g_ptr_array_new_with_free_func(g_free),
        .entries = g_ptr_array_new_with_free_func(g_free),
    };
    return record;
}

void tv_manifest_record_free(TvManifestRecord *record)
{
    json_decref(record->manifest);
    g_free(record->run);
    g_ptr_array_unref(record->collections);
    g_ptr_array_unref(record->entries);
    g_free(record);
}

/* These names are removed by a later run, so none may lead out of a folder. */
static bool read_names(const json_t *list, GPtrArray *names)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (name == NULL || name[0] == '\0' || strchr(name, '/') != NULL)
            return false;
        g_ptr_array_add(names, g_strdup(name));
    }
    return json_is_array(list);
}

static bool read_stored(TvManifestRecord *record, json_t *stored)
{
    const char *run = NULL;
    const char *format = NULL;
    json_t *collections = NULL;
    json_t *entries = NULL;
    if (json_unpack(stored, "{s:s, s:s, s:o, s:o}", "run", &run, "format", &format, "collections",
                    &collections, "entries", &entries) != 0)
        return false;
    record->run = g_strdup(run);
    return tv_format_by_name(format, &record->format) &&
           read_names(collections, record->collections) && read_names(entries, record->entries);
}

TvManifestRecord *tv_manifest_record_parse(const char *text, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) manifest = json_loads(text, JSON_ALLOW_NUL, &fault);
    if (manifest == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "line %d: %s", fault.line, fault.text);
        return NULL;
    }
    json_t *stored = json_object_get(manifest, "stored");
    json_int_t version = json_integer_value(json_object_get(stored, "version"));
    if (version > RECORD_VERSION) {
        tv_fail(error, TV_ERROR_INPUT, "it has version %lld, from a newer Transvase", version);
        return NULL;
    }
    g_autoptr(TvManifestRecord) record = tv_manifest_record_new(manifest, NULL, TV_FORMAT_JSONL);
    if (version != RECORD_VERSION || !read_stored(record, stored)) {
        tv_fail(error, TV_ERROR_INPUT, "its \"stored\" member is missing or damaged");
        return NULL;
    }
    return g_steal_pointer(&record);
}

static json_t *name_list(const GPtrArray *names)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < names->len; i++)
        json_array_append_new(list, tv_json_text(names->pdata[i]));
    return list;
}

char *tv_manifest_record_text(TvManifestRecord *record)
{
    json_object_set_new(record->manifest, "stored",
                        json_pack("{s:i, s:s, s:s, s:o, s:o}", "version", RECORD_VERSION, "run",
                                  record->run, "format", tv_format_name(record->format),
                                  "collections", name_list(record->collections), "entries",
                                  name_list(record->entries)));
    g_autofree char *text = tv_json_dump(record->manifest, true);
    return g_strconcat(text, "\n", NULL);
}
