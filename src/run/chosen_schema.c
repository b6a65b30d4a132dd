#include "run/chosen_schema.h"

#include "design/default_schema.h"
#include "profile/infer.h"
#include "project/source_spec.h"
#include "run/study.h"

static TvSchema *copy_schema(const TvSchema *schema)
{
    TvSchema *copy = tv_schema_new(schema->name);
    for (unsigned i = 0; i < schema->trees->len; i++)
        g_ptr_array_add(copy->trees, tv_tree_copy(schema->trees->pdata[i]));
    return copy;
}

static bool declare_link(TvSession *session, const TvLink *link, GError **error)
{
    TvSource *source = link->table->source;
    g_autofree char *text = tv_link_text(link);
    TvProjectSource *declared = tv_project_find_source(session->project, source->name, error);
    if (declared == NULL || !tv_project_source_add_link(declared, (TvWord){text}, error))
        return false;
    tv_table_add_link(link->table, link->columns, link->target, link->target_columns);
    if (source->driver->match_link_types != NULL)
        source->driver->match_link_types(source);
    return true;
}

/* `generator` is NULL for the best. */
static TvSchema *design(TvSession *session, const char *generator, const char *const *skip,
                        GError **error)
{
    TvStudySpec spec = {skip, generator == NULL || strcmp(generator, TV_SEARCH_NAME) == 0,
                        .may_serve_nothing = true};
    g_autoptr(TvStudy) study = tv_study_new(session, spec, error);
    if (study == NULL)
        return NULL;
    if (generator == NULL && study->demand->len == 0)
        return tv_default_schema(session->catalog, skip, session->context, error);
    g_autoptr(TvCandidate) chosen = tv_candidate_generate(&study->input, study->goal, generator);
    for (unsigned i = 0; i < chosen->new_links->len; i++)
        if (!declare_link(session, chosen->new_links->pdata[i], error))
            return NULL;
    return copy_schema(chosen->schema);
}

static const char *find_generator(const char *name)
{
    const char *const *generator = tv_generator_names;
    while (*generator != NULL && g_ascii_strcasecmp(*generator, name) != 0)
        generator++;
    return *generator;
}

static TvSchema *named_schema(TvSession *session, TvWord name, const char *const *skip,
                              GError **error)
{
    const TvProject *project = session->project;
    const TvSchema *own = tv_project_find_schema(project, name.text, NULL);
    if (own != NULL)
        return copy_schema(own);
    if (find_generator(name.text) != NULL)
        return design(session, find_generator(name.text), skip, error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < project->schemas->len; i++)
        g_ptr_array_add(names, ((const TvSchema *)project->schemas->pdata[i])->name);
    for (const char *const *generator = tv_generator_names; *generator != NULL; generator++)
        g_ptr_array_add(names, (char *)*generator);
    tv_fail_at(error, name.at, "%s no schema \"%s\"",
               project->path != NULL ? "the project has" : "with no project file there is",
               name.text);
    tv_error_suggest(error, name.text, (const char *const *)names->pdata, names->len);
    return NULL;
}

TvSchema *tv_chosen_schema(TvSession *session, const char *const *skip, GError **error)
{
    const TvProject *project = session->project;
    const char *asked = tv_call_option(session->call, "schema");
    if (asked == NULL && tv_call_option(session->call, "workload") != NULL)
        return design(session, NULL, skip, error);
    TvWord name = asked != NULL ? (TvWord){(char *)asked} : project->migrate.schema;
    if (name.text != NULL)
        return named_schema(session, name, skip, error);
    if (project->schemas->len > 0) {
        const TvSchema *schema = tv_project_find_schema(project, NULL, error);
        return schema != NULL ? copy_schema(schema) : NULL;
    }
    if (tv_project_section(project, "workload") != NULL)
        return design(session, NULL, skip, error);
    return tv_default_schema(session->catalog, skip, session->context, error);
}
