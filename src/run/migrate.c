/* transvase migrate: choose a schema, nest into a staging area, perhaps verify it, and swap. */
#include "base/file.h"
#include "base/text.h"
#include "cluster/shared_sink.h"
#include "connect/target.h"
#include "format/json_schema.h"
#include "run/chosen_schema.h"
#include "run/manifest.h"
#include "run/migrate_csv.h"
#include "run/migrate_ranks.h"
#include "run/migrate_report.h"
#include "run/parallel.h"
#include "sql/derive.h"
#include "verify/verify.h"

typedef struct {
    const TvCall *call;
    TvRanks *ranks; /* NULL where one process does it all */
    TvPlace *place; /* NULL only in a dry run */
    TvLayoutOptions options;
    GPtrArray *skip;
    TvSchema *schema;
    TvLayout *layout;
    TvTarget *target;
    TvReport *report;
    int64_t started;
} Migration;

static void migration_clear(Migration *migration)
{
    g_clear_pointer(&migration->target, tv_target_free);
    g_clear_pointer(&migration->layout, tv_layout_free);
    g_clear_pointer(&migration->schema, tv_schema_free);
    g_clear_pointer(&migration->place, tv_place_free);
    g_clear_pointer(&migration->skip, g_ptr_array_unref);
    g_clear_pointer(&migration->report, tv_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Migration, migration_clear)

static bool choose_place(Migration *migration, const TvSession *session, GError **error)
{
    if (tv_call_flag(migration->call, "dry-run") && !tv_session_has_target(session))
        return true;
    migration->place = tv_session_target(session, error);
    return migration->place != NULL;
}

static bool choose_format(Migration *migration, const TvProject *project, GError **error)
{
    const TvPlace folder = {.kind = TV_PLACE_FILES, .text = ".", .shown = "."};
    const TvPlace *place = migration->place ? migration->place : &folder;
    const char *asked = tv_call_option(migration->call, "format");
    /* The project's format is for folders, and does not stand in the way of --to a server. */
    if (asked == NULL && place->kind == TV_PLACE_FILES)
        asked = project->migrate.format.text;
    TvLayoutOptions *options = &migration->options;
    if (!tv_target_format(place, asked, &options->format, error))
        return false;
    options->spreadsheet = tv_call_flag(migration->call, "spreadsheet");
    return !options->spreadsheet || options->format == TV_FORMAT_CSV ||
           tv_fail(error, TV_ERROR_INPUT, "--spreadsheet needs --format csv");
}

static bool read_options(Migration *migration, const TvMigrateSection *section, GError **error)
{
    static const char *const fates[] = {"keep", "drop", NULL};
    const TvCall *call = migration->call;
    int misfits = (int)section->misfits;
    int rest = section->drop_rest;
    int unattached = section->drop_unattached;
    if (!tv_call_choice(call, "misfits", tv_project_misfits, &misfits, error) ||
        !tv_call_choice(call, "rest", fates, &rest, error) ||
        !tv_call_choice(call, "unattached", fates, &unattached, error))
        return false;
    migration->skip = g_ptr_array_new();
    for (char **pattern = section->skip; pattern != NULL && *pattern != NULL; pattern++)
        g_ptr_array_add(migration->skip, *pattern);
    for (const char *const *pattern = tv_call_values(call, "skip"); *pattern != NULL; pattern++)
        g_ptr_array_add(migration->skip, (void *)*pattern);
    g_ptr_array_add(migration->skip, NULL);
    migration->options = (TvLayoutOptions){
        .misfits = (TvMisfits)misfits,
        .drop_rest = rest,
        .drop_unattached = unattached,
        .skip = (const char *const *)migration->skip->pdata,
        .derive = tv_derive_table,
    };
    return true;
}

/* The documents would become tables of the source, and with --replace take its files' places. */
static bool check_apart(const TvPlace *target, bool is_csv, const TvProject *project,
                        GError **error)
{
    for (unsigned i = 0; target && target->kind == TV_PLACE_FILES && i < project->sources->len;
         i++) {
        const TvProjectSource *source = project->sources->pdata[i];
        g_autoptr(TvPlace) place = tv_project_place(project, source->place, error);
        if (place == NULL)
            return false;
        g_autofree char *folder = g_str_has_suffix(place->text, is_csv ? ".csv" : ".jsonl")
                                      ? g_path_get_dirname(place->text)
                                      : g_strdup(place->text);
        if (place->kind == TV_PLACE_FILES && tv_file_is_same(folder, target->text)) {
            tv_fail(error, TV_ERROR_INPUT, "the target \"%s\" is the source's own folder",
                    target->shown);
            return tv_error_hint(error, "migrate to another folder");
        }
    }
    return true;
}

/* A design holds whatever guess proves wrong later, so a restart does not repeat it. */
static bool choose_schema(TvSession *session, void *data, GError **error)
{
    Migration *migration = data;
    bool is_asked = tv_call_option(migration->call, "schema") != NULL ||
                    session->project->migrate.schema.text != NULL ||
                    session->project->schemas->len > 0;
    migration->schema = migration->options.format == TV_FORMAT_CSV && !is_asked
                            ? tv_schema_new("flat")
                            : tv_chosen_schema(session, migration->options.skip, error);
    return migration->schema != NULL;
}

static bool open_target(Migration *migration, const TvSession *session, GError **error)
{
    TvTargetSpec spec = {
        .place = migration->place,
        .mode = TV_TARGET_WRITE,
        .replace = tv_call_flag(migration->call, "replace"),
        .validators =
            tv_call_flag(migration->call, "validator") || session->project->migrate.validator,
    };
    if (migration->target == NULL)
        migration->target = tv_target_open(&spec, session->context, error);
    return migration->target != NULL;
}

static bool commit(const Migration *migration, const TvSession *session, const TvNestCounts *counts,
                   GError **error)
{
    const TvLayout *layout = migration->layout;
    g_autoptr(json_t) manifest = tv_manifest_new(session, layout, &migration->options, counts);
    bool has_documents = layout->format != TV_FORMAT_COLUMNS && layout->format != TV_FORMAT_CSV;
    g_autoptr(json_t) schemas = has_documents ? json_object() : NULL;
    for (unsigned i = 0; schemas != NULL && i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        json_object_set_new(schemas, collection->name,
                            tv_json_schema_new(layout, collection, counts->odd_kinds));
    }
    return tv_target_commit(migration->target, manifest, schemas, error);
}

static void summarize(const Migration *migration, const TvNestCounts *counts)
{
    uint64_t rows = 0;
    for (unsigned i = 0; i < counts->tables->len; i++)
        rows += g_array_index(counts->tables, TvTableCount, i).read;
    g_autofree char *count = tv_text_count(rows);
    double seconds = (double)(g_get_monotonic_time() - migration->started) / G_USEC_PER_SEC;
    tv_report_text(migration->report, "Migrated %s row%s to %s (%s) in %.2f s.", count,
                   rows == 1 ? "" : "s", migration->place->shown,
                   tv_format_name(migration->layout->format), seconds);
    migration->report->is_summary = true;
}

static bool is_guest(const Migration *migration)
{
    return migration->ranks != NULL && migration->ranks->rank > 0;
}

static bool stage_documents(Migration *migration, TvSession *session, TvNestCounts *counts,
                            GError **error)
{
    const TvLayout *layout = migration->layout;
    TvRanks *ranks = migration->ranks;
    TvSink *sink = NULL;
    if (!is_guest(migration) &&
        (!open_target(migration, session, error) ||
         (sink = tv_target_stage(migration->target, layout, error)) == NULL))
        return false;
    if (layout->format == TV_FORMAT_CSV)
        return tv_migrate_csv(layout, sink, session->context, counts, error);
    if (ranks == NULL)
        return tv_nest(layout, sink, session->context, counts, error);
    sink = tv_migration_join(ranks, migration->place, layout, &migration->target, sink, error);
    TvSink *shared =
        sink ? tv_shared_sink_new(ranks, sink, migration->place->kind == TV_PLACE_FILES) : NULL;
    bool staged = shared != NULL && tv_nest(layout, shared, session->context, counts, error);
    g_clear_pointer(&shared, tv_shared_sink_free);
    if (is_guest(migration))
        g_clear_pointer(&migration->target, tv_target_free);
    return tv_migration_agree(session, ranks, staged, error);
}

static bool pour(Migration *migration, TvSession *session, GError **error)
{
    const TvLayout *layout = migration->layout;
    g_auto(TvNestCounts) counts = {0};
    if (!stage_documents(migration, session, &counts, error))
        return false;
    if (is_guest(migration))
        return true;
    bool verify = tv_call_flag(migration->call, "verify");
    g_auto(TvVerdict) verdict = {0};
    if (verify &&
        !tv_verify(layout, tv_target_shelf(migration->target), session->context, &verdict, error))
        return false;
    bool sound = !verify || verdict.equal;
    if (sound && !commit(migration, session, &counts, error))
        return false;

    tv_report_counts(migration->report, layout, &counts, session->context);
    if (verify)
        tv_verdict_report(&verdict, migration->report);
    if (sound)
        summarize(migration, &counts);
    else
        tv_report_text(migration->report, "The new data was not swapped in.");
    return true;
}

static bool attempt(TvSession *session, void *data, GError **error)
{
    Migration *migration = data;
    g_clear_pointer(&migration->layout, tv_layout_free);
    const TvLayout *layout = migration->layout =
        tv_layout_new(migration->schema, session->catalog, &migration->options, error);
    if (layout == NULL)
        return false;
    for (unsigned i = 0; i < layout->notes->len; i++)
        tv_context_note(session->context, "%s", (const char *)layout->notes->pdata[i]);
    if (layout->collections->len == 0)
        return tv_fail(error, TV_ERROR_INPUT, "there are no tables to migrate");
    if (layout->format == TV_FORMAT_CSV && !tv_migrate_csv_check(layout, error))
        return false;
    if (!tv_call_flag(migration->call, "dry-run"))
        return pour(migration, session, error);
    tv_report_plan(migration->report, layout);
    return true;
}

static bool open_sources(const Migration *migration, TvSession *session, GError **error)
{
    if (migration->ranks == NULL)
        return tv_session_open(session, NULL, error);
    if (migration->options.format == TV_FORMAT_CSV || migration->place->kind == TV_PLACE_HBASE)
        return tv_fail(error, TV_ERROR_INPUT,
                       "several ranks write only documents, to a folder or to MongoDB");
    return tv_migration_open_together(session, migration->ranks, migration->options.skip, error);
}

static TvReport *migrate_on(const TvCall *call, TvRanks *ranks, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, tv_call_argument(call, 0), error);
    if (session == NULL)
        return NULL;
    g_auto(Migration) migration = {call, ranks && ranks->count > 1 ? ranks : NULL,
                                   .report = tv_report_new(), .started = g_get_monotonic_time()};
    const TvProject *project = session->project;
    if (!read_options(&migration, &project->migrate, error) ||
        !choose_place(&migration, session, error) || !choose_format(&migration, project, error) ||
        !check_apart(migration.place, migration.options.format == TV_FORMAT_CSV, project, error) ||
        !open_sources(&migration, session, error) ||
        !tv_session_run(session, choose_schema, &migration, error) ||
        !tv_session_run(session, attempt, &migration, error))
        return NULL;
    return g_steal_pointer(&migration.report);
}

static TvReport *migrate(const TvCall *call, GError **error)
{
    return tv_parallel_is_asked(call) && !tv_call_flag(call, "dry-run")
               ? tv_parallel_run(call, migrate_on, error)
               : migrate_on(call, NULL, error);
}

static const TvOption options[] = {
    {"schema", "NAME", "one of the project's schemas, or a generator of design"},
    {"workload", "FILE", "design the schema for this SQL", .repeats = true},
    {"max-growth", "X", "that design's storage budget, in flat sizes (default: 3)"},
    {"to", "TARGET", "a folder, mongodb://... or hbase+http://..."},
    {"format", "F", "for a folder: jsonl (default), ejson, bson, columns or csv"},
    {"spreadsheet", NULL, "write csv that a spreadsheet opens safely"},
    {"replace", NULL, "replace what an earlier run wrote, and names in the way"},
    {"verify", NULL, "check the new data against the source before the swap"},
    {"dry-run", NULL, "print the plan, and write nothing"},
    {"validator", NULL, "make each $jsonSchema its collection's validator"},
    {"misfits", "WHAT", "values of the wrong type: keep (default), null or error"},
    {"rest", "WHAT", "tables that no tree holds: keep (default) or drop"},
    {"unattached", "WHAT", "rows that no document holds: keep (default) or drop"},
    {"skip", "PATTERN", "leave out these tables, such as 'tmp_*'", .repeats = true},
    TV_RANKS_OPTION,
    TV_HOSTFILE_OPTION,
    {0},
};

const TvCommand tv_migrate_command = {
    .name = "migrate",
    .summary = "turn tables into nested documents or column families",
    .usage = "[SOURCE TARGET]",
    .description =
        "With SOURCE and TARGET it designs the documents itself; otherwise it follows the\n"
        "project file. The new data is staged, and swapped in only when it is whole.",
    .example = "transvase migrate shop.db out/\n"
               "transvase migrate --to mongodb://localhost/shop --verify",
    .most_arguments = 2,
    .options = options,
    .reads_sources = true,
    .run = migrate,
};
