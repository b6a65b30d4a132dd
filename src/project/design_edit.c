#include "project/design_edit.h"

#include "format/schema_text.h"
#include "profile/infer.h"
#include "project/edit.h"

typedef char *(*Editor)(const char *text, const char *file, const char *const *keys,
                        const json_t *value, GError **error);

typedef struct {
    const char *path;
    GString *text;
} Draft;

/* Takes over `value`. */
static bool apply(Draft draft, Editor editor, const char *const *keys, json_t *value,
                  GError **error)
{
    g_autofree char *edited = editor(draft.text->str, draft.path, keys, value, error);
    json_decref(value);
    if (edited != NULL)
        g_string_assign(draft.text, edited);
    return edited != NULL;
}

static bool declare_link(Draft draft, const TvLink *link, GError **error)
{
    const char *name = link->table->source->name;
    g_autofree char *written = tv_link_text(link);
    g_autoptr(TvYaml) document = tv_yaml_parse(draft.text->str, draft.text->len, draft.path, error);
    if (document == NULL)
        return false;
    const TvYaml *source = tv_yaml_get(tv_yaml_get(document, "sources"), name);
    if (source != NULL && source->kind == TV_YAML_SCALAR)
        return apply(draft, tv_project_edit_text, TV_KEYS("sources", name),
                     json_pack("{ss s[o]}", "at", source->text, "links", tv_json_text(written)),
                     error);
    return apply(draft, tv_project_append_text, TV_KEYS("sources", name, "links"),
                 tv_json_text(written), error);
}

static bool check_free(const TvSchema *old, const TvDesignEdit *edit, GError **error)
{
    if (old == NULL || edit->replace)
        return true;
    g_autoptr(json_t) before = tv_schema_to_json(old);
    g_autoptr(json_t) after = tv_schema_to_json(edit->schema);
    if (json_equal(before, after))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the project already has a schema \"%s\"", old->name);
    return tv_error_hint(error, "choose another name, or add --replace");
}

bool tv_project_save_design(const TvProject *project, const TvDesignEdit *edit, GError **error)
{
    const TvSchema *old = tv_project_find_schema(project, edit->name, NULL);
    if (!check_free(old, edit, error))
        return false;
    g_autoptr(GString) text = tv_project_read_text(project->path, error);
    Draft draft = {project->path, text};
    const char *name = old != NULL ? old->name : edit->name;
    if (text == NULL || !apply(draft, tv_project_edit_text, TV_KEYS("schemas", name),
                               tv_schema_to_json(edit->schema), error))
        return false;
    for (unsigned i = 0; i < edit->links->len; i++)
        if (!declare_link(draft, edit->links->pdata[i], error))
            return false;
    bool is_alone = project->schemas->len == (old != NULL);
    if (!is_alone && project->migrate.schema.text == NULL &&
        !apply(draft, tv_project_edit_text, TV_KEYS("migrate", "schema"), tv_json_text(name),
               error))
        return false;
    return tv_project_save(project->path, text->str, error);
}
