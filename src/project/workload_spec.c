#include "project/workload_spec.h"

static bool add_project_files(TvWorkload *workload, const TvProject *project,
                              const TvCatalog *catalog, GError **error)
{
    g_autoptr(GArray) files = tv_words_new();
    if (!tv_yaml_words(tv_project_section(project, "workload"), files, error))
        return false;
    if (files->len == 0) {
        tv_fail(error, TV_ERROR_INPUT, "there is no workload");
        return tv_error_hint(error, "put the application's SQL in a file, and name it %s",
                             project->path == NULL
                                 ? "with --workload queries.sql"
                                 : "in the project file: \"workload: queries.sql\"");
    }
    for (unsigned i = 0; i < files->len; i++) {
        TvWord file = g_array_index(files, TvWord, i);
        g_autofree char *path = tv_project_path(project, file.text);
        if (!tv_workload_add_file(workload, path, catalog, error))
            return tv_error_locate(error, file.at);
    }
    return true;
}

TvWorkload *tv_project_workload(const TvProject *project, const char *const *files,
                                const TvCatalog *catalog, GError **error)
{
    g_autoptr(TvWorkload) workload = tv_workload_new();
    if ((files == NULL || *files == NULL) && !add_project_files(workload, project, catalog, error))
        return NULL;
    for (; files != NULL && *files != NULL; files++)
        if (!tv_workload_add_file(workload, *files, catalog, error))
            return NULL;
    if (workload->queries->len > 0)
        return g_steal_pointer(&workload);
    tv_fail(error, TV_ERROR_INPUT, "the workload has no SELECT, INSERT, UPDATE or DELETE");
    return NULL;
}

static bool read_weight(const TvYaml *section, const char *key, double *weight, GError **error)
{
    const TvYaml *node = tv_yaml_get(section, key);
    if (!tv_yaml_number(node, weight, error))
        return false;
    return *weight >= 0 || tv_fail_at(error, node->at, "\"%s\" cannot be negative", key);
}

bool tv_project_weights(const TvProject *project, TvWeights *weights, GError **error)
{
    const TvYaml *section = tv_project_section(project, "weights");
    *weights = TV_DEFAULT_WEIGHTS;
    return tv_yaml_check_map(section, TV_KEYS("path", "sub_path", "ind_path"), error) &&
           read_weight(section, "path", &weights->path, error) &&
           read_weight(section, "sub_path", &weights->sub_path, error) &&
           read_weight(section, "ind_path", &weights->ind_path, error);
}
