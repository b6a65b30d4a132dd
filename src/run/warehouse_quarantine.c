/* transvase warehouse quarantine */
#include "format/json_syntax.h"
#include "run/warehouse.h"
#include "warehouse/audit.h"

#include <inttypes.h>

enum { SHOWN_ROWS = 100 };

static char *id_of(const json_t *row)
{
    return g_strdup_printf("%016" PRIx64,
                           (uint64_t)json_integer_value(json_object_get(row, "row_hash")));
}

static void append_word(GString *call, const char *word)
{
    bool is_plain = *word != '\0' &&
                    strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.,=-") == strlen(word);
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(call, " %s", quoted);
}

static json_t *suggest_fix(const TvCall *call, const json_t *row)
{
    const char *words[] = {tv_member_text(row, "fix_table"), tv_member_text(row, "fix_key"),
                           tv_member_text(row, "fix_column")};
    if (words[0] == NULL || words[1] == NULL || words[2] == NULL)
        return json_null();
    g_autoptr(GString) fix = g_string_new("transvase curate edit");
    if (tv_call_option(call, "project") != NULL) {
        append_word(fix, "-p");
        append_word(fix, tv_call_option(call, "project"));
    }
    if (*words[0] == '-' || *words[1] == '-' || *words[2] == '-')
        append_word(fix, "--");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        append_word(fix, words[i]);
    return tv_json_text(g_string_append(fix, " VALUE")->str);
}

static json_t *describe_row(const TvCall *call, const TvStarSpec *star, const json_t *row)
{
    g_autofree char *table = tv_star_table_name(star);
    g_autofree char *id = id_of(row);
    const char *read = tv_member_text(row, "source_row");
    bool is_whole = read != NULL && tv_json_is_valid(read, strlen(read));
    return json_pack(
        "{ss ss sO? sO? sO? sO? so so}", "id", id, "table", table, "feed",
        json_object_get(row, "feed"), "source_key", json_object_get(row, "source_key"), "reason",
        json_object_get(row, "reason"), "since", json_object_get(row, "since"), "row",
        is_whole ? tv_json_raw(read, strlen(read)) : json_null(), "fix", suggest_fix(call, row));
}

static void show_row(TvReport *report, const json_t *shown)
{
    g_autofree char *read = tv_json_dump(json_object_get(shown, "row"), false);
    tv_report_text(report, "%s, from %s, key %s: %s", tv_member_text(shown, "table"),
                   tv_member_text(shown, "feed"), tv_member_text(shown, "source_key"),
                   tv_member_text(shown, "reason"));
    tv_report_text(report, "  row    %s", read);
    tv_report_text(report, "  since  %s", tv_member_text(shown, "since"));
    tv_report_text(report, "  id     %s", tv_member_text(shown, "id"));
    if (tv_member_text(shown, "fix") != NULL)
        tv_report_text(report, "  fix    %s", tv_member_text(shown, "fix"));
}

/* The stars that the call names, or else all. */
static GPtrArray *choose_stars(const TvWarehouse *warehouse, const char *name, GError **error)
{
    g_autoptr(GPtrArray) stars = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < warehouse->spec->stars->len; i++) {
        TvStarSpec *star = warehouse->spec->stars->pdata[i];
        g_autofree char *table = tv_star_table_name(star);
        g_ptr_array_add(names, star->name.text);
        if (name == NULL || tv_names_alike(name, star->name.text) || tv_names_alike(name, table))
            g_ptr_array_add(stars, star);
    }
    if (stars->len > 0)
        return g_steal_pointer(&stars);
    tv_fail(error, TV_ERROR_INPUT, "there is no dimension or fact \"%s\"", name);
    tv_error_suggest(error, name, (const char *const *)names->pdata, names->len);
    return NULL;
}

typedef struct {
    const TvCall *call;
    TvReport *report;
    int64_t limit;
    TvBuffer json; /* as text, since there may be millions */
    const TvStarSpec *star;
    int64_t count; /* of its rows */
} Listing;

static void list_row(json_t *row, void *data)
{
    Listing *listing = data;
    if (listing->count++ == listing->limit) {
        tv_context_note(listing->call->context, "\"%s\" has more rows in quarantine: raise --limit",
                        listing->star->name.text);
        return;
    }
    g_autoptr(json_t) shown = describe_row(listing->call, listing->star, row);
    g_autofree char *text = tv_json_dump(shown, false);
    tv_buffer_append_byte(&listing->json, listing->json.length == 0 ? '[' : ',');
    tv_buffer_append_text(&listing->json, text);
    if (!tv_call_flag(listing->call, "json"))
        show_row(listing->report, shown);
}

static bool list_rows(const TvWarehouse *warehouse, const GPtrArray *stars, TvReport *report,
                      GError **error)
{
    const TvCall *call = warehouse->session->call;
    Listing listing = {call, report, tv_call_flag(call, "json") ? INT64_MAX - 1 : SHOWN_ROWS};
    bool listed = tv_call_integer(call, "limit", 0, INT64_MAX - 1, &listing.limit, error);
    for (unsigned i = 0; listed && i < stars->len; i++) {
        listing.star = stars->pdata[i];
        listing.count = 0;
        listed = tv_audit_quarantine(warehouse->database, listing.star, listing.limit + 1, list_row,
                                     &listing, error);
    }
    if (listing.json.length == 0 && listing.limit > 0)
        tv_report_text(report, "No row is in quarantine.");
    tv_buffer_append_text(&listing.json, listing.json.length == 0 ? "[]" : "]");
    tv_report_set(report, "rows", tv_json_raw(listing.json.data, listing.json.length));
    tv_buffer_clear(&listing.json);
    return listed;
}

/* The reverse of `id_of`; NULL for other text. */
static TvValue read_id(const char *name)
{
    guint64 hash = 0;
    bool is_id = strlen(name) == 2 * sizeof hash &&
                 g_ascii_string_to_unsigned(name, 16, 0, G_MAXUINT64, &hash, NULL);
    return is_id ? tv_integer((int64_t)hash) : tv_null();
}

/* `name` is an id, or a source key that only one row in quarantine has. */
static bool discard_row(const TvWarehouse *warehouse, const GPtrArray *stars, const char *name,
                        GError **error)
{
    size_t matches = 0;
    for (unsigned i = 0; i < stars->len; i++) {
        g_autoptr(json_t) rows = tv_audit_find_quarantined(warehouse->database, stars->pdata[i],
                                                           tv_text(name), read_id(name), error);
        matches += json_array_size(rows);
        if (rows == NULL ||
            (json_array_size(rows) == 1 && !tv_audit_discard(warehouse->database, stars->pdata[i],
                                                             json_array_get(rows, 0), error)))
            return false;
    }
    return matches == 1 ||
           tv_fail(error, TV_ERROR_INPUT, "%s in quarantine with the id or key \"%s\"",
                   matches == 0 ? "there is no row" : "there are several rows", name) ||
           tv_error_hint(error, "give an id that \"warehouse quarantine\" shows");
}

static bool discard_rows(const TvWarehouse *warehouse, const GPtrArray *stars,
                         const char *const *names, TvReport *report, GError **error)
{
    if (!tv_database_begin(warehouse->database, error))
        return false;
    unsigned count = 0;
    for (; names[count] != NULL; count++)
        if (!discard_row(warehouse, stars, names[count], error))
            return false;
    report->is_summary = true;
    tv_report_set(report, "discarded", tv_json_count(count));
    tv_report_text(report, "Discarded %u %s.", count, count == 1 ? "row" : "rows");
    return tv_database_commit(warehouse->database, error);
}

static TvReport *quarantine(const TvCall *call, GError **error)
{
    const char *const *discarded = tv_call_values(call, "discard");
    g_auto(TvWarehouse) warehouse = {0};
    if (!tv_warehouse_open(&warehouse, call, *discarded ? TV_ACCESS_WRITE : TV_ACCESS_READ, error))
        return NULL;
    g_autoptr(GPtrArray) stars = choose_stars(&warehouse, tv_call_argument(call, 0), error);
    g_autoptr(TvReport) report = tv_report_new();
    if (stars == NULL || !(*discarded ? discard_rows(&warehouse, stars, discarded, report, error)
                                      : list_rows(&warehouse, stars, report, error)))
        return NULL;
    return g_steal_pointer(&report);
}

static const TvOption options[] = {
    {"discard", "ID", "drop the row with this id or source key for good", .repeats = true},
    {"limit", "N", "rows to show of each table (default: 100; JSON: all)"},
    {0},
};

const TvCommand tv_warehouse_quarantine_command = {
    .name = "quarantine",
    .summary = "list the rows that could not be loaded, and why",
    .usage = "[NAME]",
    .description =
        "Each load tries these rows again. Fix one in its source or with the \"curate\"\n"
        "call that is shown, or discard it. NAME is a dimension or a fact.",
    .example = "transvase warehouse quarantine\n"
               "transvase warehouse quarantine sales --discard 1042",
    .most_arguments = 1,
    .options = options,
    .run = quarantine,
};
