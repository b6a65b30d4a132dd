#include "project/cluster_spec.h"

#include "connect/database.h"

#define RANK "{rank}"
#define USUAL_NODES "nodes/" RANK ".db"
#define USUAL_LAYOUT "default"

TvPlace *tv_cluster_node_place(const TvClusterSpec *spec, unsigned rank, GError **error)
{
    g_autofree char *number = g_strdup_printf("%u", rank);
    g_autoptr(GRegex) mark = g_regex_new("(?<!\\$)\\{rank\\}", G_REGEX_RAW, 0, NULL);
    TvWord written = {spec->nodes ? spec->nodes->text : USUAL_NODES,
                      spec->nodes ? spec->nodes->at : (TvPosition){0}};
    g_autofree char *text = g_regex_replace_literal(mark, written.text, -1, 0, number, 0, NULL);
    return tv_project_place(spec->project, (TvWord){text, written.at}, error);
}

static bool read_nodes(TvClusterSpec *spec, GError **error)
{
    const char *text = USUAL_NODES;
    if (!tv_yaml_text(spec->nodes, &text, error))
        return false;
    g_autoptr(TvPlace) first = tv_cluster_node_place(spec, 0, error);
    g_autoptr(TvPlace) second = first ? tv_cluster_node_place(spec, 1, error) : NULL;
    if (second == NULL)
        return false;
    spec->dialect = first->kind == TV_PLACE_POSTGRESQL ? TV_DIALECT_POSTGRESQL
                    : first->kind == TV_PLACE_MYSQL    ? TV_DIALECT_MYSQL
                                                       : TV_DIALECT_SQLITE;
    if (spec->nodes == NULL)
        return true;
    if (!tv_database_check_place(first, error))
        return tv_error_locate(error, spec->nodes->at);
    if (strcmp(first->text, second->text) != 0)
        return true;
    tv_fail_at(error, spec->nodes->at, "\"nodes\" gives every rank the same database");
    return tv_error_hint(error, "put " RANK " in it, as in " USUAL_NODES);
}

static bool read_source(TvClusterSpec *spec, const TvYaml *written, GError **error)
{
    const GPtrArray *sources = spec->project->sources;
    const char *name = NULL;
    if (!tv_yaml_text(written, &name, error))
        return false;
    if (name == NULL && sources->len != 1) {
        tv_fail(error, TV_ERROR_INPUT, "the project does not say which source to distribute");
        return tv_error_hint(error, "add \"source:\" under \"cluster:\"");
    }
    spec->source = name ? tv_project_find_source(spec->project, name, error) : sources->pdata[0];
    return spec->source != NULL || (written != NULL && tv_error_locate(error, written->at));
}

bool tv_project_cluster(const TvProject *project, TvClusterSpec *spec, GError **error)
{
    const TvYaml *section = tv_project_section(project, "cluster");
    *spec = (TvClusterSpec){
        .project = project,
        .nodes = tv_yaml_get(section, "nodes"),
        .layouts = tv_yaml_get(section, "layouts"),
        .layout = tv_yaml_get(section, "layout"),
        .calibration = "transvase.calibration.json",
    };
    const char *layout = NULL;
    return tv_yaml_check_map(
               section, TV_KEYS("source", "nodes", "layouts", "layout", "calibration"), error) &&
           tv_yaml_check_map(spec->layouts, NULL, error) &&
           tv_yaml_text(spec->layout, &layout, error) &&
           tv_yaml_text(tv_yaml_get(section, "calibration"), &spec->calibration, error) &&
           read_source(spec, tv_yaml_get(section, "source"), error) && read_nodes(spec, error);
}

const char *tv_cluster_layout_name(const TvClusterSpec *spec, const char *asked)
{
    if (asked != NULL || spec->layout != NULL)
        return asked != NULL ? asked : spec->layout->text;
    return spec->layouts && spec->layouts->count == 1 ? spec->layouts->items[0]->key->text : NULL;
}

TvSpread *tv_cluster_layout(const TvClusterSpec *spec, const char *asked, const TvCensus *census,
                            GError **error)
{
    const char *name = tv_cluster_layout_name(spec, asked);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; spec->layouts != NULL && i < spec->layouts->count; i++)
        g_ptr_array_add(names, spec->layouts->items[i]->key->text);
    const TvYaml *written = name != NULL ? tv_yaml_find(spec->layouts, name) : NULL;
    for (unsigned i = 0; name != NULL && written == NULL && i < names->len; i++)
        written = tv_names_alike(name, names->pdata[i]) ? spec->layouts->items[i] : NULL;
    if (written != NULL)
        return tv_spread_read(written->key->text, written, census, error);
    if (name != NULL ? strcmp(name, USUAL_LAYOUT) == 0 : names->len == 0)
        return tv_spread_read(USUAL_LAYOUT, NULL, census, error);
    if (name == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "the project has several layouts");
        tv_error_hint(error, "choose one with --layout, or with \"layout:\" under \"cluster:\"");
        return NULL;
    }
    tv_fail_at(error, asked ? (TvPosition){0} : spec->layout->at, "there is no layout \"%s\"",
               name);
    if (g_str_has_prefix(name, "advised"))
        tv_error_hint(error, "save it first: transvase cluster advise --save %s", name);
    else
        tv_error_suggest(error, name, (const char *const *)names->pdata, names->len);
    return NULL;
}
