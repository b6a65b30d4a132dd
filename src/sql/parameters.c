#include "sql/parameters.h"

#include "sql/formula.h"
#include "sql/lexer.h"

typedef struct {
    const TvPlan *plan;
    const TvCatalog *catalog;
    TvArena *arena;
    GArray *values;
    bool *given;
    unsigned count;
} Reader;

static bool evaluate(const Reader *reader, const char *text, TvValue *value, GError **error)
{
    g_autofree char *select = g_strconcat("SELECT ", text, NULL);
    g_autoptr(TvPlan) plan =
        tv_plan_new(select, reader->plan->at, reader->plan->dialect, reader->catalog, NULL);
    g_autoptr(TvFormula) formula = NULL;
    if (plan != NULL && plan->select->kind == TV_SELECT_PLAIN && plan->relations->len == 0 &&
        plan->parameters->len == 0 && plan->select->outputs->len == 1)
        formula = tv_formula_compile(((const TvOutput *)plan->select->outputs->pdata[0])->expr,
                                     NULL, NULL, NULL);
    if (formula == NULL || !tv_formula_eval(formula, NULL, reader->arena, value, NULL)) {
        tv_fail(error, TV_ERROR_INPUT, "%s in \"params\" is not a value", text);
        return tv_error_hint(error, "write values as SQL does: -- params: 7, 'text', NULL");
    }
    *value = tv_value_copy(*value, reader->arena);
    return true;
}

static bool find_parameter(const TvPlan *plan, const char *name, unsigned *position, GError **error)
{
    for (*position = 0; *position < plan->parameters->len; ++*position) {
        g_autofree char *number = g_strdup_printf("%u", *position + 1);
        const char *known = plan->parameters->pdata[*position];
        if (strcmp(known != NULL ? known : number, name) == 0)
            return true;
    }
    return tv_fail(error, TV_ERROR_INPUT, "\"params\" names \"%s\", which is not a parameter",
                   name);
}

static bool read_item(Reader *reader, const char *start, const char *end, GError **error)
{
    g_autofree char *item = g_strstrip(g_strndup(start, (size_t)(end - start)));
    g_auto(GStrv) named = g_regex_split_simple("^[:$@]?(\\w+)\\s*=\\s*", item, 0, 0);
    bool has_name = g_strv_length(named) == 3;
    unsigned position = reader->count++;
    if (has_name && !find_parameter(reader->plan, named[1], &position, error))
        return false;
    if (position >= reader->values->len)
        return true;
    reader->given[position] = true;
    return evaluate(reader, has_name ? named[2] : item,
                    &g_array_index(reader->values, TvValue, position), error);
}

static bool read_items(Reader *reader, const char *text, GError **error)
{
    TvLexer lexer = {.next = text, .dialect = reader->plan->dialect};
    int depth = 0;
    for (const char *start = text; *text != '\0';) {
        TvToken token = tv_lexer_next(&lexer);
        if (token.kind == TV_TOKEN_END)
            return read_item(reader, start, start + strlen(start), error);
        depth += tv_token_is(&token, "(") - tv_token_is(&token, ")");
        if (depth > 0 || !tv_token_is(&token, ","))
            continue;
        if (!read_item(reader, start, token.start, error))
            return false;
        start = token.start + 1;
    }
    return true;
}

GArray *tv_parameters_read(const char *text, const TvPlan *plan, const TvCatalog *catalog,
                           TvArena *arena, GError **error)
{
    unsigned wanted = plan->parameters->len;
    g_autoptr(GArray) values = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(TvValue)), wanted);
    g_autofree bool *given = g_new0(bool, wanted + 1);
    Reader reader = {plan, catalog, arena, values, given};
    size_t length = strlen(text);
    bool bracketed = length > 1 && text[0] == '[' && text[length - 1] == ']';
    g_autofree char *items = bracketed ? g_strndup(text + 1, length - 2) : g_strdup(text);
    if (!read_items(&reader, items, error))
        return NULL;
    if (reader.count == wanted && memchr(given, false, wanted) == NULL)
        return g_steal_pointer(&values);
    tv_fail(error, TV_ERROR_INPUT, "\"params\" must give one value for each parameter (%u in all)",
            wanted);
    return NULL;
}
