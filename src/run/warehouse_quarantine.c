/* transvase warehouse quarantine */
#include "run/warehouse.h"
#include "warehouse/audit.h"

#include <inttypes.h>

enum { SHOWN_ROWS = 100 };

static const char *text_in(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(row, name));
}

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
    const char *words[] = {text_in(row, "fix_table"), text_in(row, "fix_key"),
                           text_in(row, "fix_column")};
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
    const char *read = text_in(row, "source_row");
    g_autoptr(json_t) parsed = json_loads(read, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    return json_pack("{ss ss sO? sO? sO? sO? so so}", "id", id, "table", table, "feed",
                     json_object_get(row, "feed"), "source_key", json_object_get(row, "source_key"),
                     "reason", json_object_get(row, "reason"), "since",
                     json_object_get(row, "since"), "row",
                     parsed != NULL ? tv_json_raw(read, strlen(read)) : json_null(), "fix",
                     suggest_fix(call, row));
}

static void show_row(TvReport *report, const json_t *shown)
{
    g_autofree char *read = tv_json_dump(json_object_get(shown, "row"), false);
    tv_report_text(report, "%s, from %s, key %s: %s", text_in(shown, "table"),
                   text_in(shown, "feed"), text_in(shown, "source_key"), text_in(shown, "reason"));
    tv_report_text(report, "  row    %s", read);
    tv_report_text(report, "  since  %s", text_in(shown, "since"));
    tv_report_text(report, "  id     %s", text_in(shown, "id"));
    if (text_in(shown, "fix") != NULL)
        tv_report_text(report, "  fix    %s", text_in(shown, "fix"));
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

static bool list_rows(const TvWarehouse *warehouse, const GPtrArray *stars, TvReport *report,
                      GError **error)
{
    const TvCall *call = warehouse->session->call;
    int64_t limit = tv_call_flag(call, "json") ? INT64_MAX - 1 : SHOWN_ROWS;
    json_t *shown = json_array();
    tv_report_set(report, "rows", shown);
    if (!tv_call_integer(call, "limit", 0, INT64_MAX - 1, &limit, error))
        return false;
    for (unsigned i = 0; i < stars->len; i++) {
        const TvStarSpec *star = stars->pdata[i];
        g_autoptr(json_t) rows = tv_audit_quarantine(warehouse->database, star, limit + 1, error);
        if (rows == NULL)
            return false;
        for (size_t j = 0; j < MIN(json_array_size(rows), (size_t)limit); j++) {
            json_t *row = describe_row(call, star, json_array_get(rows, j));
            show_row(report, row);
            json_array_append_new(shown, row);
        }
        if (json_array_size(rows) > (size_t)limit)
            tv_context_note(call->context, "\"%s\" has more rows in quarantine: raise --limit",
                            star->name.text);
    }
    if (json_array_size(shown) == 0 && limit > 0)
        tv_report_text(report, "No row is in quarantine.");
    return true;
}

/* `name` is an id, or a source key that only one row in quarantine has. */
static bool discard_row(const TvWarehouse *warehouse, const GPtrArray *stars, const char *name,
                        GError **error)
{
    unsigned matches = 0;
    for (unsigned i = 0; i < stars->len; i++) {
        g_autoptr(json_t) rows =
            tv_audit_quarantine(warehouse->database, stars->pdata[i], INT64_MAX, error);
        if (rows == NULL)
            return false;
        for (size_t j = 0; j < json_array_size(rows); j++) {
            const json_t *row = json_array_get(rows, j);
            g_autofree char *id = id_of(row);
            if (strcmp(id, name) != 0 && g_strcmp0(text_in(row, "source_key"), name) != 0)
                continue;
            matches++;
            if (!tv_audit_discard(warehouse->database, stars->pdata[i], row, error))
                return false;
        }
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
