#include "project/project.h"

#include "connect/password.h"
#include "format/schema_text.h"
#include "project/source_spec.h"

#include <errno.h>
#include <stdio.h>

const char *const tv_project_formats[] = {"jsonl", "ejson", "bson", "columns", "csv", NULL};
const char *const tv_project_misfits[] = {"keep", "null", "error", NULL};

static TvProject *new_project(void)
{
    TvProject *project = g_new0(TvProject, 1);
    project->sources = g_ptr_array_new_with_free_func((GDestroyNotify)tv_project_source_free);
    project->schemas = g_ptr_array_new_with_free_func((GDestroyNotify)tv_schema_free);
    return project;
}

void tv_project_free(TvProject *project)
{
    g_free(project->migrate.schema.text);
    g_free(project->migrate.to.text);
    g_free(project->migrate.format.text);
    g_strfreev(project->migrate.skip);
    g_ptr_array_unref(project->schemas);
    g_ptr_array_unref(project->sources);
    g_clear_pointer(&project->document, tv_yaml_free);
    g_free(project->folder);
    g_free(project->path);
    g_free(project);
}

static bool read_version(const TvYaml *document, GError **error)
{
    int64_t version = 0;
    const TvYaml *node = tv_yaml_require(document, "version", error);
    if (node == NULL)
        return tv_error_hint(error, "start the file with \"version: %d\"", TV_PROJECT_VERSION);
    if (!tv_yaml_integer(node, 1, G_MAXINT, &version, error))
        return false;
    if (version == TV_PROJECT_VERSION)
        return true;
    tv_fail_at(error, node->at,
               "the project file is of version %s, and this program reads version %d", node->text,
               TV_PROJECT_VERSION);
    return tv_error_hint(error, "use a newer Transvase");
}

static bool read_sources(TvProject *project, GError **error)
{
    const TvYaml *sources = tv_yaml_require(project->document, "sources", error);
    if (sources == NULL || !tv_yaml_check_map(sources, NULL, error))
        return tv_error_hint(error, "name each source, as in \"sources: {shop: shop.db}\"");
    for (unsigned i = 0; i < sources->count; i++) {
        TvProjectSource *source = tv_project_source_new(sources->items[i]->key->text);
        g_ptr_array_add(project->sources, source);
        if (!tv_project_source_read(source, sources->items[i], error))
            return false;
        tv_passwords_remember(source->place.text);
    }
    return sources->count > 0 || tv_fail_at(error, sources->at, "\"sources\" is empty");
}

static bool read_schemas(TvProject *project, GError **error)
{
    const TvYaml *schemas = tv_project_section(project, "schemas");
    if (!tv_yaml_check_map(schemas, NULL, error))
        return tv_error_hint(error, "give each list of trees a name");
    for (unsigned i = 0; schemas != NULL && i < schemas->count; i++) {
        const TvYaml *trees = schemas->items[i];
        TvSchema *schema = tv_schema_from_yaml(trees->key->text, trees, error);
        if (schema == NULL)
            return false;
        g_ptr_array_add(project->schemas, schema);
    }
    return true;
}

static bool read_drop(const TvYaml *node, bool *drop, GError **error)
{
    int choice = 0;
    bool ok = tv_yaml_choice(node, TV_KEYS("keep", "drop"), &choice, error);
    *drop = choice == 1;
    return ok;
}

static bool read_skip(const TvYaml *node, GStrv *skip, GError **error)
{
    g_autoptr(GArray) words = tv_words_new();
    if (!tv_yaml_words(node, words, error))
        return false;
    *skip = g_new0(char *, words->len + 1);
    for (unsigned i = 0; i < words->len; i++)
        (*skip)[i] = g_strdup(g_array_index(words, TvWord, i).text);
    return true;
}

static bool read_misfits(const TvYaml *node, TvMisfits *misfits, GError **error)
{
    /* YAML and JSON take the bare word null for no value. */
    int choice = node != NULL && node->kind == TV_YAML_NULL && g_strcmp0(node->text, "") != 0
                     ? TV_MISFITS_NULL
                     : TV_MISFITS_KEEP;
    bool ok = choice == TV_MISFITS_NULL || tv_yaml_choice(node, tv_project_misfits, &choice, error);
    *misfits = (TvMisfits)choice;
    return ok;
}

static bool read_migrate(TvProject *project, GError **error)
{
    const TvYaml *node = tv_project_section(project, "migrate");
    TvMigrateSection *migrate = &project->migrate;
    const char *const *keys =
        TV_KEYS("schema", "to", "format", "rest", "skip", "unattached", "misfits", "validator");
    int format = 0;
    return tv_yaml_check_map(node, keys, error) &&
           tv_yaml_word(tv_yaml_get(node, "schema"), &migrate->schema, error) &&
           tv_yaml_word(tv_yaml_get(node, "to"), &migrate->to, error) &&
           tv_yaml_choice(tv_yaml_get(node, "format"), tv_project_formats, &format, error) &&
           tv_yaml_word(tv_yaml_get(node, "format"), &migrate->format, error) &&
           read_drop(tv_yaml_get(node, "rest"), &migrate->drop_rest, error) &&
           read_drop(tv_yaml_get(node, "unattached"), &migrate->drop_unattached, error) &&
           read_skip(tv_yaml_get(node, "skip"), &migrate->skip, error) &&
           read_misfits(tv_yaml_find(node, "misfits"), &migrate->misfits, error) &&
           tv_yaml_boolean(tv_yaml_get(node, "validator"), &migrate->validator, error);
}

static bool read_sections(TvProject *project, GError **error)
{
    const char *const *keys = TV_KEYS("version", "sources", "workload", "weights", "schemas",
                                      "migrate", "transforms", "warehouse", "curation", "cluster");
    /* A newer file's version explains its unknown keys, and a misspelt key a missing version. */
    const TvYaml *document = project->document;
    if (tv_yaml_get(document, "version") == NULL && !tv_yaml_check_map(document, keys, error))
        return false;
    return read_version(document, error) && tv_yaml_check_map(document, keys, error) &&
           read_sources(project, error) && read_schemas(project, error) &&
           read_migrate(project, error);
}

TvProject *tv_project_parse(const char *text, size_t length, const char *path, GError **error)
{
    g_autoptr(TvProject) project = new_project();
    project->path = g_strdup(path);
    project->folder = strchr(path, '/') != NULL ? g_path_get_dirname(path) : NULL;
    project->document = tv_yaml_parse(text, length, path, error);
    return project->document && read_sections(project, error) ? g_steal_pointer(&project) : NULL;
}

static gboolean join_surrogates(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
    g_autofree char *pair = g_match_info_fetch(match, 0);
    g_autofree char *quoted = g_strdup_printf("\"%s\"", pair);
    g_autoptr(json_t) character = json_loads(quoted, JSON_DECODE_ANY, NULL);
    g_string_append(out,
                    character != NULL && pair[1] != '\\' ? json_string_value(character) : pair);
    return FALSE;
}

/* JSON may spell a character as two escapes, which YAML does not allow. */
static void respell_json(GString *text)
{
    if (!g_regex_match_simple("^(\xef\xbb\xbf)?\\s*\\{", text->str, G_REGEX_RAW, 0))
        return;
    g_autoptr(GRegex) pair =
        g_regex_new("\\\\\\\\|(\\\\u[dD][0-9a-fA-F]{3}){2}", G_REGEX_RAW, 0, NULL);
    g_autofree char *joined =
        g_regex_replace_eval(pair, text->str, -1, 0, 0, join_surrogates, NULL, NULL);
    if (strlen(text->str) == text->len)
        g_string_assign(text, joined);
}

static void fail_to_read(const char *path, int cause, GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "cannot read the project file \"%s\": %s", path,
            g_strerror(cause));
    if (cause == ENOENT)
        tv_error_hint(error, "write one with \"transvase init SOURCE\", or name one with -p FILE");
}

GString *tv_project_read_text(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        fail_to_read(path, errno, error);
        return NULL;
    }
    /* One byte past the limit is enough for the parser to refuse it. */
    g_autofree char *bytes = g_malloc(TV_MOST_YAML_BYTES + 1);
    size_t length = fread(bytes, 1, TV_MOST_YAML_BYTES + 1, file);
    int cause = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (cause != 0) {
        fail_to_read(path, cause, error);
        return NULL;
    }
    GString *text = g_string_new_len(bytes, (gssize)length);
    if (length <= TV_MOST_YAML_BYTES)
        respell_json(text);
    return text;
}

TvProject *tv_project_read(const char *path, GError **error)
{
    g_autoptr(GString) text = tv_project_read_text(path, error);
    return text != NULL ? tv_project_parse(text->str, text->len, path, error) : NULL;
}

TvProject *tv_project_of_source(const char *place, GError **error)
{
    g_autoptr(TvPlace) read = tv_place_new(place, NULL, error);
    if (read == NULL)
        return NULL;
    g_autofree char *name = tv_place_short_name(read);
    TvProjectSource *source = tv_project_source_new(name);
    source->place.text = g_strdup(place);
    TvProject *project = new_project();
    g_ptr_array_add(project->sources, source);
    return project;
}

const TvYaml *tv_project_section(const TvProject *project, const char *name)
{
    return tv_yaml_get(project->document, name);
}

TvPlace *tv_project_place(const TvProject *project, TvWord written, GError **error)
{
    TvPlace *place = tv_place_new(written.text, project->folder, error);
    if (place == NULL)
        tv_error_locate(error, written.at);
    return place;
}

char *tv_project_path(const TvProject *project, const char *written)
{
    if (project->folder == NULL || g_path_is_absolute(written))
        return g_strdup(written);
    return g_build_filename(project->folder, written, NULL);
}

G_STATIC_ASSERT(offsetof(TvProjectSource, name) == 0 && offsetof(TvSchema, name) == 0);

/* Each of `items` starts with its name. */
static void *find_named(const GPtrArray *items, const char *what, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, items->len + 1);
    void *found = NULL;
    unsigned matches = 0;
    for (unsigned i = 0; i < items->len; i++) {
        names[i] = *(const char **)items->pdata[i];
        if (strcmp(names[i], name) == 0)
            return items->pdata[i];
        if (g_ascii_strcasecmp(names[i], name) == 0 && matches++ == 0)
            found = items->pdata[i];
    }
    if (matches == 1)
        return found;
    tv_fail(error, TV_ERROR_INPUT, "the project has no %s \"%s\"", what, name);
    tv_error_suggest(error, name, names, items->len);
    return NULL;
}

TvProjectSource *tv_project_find_source(const TvProject *project, const char *name, GError **error)
{
    return find_named(project->sources, "source", name, error);
}

const TvSchema *tv_project_find_schema(const TvProject *project, const char *name, GError **error)
{
    TvWord chosen = name != NULL ? (TvWord){(char *)name} : project->migrate.schema;
    if (chosen.text != NULL) {
        const TvSchema *schema = find_named(project->schemas, "schema", chosen.text, error);
        if (schema == NULL)
            tv_error_locate(error, chosen.at);
        return schema;
    }
    if (project->schemas->len == 1)
        return project->schemas->pdata[0];
    tv_fail(error, TV_ERROR_INPUT, "the project has %u schemas", project->schemas->len);
    if (project->schemas->len == 0)
        tv_error_hint(error, "write one under \"schemas\"");
    else
        tv_error_hint(error, "choose one, as with --schema %s or \"schema\" under \"migrate\"",
                      ((const TvSchema *)project->schemas->pdata[0])->name);
    return NULL;
}
