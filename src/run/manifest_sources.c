/* Opening sources as the migration that wrote a manifest did. */
#include "run/corrected.h"
#include "run/manifest_read.h"

bool tv_manifest_damaged(GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "the target's manifest is damaged");
    return tv_error_hint(error, "migrate again, with --replace");
}

const char *tv_manifest_text(const json_t *json)
{
    return json_is_string(json) ? json_string_value(json) : "";
}

static bool check_version(const json_t *manifest, GError **error)
{
    json_int_t version = json_integer_value(json_object_get(manifest, "version"));
    if (version > TV_MANIFEST_VERSION) {
        tv_fail(error, TV_ERROR_INPUT,
                "the target's manifest has version %lld, and this Transvase reads version %d",
                version, TV_MANIFEST_VERSION);
        return tv_error_hint(error, "use a newer Transvase");
    }
    static const char *const lists[] = {"trees", "sources", "tables", "collections"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (!json_is_array(json_object_get(manifest, lists[i])))
            return tv_manifest_damaged(error);
    return version == TV_MANIFEST_VERSION || tv_manifest_damaged(error);
}

static TvWord word_of(const json_t *text)
{
    return (TvWord){g_strdup(tv_manifest_text(text))};
}

static GArray *add_words(GArray *words, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        tv_words_add(words, tv_manifest_text(json_array_get(list, i)), (TvPosition){0});
    return words;
}

static TvNamedColumns named_columns_of(const json_t *json)
{
    return (TvNamedColumns){word_of(json_object_get(json, "table")),
                            add_words(tv_words_new(), json_object_get(json, "columns"))};
}

/* Adds those whose names `pairs` lacks. */
static void add_pairs(GArray *pairs, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *name = json_array_get(json_array_get(list, i), 0);
        bool known = false;
        for (unsigned j = 0; j < pairs->len; j++)
            known = known ||
                    strcmp(g_array_index(pairs, TvPair, j).name.text, tv_manifest_text(name)) == 0;
        if (known)
            continue;
        TvPair pair = {word_of(name), word_of(json_array_get(json_array_get(list, i), 1))};
        g_array_append_val(pairs, pair);
    }
}

/* CSV options that are given now stand, since the files may have been saved again. */
static void restore_source(TvProjectSource *source, const json_t *recorded)
{
    const json_t *keys = json_object_get(recorded, "keys");
    g_array_set_size(source->keys, 0);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        TvNamedColumns key = named_columns_of(json_array_get(keys, i));
        g_array_append_val(source->keys, key);
    }
    const json_t *links = json_object_get(recorded, "links");
    g_array_set_size(source->links, 0);
    for (size_t i = 0; i < json_array_size(links); i++) {
        TvNamedLink link = {named_columns_of(json_object_get(json_array_get(links, i), "from")),
                            named_columns_of(json_object_get(json_array_get(links, i), "to"))};
        g_array_append_val(source->links, link);
    }
    g_array_set_size(source->types, 0);
    add_pairs(source->types, json_object_get(recorded, "types"));
    g_array_set_size(source->no_link, 0);
    add_words(source->no_link, json_object_get(recorded, "no_link"));
    add_pairs(source->csv, json_object_get(recorded, "csv"));
    source->infer_links = false;
}

static bool check_datasets(const json_t *tables, const TvProject *project, GError **error)
{
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        const char *name = tv_manifest_text(json_object_get(table, "name"));
        if (!json_is_null(json_object_get(table, "source")) ||
            tv_yaml_get(tv_project_section(project, "transforms"), name) != NULL)
            continue;
        tv_fail(error, TV_ERROR_INPUT,
                "the target holds the dataset \"%s\", which only its project file can make again",
                name);
        return tv_error_hint(error, "give no SOURCE, but -p with that file and --to TARGET");
    }
    return true;
}

bool tv_manifest_open_sources(const json_t *manifest, TvSession *session, GError **error)
{
    if (!check_version(manifest, error) ||
        !check_datasets(json_object_get(manifest, "tables"), session->project, error))
        return false;
    const json_t *sources = json_object_get(manifest, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *recorded = json_array_get(sources, i);
        const char *name = tv_manifest_text(json_object_get(recorded, "name"));
        if (json_array_size(sources) == 1 && session->project->sources->len == 1) {
            TvProjectSource *lone = session->project->sources->pdata[0];
            g_free(lone->name);
            lone->name = g_strdup(name);
        }
        TvProjectSource *source = tv_project_find_source(session->project, name, NULL);
        if (source == NULL) {
            tv_fail(error, TV_ERROR_INPUT, "the target was written from a source called \"%s\"",
                    name);
            return tv_error_hint(error, "use a project file that names each of its sources");
        }
        restore_source(source, recorded);
    }
    return tv_session_recall_corrections(session, json_object_get(manifest, "corrections"),
                                         error) &&
           tv_session_open(session, NULL, error);
}

bool tv_manifest_check_option(const json_t *manifest, const TvCall *call, const char *name,
                              GError **error)
{
    const char *asked = tv_call_option(call, name);
    const char *recorded = json_string_value(json_object_get(manifest, name));
    if (asked == NULL || recorded == NULL || g_ascii_strcasecmp(asked, recorded) == 0)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the target was written with %s \"%s\", not \"%s\"", name,
            recorded, asked);
    return tv_error_hint(error, "leave out --%s, or migrate again with it and --replace", name);
}
