#include "warehouse/audit.h"

#include "format/report_value.h"
#include "model/value_text.h"
#include "warehouse/schema.h"

#include <inttypes.h>

enum { SHOWN_BREAKING_ROWS = 10 };

static const char *const totals[] = {"read", "unchanged", "loaded", "quarantined", "discarded"};

/* Text, times and integers can be read back from the result. */
static json_t *to_json(const TvValue *value)
{
    if (value->kind == TV_INTEGER)
        return json_integer(value->integer);
    if (value->kind != TV_TEXT && !tv_kind_is_moment(value->kind))
        return tv_value_to_json(value);
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, value);
    return json_stringn(tv_buffer_text(&text), text.length);
}

static bool visit_rows(TvDatabase *database, const char *sql, const TvValue *parameters,
                       size_t count, TvObjectVisitor visit, void *data, GError **error)
{
    g_auto(TvResult) result = {0};
    if (!tv_database_query(database, sql, parameters, count, NULL, &result, error))
        return false;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_context_check(database->context, error) ||
            !tv_stream_next(result.rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            g_autoptr(json_t) row = json_object();
            for (size_t j = 0; j < batch.width; j++)
                json_object_set_new(row, result.shape->columns[j].name,
                                    to_json(&tv_batch_row(&batch, i)[j]));
            visit(row, data);
        }
    }
    return true;
}

static void append_row(json_t *row, void *rows)
{
    json_array_append(rows, row);
}

/* The rows of a query, as objects. */
static json_t *select_rows(TvDatabase *database, const char *sql, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    return visit_rows(database, sql, NULL, 0, append_row, rows, error) ? g_steal_pointer(&rows)
                                                                       : NULL;
}

static int64_t count_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static void add_count(json_t *object, const char *name, uint64_t count)
{
    json_object_set_new(object, name, tv_json_count((uint64_t)count_in(object, name) + count));
}

static void add_feed_counts(json_t *object, TvFeedCounts counts)
{
    uint64_t values[] = {counts.read + counts.retried, counts.unchanged, counts.loaded,
                         counts.quarantined, counts.discarded};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        add_count(object, totals[i], values[i]);
    add_count(object, "newly_quarantined", counts.newly_quarantined);
}

static json_t *count_star(const TvEtlRun *run, const TvStar *star, json_t *load)
{
    json_t *table = json_object();
    json_t *feeds = json_object();
    add_count(table, "inserted", run->stars[star->number].inserted);
    add_count(table, "updated", run->stars[star->number].updated);
    add_count(table, "retired", run->stars[star->number].retired);
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        json_t *own = json_object();
        add_feed_counts(own, run->feeds[feed->number]);
        add_feed_counts(table, run->feeds[feed->number]);
        add_feed_counts(load, run->feeds[feed->number]);
        json_object_set_new(feeds, feed->name, own);
    }
    json_object_set_new(table, "feeds", feeds);
    return table;
}

json_t *tv_audit_record(TvDatabase *database, const TvEtlRun *run, GError **error)
{
    int64_t last = 0;
    if (!tv_database_query_integer(database, "SELECT max(load_number) FROM " TV_LOADS_TABLE, NULL,
                                   0, &last, error))
        return NULL;
    TvValue at = tv_scalar(TV_TIMESTAMP, run->at);
    g_autoptr(json_t) load = json_pack("{sI so}", "load", (json_int_t)last + 1, "at", to_json(&at));
    json_t *tables = json_object();
    for (unsigned i = 0; i < run->etl->stars->len; i++) {
        const TvStar *star = run->etl->stars->pdata[i];
        json_object_set_new(tables, star->table->shape->name, count_star(run, star, load));
    }
    json_object_set_new(load, "tables", tables);
    g_autofree char *detail = tv_json_dump(load, false);
    TvValue row[G_N_ELEMENTS(totals) + 3] = {tv_integer(last + 1), at};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        row[2 + i] = tv_integer(count_in(load, totals[i]));
    row[G_N_ELEMENTS(row) - 1] = tv_text(detail);
    return tv_database_execute(database,
                               "INSERT INTO " TV_LOADS_TABLE " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                               row, G_N_ELEMENTS(row), error)
               ? g_steal_pointer(&load)
               : NULL;
}

json_t *tv_audit_loads(TvDatabase *database, GError **error)
{
    g_autoptr(json_t) rows =
        select_rows(database, "SELECT detail FROM " TV_LOADS_TABLE " ORDER BY load_number", error);
    g_autoptr(json_t) loads = rows != NULL ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *detail = json_string_value(json_object_get(json_array_get(rows, i), "detail"));
        if (json_array_append_new(loads, json_loads(detail, 0, NULL)) == 0)
            continue;
        tv_fail(error, TV_ERROR_INPUT, "table \"" TV_LOADS_TABLE "\" in %s is damaged",
                database->shown);
        return NULL;
    }
    return g_steal_pointer(&loads);
}

json_t *tv_audit_assertions(TvDatabase *database, const TvWarehouseSpec *spec, GError **error)
{
    g_autoptr(json_t) broken = json_object();
    for (unsigned i = 0; i < spec->assertions->len; i++) {
        const TvPair *assertion = &g_array_index(spec->assertions, TvPair, i);
        g_autofree char *query = g_strchomp(g_strdup(assertion->value.text));
        if (g_str_has_suffix(query, ";"))
            query[strlen(query) - 1] = '\0';
        /* As a subquery, it can only read. */
        g_autofree char *sql =
            g_strdup_printf("SELECT * FROM (%s\n) AS broken LIMIT %d", query, SHOWN_BREAKING_ROWS);
        g_autoptr(json_t) rows = select_rows(database, sql, error);
        if (rows == NULL) {
            tv_error_prefix(error, "in assertion \"%s\"", assertion->name.text);
            tv_error_locate(error, assertion->value.at);
            return NULL;
        }
        if (json_array_size(rows) > 0)
            json_object_set(broken, assertion->name.text, rows);
    }
    return g_steal_pointer(&broken);
}

/* A star that no load has met has no table. */
static bool visit_quarantine(TvDatabase *database, const TvStarSpec *star, const char *clauses,
                             const TvValue *parameters, size_t count, TvObjectVisitor visit,
                             void *data, GError **error)
{
    g_autofree char *name = tv_star_quarantine_name(star);
    g_autofree char *sql =
        g_strdup_printf("SELECT * FROM %s %s", tv_database_quote(database, name), clauses);
    g_autoptr(TvTable) shape = NULL;
    return tv_database_describe(database, name, &shape, error) &&
           (shape == NULL || visit_rows(database, sql, parameters, count, visit, data, error));
}

bool tv_audit_quarantine(TvDatabase *database, const TvStarSpec *star, int64_t limit,
                         TvObjectVisitor visit, void *data, GError **error)
{
    /* By the bare column, SQLite would fetch every row through the key's index. */
    g_autofree char *clauses = g_strdup_printf(
        "ORDER BY lower(feed), length(source_key), source_key, row_hash LIMIT %" PRId64, limit);
    return visit_quarantine(database, star, clauses, NULL, 0, visit, data, error);
}

json_t *tv_audit_find_quarantined(TvDatabase *database, const TvStarSpec *star, TvValue key,
                                  TvValue hash, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    return visit_quarantine(database, star, "WHERE source_key = ? OR row_hash = ?",
                            (TvValue[]){key, hash}, 2, append_row, rows, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

bool tv_audit_discard(TvDatabase *database, const TvStarSpec *star, const json_t *row,
                      GError **error)
{
    g_autofree char *name = tv_star_quarantine_name(star);
    g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE feed = ? AND row_hash = ?",
                                           tv_database_quote(database, name));
    const char *feed = json_string_value(json_object_get(row, "feed"));
    TvValue values[] = {tv_text(star->name.text), tv_text(feed != NULL ? feed : ""),
                        tv_integer(count_in(row, "row_hash"))};
    return tv_database_execute(database, sql, values + 1, 2, error) &&
           tv_database_execute(database, "INSERT INTO " TV_DISCARDS_TABLE " VALUES (?, ?, ?)",
                               values, 3, error);
}

bool tv_audit_read_discards(TvDatabase *database, TvEtlRun *run, GError **error)
{
    g_autoptr(json_t) rows = select_rows(database, "SELECT * FROM " TV_DISCARDS_TABLE, error);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        for (unsigned j = 0; j < run->etl->feeds->len; j++) {
            const TvFeed *feed = run->etl->feeds->pdata[j];
            if (g_strcmp0(json_string_value(json_object_get(row, "name")), feed->star->name) == 0 &&
                g_strcmp0(json_string_value(json_object_get(row, "feed")), feed->name) == 0)
                run->state->put(run->state, feed->discarded, tv_integer(count_in(row, "row_hash")),
                                (TvValue[]){tv_null()});
        }
    }
    return rows != NULL;
}
