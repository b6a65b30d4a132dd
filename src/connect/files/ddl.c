#include "connect/files/ddl.h"

#include "sql/lexer.h"

typedef struct {
    TvLexer lexer;
    TvToken token;
    GPtrArray *facts;
    const char *table;
    unsigned broken_line; /* of the first bracket or quote that is never closed */
} Reader;

static void advance(Reader *reader)
{
    do
        reader->token = tv_lexer_next(&reader->lexer);
    while (reader->token.kind == TV_TOKEN_COMMENT);
    if (reader->token.kind == TV_TOKEN_UNCLOSED && reader->broken_line == 0)
        reader->broken_line = reader->token.at.line;
}

static bool is_at(const Reader *reader, const char *words)
{
    return tv_token_is(&reader->token, words);
}

static bool take(Reader *reader, const char *words)
{
    bool found = is_at(reader, words);
    if (found)
        advance(reader);
    return found;
}

static bool at_statement_end(const Reader *reader)
{
    return reader->token.kind == TV_TOKEN_END || is_at(reader, ";");
}

static bool at_item_end(const Reader *reader)
{
    return at_statement_end(reader) || is_at(reader, ", )");
}

/* One token, or a bracket and all that it holds. */
static void skip(Reader *reader)
{
    unsigned line = reader->token.at.line;
    size_t depth = 0;
    do {
        depth += is_at(reader, "(");
        depth -= depth > 0 && is_at(reader, ")");
        advance(reader);
    } while (depth > 0 && !at_statement_end(reader));
    if (depth > 0 && reader->broken_line == 0)
        reader->broken_line = line;
}

static char *take_name(Reader *reader)
{
    TvToken token;
    do {
        token = reader->token;
        if (!at_item_end(reader))
            advance(reader);
    } while (take(reader, "."));
    g_auto(TvArena) arena = {0};
    return g_strdup(tv_token_text(&token, reader->lexer.dialect, &arena).bytes);
}

/* Reads "(a, b DESC)". False if an item is more than a whole column: lower(a), or MySQL's a(10). */
static bool take_names(Reader *reader, GPtrArray *names)
{
    bool whole = take(reader, "(");
    for (bool more = whole; more; more = take(reader, ",")) {
        if (!is_at(reader, "("))
            g_ptr_array_add(names, take_name(reader));
        for (; !at_item_end(reader); skip(reader))
            whole = whole && reader->token.kind != TV_TOKEN_SYMBOL;
    }
    return names->len > 0 && take(reader, ")") && whole;
}

static void free_fact(void *data)
{
    TvDdlFact *fact = data;
    g_free(fact->table);
    g_free(fact->type);
    g_free(fact->target);
    g_ptr_array_unref(fact->columns);
    g_ptr_array_unref(fact->target_columns);
    g_free(fact);
}

/* `column` may be NULL. */
static TvDdlFact *add_fact(Reader *reader, TvDdlKind kind, const char *column)
{
    TvDdlFact *fact = g_new(TvDdlFact, 1);
    *fact = (TvDdlFact){kind, reader->token.at.line, g_strdup(reader->table),
                        g_ptr_array_new_with_free_func(g_free),
                        .target_columns = g_ptr_array_new_with_free_func(g_free)};
    if (column != NULL)
        g_ptr_array_add(fact->columns, g_strdup(column));
    g_ptr_array_add(reader->facts, fact);
    return fact;
}

static void drop_last_fact(Reader *reader)
{
    g_ptr_array_remove_index(reader->facts, reader->facts->len - 1);
}

static void read_target(Reader *reader, TvDdlFact *link)
{
    link->target = take_name(reader);
    take_names(reader, link->target_columns);
}

static char *take_type(Reader *reader)
{
    GString *type = g_string_new(NULL);
    while (!at_item_end(reader) &&
           !is_at(reader, "not null primary unique references default check constraint collate "
                          "generated as auto_increment identity comment on charset zerofill") &&
           !(type->len > 0 && is_at(reader, "character"))) {
        const char *start = reader->token.start;
        bool bracket = is_at(reader, "(");
        const char *end = start + reader->token.length;
        skip(reader);
        if (type->len > 0 && !bracket)
            g_string_append_c(type, ' ');
        g_string_append_len(type, start, (bracket ? reader->token.start : end) - start);
        g_string_truncate(type, strlen(g_strchomp(type->str)));
    }
    return g_string_free(type, FALSE);
}

static void read_column(Reader *reader)
{
    g_autofree char *name = take_name(reader);
    TvDdlFact *column = add_fact(reader, TV_DDL_COLUMN, name);
    column->type = take_type(reader);
    while (!at_item_end(reader)) {
        if (take(reader, "not"))
            column->not_null |= take(reader, "null");
        else if (take(reader, "primary"))
            add_fact(reader, TV_DDL_PRIMARY_KEY, name);
        else if (take(reader, "unique"))
            add_fact(reader, TV_DDL_UNIQUE_KEY, name);
        else if (take(reader, "references"))
            read_target(reader, add_fact(reader, TV_DDL_LINK, name));
        else
            skip(reader);
    }
}

static void read_constraint(Reader *reader, TvDdlKind kind)
{
    TvDdlFact *fact = add_fact(reader, kind, NULL);
    while (!at_item_end(reader) && !is_at(reader, "("))
        advance(reader);
    bool whole = take_names(reader, fact->columns);
    if (kind == TV_DDL_LINK && whole && take(reader, "references"))
        read_target(reader, fact);
    else if (kind != TV_DDL_PRIMARY_KEY ? !whole || kind == TV_DDL_LINK : fact->columns->len == 0)
        drop_last_fact(reader);
}

/* MySQL's "KEY name (a)", as against a column that is called key: "key varchar(10)". */
static bool at_index(Reader reader)
{
    if (!take(&reader, "key index fulltext spatial exclude"))
        return false;
    while (!at_item_end(&reader) && !is_at(&reader, "( check references default as"))
        advance(&reader);
    return take(&reader, "(") && !g_ascii_isdigit(*reader.token.start) &&
           *reader.token.start != '\'';
}

static void read_item(Reader *reader)
{
    if (take(reader, "constraint") && !is_at(reader, "primary unique foreign check"))
        g_free(take_name(reader));
    if (take(reader, "primary"))
        read_constraint(reader, TV_DDL_PRIMARY_KEY);
    else if (take(reader, "unique"))
        read_constraint(reader, TV_DDL_UNIQUE_KEY);
    else if (take(reader, "foreign"))
        read_constraint(reader, TV_DDL_LINK);
    else if (!at_item_end(reader) && !is_at(reader, "check like") && !at_index(*reader))
        read_column(reader);
}

/* SQLite needs no comma between two constraints. */
static void read_items(Reader *reader)
{
    do {
        read_item(reader);
        while (!at_item_end(reader) && !is_at(reader, "constraint primary unique foreign"))
            skip(reader);
    } while (!at_item_end(reader));
}

static char *take_table_name(Reader *reader)
{
    while (take(reader, "if not exists only"))
        continue;
    return take_name(reader);
}

static void read_create_table(Reader *reader)
{
    unsigned line = reader->token.at.line;
    g_autofree char *table = take_table_name(reader);
    reader->table = table;
    if (!take(reader, "("))
        return;
    do
        read_items(reader);
    while (take(reader, ","));
    if (!take(reader, ")") && reader->broken_line == 0)
        reader->broken_line = line;
}

static void read_alter_table(Reader *reader)
{
    g_autofree char *table = take_table_name(reader);
    reader->table = table;
    while (!at_statement_end(reader) && !is_at(reader, "create alter")) {
        if (!take(reader, "add")) {
            skip(reader);
            continue;
        }
        while (take(reader, "column if not exists"))
            continue;
        if (!is_at(reader, "generated"))
            read_item(reader);
    }
}

static void read_unique_index(Reader *reader)
{
    while (!at_statement_end(reader) && !take(reader, "on"))
        advance(reader);
    g_autofree char *table = take_table_name(reader);
    reader->table = table;
    unsigned before = reader->facts->len;
    read_constraint(reader, TV_DDL_UNIQUE_KEY);
    while (!at_statement_end(reader) && !is_at(reader, "where create"))
        skip(reader);
    if (is_at(reader, "where") && reader->facts->len > before)
        drop_last_fact(reader);
}

/* The rows that follow pg_dump's COPY ... FROM stdin are not SQL. */
static void skip_copied_rows(Reader *reader)
{
    while (!at_statement_end(reader) && !is_at(reader, "stdin"))
        advance(reader);
    TvLexer *lexer = &reader->lexer;
    const char *end = is_at(reader, "stdin") ? strstr(lexer->next, "\n\\.") : NULL;
    for (; end != NULL && lexer->next < end; lexer->next++)
        lexer->at.line += *lexer->next == '\n';
    advance(reader);
}

/* Backslashes in strings are MySQL's alone, and the other two are alike enough. */
static TvDialect dialect_of(const char *text)
{
    bool is_mysql =
        strstr(text, "ENGINE=") || strstr(text, "AUTO_INCREMENT") || strstr(text, "/*!");
    return is_mysql ? TV_DIALECT_MYSQL : TV_DIALECT_POSTGRESQL;
}

static void read_statement(Reader *reader)
{
    if (take(reader, "alter")) {
        if (take(reader, "table"))
            read_alter_table(reader);
    } else if (take(reader, "create")) {
        while (take(reader, "or replace unlogged foreign"))
            continue;
        if (take(reader, "table"))
            read_create_table(reader);
        else if (take(reader, "unique"))
            read_unique_index(reader);
    } else if (take(reader, "copy")) {
        skip_copied_rows(reader);
    } else {
        advance(reader);
    }
}

GPtrArray *tv_ddl_read(const char *text, const char *file, GError **error)
{
    g_autoptr(GPtrArray) facts = g_ptr_array_new_with_free_func(free_fact);
    Reader reader = {.lexer = {text, {file, 1}, dialect_of(text)}, .facts = facts};
    for (advance(&reader); reader.token.kind != TV_TOKEN_END;)
        read_statement(&reader);
    if (reader.broken_line == 0)
        return g_steal_pointer(&facts);
    tv_fail_at(error, (TvPosition){file, reader.broken_line},
               "a bracket or a quote is never closed");
    return NULL;
}
