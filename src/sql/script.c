#include "sql/script.h"

#include "model/tree.h"
#include "sql/lexer.h"

static void clear_statement(void *data)
{
    TvScriptStatement *statement = data;
    g_free(statement->text);
    g_array_unref(statement->comments);
}

static const char *setting_in(const char *comment, const char *key)
{
    size_t length = strlen(key);
    if (g_ascii_strncasecmp(comment, key, length) != 0)
        return NULL;
    const char *rest = comment + length + strspn(comment + length, " \t");
    return *rest == ':' ? rest + 1 + strspn(rest + 1, " \t") : NULL;
}

const char *tv_script_setting(const TvScriptStatement *statement, const char *key)
{
    for (unsigned i = statement->comments->len; i > 0; i--) {
        const char *value = setting_in(g_array_index(statement->comments, TvWord, i - 1).text, key);
        if (value != NULL)
            return value;
    }
    return NULL;
}

static void add_comment(GArray *comments, const TvToken *token, TvLexer *lexer)
{
    size_t before = *token->start == '#' ? 1 : 2;
    size_t after = *token->start == '/' ? 2 : 0;
    g_autofree char *text = g_strndup(token->start + before, token->length - before - after);
    tv_blanks_to_spaces(text);
    tv_words_add(comments, g_strstrip(text), token->at);
    const char *dialect = setting_in(text, "dialect");
    if (dialect != NULL)
        tv_dialect_parse(dialect, &lexer->dialect, NULL);
}

GArray *tv_script_split(const char *text, const char *file, TvDialect dialect)
{
    GArray *statements = g_array_new(FALSE, FALSE, sizeof(TvScriptStatement));
    g_array_set_clear_func(statements, clear_statement);
    TvLexer lexer = {.next = text, .at = {g_intern_string(file), 1, 1}, .dialect = dialect};
    GArray *comments = tv_words_new();
    TvToken first = {0};
    const char *end = NULL;
    for (bool more = true; more;) {
        TvToken token = tv_lexer_next(&lexer);
        more = token.kind != TV_TOKEN_END;
        if (token.kind == TV_TOKEN_COMMENT) {
            bool trails = first.start == NULL && statements->len > 0 && *token.start != '/' &&
                          token.at.line == lexer.last.at.line;
            add_comment(
                trails ? g_array_index(statements, TvScriptStatement, statements->len - 1).comments
                       : comments,
                &token, &lexer);
        } else if (more && !tv_token_is(&token, ";")) {
            first = first.start ? first : token;
            end = token.start + token.length;
        } else if (first.start != NULL) {
            TvScriptStatement statement = {g_strndup(first.start, (size_t)(end - first.start)),
                                           first.at, comments};
            g_array_append_val(statements, statement);
            comments = tv_words_new();
            first.start = NULL;
        }
    }
    g_array_unref(comments);
    return statements;
}
