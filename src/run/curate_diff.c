/* transvase curate diff. */
#include "curate/diff.h"
#include "run/curate.h"

static bool choose_match(const TvDesk *desk, int *chosen, GError **error)
{
    const GArray *matches = desk->corrections->spec->matches;
    const char *asked = tv_call_argument(desk->call, 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < matches->len; i++) {
        g_ptr_array_add(names, g_array_index(matches, TvMatchSpec, i).name.text);
        if (asked != NULL && tv_names_alike(names->pdata[i], asked))
            *chosen = (int)i;
    }
    if (matches->len == 0) {
        tv_fail(error, TV_ERROR_INPUT, "the project does not say which tables to compare");
        return tv_error_hint(error,
                             "under \"curation\", add "
                             "\"match: {book: {tables: [shop.book, legacy.books], by: isbn}}\"");
    }
    if (asked == NULL || *chosen >= 0)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the project has no match \"%s\"", asked);
    return tv_error_suggest(error, asked, (const char *const *)names->pdata, names->len);
}

static bool diff(TvDesk *desk, GError **error)
{
    const GArray *specs = desk->corrections->spec->matches;
    TvDiffOptions options = {tv_call_flag(desk->call, "all"), desk->limits};
    int chosen = -1;
    if (!choose_match(desk, &chosen, error) || !tv_corrections_refresh(desk->corrections, error))
        return false;
    json_t *matches = json_object();
    tv_report_set(desk->report, "matches", matches);
    for (unsigned i = 0; i < specs->len; i++) {
        if (chosen >= 0 && (unsigned)chosen != i)
            continue;
        json_t *match = tv_diff(desk->corrections, i, &options, desk->report, error);
        if (match == NULL)
            return false;
        json_object_set_new(matches, g_array_index(specs, TvMatchSpec, i).name.text, match);
    }
    tv_corrections_warn(desk->corrections, (const char *[]){NULL});
    return true;
}

static TvReport *run(const TvCall *call, GError **error)
{
    return tv_desk_run(call, diff, error);
}

const TvCommand tv_curate_diff_command = {
    .name = "diff",
    .summary = "line up the tables of a match, and show where they disagree",
    .usage = "[MATCH]",
    .description = "It compares corrected values, and exits with 1 where any differ.",
    .example = "transvase curate diff book",
    .most_arguments = 1,
    .options = (const TvOption[]){{"all", NULL, "also list the rows and columns that agree"}, {0}},
    .run = run,
};
