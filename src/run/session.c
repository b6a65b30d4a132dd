#include "run/session.h"

#include "base/file.h"
#include "connect/registry.h"
#include "profile/infer.h"
#include "project/source_spec.h"
#include "project/transform_spec.h"
#include "run/corrected.h"
#include "run/declarations.h"
#include "sql/derive.h"
#include "transform/datasets.h"

/* Each restart settles a table's types or refutes its key, so they cannot go on for ever. */
enum { MOST_RESTARTS_A_TABLE = 8 };

static bool add_type_option(TvProjectSource *source, TvWord text, GError **error)
{
    const char *equals = strrchr(text.text, '=');
    if (equals == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "--type must be written as table.column=type");
    g_autofree char *column = g_strndup(text.text, (size_t)(equals - text.text));
    return tv_project_source_add_type(source, (TvWord){column}, (TvWord){(char *)equals + 1},
                                      error);
}

static bool add_each(const TvSession *session, const char *option,
                     bool (*add)(TvProjectSource *, TvWord, GError **), GError **error)
{
    const GPtrArray *sources = session->project->sources;
    for (const char *const *value = tv_call_values(session->call, option); *value; value++) {
        if (sources->len > 1)
            return tv_fail(error, TV_ERROR_INPUT,
                           "with several sources, --%s belongs in the project file, as \"%ss\"",
                           option, option);
        if (!add(sources->pdata[0], (TvWord){(char *)*value}, error))
            return false;
    }
    return true;
}

static void add_flags(const TvCall *call, TvProjectSource *source)
{
    source->no_lock |= tv_call_flag(call, "no-lock");
    source->infer_links |= tv_call_flag(call, "infer-links");
    for (const char *const *value = tv_call_values(call, "no-link"); *value != NULL; value++)
        tv_words_add(source->no_link, *value, (TvPosition){0});
    for (const TvOption *option = tv_source_options; option->name != NULL; option++) {
        const char *value = tv_call_option(call, option->name);
        if (value == NULL || !g_str_has_prefix(option->help, "CSV:"))
            continue;
        TvPair pair = {{g_strdelimit(g_strdup(option->name), "-", '_')}, {g_strdup(value)}};
        g_array_append_val(source->csv, pair);
    }
}

static bool add_source_options(TvSession *session, GError **error)
{
    for (unsigned i = 0; i < session->project->sources->len; i++)
        add_flags(session->call, session->project->sources->pdata[i]);
    return add_each(session, "key", tv_project_source_add_key, error) &&
           add_each(session, "link", tv_project_source_add_link, error) &&
           add_each(session, "type", add_type_option, error);
}

const char *tv_call_project_path(const TvCall *call)
{
    const char *path = tv_call_option(call, "project");
    return path != NULL ? path : TV_PROJECT_FILE;
}

static void append_word(GString *line, const char *before, const char *word)
{
    if (word == NULL)
        return;
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(line, "%s%s", before,
                           g_regex_match_simple("^[\\w./-]+$", word, 0, 0) ? word : quoted);
}

char *tv_call_next_line(const TvCall *call, const char *command, const char *word)
{
    GString *line = g_string_new("transvase ");
    append_word(g_string_append(line, command), " ", word);
    append_word(line, " -p ", tv_call_option(call, "project"));
    return g_string_free(line, FALSE);
}

static TvProject *read_project(const TvCall *call, GError **error)
{
    const char *path = tv_call_project_path(call);
    const char *text = call->project_text;
    return text ? tv_project_parse(text, strlen(text), path, error) : tv_project_read(path, error);
}

TvSession *tv_session_new(const TvCall *call, const char *source, GError **error)
{
    g_autoptr(TvSession) session = g_new0(TvSession, 1);
    *session = (TvSession){.call = call, .context = call->context, .catalog = tv_catalog_new()};
    if (source != NULL && tv_call_flag(call, "project") && call->command != &tv_init_command)
        tv_context_note(call->context, "\"%s\" is not read, since the source's place is given",
                        tv_call_project_path(call));
    session->project =
        source != NULL ? tv_project_of_source(source, error) : read_project(call, error);
    return session->project && add_source_options(session, error) ? g_steal_pointer(&session)
                                                                  : NULL;
}

void tv_session_free(TvSession *session)
{
    tv_catalog_free(session->catalog);
    g_clear_pointer(&session->corrections, tv_corrections_free);
    g_clear_pointer(&session->curation, tv_curation_spec_free);
    g_clear_pointer(&session->project, tv_project_free);
    g_free(session);
}

/* Borrows from `pairs`, of which a later one wins. */
static GHashTable *pairs_to_table(const GArray *pairs)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < pairs->len; i++) {
        const TvPair *pair = &g_array_index(pairs, TvPair, i);
        g_hash_table_insert(table, pair->name.text, pair->value.text);
    }
    return table;
}

static TvSource *open_source(TvSession *session, const TvProjectSource *declared, GError **error)
{
    g_autoptr(TvPlace) place = tv_project_place(session->project, declared->place, error);
    const TvDriver *driver = place != NULL ? tv_registry_driver(place, error) : NULL;
    g_autoptr(GHashTable) types = pairs_to_table(declared->types);
    g_autoptr(GHashTable) csv = pairs_to_table(declared->csv);
    g_autoptr(TvSource) source = NULL;
    if (driver != NULL) {
        TvSourceSpec spec = {
            .name = declared->name,
            .place = place->text,
            .shown = place->shown,
            .types = place->kind == TV_PLACE_FILES ? types : NULL,
            .csv = csv,
            .snapshot = json_string_value(json_object_get(session->snapshots, declared->name)),
            .no_lock = declared->no_lock};
        source = driver->open(&spec, session->context, error);
    }
    if (source == NULL) {
        tv_error_locate(error, declared->place.at);
        return NULL;
    }
    return tv_declare_columns(declared, source, error) ? g_steal_pointer(&source) : NULL;
}

static const TvProjectSource *source_of_table(const TvProject *project, const char *table)
{
    g_autofree char *prefix = g_strndup(table, strcspn(table, "."));
    return strchr(table, '.') != NULL ? tv_project_find_source(project, prefix, NULL) : NULL;
}

static bool may_hold_any(const TvProject *project, const TvProjectSource *source,
                         const char *const *tables)
{
    for (const char *const *table = tables; table != NULL && *table != NULL; table++) {
        const TvProjectSource *holder = source_of_table(project, *table);
        if (holder == NULL || holder == source)
            return true;
    }
    return tables == NULL;
}

/* `opened` has a place for each of the project's sources. */
static bool open_sources(TvSession *session, const char *const *tables, TvSource **opened,
                         GError **error)
{
    const GPtrArray *sources = session->project->sources;
    for (unsigned i = 0; i < sources->len; i++) {
        if (opened[i] != NULL || !may_hold_any(session->project, sources->pdata[i], tables))
            continue;
        opened[i] = open_source(session, sources->pdata[i], error);
        if (opened[i] == NULL)
            return false;
        tv_catalog_add_source(session->catalog, opened[i]);
        if (tv_declares_foreign_link(sources->pdata[i], opened[i]))
            tables = NULL;
        if (tables == NULL && !open_sources(session, NULL, opened, error))
            return false;
    }
    return true;
}

static bool infer_links(TvSession *session, const TvSource *source, GError **error)
{
    g_autoptr(TvInference) found = tv_infer(source, session->context, error);
    if (found == NULL)
        return false;
    tv_inference_apply(found);
    for (unsigned i = 0; i < found->links->len; i++) {
        g_autofree char *link = tv_link_text(&g_array_index(found->links, TvInferredLink, i).link);
        tv_context_note(session->context, "inferred the link %s", link);
    }
    return true;
}

static bool link_sources(TvSession *session, TvSource *const *opened, GError **error)
{
    const GPtrArray *sources = session->project->sources;
    for (unsigned i = 0; i < sources->len; i++) {
        const TvProjectSource *declared = sources->pdata[i];
        if (opened[i] == NULL)
            continue;
        if (!tv_declare_links(session->project, declared, opened[i], session->catalog, false,
                              error) ||
            (declared->infer_links && !infer_links(session, opened[i], error)))
            return false;
        if (opened[i]->driver->match_link_types != NULL)
            opened[i]->driver->match_link_types(opened[i]);
    }
    return true;
}

static bool add_datasets(TvSession *session, TvSource *const *opened, GError **error)
{
    const TvProject *project = session->project;
    g_autoptr(GPtrArray) transforms = tv_project_transforms(project, error);
    if (transforms == NULL)
        return false;
    bool only_looks =
        tv_call_flag(session->call, "dry-run") || tv_call_flag(session->call, "limit");
    tv_datasets_add(session->catalog, transforms, !only_looks, session->context);
    for (unsigned i = 0; i < project->sources->len; i++)
        if (opened[i] != NULL && !tv_declare_links(project, project->sources->pdata[i], opened[i],
                                                   session->catalog, true, error))
            return false;
    return true;
}

bool tv_session_open(TvSession *session, const char *const *tables, GError **error)
{
    g_autofree TvSource **opened = g_new0(TvSource *, session->project->sources->len);
    g_autoptr(TvDatabase) log = NULL;
    bool opens_all = tables == NULL;
    if (!tv_session_open_log(session, &log, opens_all ? NULL : &opens_all, error) ||
        !open_sources(session, opens_all ? NULL : tables, opened, error))
        return false;
    /* A link to a dataset makes it, so the tables that it reads must be final by then. */
    return link_sources(session, opened, error) &&
           tv_session_correct(session, g_steal_pointer(&log), error) &&
           add_datasets(session, opened, error);
}

TvSession *tv_session_start(const TvCall *call, const char *source, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, source, error);
    return session && tv_session_open(session, NULL, error) ? g_steal_pointer(&session) : NULL;
}

TvLayout *tv_session_lay_out(const TvSession *session, const TvSchema *schema, GError **error)
{
    const TvMigrateSection *section = &session->project->migrate;
    TvLayoutOptions options = {
        .format = TV_FORMAT_BSON,
        .misfits = section->misfits,
        .drop_rest = section->drop_rest,
        .drop_unattached = section->drop_unattached,
        .skip = (const char *const *)section->skip,
        .derive = tv_derive_table,
    };
    return tv_layout_new(schema, session->catalog, &options, error);
}

bool tv_session_run(TvSession *session, TvWork work, void *data, GError **error)
{
    GPtrArray *notes = session->context->notes;
    unsigned earlier_notes = notes->len;
    unsigned restarts_left = MOST_RESTARTS_A_TABLE * (session->catalog->tables->len + 1);
    for (;;) {
        g_autoptr(GError) cause = NULL;
        if (work(session, data, &cause))
            return true;
        if (!g_error_matches(cause, TV_ERROR, TV_ERROR_RESTART) || restarts_left-- == 0) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        g_ptr_array_set_size(notes, (int)earlier_notes);
    }
}

bool tv_session_find_source_at(const TvSession *session, const TvPlace *place, const char **name,
                               GError **error)
{
    for (unsigned i = 0; i < session->project->sources->len; i++) {
        const TvProjectSource *source = session->project->sources->pdata[i];
        g_autoptr(TvPlace) held = tv_project_place(session->project, source->place, error);
        if (held == NULL)
            return false;
        if (g_str_equal(held->shown, place->shown) || tv_file_is_same(held->text, place->text))
            *name = source->name;
    }
    return true;
}

bool tv_session_has_target(const TvSession *session)
{
    return tv_call_argument(session->call, 1) != NULL ||
           tv_call_option(session->call, "to") != NULL || session->project->migrate.to.text != NULL;
}

TvPlace *tv_session_target(const TvSession *session, GError **error)
{
    const TvProject *project = session->project;
    const char *argument = tv_call_argument(session->call, 1);
    const char *option = tv_call_option(session->call, "to");
    if (argument != NULL && option != NULL) {
        tv_fail(error, TV_ERROR_INPUT, "give either TARGET or --to, not both");
        return NULL;
    }
    if (argument != NULL || option != NULL)
        return tv_place_new(argument ? argument : option, NULL, error);
    if (project->migrate.to.text != NULL)
        return tv_project_place(project, project->migrate.to, error);
    tv_fail(error, TV_ERROR_INPUT, "no target is given");
    tv_error_hint(error, project->path ? "add --to out/, or \"to:\" under \"migrate:\""
                                       : "write it after the source: out/, for example");
    return NULL;
}
