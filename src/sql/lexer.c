#include "sql/lexer.h"

bool tv_word_is(const char *word, size_t length, const char *words)
{
    while (*words != '\0') {
        size_t size = strcspn(words, " ");
        if (size == length && g_ascii_strncasecmp(word, words, length) == 0)
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

bool tv_token_is(const TvToken *token, const char *words)
{
    return (token->kind == TV_TOKEN_WORD || token->kind == TV_TOKEN_SYMBOL) &&
           tv_word_is(token->start, token->length, words);
}

/* The length of the blank at `at`, or 0. Editors leave byte-order marks, and web pages leave
 * no-break and zero-width spaces. */
static size_t blank_length(const char *at)
{
    enum { ZERO_WIDTH_SPACE = 0x200b, BYTE_ORDER_MARK = 0xfeff };
    if ((uint8_t)*at < 0x80)
        return *at != '\0' && strchr(" \t\r\n\f\v", *at) != NULL;
    gunichar code = g_utf8_get_char_validated(at, -1);
    bool is_blank = code == ZERO_WIDTH_SPACE || code == BYTE_ORDER_MARK ||
                    (g_unichar_validate(code) && g_unichar_isspace(code));
    return is_blank ? (size_t)(g_utf8_next_char(at) - at) : 0;
}

void tv_blanks_to_spaces(char *text)
{
    char *out = text;
    for (bool is_quoted = false; *text != '\0';) {
        is_quoted ^= *text == '\'';
        size_t length = is_quoted ? 0 : blank_length(text);
        *out++ = *(length > 0 ? " " : text);
        text += MAX(length, 1);
    }
    *out = '\0';
}

static bool starts_word(const char *at)
{
    return g_ascii_isalpha(*at) || *at == '_' || ((uint8_t)*at >= 0x80 && blank_length(at) == 0);
}

static const char *skip_word(const char *at)
{
    while (starts_word(at) || g_ascii_isdigit(*at) || *at == '$')
        at++;
    return at;
}

static const char *skip_digits(const char *at)
{
    return at + strspn(at, "0123456789");
}

static const char *skip_number(const char *at)
{
    at = skip_digits(at);
    if (*at == '.')
        at = skip_digits(at + 1);
    if (g_ascii_tolower(*at) == 'e' && (at[1] == '-' || at[1] == '+') && g_ascii_isdigit(at[2]))
        at += 2;
    return skip_word(at);
}

/* Each of these returns NULL where the end never comes. */
static const char *skip_quoted(const char *at, bool backslashes)
{
    char quote = *at;
    for (at++; *at != '\0'; at++) {
        if ((backslashes && *at == '\\' && at[1] != '\0') || (*at == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

static const char *skip_block_comment(const char *at, bool nests)
{
    unsigned depth = 1;
    for (at += 2; *at != '\0'; at++) {
        if (at[0] == '*' && at[1] == '/') {
            at++;
            if (--depth == 0)
                return at + 1;
        } else if (nests && at[0] == '/' && at[1] == '*') {
            at++;
            depth++;
        }
    }
    return NULL;
}

static const char *skip_past(const char *at, const char *mark, size_t length)
{
    g_autofree char *sought = g_strndup(mark, length);
    const char *found = strstr(at, sought);
    return found ? found + length : NULL;
}

/* The length of $tag$ at `at`, or 0. */
static size_t dollar_tag(const char *at)
{
    const char *end = at + 1;
    while (starts_word(end) || (end > at + 1 && g_ascii_isdigit(*end)))
        end++;
    return *at == '$' && *end == '$' ? (size_t)(end + 1 - at) : 0;
}

static const char *skip_symbol(const char *at)
{
    static const char *const symbols[] = {"<=>", "->>", "!~*", "<=", ">=", "<>", "!=", "==", "||",
                                          "&&",  "::",  "->",  "!~", "~*", "<<", ">>", "@>", "<@"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (strncmp(at, symbols[i], strlen(symbols[i])) == 0)
            return at + strlen(symbols[i]);
    return at + 1;
}

static bool starts_line_comment(const TvLexer *lexer, const char *at)
{
    bool mysql = lexer->dialect == TV_DIALECT_MYSQL;
    if (*at == '#')
        return mysql || lexer->last.kind == TV_TOKEN_END || tv_token_is(&lexer->last, ";");
    /* MySQL reads 1--2 as a subtraction. */
    return at[0] == '-' && at[1] == '-' &&
           !(mysql && lexer->last.kind != TV_TOKEN_END && !tv_token_is(&lexer->last, ";") &&
             (uint8_t)at[2] > ' ' && blank_length(at + 2) == 0);
}

/* In PostgreSQL a bracket straight after an operand is a subscript. */
static bool starts_bracketed_name(const TvLexer *lexer, const char *at)
{
    const TvToken *last = &lexer->last;
    bool subscript = tv_token_is(last, "array") ||
                     (last->kind != TV_TOKEN_END && last->start + last->length == at &&
                      (last->kind != TV_TOKEN_SYMBOL || tv_token_is(last, ") ]")));
    return *at == '[' && (lexer->dialect != TV_DIALECT_POSTGRESQL || !subscript);
}

/* The length of the %s or %(name)s that Python's drivers take, or 0. After an operand a percent
 * sign is the remainder. */
static size_t placeholder_length(const TvLexer *lexer, const char *at)
{
    if (*at != '%')
        return 0;
    const char *end = at[1] == '(' && starts_word(at + 2) ? skip_word(at + 2) : at;
    if ((end > at && *end != ')') || end[1] != 's' || skip_word(end + 1) != end + 2)
        return 0;
    const TvToken *last = &lexer->last;
    bool wants_operand =
        (last->kind == TV_TOKEN_SYMBOL && !tv_token_is(last, ") ]")) ||
        tv_token_is(last, "select where on having and or not in like ilike between case when then "
                          "else limit offset first next interval escape zone binary regexp");
    return end > at || wants_operand ? (size_t)(end + 2 - at) : 0;
}

static const char *found(TvTokenKind *kind, TvTokenKind value, const char *end)
{
    *kind = value;
    return end;
}

static const char *scan(const TvLexer *lexer, const char *at, TvTokenKind *kind)
{
    bool mysql = lexer->dialect == TV_DIALECT_MYSQL;
    char lower = g_ascii_tolower(*at);
    if (*at == '\0')
        return found(kind, TV_TOKEN_END, at);
    if (starts_line_comment(lexer, at))
        return found(kind, TV_TOKEN_COMMENT, at + strcspn(at, "\r\n"));
    if (at[0] == '/' && at[1] == '*')
        return found(kind, TV_TOKEN_COMMENT,
                     skip_block_comment(at, lexer->dialect == TV_DIALECT_POSTGRESQL));
    if (*at == '\'' || (*at == '"' && mysql))
        return found(kind, TV_TOKEN_STRING, skip_quoted(at, mysql));
    if (at[1] == '\'' && strchr("enx", lower) != NULL)
        return found(kind, lower == 'x' ? TV_TOKEN_BLOB : TV_TOKEN_STRING,
                     skip_quoted(at + 1, mysql || lower == 'e'));
    if (*at == '"' || *at == '`')
        return found(kind, TV_TOKEN_NAME, skip_quoted(at, false));
    if (starts_bracketed_name(lexer, at))
        return found(kind, TV_TOKEN_NAME, skip_past(at, "]", 1));
    if (starts_word(at))
        return found(kind, TV_TOKEN_WORD, skip_word(at));
    if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1])))
        return found(kind, TV_TOKEN_NUMBER, skip_number(at));
    if (lexer->dialect == TV_DIALECT_POSTGRESQL && dollar_tag(at) > 0)
        return found(kind, TV_TOKEN_STRING, skip_past(at + dollar_tag(at), at, dollar_tag(at)));
    if (placeholder_length(lexer, at) > 0)
        return found(kind, TV_TOKEN_PARAMETER, at + placeholder_length(lexer, at));
    if (*at == '?')
        return found(kind, TV_TOKEN_PARAMETER, skip_digits(at + 1));
    if (strchr(":@$", *at) != NULL && (starts_word(at + 1) || g_ascii_isdigit(at[1])))
        return found(kind, TV_TOKEN_PARAMETER, skip_word(at + 1));
    return found(kind, TV_TOKEN_SYMBOL, skip_symbol(at));
}

static void advance(TvLexer *lexer, const char *end)
{
    for (const char *at = lexer->next; at < end && lexer->at.line > 0; at++) {
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            lexer->at.line++;
            lexer->at.column = 1;
        } else if (lexer->at.column > 0 && (*at & 0xc0) != 0x80) {
            lexer->at.column++;
        }
    }
    lexer->next = end;
}

static void skip_space(TvLexer *lexer)
{
    lexer->next += g_str_has_prefix(lexer->next, "\xef\xbb\xbf") ? 3 : 0; /* takes no column */
    for (size_t length; (length = blank_length(lexer->next)) > 0;)
        advance(lexer, lexer->next + length);
}

TvToken tv_lexer_next(TvLexer *lexer)
{
    skip_space(lexer);
    TvToken token = {.start = lexer->next, .at = lexer->at};
    const char *end = scan(lexer, token.start, &token.kind);
    if (end == NULL)
        end = found(&token.kind, TV_TOKEN_UNCLOSED, token.start + strlen(token.start));
    token.length = (size_t)(end - token.start);
    advance(lexer, end);
    if (token.kind != TV_TOKEN_COMMENT)
        lexer->last = token;
    return token;
}

static const char *read_code(const char *at, unsigned base, size_t most, gunichar *code)
{
    *code = 0;
    for (; most > 0 && (unsigned)g_ascii_xdigit_value(*at) < base; most--)
        *code = *code * base + (unsigned)g_ascii_xdigit_value(*at++);
    return at;
}

/* `at` follows a backslash. Returns what follows the escape. */
static const char *unescape(const char *at, TvDialect dialect, char **out)
{
    bool mysql = dialect == TV_DIALECT_MYSQL;
    gunichar code = 0;
    if (!mysql && (*at == 'u' || *at == 'U') && g_ascii_isxdigit(at[1])) {
        at = read_code(at + 1, 16, *at == 'u' ? 4 : 8, &code);
        *out += g_unichar_to_utf8(code, *out);
        return at;
    }
    if (!mysql && ((*at == 'x' && g_ascii_isxdigit(at[1])) || (*at >= '0' && *at <= '7'))) {
        at = *at == 'x' ? read_code(at + 1, 16, 2, &code) : read_code(at, 8, 3, &code);
        *(*out)++ = (char)code;
        return at;
    }
    const char *letters = mysql ? "nrtbZ0" : "nrtbf";
    const char *letter = strchr(letters, *at);
    if (mysql && (*at == '%' || *at == '_'))
        *(*out)++ = '\\';
    *(*out)++ = *(letter ? &(mysql ? "\n\r\t\b\x1a" : "\n\r\t\b\f")[letter - letters] : at);
    return at + 1;
}

TvValue tv_token_text(const TvToken *token, TvDialect dialect, TvArena *arena)
{
    const char *at = token->start;
    bool quoted = token->kind >= TV_TOKEN_NAME && token->kind <= TV_TOKEN_BLOB;
    if (!quoted || *at == '$' || *at == '[') {
        size_t mark = !quoted ? 0 : *at == '[' ? 1 : dollar_tag(at);
        size_t length = token->length - 2 * mark;
        return tv_bytes(TV_TEXT, tv_arena_copy(arena, at + mark, length), length);
    }
    bool backslashes = token->kind != TV_TOKEN_NAME &&
                       (dialect == TV_DIALECT_MYSQL || g_ascii_tolower(*at) == 'e');
    const char *end = at + token->length - 1;
    char *text = tv_arena_alloc(arena, token->length + 1);
    char *out = text;
    for (at += g_ascii_isalpha(*at) ? 2 : 1; at < end;) {
        if (backslashes && *at == '\\') {
            at = unescape(at + 1, dialect, &out);
        } else {
            *out++ = *at;
            at += *at == *end ? 2 : 1;
        }
    }
    *out = '\0';
    return tv_bytes(TV_TEXT, text, (size_t)(out - text));
}
