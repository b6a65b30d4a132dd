#include "project/transform_spec.h"

enum { MAPPINGS_VERSION = 1, MOST_NESTED_FILES = 8 };

/* Where a list of mappings stands. */
typedef struct {
    TvTransformStep *step;
    const char *folder; /* NULL for the working one */
    unsigned depth;
} Reading;

static char *path_from(const Reading *reading, const char *written)
{
    return g_path_is_absolute(written)
               ? g_strdup(written)
               : g_build_filename(reading->folder ? reading->folder : ".", written, NULL);
}

static bool read_native(const Reading *reading, const TvYaml *node, TvMapping *mapping,
                        GError **error)
{
    const char *text = NULL;
    if (node == NULL || !tv_yaml_text(node, &text, error))
        return node == NULL;
    const char *colon = strrchr(text, ':');
    if (colon == NULL) {
        tv_fail_at(error, node->at, "\"native\" must name a library and a function");
        return tv_error_hint(error, "write it as \"native: plugin.so:join_names\"");
    }
    g_autofree char *library = g_strndup(text, (size_t)(colon - text));
    mapping->library = (TvWord){path_from(reading, library), node->at};
    mapping->function = (TvWord){g_strdup(colon + 1), node->at};
    return true;
}

static bool check_mapping(const TvMapping *mapping, TvStepKind kind, GError **error)
{
    unsigned ways = (mapping->sql->len > 0) + (mapping->js.text != NULL) +
                    (mapping->library.text != NULL) + mapping->collect;
    unsigned targets = mapping->to->len;
    const char *fault = NULL;
    if (ways > 1)
        fault = "a mapping takes only one of \"sql\", \"js\", \"native\" and \"collect\"";
    else if (targets == 0)
        fault = "a mapping needs \"to\"";
    else if (mapping->collect && kind != TV_STEP_REDUCE)
        fault = "\"collect\" belongs in a \"reduce\" step";
    else if (mapping->collect && (targets != 1 || mapping->from->len == 0))
        fault = "\"collect\" needs \"from\", and one field in \"to\"";
    else if (ways == 0 && mapping->from->len != targets)
        fault =
            "with no \"sql\", \"js\" or \"native\", \"from\" needs one field for each of \"to\"";
    else if (mapping->sql->len > 0 && mapping->sql->len != targets)
        fault = "\"sql\" needs one expression for each field of \"to\"";
    else if (mapping->casts->len > 1 && mapping->casts->len != targets)
        fault = "\"cast\" needs one type, or one for each field of \"to\"";
    else if (!(mapping->timeout > 0))
        fault = "\"timeout\" must be more than 0 seconds";
    return fault == NULL || tv_fail_at(error, mapping->at, "%s", fault);
}

static bool read_mapping(const Reading *reading, const TvYaml *node, GError **error)
{
    TvMapping *mapping = tv_step_add_mapping(reading->step, node->at);
    if (node->kind == TV_YAML_SCALAR) {
        mapping->is_rest = strcmp(node->text, "*") == 0;
        return mapping->is_rest || (tv_yaml_words(node, mapping->from, error) &&
                                    tv_yaml_words(node, mapping->to, error));
    }
    const TvYaml *from = tv_yaml_get(node, "from");
    const TvYaml *to = tv_yaml_get(node, "to");
    return tv_yaml_check_map(
               node, TV_KEYS("from", "to", "cast", "sql", "js", "native", "collect", "timeout"),
               error) &&
           tv_yaml_words(from, mapping->from, error) &&
           tv_yaml_words(to ? to : from, mapping->to, error) &&
           tv_yaml_words(tv_yaml_get(node, "cast"), mapping->casts, error) &&
           tv_yaml_words(tv_yaml_get(node, "sql"), mapping->sql, error) &&
           tv_yaml_word(tv_yaml_get(node, "js"), &mapping->js, error) &&
           read_native(reading, tv_yaml_get(node, "native"), mapping, error) &&
           tv_yaml_boolean(tv_yaml_get(node, "collect"), &mapping->collect, error) &&
           tv_yaml_number(tv_yaml_get(node, "timeout"), &mapping->timeout, error) &&
           check_mapping(mapping, reading->step->kind, error);
}

static bool read_mappings(const Reading *reading, const TvYaml *node, GError **error);

static bool read_file(const Reading *reading, const TvYaml *name, GError **error)
{
    const char *written = "";
    if (!tv_yaml_text(name, &written, error))
        return false;
    if (reading->depth == MOST_NESTED_FILES)
        return tv_fail_at(error, name->at, "files of mappings include one another over %d deep",
                          MOST_NESTED_FILES);
    g_autofree char *path = path_from(reading, written);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        tv_fail_at(error, name->at, "there is no file of mappings \"%s\"", path);
        return tv_error_hint(error, "\"map\" takes a list of mappings, or the name of their file");
    }
    g_autoptr(GString) text = tv_project_read_text(path, error);
    g_autoptr(TvYaml) file = text ? tv_yaml_parse(text->str, text->len, path, error) : NULL;
    if (file == NULL)
        return tv_error_locate(error, name->at);
    g_autofree char *folder = g_path_get_dirname(path);
    Reading inner = {reading->step, folder, reading->depth + 1};
    if (file->kind == TV_YAML_LIST)
        return read_mappings(&inner, file, error);
    int64_t version = 0;
    return tv_yaml_check_map(file, TV_KEYS("version", "map"), error) &&
           tv_yaml_require(file, "version", error) && tv_yaml_require(file, "map", error) &&
           tv_yaml_integer(tv_yaml_get(file, "version"), 1, MAPPINGS_VERSION, &version, error) &&
           read_mappings(&inner, tv_yaml_get(file, "map"), error);
}

static bool read_mappings(const Reading *reading, const TvYaml *node, GError **error)
{
    if (node != NULL && node->kind == TV_YAML_SCALAR)
        return read_file(reading, node, error);
    for (unsigned i = 0; i < tv_yaml_length(node); i++) {
        const TvYaml *item = tv_yaml_item(node, i);
        const TvYaml *file = tv_yaml_get(item, "file");
        if (file != NULL ? !tv_yaml_check_map(item, TV_KEYS("file"), error) ||
                               !read_file(reading, file, error)
                         : !read_mapping(reading, item, error))
            return false;
    }
    return true;
}

static bool read_step(const TvProject *project, const TvYaml *node, TvTransform *transform,
                      GError **error)
{
    static const char *const kinds[] = {"filter", "map", "reduce", "sql", NULL};
    int kind = 0;
    if (!tv_yaml_check_map(node, kinds, error))
        return false;
    if (node->count != 1) {
        tv_fail_at(error, node->at, "a step is one of filter, map, reduce and sql");
        return tv_error_hint(error, "start each step with a dash of its own");
    }
    const TvYaml *body = node->items[0];
    if (!tv_yaml_choice(body->key, kinds, &kind, error) ||
        !tv_yaml_require(node, kinds[kind], error))
        return false;
    TvTransformStep *step = tv_transform_add_step(transform, (TvStepKind)kind, node->at);
    Reading reading = {step, project->folder};
    if (step->kind == TV_STEP_MAP)
        return read_mappings(&reading, body, error);
    if (step->kind != TV_STEP_REDUCE)
        return tv_yaml_word(body, &step->text, error);
    return tv_yaml_check_map(body, TV_KEYS("by", "map"), error) &&
           tv_yaml_words(tv_yaml_get(body, "by"), step->by, error) &&
           read_mappings(&reading, tv_yaml_get(body, "map"), error);
}

static bool read_destination(const TvYaml *node, TvDestination *to, GError **error)
{
    if (node == NULL || node->kind == TV_YAML_SCALAR)
        return tv_yaml_word(node, &to->place, error);
    int mode = TV_WRITE_CREATE;
    bool read =
        tv_yaml_check_map(node, TV_KEYS("at", "table", "mode", "format", "spreadsheet"), error) &&
        tv_yaml_require(node, "at", error) &&
        tv_yaml_word(tv_yaml_get(node, "at"), &to->place, error) &&
        tv_yaml_word(tv_yaml_get(node, "table"), &to->table, error) &&
        tv_yaml_word(tv_yaml_get(node, "format"), &to->format, error) &&
        tv_yaml_choice(tv_yaml_get(node, "mode"), tv_write_modes, &mode, error) &&
        tv_yaml_boolean(tv_yaml_get(node, "spreadsheet"), &to->spreadsheet, error);
    to->mode = (TvWriteMode)mode;
    return read;
}

static bool read_transform(const TvProject *project, const TvYaml *node, TvTransform *transform,
                           GError **error)
{
    const TvYaml *steps = tv_yaml_get(node, "steps");
    if (!tv_yaml_word(node->key, &transform->name, error) ||
        !tv_yaml_check_map(node, TV_KEYS("from", "steps", "key", "rejects", "to"), error) ||
        !tv_yaml_word(tv_yaml_get(node, "from"), &transform->from, error) ||
        !tv_yaml_words(tv_yaml_get(node, "key"), transform->key, error) ||
        !tv_yaml_word(tv_yaml_get(node, "rejects"), &transform->rejects, error) ||
        !read_destination(tv_yaml_get(node, "to"), &transform->to, error))
        return false;
    if (transform->rejects.text != NULL) {
        g_autofree char *written = transform->rejects.text;
        transform->rejects.text = tv_project_path(project, written);
    }
    for (unsigned i = 0; i < tv_yaml_length(steps); i++)
        if (!read_step(project, tv_yaml_item(steps, i), transform, error))
            return false;
    bool starts_with_query = transform->steps->len > 0 &&
                             ((TvTransformStep *)transform->steps->pdata[0])->kind == TV_STEP_SQL;
    return starts_with_query || tv_yaml_require(node, "from", error) != NULL;
}

GPtrArray *tv_project_transforms(const TvProject *project, GError **error)
{
    const TvYaml *section = tv_project_section(project, "transforms");
    g_autoptr(GPtrArray) transforms =
        g_ptr_array_new_with_free_func((GDestroyNotify)tv_transform_free);
    if (!tv_yaml_check_map(section, NULL, error))
        return NULL;
    for (unsigned i = 0; section != NULL && i < section->count; i++) {
        g_ptr_array_add(transforms, tv_transform_new());
        if (!read_transform(project, section->items[i], transforms->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&transforms);
}
