#include "sql/workload.h"

#include "format/csv_dialect.h"
#include "model/value_text.h"
#include "sql/lexer.h"
#include "sql/parameters.h"
#include "sql/script.h"

#include <errno.h>
#include <stdio.h>

#define ROWLESS_STATEMENTS                                                                         \
    "begin start commit end rollback savepoint release set reset use pragma show explain create "  \
    "alter drop comment grant revoke analyze vacuum discard deallocate lock unlock "               \
    "fetch move close listen unlisten notify checkpoint reindex refresh flush"

static void free_query(void *data)
{
    TvQuery *query = data;
    g_free(query->name);
    g_free(query->text);
    g_clear_pointer(&query->plan, tv_plan_free);
    g_clear_error(&query->problem);
    g_clear_pointer(&query->parameters, g_array_unref);
    g_free(query);
}

TvWorkload *tv_workload_new(void)
{
    TvWorkload *workload = g_new0(TvWorkload, 1);
    workload->queries = g_ptr_array_new_with_free_func(free_query);
    workload->names = g_hash_table_new(g_str_hash, g_str_equal);
    return workload;
}

void tv_workload_free(TvWorkload *workload)
{
    g_hash_table_unref(workload->names);
    g_ptr_array_unref(workload->queries);
    tv_arena_clear(&workload->arena);
    g_free(workload);
}

typedef struct {
    TvWorkload *workload;
    const TvCatalog *catalog;
    TvDialect dialect;
} Reader;

static char *claim_name(TvWorkload *workload, const char *written)
{
    g_autofree char *wanted = written != NULL && *written != '\0'
                                  ? g_utf8_make_valid(written, -1)
                                  : g_strdup_printf("q%u", workload->queries->len + 1);
    char *name = g_strdup(wanted);
    for (unsigned copy = 2; g_hash_table_contains(workload->names, name); copy++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", wanted, copy);
    }
    g_hash_table_add(workload->names, name);
    return name;
}

static bool read_weight(const char *text, double *weight, GError **error)
{
    if (text == NULL ||
        (tv_read_float(text, strlen(text), weight) && *weight >= 0 && *weight <= 1e18))
        return true;
    *weight = 1;
    return tv_fail(error, TV_ERROR_INPUT, "its weight must be a number from 0 up, not \"%s\"",
                   text);
}

static bool bind_query(const Reader *reader, TvQuery *query, const char *parameters, GError **error)
{
    g_autoptr(TvPlan) plan =
        tv_plan_new(query->text, query->at, query->dialect, reader->catalog, error);
    if (plan == NULL)
        return false;
    if (parameters != NULL) {
        query->parameters =
            tv_parameters_read(parameters, plan, reader->catalog, &reader->workload->arena, error);
        if (query->parameters == NULL)
            return false;
    }
    query->plan = g_steal_pointer(&plan);
    return true;
}

static void add_statement(Reader *reader, const TvScriptStatement *statement, const char *calls)
{
    g_autoptr(GError) problem = NULL;
    const char *dialect = tv_script_setting(statement, "dialect");
    if (dialect != NULL)
        tv_dialect_parse(dialect, &reader->dialect, &problem);
    TvToken first = tv_lexer_next(&(TvLexer){statement->text, .dialect = reader->dialect});
    if (problem == NULL && tv_token_is(&first, ROWLESS_STATEMENTS))
        return;
    TvQuery *query = g_new(TvQuery, 1);
    *query = (TvQuery){claim_name(reader->workload, tv_script_setting(statement, "name")),
                       g_strdup(statement->text), statement->at, reader->dialect, .weight = 1};
    g_ptr_array_add(reader->workload->queries, query);
    const char *weight = calls != NULL ? calls : tv_script_setting(statement, "weight");
    if (problem == NULL && read_weight(weight, &query->weight, &problem) &&
        bind_query(reader, query, tv_script_setting(statement, "params"), &problem))
        return;
    tv_error_locate(&problem, query->at);
    query->problem = g_steal_pointer(&problem);
}

/* `at` is where the text starts. */
static void add_script(Reader *reader, const char *text, TvPosition at, const char *calls)
{
    g_autoptr(GArray) statements = tv_script_split(text, at.file, reader->dialect);
    for (unsigned i = 0; i < statements->len; i++) {
        TvScriptStatement *statement = &g_array_index(statements, TvScriptStatement, i);
        statement->at.line += at.line - 1;
        add_statement(reader, statement, calls);
    }
}

static const char *cell_text(TvCsvRow row, size_t column, TvArena *arena)
{
    TvCsvField cell = tv_csv_unquote(tv_csv_trim(tv_csv_field(row, column)), '"', arena);
    return tv_arena_copy(arena, cell.bytes, cell.length);
}

static size_t find_column(TvCsvRow header, const char *name, TvArena *arena)
{
    size_t column = 0;
    while (column < header.width && g_ascii_strcasecmp(cell_text(header, column, arena), name) != 0)
        column++;
    return column;
}

static bool is_table_file(const char *file)
{
    return file != NULL && g_regex_match_simple("\\.[ct]sv$", file, G_REGEX_CASELESS, 0);
}

/* The row that names `query` and `calls`, or else the number of rows. Only a file that is sure to
 * be a table may have titles above it: in SQL such a row is a select list. */
static size_t find_header(const TvCsvSplit *split, char *text, bool is_table, TvArena *arena)
{
    enum { MOST_TITLE_ROWS = 20 };
    size_t rows = tv_csv_row_count(split);
    for (size_t i = 0; i < MIN(rows, is_table ? MOST_TITLE_ROWS : 1); i++) {
        TvCsvRow row = tv_csv_row(split, text, i);
        if (MAX(find_column(row, "query", arena), find_column(row, "calls", arena)) < row.width &&
            (is_table || strchr(cell_text(row, 0, arena), ' ') == NULL))
            return i;
    }
    return rows;
}

/* Calls are whole, so a mark before each three digits can only group thousands. */
static char *ungroup(const char *calls)
{
    char *count = g_utf8_make_valid(calls, -1);
    if (!g_regex_match_simple("^[0-9]{1,3}([,.'\\h][0-9]{3})+$", count, 0, 0))
        return count;
    char *out = count;
    for (const char *at = calls; *at != '\0'; at++)
        if (g_ascii_isdigit(*at))
            *out++ = *at;
    *out = '\0';
    return count;
}

/* Returns whether the text is an export with this separator. */
static bool add_export(Reader *reader, const char *text, TvPosition at, char separator)
{
    g_auto(TvArena) arena = {0};
    g_auto(TvBuffer) copy = {0};
    g_auto(TvCsvSplit) split = {0};
    tv_buffer_append_text(&copy, text);
    tv_buffer_append_byte(&copy, '\n');
    tv_csv_split_reset(&split, TV_CSV_AT_FIELD);
    tv_csv_split(&split, (TvCsvSyntax){separator, '"'}, copy.data, 0, copy.length);
    size_t first = find_header(&split, copy.data, is_table_file(at.file), &arena);
    if (first == tv_csv_row_count(&split))
        return false;
    TvCsvRow header = tv_csv_row(&split, copy.data, first);
    size_t query = find_column(header, "query", &arena);
    size_t calls = find_column(header, "calls", &arena);
    reader->dialect = TV_DIALECT_POSTGRESQL;
    const char *counted = copy.data;
    for (size_t i = first + 1; i < tv_csv_row_count(&split); i++) {
        TvCsvRow row = tv_csv_row(&split, copy.data, i);
        if (row.width <= query)
            continue;
        for (; counted < tv_csv_field(row, query).bytes; counted++)
            at.line += *counted == '\n';
        g_autofree char *count = ungroup(calls < row.width ? cell_text(row, calls, &arena) : "");
        add_script(reader, cell_text(row, query, &arena), at, count);
    }
    return true;
}

void tv_workload_add_text(TvWorkload *workload, const char *text, const char *file,
                          TvDialect dialect, const TvCatalog *catalog)
{
    Reader reader = {workload, catalog, dialect};
    TvPosition at = {g_intern_string(file), 1, 1};
    text += g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    for (const char *separator = ",;\t"; *separator != '\0'; separator++)
        if (add_export(&reader, text, at, *separator))
            return;
    add_script(&reader, text, at, NULL);
}

char *tv_workload_read_text(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    g_autofree char *text = g_malloc(TV_MOST_WORKLOAD_BYTES + 1);
    size_t length = file != NULL ? fread(text, 1, TV_MOST_WORKLOAD_BYTES + 1, file) : 0;
    int cause = file == NULL || ferror(file) ? errno : 0;
    if (file != NULL)
        (void)fclose(file);
    const char *fault = cause != 0                        ? g_strerror(cause)
                        : length > TV_MOST_WORKLOAD_BYTES ? "it is larger than 64 MiB"
                        : memchr(text, 0, length) != NULL ? "it is not UTF-8 text"
                                                          : NULL;
    if (fault == NULL)
        return g_strndup(text, length);
    tv_fail(error, TV_ERROR_INPUT, "cannot read the workload \"%s\": %s", path, fault);
    return NULL;
}

bool tv_workload_add_file(TvWorkload *workload, const char *path, const TvCatalog *catalog,
                          GError **error)
{
    g_autofree char *text = tv_workload_read_text(path, error);
    if (text == NULL)
        return false;
    const TvSource *source = catalog->sources->len > 0 ? catalog->sources->pdata[0] : NULL;
    tv_workload_add_text(workload, text, path,
                         source != NULL ? source->dialect : TV_DIALECT_POSTGRESQL, catalog);
    return true;
}

char *tv_query_describe_problem(const TvQuery *query)
{
    g_auto(GStrv) parts = tv_error_split(query->problem);
    bool has_hint = *parts[2] != '\0';
    return g_strdup_printf("%s: %s is left out: %s%s%s%s", parts[1], query->name, parts[0],
                           has_hint ? " (" : "", parts[2], has_hint ? ")" : "");
}
