#include "run/warehouse_check_report.h"

#include "base/text.h"
#include "run/warehouse.h"

#define EACH_MEMBER(at, object)                                                                    \
    for (void *at = json_object_iter(object); (at) != NULL;                                        \
         (at) = json_object_iter_next(object, at))

static int integer_in(const json_t *object, const char *name)
{
    return (int)json_integer_value(json_object_get(object, name));
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void append_value(GString *out, const json_t *value)
{
    g_autofree char *text = json_is_null(value) ? g_strdup("NULL") : tv_json_dump(value, false);
    g_string_append(out, text);
}

/* "a = 1, b = 2": the members of `row` that `except` does not have alike. */
static void append_cells(GString *out, json_t *row, const json_t *except)
{
    const char *separator = "";
    EACH_MEMBER(at, row)
    {
        const char *name = json_object_iter_key(at);
        if (json_equal(json_object_iter_value(at), json_object_get(except, name)))
            continue;
        g_string_append_printf(out, "%s%s = ", separator, name);
        append_value(out, json_object_iter_value(at));
        separator = ", ";
    }
}

static void append_change(GString *out, const json_t *change)
{
    json_t *before = json_object_get(change, "before");
    json_t *row = json_object_get(change, "row");
    g_string_append_printf(out, "\n  %s %s", tv_member_text(change, "op"),
                           tv_member_text(change, "table"));
    if (json_is_object(row))
        append_cells(g_string_append(out, json_is_object(before) ? " set " : ": "), row, before);
    if (json_is_object(before))
        append_cells(g_string_append(out, " where "), json_object_get(change, "key"), NULL);
}

/* Gives the step its "text", and returns that. */
static const char *narrate(json_t *step)
{
    const json_t *changes = json_object_get(step, "changes");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Load %d, on %.10s, %s", integer_in(step, "load"),
                    tv_member_text(step, "at"),
                    json_array_size(changes) > 0 ? "follows these changes:" : "finds no rows.");
    for (size_t i = 0; i < json_array_size(changes); i++)
        append_change(text, json_array_get(changes, i));
    if (tv_member_text(step, "violation") != NULL)
        g_string_append_printf(text, "\nAfter it, %s.", tv_member_text(step, "violation"));
    json_object_set_new(step, "text", tv_json_text(text->str));
    return tv_member_text(step, "text");
}

static void show_rows(TvReport *report, const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns");
    const json_t *rows = json_object_get(table, "rows");
    TvGrid *grid = tv_report_table(report, NULL, NULL);
    for (size_t i = 0; i < json_array_size(columns); i++)
        tv_grid_add_column(grid, json_string_value(json_array_get(columns, i)), false);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (size_t j = 0; j < json_array_size(columns); j++) {
            g_autoptr(GString) cell = g_string_new(NULL);
            append_value(cell, json_array_get(json_array_get(rows, i), j));
            tv_grid_add(grid, "%s", cell->str);
        }
    }
}

static void show_tables(TvReport *report, json_t *tables)
{
    EACH_MEMBER(at, tables)
    {
        if (json_array_size(json_object_get(json_object_iter_value(at), "rows")) == 0)
            continue;
        tv_report_text(report, "%s then holds:", json_object_iter_key(at));
        show_rows(report, json_object_iter_value(at));
    }
}

static void tell_step(TvReport *report, json_t *step)
{
    g_auto(GStrv) lines = g_strsplit(narrate(step), "\n", -1);
    for (GStrv line = lines; *line != NULL; line++)
        tv_report_text(report, "%s", *line);
    if (tv_member_text(step, "violation") == NULL)
        return;
    if (json_is_object(json_object_get(step, "result")))
        show_rows(report, json_object_get(step, "result"));
    else
        show_tables(report, json_object_get(step, "tables"));
}

static void tell_counterexamples(TvReport *report, json_t *findings, bool is_search)
{
    EACH_MEMBER(at, findings)
    {
        const json_t *finding = json_object_iter_value(at);
        const json_t *trace = json_object_get(finding, "trace");
        int changes = integer_in(finding, "changes");
        if (json_array_size(trace) == 0)
            continue;
        if (is_search)
            tv_report_heading(report, "Found, with %d change%s", changes, plural(changes));
        else
            tv_report_heading(report, "Counterexample to %s, with %d change%s",
                              json_object_iter_key(at), changes, plural(changes));
        for (size_t i = 0; i < json_array_size(trace); i++)
            tell_step(report, json_array_get(trace, i));
        if (tv_member_text(finding, "reproduce") != NULL)
            tv_report_text(report, "To see it in a real load, run: sh %s",
                           tv_member_text(finding, "reproduce"));
    }
}

static void show_domains(TvReport *report, json_t *tables)
{
    tv_report_heading(report, "Values tried");
    TvGrid *grid = tv_report_table(report, "table", "column", "values", NULL);
    EACH_MEMBER(table, tables)
    {
        json_t *columns = json_object_iter_value(table);
        EACH_MEMBER(column, columns)
        {
            const json_t *values = json_object_iter_value(column);
            g_autoptr(GString) cell = g_string_new(NULL);
            for (size_t i = 0; i < json_array_size(values); i++)
                append_value(g_string_append(cell, i > 0 ? ", " : ""), json_array_get(values, i));
            tv_grid_add(grid, "%s",
                        column == json_object_iter(columns) ? json_object_iter_key(table) : "");
            tv_grid_add(grid, "%s", json_object_iter_key(column));
            tv_grid_add(grid, "%s", cell->str);
        }
    }
}

static void add_rows(TvGrid *grid, const json_t *list, const char *const *members)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        tv_grid_add_members(grid, json_array_get(list, i), members);
}

static void add_verdicts(TvGrid *grid, json_t *findings)
{
    EACH_MEMBER(at, findings)
    {
        const json_t *finding = json_object_iter_value(at);
        int changes = integer_in(finding, "changes");
        tv_grid_add(grid, "%s", json_object_iter_key(at));
        if (g_str_equal(tv_member_text(finding, "verdict"), "incomplete") && changes > 0)
            tv_grid_add(grid, "incomplete past %d change%s", changes, plural(changes));
        else
            tv_grid_add(grid, "%s", tv_member_text(finding, "verdict"));
        tv_grid_add(grid, "%s",
                    tv_member_text(finding, "meaning") ? tv_member_text(finding, "meaning")
                                                       : "your assertion");
    }
}

static void show_coverage(TvReport *report, const json_t *result)
{
    tv_report_heading(report, "One whole run, with a plain row in each source table");
    add_rows(tv_report_table(report, "task", ">rows taken", NULL),
             json_object_get(json_array_get(json_object_get(result, "run"), 0), "tasks"),
             TV_KEYS("name", "rows"));
    tv_report_heading(report, "Histories explored");
    add_rows(tv_report_table(report, "part", ">histories", ">states", NULL),
             json_object_get(result, "parts"), TV_KEYS("name", "histories", "states"));
    tv_report_heading(report, "Rows sent to quarantine");
    add_rows(tv_report_table(report, "table", "reason", "of", ">times", NULL),
             json_object_get(result, "quarantined"),
             TV_KEYS("table", "reason", "subject", "count"));
    tv_report_heading(report, "Properties");
    TvGrid *grid = tv_report_table(report, "property", "verdict", "meaning", NULL);
    add_verdicts(grid, json_object_get(result, "properties"));
    add_verdicts(grid, json_object_get(result, "assertions"));
}

/* The most changes with which all of them are known to hold, if that is below `most`. */
static int changes_covered(json_t *findings, int most)
{
    EACH_MEMBER(at, findings)
    {
        const json_t *finding = json_object_iter_value(at);
        if (g_str_equal(tv_member_text(finding, "verdict"), "incomplete"))
            most = MIN(most, integer_in(finding, "changes"));
    }
    return most;
}

static void tell_limit(TvReport *report, const json_t *result, const char *limit)
{
    int covered = changes_covered(json_object_get(result, "properties"), INT_MAX);
    covered = changes_covered(json_object_get(result, "assertions"), covered);
    tv_report_text(report, "The search ran out of %s: narrow the scope, or raise %s.", limit,
                   g_str_equal(limit, "time") ? "--seconds" : "--memory");
    if (covered > 0 && covered < INT_MAX)
        tv_report_text(report, "It had finished the histories of up to %d change%s.", covered,
                       plural(covered));
}

static void tell_what_was_left_out(TvReport *report, const json_t *result)
{
    const json_t *scope = json_object_get(result, "scope");
    int changes = integer_in(scope, "changes");
    int cells = integer_in(scope, "cells");
    if (json_is_true(json_object_get(result, "narrowed_by_cells")))
        tv_report_text(
            report,
            "Not ruled out: a history that alters over %d cell%s in %d change%s (one more cell for "
            "each change fewer). Raise --cells to try those.",
            cells, plural(cells), changes, plural(changes));
    if (json_is_true(json_object_get(result, "reduced")) &&
        json_object_size(json_object_get(result, "properties")) > 0)
        tv_report_text(report,
                       "Not ruled out for the built-in properties: unrelated fields that change "
                       "together. --unreduced tries those.");
}

static void conclude(TvReport *report, const json_t *result, bool is_search)
{
    const json_t *scope = json_object_get(result, "scope");
    const char *verdict = tv_member_text(result, "verdict");
    g_autofree char *states =
        tv_text_count((uint64_t)json_integer_value(json_object_get(result, "states")));
    if (is_search && !g_str_equal(verdict, "incomplete"))
        verdict = g_str_equal(verdict, "holds") ? "not found" : "found";
    tv_report_heading(report, "Verdict: %s%s", verdict,
                      report->found_fault ? "" : ", within the scope");
    tv_report_text(
        report, "%s states, within --keys %d --values %d --loads %d --changes %d --cells %d.",
        states, integer_in(scope, "keys"), integer_in(scope, "values"), integer_in(scope, "loads"),
        integer_in(scope, "changes"), integer_in(scope, "cells"));
    const char *limit = tv_member_text(result, "limit");
    if (limit != NULL)
        tell_limit(report, result, limit);
    else if (!report->found_fault)
        tell_what_was_left_out(report, result);
}

void tv_check_report(TvReport *report, bool is_search)
{
    const json_t *result = report->result;
    narrate(json_array_get(json_object_get(result, "run"), 0));
    show_domains(report, json_object_get(result, "domains"));
    if (!is_search)
        show_coverage(report, result);
    tell_counterexamples(report, json_object_get(result, "properties"), false);
    tell_counterexamples(report, json_object_get(result, "assertions"), is_search);
    conclude(report, result, is_search);
}
