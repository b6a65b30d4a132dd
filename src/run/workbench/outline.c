/* The project file as the page sees it: chosen parts only, so that no password goes along. */
#include "connect/password.h"
#include "format/schema_text.h"
#include "project/workload_spec.h"
#include "run/workbench/answers.h"

/* A scalar that is not plainly a boolean or an integer stays text, so it is written back as it was.
 */
static json_t *scalar_json(const TvYaml *node)
{
    g_autoptr(json_t) plain = node->is_plain ? json_loads(node->text, JSON_DECODE_ANY, NULL) : NULL;
    bool is_small = json_is_integer(plain) && strlen(node->text) < 10;
    if (json_is_boolean(plain) || is_small)
        return json_incref(plain);
    g_autofree char *shown = tv_passwords_hide_within(node->text);
    return tv_json_text(shown);
}

static json_t *yaml_json(const TvYaml *node)
{
    if (node == NULL || node->kind == TV_YAML_NULL)
        return json_null();
    if (node->kind == TV_YAML_SCALAR)
        return scalar_json(node);
    json_t *json = node->kind == TV_YAML_LIST ? json_array() : json_object();
    for (unsigned i = 0; i < node->count; i++)
        if (node->kind == TV_YAML_LIST)
            json_array_append_new(json, yaml_json(node->items[i]));
        else
            json_object_set_new(json, node->items[i]->key->text, yaml_json(node->items[i]));
    return json;
}

static json_t *place_json(const char *written)
{
    g_autofree char *shown = written != NULL ? tv_passwords_hide(written) : NULL;
    return tv_json_text(shown);
}

static json_t *transforms_json(const TvYaml *section)
{
    json_t *json = json_object();
    for (unsigned i = 0; section != NULL && section->kind == TV_YAML_MAP && i < section->count;
         i++) {
        const TvYaml *transform = section->items[i];
        const TvYaml *to = tv_yaml_get(transform, "to");
        const TvYaml *place = tv_yaml_get(to, "at") != NULL ? tv_yaml_get(to, "at") : to;
        const TvYaml *from = tv_yaml_get(transform, "from");
        json_object_set_new(json, transform->key->text,
                            json_pack("{so so so}", "from",
                                      place_json(from != NULL ? from->text : NULL), "steps",
                                      yaml_json(tv_yaml_get(transform, "steps")), "to",
                                      place_json(place != NULL ? place->text : NULL)));
    }
    return json;
}

static void report_lists(TvReport *report, const TvProject *project)
{
    json_t *sources = json_object();
    for (unsigned i = 0; i < project->sources->len; i++) {
        const TvProjectSource *source = project->sources->pdata[i];
        json_object_set_new(sources, source->name, place_json(source->place.text));
    }
    json_t *schemas = json_object();
    for (unsigned i = 0; i < project->schemas->len; i++) {
        const TvSchema *schema = project->schemas->pdata[i];
        json_object_set_new(schemas, schema->name, tv_schema_to_json(schema));
    }
    json_t *sections = json_array();
    for (unsigned i = 0; i < project->document->count; i++)
        json_array_append_new(sections, tv_json_text(project->document->items[i]->key->text));
    tv_report_set(report, "sources", sources);
    tv_report_set(report, "schemas", schemas);
    tv_report_set(report, "sections", sections);
    tv_report_set(report, "transforms", transforms_json(tv_project_section(project, "transforms")));
}

bool tv_answer_project(G_GNUC_UNUSED const TvRequest *request, const TvCall *call, TvReport *report,
                       GError **error)
{
    const char *path = tv_call_project_path(call);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    tv_report_set(report, "path", tv_json_text(path));
    tv_report_set(report, "exists", json_boolean(exists));
    g_autoptr(TvProject) project = exists ? tv_project_read(path, error) : NULL;
    TvWeights weights;
    if (project == NULL || !tv_project_weights(project, &weights, error))
        return !exists;
    const TvMigrateSection *migrate = &project->migrate;
    report_lists(report, project);
    tv_report_set(report, "weights",
                  json_pack("{sf sf sf}", "path", weights.path, "sub_path", weights.sub_path,
                            "ind_path", weights.ind_path));
    tv_report_set(report, "migrate",
                  json_pack("{so so so}", "schema", tv_json_text(migrate->schema.text), "to",
                            place_json(migrate->to.text), "format",
                            tv_json_text(migrate->format.text)));
    return true;
}
