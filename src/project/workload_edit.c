#include "project/workload_edit.h"

#include "project/edit.h"
#include "project/workload_spec.h"
#include "sql/script.h"

#define NEW_FILE "queries.sql"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_sql_file(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ".sql");
}

static GString *read_file(const char *path, GError **error)
{
    g_autofree char *text = tv_workload_read_text(path, error);
    return text != NULL ? g_string_new(text) : NULL;
}

static const TvQuery *find_query(const TvWorkload *workload, const char *name)
{
    for (unsigned i = 0; workload != NULL && i < workload->queries->len; i++)
        if (g_str_equal(((const TvQuery *)workload->queries->pdata[i])->name, name))
            return workload->queries->pdata[i];
    return NULL;
}

/* The statement is read where it will stand, after the file's own dialect and names. */
static bool check_added(const char *before, const char *after, const char *path,
                        const TvCatalog *catalog, GError **error)
{
    TvDialect dialect = ((const TvSource *)catalog->sources->pdata[0])->dialect;
    g_autoptr(TvWorkload) old = tv_workload_new();
    g_autoptr(TvWorkload) longer = tv_workload_new();
    tv_workload_add_text(old, before, path, dialect, catalog);
    tv_workload_add_text(longer, after, path, dialect, catalog);
    if (longer->queries->len != old->queries->len + 1)
        return tv_fail(error, TV_ERROR_INPUT, "give one SELECT, INSERT, UPDATE or DELETE");
    const TvQuery *query = longer->queries->pdata[old->queries->len];
    if (query->problem != NULL)
        g_propagate_error(error, g_error_copy(query->problem));
    return query->problem == NULL;
}

/* On a line of its own where a comment could swallow it. */
static void end_statement(GString *text)
{
    const char *line = strrchr(text->str, '\n');
    bool has_comment = strstr(line != NULL ? line : text->str, "--") != NULL;
    if (text->len > 0 && (has_comment || !g_str_has_suffix(text->str, ";")))
        g_string_append(text, has_comment ? "\n;" : ";");
}

static char *with_statement(const char *before, const char *name, const char *sql)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(before));
    g_autofree char *statement = g_strstrip(g_strdup(sql));
    GString *text = g_string_new(trimmed);
    end_statement(text);
    g_string_append(text, text->len > 0 ? "\n\n" : "");
    if (*name != '\0')
        g_string_append_printf(text, "-- name: %s\n", name);
    end_statement(g_string_append(text, statement));
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static bool name_new_file(const TvProject *project, bool is_first, GError **error)
{
    g_autoptr(json_t) file = json_string(NEW_FILE);
    g_autoptr(GString) text = tv_project_read_text(project->path, error);
    g_autofree char *edited = text == NULL
                                  ? NULL
                                  : (is_first ? tv_project_edit_text : tv_project_append_text)(
                                        text->str, project->path, TV_KEYS("workload"), file, error);
    return edited != NULL && tv_project_save(project->path, edited, error);
}

bool tv_workload_append(const TvProject *project, const TvCatalog *catalog, const char *name,
                        const char *sql, GError **error)
{
    g_autoptr(GArray) files = tv_words_new();
    g_autoptr(TvWorkload) workload = tv_project_workload(project, NULL, catalog, NULL);
    if (strpbrk(name, "\r\n") != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "a query's name must be one line");
    if (find_query(workload, name) != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "the workload already has a query \"%s\"", name);
    if (!tv_yaml_words(tv_project_section(project, "workload"), files, error))
        return false;
    const char *last = files->len > 0 ? g_array_index(files, TvWord, files->len - 1).text : NULL;
    bool is_new = last == NULL || !is_sql_file(last);
    g_autofree char *path = tv_project_path(project, is_new ? NEW_FILE : last);
    if (is_new && g_file_test(path, G_FILE_TEST_EXISTS)) {
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" exists, but is not the project's", path);
        return tv_error_hint(error, "name it under \"workload\" in the project file, or move it");
    }
    g_autoptr(GString) before = is_new ? g_string_new(NULL) : read_file(path, error);
    g_autofree char *after = before != NULL ? with_statement(before->str, name, sql) : NULL;
    return after != NULL && check_added(before->str, after, path, catalog, error) &&
           tv_project_replace_file(path, after, error) &&
           (!is_new || name_new_file(project, last == NULL, error));
}

static const char *text_at(const char *text, TvPosition at)
{
    for (unsigned line = 1; line < at.line; line++)
        text += strcspn(text, "\n") + 1;
    return g_utf8_offset_to_pointer(text, at.column - 1);
}

/* Where the statement's weight is written, or NULL. */
static const char *find_weight(const char *text, const TvQuery *query, size_t *length)
{
    g_autoptr(GArray) statements = tv_script_split(text, query->at.file, query->dialect);
    for (unsigned i = 0; i < statements->len; i++) {
        const TvScriptStatement *statement = &g_array_index(statements, TvScriptStatement, i);
        const char *weight = tv_script_setting(statement, "weight");
        if (statement->at.line != query->at.line || statement->at.column != query->at.column)
            continue;
        for (unsigned j = 0; weight != NULL && j < statement->comments->len; j++) {
            TvWord comment = g_array_index(statement->comments, TvWord, j);
            *length = strlen(weight);
            if (weight + *length == comment.text + strlen(comment.text))
                return strstr(text_at(text, comment.at), weight);
        }
    }
    return NULL;
}

bool tv_workload_set_weight(const TvProject *project, const TvCatalog *catalog, const char *name,
                            double weight, GError **error)
{
    g_autoptr(TvWorkload) workload = tv_project_workload(project, NULL, catalog, error);
    const TvQuery *query = find_query(workload, name);
    if (query == NULL)
        return workload && tv_fail(error, TV_ERROR_INPUT, "the workload has no query \"%s\"", name);
    if (!is_sql_file(query->at.file))
        return tv_fail_at(error, query->at, "a weight can be saved only in a .sql file");
    g_autoptr(GString) text = read_file(query->at.file, error);
    if (text == NULL)
        return false;
    const char *script =
        text->str + (g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.15g", weight);
    size_t length = 0;
    const char *old = find_weight(script, query, &length);
    g_autofree char *written = old ? g_strdup(number) : g_strdup_printf("-- weight: %s\n", number);
    gssize at = (old != NULL ? old : text_at(script, query->at)) - text->str;
    g_string_insert(g_string_erase(text, at, old != NULL ? (gssize)length : 0), at, written);
    return tv_project_replace_file(query->at.file, text->str, error);
}
