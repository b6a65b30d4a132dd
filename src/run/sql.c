/* transvase sql: one query over the project's sources and datasets. */
#include "run/rows_report.h"
#include "run/session.h"
#include "transform/query.h"

static bool check_has_query(const TvCall *call, GError **error)
{
    const char *last = tv_call_argument(call, call->arguments->len - 1);
    if (!g_regex_match_simple("^(\\w[\\w+]*://|odbc:)", last, 0, 0) &&
        !g_file_test(last, G_FILE_TEST_EXISTS))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the last argument is a place, not a query");
    return tv_error_hint(error,
                         "write the query itself, last: transvase sql SOURCE \"SELECT ...\"");
}

static TvReport *sql(const TvCall *call, GError **error)
{
    bool has_source = call->arguments->len == 2;
    int64_t limit = INT64_MAX;
    if (!check_has_query(call, error) ||
        !tv_call_integer(call, "limit", 0, INT64_MAX, &limit, error))
        return NULL;
    g_autoptr(TvSession) session =
        tv_session_start(call, has_source ? tv_call_argument(call, 0) : NULL, error);
    if (session == NULL)
        return NULL;
    TvSqlQuery query = {tv_call_argument(call, has_source), .catalog = session->catalog,
                        .context = session->context,
                        .most_rows = limit < INT64_MAX ? (uint64_t)limit + 1 : 0};
    g_auto(TvResult) result = {0};
    g_autoptr(TvReport) report = tv_report_new();
    if (!tv_sql_query_run(&query, &result, error) ||
        !tv_report_rows(report, report->result, &result, (uint64_t)limit, call, error))
        return NULL;
    return g_steal_pointer(&report);
}

static const TvOption options[] = {
    {"limit", "N", "show only the first N rows"},
    {0},
};

const TvCommand tv_sql_command = {
    .name = "sql",
    .summary = "query the project's sources and datasets",
    .usage = "[SOURCE] QUERY",
    .description =
        "A query on one database runs there, in its dialect. Any other is written as for\n"
        "PostgreSQL, and runs in Transvase itself, with exact decimals. It can only read.",
    .example = "transvase sql \"SELECT count(*) FROM shop.orders\"\n"
               "transvase sql exports/ \"SELECT city, sum(total) FROM orders GROUP BY city\"",
    .least_arguments = 1,
    .most_arguments = 2,
    .options = options,
    .reads_sources = true,
    .run = sql,
};
