/* transvase init: a commented project file for one source. */
#include "base/file.h"
#include "format/schema_text.h"
#include "format/yaml_write.h"
#include "profile/infer.h"
#include "run/chosen_schema.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PASSWORD_VARIABLE "TRANSVASE_PASSWORD"

static const char opening[] =
    "# A Transvase project. \"transvase migrate --dry-run\" shows what it will do,\n"
    "# \"transvase migrate\" does it, and \"transvase verify\" proves that nothing was lost.\n"
    "version: 1\n\nsources:\n";

static const char about_trees[] =
    "\n# A schema is a list of trees, and each tree becomes a collection. A table may have:\n"
    "#   embed: [...]           tables to nest in it, along their links\n"
    "#   as: lines              the name of its field, or of its collection\n"
    "#   via: [origin_id]       the link's columns, where two links join the same tables\n"
    "#   through: film_actor    the junction of a many-to-many link\n"
    "#   value: tag             an array of one column's values\n"
    "#   where: total > 0       the rows to keep\n"
    "#   order_by: placed desc  the order of an array\n"
    "#   fields: {name: \"first || ' ' || last\"}\n"
    "#   rename: {address1: street}\n"
    "#   exclude: [password]\n"
    "#   indexes: [[city], {columns: [email], unique: true}]\n"
    "schemas:\n";

static const char ending[] =
    "\nmigrate:\n"
    "  to: out/            # a folder, mongodb://host/database or "
    "hbase+http://host:8080/namespace\n"
    "  # schema: default   # which one, once there are several\n"
    "  # format: jsonl     # for a folder; or ejson, bson or columns\n"
    "  # rest: keep        # or drop: the tables that no tree holds\n"
    "  # skip: [tmp_*]     # tables to leave out, by name, even from the trees\n"
    "  # unattached: keep  # or drop: the rows that no document holds\n"
    "  # misfits: keep     # or \"null\" or error: values that do not fit their column's type\n";

typedef struct {
    const char *path;
    char *place; /* as the file has it */
    bool use_inferred;
    TvSchema *schema;
    TvInference *inference; /* NULL for a source that declares its links */
} Draft;

static void draft_clear(Draft *draft)
{
    g_free(draft->place);
    g_clear_pointer(&draft->schema, tv_schema_free);
    g_clear_pointer(&draft->inference, tv_inference_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static void append_quoted(GString *text, const char *before, const char *scalar, const char *after)
{
    g_autofree char *quoted = tv_yaml_quote(scalar);
    g_string_append_printf(text, "%s%s%s", before, quoted, after);
}

static void append_words(GString *text, const GArray *words)
{
    for (unsigned i = 0; i < words->len; i++)
        append_quoted(text, i > 0 ? ", " : "[", g_array_index(words, TvWord, i).text, "");
    g_string_append(text, "]\n");
}

static void append_key(GString *text, const char *margin, const char *table, const GArray *columns)
{
    append_quoted(text, margin, table, ": ");
    append_words(text, columns);
}

/* The heading is a comment too, unless something stands under it. */
static void append_heading(GString *text, const char *name, unsigned used, unsigned proposed)
{
    if (used + proposed > 0)
        g_string_append_printf(text, "    %s%s:\n", used > 0 ? "" : "# ", name);
}

static void append_keys(GString *text, const Draft *draft, const TvProjectSource *source)
{
    unsigned inferred = draft->inference ? draft->inference->keys->len : 0;
    append_heading(text, "keys", source->keys->len + (draft->use_inferred ? inferred : 0),
                   inferred);
    for (unsigned i = 0; i < source->keys->len; i++) {
        const TvNamedColumns *key = &g_array_index(source->keys, TvNamedColumns, i);
        append_key(text, "      ", key->table.text, key->columns);
    }
    for (unsigned i = 0; i < inferred; i++) {
        const TvInferredKey *key = &g_array_index(draft->inference->keys, TvInferredKey, i);
        g_autoptr(GArray) columns = tv_words_new();
        for (unsigned j = 0; j < key->columns.count; j++)
            tv_words_add(columns, key->table->columns[key->columns.at[j]].name, (TvPosition){0});
        append_key(text, draft->use_inferred ? "      " : "    #   ", key->table->name, columns);
    }
}

static void append_named(GString *link, const TvNamedColumns *named)
{
    tv_link_append_name(link, named->table.text);
    for (unsigned i = 0; i < named->columns->len; i++)
        tv_link_append_name(g_string_append(link, i > 0 ? ", " : "("),
                            g_array_index(named->columns, TvWord, i).text);
    g_string_append(link, named->columns->len > 0 ? ")" : "");
}

static void append_links(GString *text, const Draft *draft, const GArray *declared)
{
    unsigned count = declared->len;
    unsigned inferred = draft->inference ? draft->inference->links->len : 0;
    append_heading(text, "links", count + (draft->use_inferred ? inferred : 0), inferred);
    for (unsigned i = 0; i < count; i++) {
        g_autoptr(GString) link = g_string_new(NULL);
        append_named(link, &g_array_index(declared, TvNamedLink, i).from);
        append_named(g_string_append(link, " -> "), &g_array_index(declared, TvNamedLink, i).to);
        append_quoted(text, "      - ", link->str, "\n");
    }
    for (unsigned i = 0; i < inferred; i++) {
        const TvInferredLink *link = &g_array_index(draft->inference->links, TvInferredLink, i);
        g_autofree char *written = tv_link_text(&link->link);
        append_quoted(text, draft->use_inferred ? "      - " : "    #   - ", written, "");
        unsigned tenths = (unsigned)(tv_link_match_share(&link->measure) * 1000);
        g_string_append_printf(text, "  # %u.%u%% of rows match\n", tenths / 10, tenths % 10);
    }
}

static void append_pairs(GString *text, const char *name, const GArray *pairs)
{
    append_heading(text, name, pairs->len, 0);
    for (unsigned i = 0; i < pairs->len; i++) {
        append_quoted(text, "      ", g_array_index(pairs, TvPair, i).name.text, ": ");
        append_quoted(text, "", g_array_index(pairs, TvPair, i).value.text, "\n");
    }
}

static bool has_proposals(const Draft *draft)
{
    return draft->inference != NULL && !draft->use_inferred &&
           draft->inference->keys->len + draft->inference->links->len > 0;
}

static void append_source(GString *text, const Draft *draft, const TvSession *session)
{
    const TvProjectSource *source = session->project->sources->pdata[0];
    append_quoted(text, "  ", source->name, ":\n");
    append_quoted(text, "    at: ", draft->place, "\n");
    if (source->no_lock)
        g_string_append(text, "    no_lock: true\n");
    if (source->no_link->len > 0)
        append_words(g_string_append(text, "    no_link: "), source->no_link);
    append_pairs(text, "types", source->types);
    append_pairs(text, "csv", source->csv);
    if (has_proposals(draft))
        g_string_append(text, "    ## Proposed from names and values. Uncomment what is right.\n");
    append_keys(text, draft, source);
    append_links(text, draft, source->links);
}

/* A project's relative paths start at its own folder, which may not be the working one. */
static bool needs_full_path(const char *path, const char *project_path)
{
    g_autofree char *folder = g_path_get_dirname(project_path);
    return !g_path_is_absolute(path) && strcmp(folder, ".") != 0;
}

static void append_workload(GString *text, const Draft *draft, const char *const *files)
{
    g_string_append(
        text,
        "\n# The application's SQL, for \"transvase design\", \"score\" and \"translate\".\n");
    g_autoptr(GArray) paths = tv_words_new();
    for (; *files != NULL; files++) {
        g_autofree char *full = g_canonicalize_filename(*files, NULL);
        tv_words_add(paths, needs_full_path(*files, draft->path) ? full : *files, (TvPosition){0});
    }
    if (paths->len == 0)
        g_string_append(text, "# workload: queries.sql\n");
    else if (paths->len == 1)
        append_quoted(text, "workload: ", g_array_index(paths, TvWord, 0).text, "\n");
    else
        append_words(g_string_append(text, "workload: "), paths);
}

static char *draft_text(const Draft *draft, const TvSession *session)
{
    GString *text = g_string_new(opening);
    append_source(text, draft, session);
    append_workload(text, draft, tv_call_values(session->call, "workload"));
    g_autofree char *trees = tv_schema_to_yaml(draft->schema, 4);
    g_string_append(text, about_trees);
    g_string_append(text, "  default:\n");
    g_string_append(text, trees);
    return g_string_free(g_string_append(text, ending), FALSE);
}

static char *place_for_file(const char *written, const char *path, GError **error)
{
    g_autoptr(TvPlace) place = tv_place_new(written, NULL, error);
    if (place == NULL)
        return NULL;
    if (tv_place_is_path(place) && needs_full_path(place->text, path))
        return g_canonicalize_filename(place->text, NULL);
    return tv_place_for_file(written, PASSWORD_VARIABLE);
}

static bool fail_exists(const char *path, GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "\"%s\" already exists", path);
    return tv_error_hint(error, "remove it, or name another file with -p");
}

static bool create_file(const char *path, const char *text, GError **error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR))
        return tv_fail(error, TV_ERROR_INPUT, "the folder of \"%s\" does not exist", path);
    if (file < 0)
        return errno == EEXIST ? fail_exists(path, error)
                               : tv_fail_errno(error, "cannot create \"%s\"", path);
    bool written = tv_file_write_at(file, text, strlen(text), 0, path, error);
    if (close(file) != 0 && written)
        written = tv_fail_errno(error, "cannot write \"%s\"", path);
    if (!written)
        unlink(path);
    return written;
}

static bool infer(Draft *draft, TvSession *session, GError **error)
{
    const TvSource *source = session->catalog->sources->pdata[0];
    if (!draft->use_inferred && !tv_source_lacks_links(source))
        return true;
    draft->inference = tv_infer(source, session->context, error);
    if (draft->inference != NULL && draft->use_inferred)
        tv_inference_apply(draft->inference);
    return draft->inference != NULL;
}

static bool design(TvSession *session, void *data, GError **error)
{
    Draft *draft = data;
    draft->schema = tv_chosen_schema(session, NULL, error);
    return draft->schema != NULL &&
           (draft->schema->trees->len > 0 ||
            tv_fail(error, TV_ERROR_INPUT, "there are no tables to migrate"));
}

static TvReport *report_draft(const Draft *draft, const TvCall *call)
{
    TvReport *report = tv_report_new();
    report->is_summary = true;
    tv_report_set(report, "project", tv_json_text(draft->path));
    tv_report_set(report, "trees", tv_schema_to_json(draft->schema));
    unsigned count = draft->schema->trees->len;
    g_autofree char *next = tv_call_next_line(call, "migrate", NULL);
    tv_report_text(report, "Wrote %s, with %u collection%s. Next: %s", draft->path, count,
                   count == 1 ? "" : "s", next);
    if (strstr(draft->place, PASSWORD_VARIABLE) &&
        !strstr(tv_call_argument(call, 0), PASSWORD_VARIABLE))
        tv_context_note(call->context,
                        "the file holds no password: set " PASSWORD_VARIABLE " in the environment");
    if (has_proposals(draft))
        tv_context_note(call->context,
                        "the source declares no links, so the file proposes keys and "
                        "links as comments; --infer-links would use them");
    return report;
}

static TvReport *init(const TvCall *call, GError **error)
{
    g_auto(Draft) draft = {.path = tv_call_project_path(call)};
    if (g_file_test(draft.path, G_FILE_TEST_EXISTS)) {
        fail_exists(draft.path, error);
        return NULL;
    }
    g_autoptr(TvSession) session = tv_session_new(call, tv_call_argument(call, 0), error);
    if (session == NULL)
        return NULL;
    /* What is inferred is spelt out in the file, so it is inferred here and not by the session. */
    TvProjectSource *source = session->project->sources->pdata[0];
    draft.use_inferred = source->infer_links;
    source->infer_links = false;
    draft.place = place_for_file(tv_call_argument(call, 0), draft.path, error);
    if (draft.place == NULL || !tv_session_open(session, NULL, error) ||
        !infer(&draft, session, error) || !tv_session_run(session, design, &draft, error))
        return NULL;
    g_autofree char *text = draft_text(&draft, session);
    return create_file(draft.path, text, error) ? report_draft(&draft, call) : NULL;
}

static const TvOption options[] = {
    {"workload", "FILE", "design the schema for this SQL", .repeats = true},
    {"max-growth", "X", "that design's storage budget, in flat sizes (default: 3)"},
    {0},
};

const TvCommand tv_init_command = {
    .name = "init",
    .summary = "write a commented project file, ready to run",
    .usage = "SOURCE",
    .description =
        "It holds the schema that \"migrate SOURCE TARGET\" would design, for you to edit.\n"
        "It never holds a password, and never replaces a file.",
    .example = "transvase init shop.db",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .reads_sources = true,
    .run = init,
};
