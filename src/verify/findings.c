#include "verify/findings.h"

#include "base/text.h"
#include "format/report_value.h"

enum { MOST_LINES = 20, MOST_QUOTED_CHARACTERS = 60 };

static const char *const kind_names[] = {
    [TV_DIFFERENCE_CHANGED] = "changed", [TV_DIFFERENCE_MISSING] = "missing",
    [TV_DIFFERENCE_EXTRA] = "extra",     [TV_DIFFERENCE_DOUBLED] = "doubled",
    [TV_DIFFERENCE_ORDER] = "order",     [TV_DIFFERENCE_MALFORMED] = "malformed",
};

static int find_slot(const TvNode *node, unsigned column)
{
    for (size_t slot = 0; slot < node->reads.count; slot++)
        if (node->reads.columns[slot].column == column && !node->reads.columns[slot].compare_as)
            return (int)slot;
    return -1;
}

/* By the source's names. `columns` is the key, or empty for all that were read. */
static json_t *show_columns(TvCopy *row, TvColumns columns)
{
    const TvNode *node = row->node;
    json_t *shown = json_object();
    for (unsigned i = 0; i < (columns.count ? columns.count : node->table->column_count); i++) {
        unsigned column = columns.count ? columns.at[i] : i;
        int slot = find_slot(node, column);
        if (slot >= 0)
            json_object_set_new(shown, node->table->columns[column].name,
                                tv_value_to_json(&tv_copy_values(row)[slot]));
    }
    return shown;
}

static json_t *show_item(const TvItem *item)
{
    return item != NULL ? tv_item_to_json(item) : json_null();
}

/* A table with no key has only its whole row to go by. */
static json_t *show_key(const TvDifference *difference)
{
    if (difference->row == NULL)
        return show_item(difference->key);
    TvColumns key = difference->row->node->table->key;
    if (key.count == 1 && find_slot(difference->row->node, key.at[0]) >= 0)
        return tv_value_to_json(
            &tv_copy_values(difference->row)[find_slot(difference->row->node, key.at[0])]);
    return show_columns(difference->row, key);
}

static void append_quoted(GString *text, const json_t *json, const TvItem *typed)
{
    g_autofree char *dumped = tv_json_dump(json, false);
    if (g_utf8_strlen(dumped, -1) > MOST_QUOTED_CHARACTERS)
        memcpy(g_utf8_offset_to_pointer(dumped, MOST_QUOTED_CHARACTERS - 3), "...", sizeof "...");
    g_string_append(text, dumped);
    if (typed != NULL && typed->type != TV_ITEM_NULL)
        g_string_append_printf(text, " (%s)", tv_item_type_name(typed->type));
}

static void append_values(GString *text, const TvDifference *difference, const json_t *found)
{
    bool by_type = strcmp(tv_item_type_name(difference->source->type),
                          tv_item_type_name(difference->target->type)) != 0;
    g_string_append(text, "the source has ");
    append_quoted(text, json_object_get(found, "source"), by_type ? difference->source : NULL);
    g_string_append(text, ", the target has ");
    append_quoted(text, json_object_get(found, "target"), by_type ? difference->target : NULL);
}

static void append_words(GString *text, const TvDifference *difference, const json_t *found)
{
    static const char *const words[] = {
        [TV_DIFFERENCE_MISSING] = "missing from the target",
        [TV_DIFFERENCE_EXTRA] = "the source does not have it there",
        [TV_DIFFERENCE_DOUBLED] = "in the target more than once",
        [TV_DIFFERENCE_ORDER] = "out of order in its array",
        [TV_DIFFERENCE_MALFORMED] = "malformed",
    };
    if (difference->remark == NULL && difference->kind == TV_DIFFERENCE_CHANGED)
        append_values(text, difference, found);
    else
        g_string_append(text, difference->remark ? difference->remark : words[difference->kind]);
}

/* orderlines 7, quantity: the source has 2, the target has 3 (in orders 1) */
static json_t *write_message(const TvFindings *findings, const TvDifference *difference,
                             const json_t *found)
{
    g_autoptr(GString) text = g_string_new(json_string_value(json_object_get(found, "table")));
    if (difference->row != NULL || difference->key != NULL)
        append_quoted(g_string_append_c(text, ' '), json_object_get(found, "key"), NULL);
    if (difference->column != NULL)
        g_string_append_printf(text, ", %s", difference->column);
    append_words(g_string_append(text, ": "), difference, found);
    if (difference->node->parent != NULL && findings->document != NULL) {
        g_string_append_printf(text, " (in %s ", findings->collection->name);
        append_quoted(text, json_object_get(found, "document"), NULL);
        g_string_append_c(text, ')');
    } else if (strcmp(findings->collection->name, difference->node->table->name) != 0) {
        g_string_append_printf(text, " (in %s)", findings->collection->name);
    }
    return tv_json_text(text->str);
}

/* A field that only one side has is missing or extra, not changed. */
static TvDifferenceKind refine_kind(const TvDifference *difference)
{
    if (difference->kind != TV_DIFFERENCE_CHANGED || difference->remark != NULL)
        return difference->kind;
    if (difference->target->type == TV_ITEM_ABSENT)
        return TV_DIFFERENCE_MISSING;
    return difference->source->type == TV_ITEM_ABSENT ? TV_DIFFERENCE_EXTRA : difference->kind;
}

void tv_findings_add(TvFindings *findings, TvDifference difference)
{
    TvVerdict *verdict = findings->verdict;
    verdict->equal = false;
    if (json_array_size(verdict->differences) == TV_MOST_DIFFERENCES) {
        verdict->more = true;
        return;
    }
    difference.kind = refine_kind(&difference);
    bool shows_row =
        difference.kind == TV_DIFFERENCE_MISSING && !difference.source && difference.row;
    g_autofree char *table =
        tv_catalog_table_name(findings->layout->catalog, difference.node->table);
    json_t *found = json_pack(
        "{so so so so so ss so so}", "table", tv_json_text(table), "key", show_key(&difference),
        "column", tv_json_text(difference.column), "source",
        shows_row ? show_columns(difference.row, (TvColumns){0}) : show_item(difference.source),
        "target", show_item(difference.target), "kind", kind_names[difference.kind], "collection",
        tv_json_text(findings->collection->name), "document", show_item(findings->document));
    json_object_set_new(found, "message", write_message(findings, &difference, found));
    json_array_append_new(verdict->differences, found);
}

void tv_verdict_clear(TvVerdict *verdict)
{
    json_decref(verdict->differences);
    json_decref(verdict->collections);
    *verdict = (TvVerdict){0};
}

static uint64_t total(json_t *collections, const char *member)
{
    uint64_t sum = 0;
    for (void *at = json_object_iter(collections); at; at = json_object_iter_next(collections, at))
        sum += (uint64_t)json_integer_value(json_object_get(json_object_iter_value(at), member));
    return sum;
}

static void report_equal(const TvVerdict *verdict, TvReport *report)
{
    g_autofree char *rows = tv_text_count(total(verdict->collections, "rows"));
    g_autofree char *documents = tv_text_count(total(verdict->collections, "documents"));
    tv_report_text(
        report,
        "Verified: the target equals the source (documents: %s; rows, with their copies: %s).",
        documents, rows);
}

void tv_verdict_report(const TvVerdict *verdict, TvReport *report)
{
    tv_report_set(report, "equal", json_boolean(verdict->equal));
    tv_report_set(report, "differences", json_incref(verdict->differences));
    tv_report_set(report, "more", json_boolean(verdict->more));
    tv_report_set(report, "verified", json_incref(verdict->collections));
    if (verdict->equal) {
        report_equal(verdict, report);
        return;
    }
    report->found_fault = true;
    report->is_summary = false;
    tv_report_heading(report, "The target differs from the source");
    size_t count = json_array_size(verdict->differences);
    for (size_t i = 0; i < MIN(count, MOST_LINES); i++) {
        const json_t *message = json_object_get(json_array_get(verdict->differences, i), "message");
        tv_report_text(report, "  %s", json_string_value(message));
    }
    if (count > MOST_LINES || verdict->more)
        tv_report_text(report, "There are more; --json names up to %d.", TV_MOST_DIFFERENCES);
}
