#include "profile/naming.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
enum { SHORTEST_ABBREVIATION = 3, LONGEST_ABBREVIATION = 4 };

static const char *const marks[] = {"id", "key", "code", "cd",   "no",   "nr",  "num", "number",
                                    "pk", "fk",  "sk",   "uuid", "guid", "ref", NULL};

static const char *const staff[] = {"emploi", "emp", "staff", NULL};
static const char *const roles[] = {"manager", "mgr", "bo", "supervisor", "reportsto", "rep", NULL};

static bool is_in_word(char byte)
{
    return g_ascii_isalnum(byte) || (unsigned char)byte >= 0x80;
}

/* As before the "I" of "OrderID", and before the "C" of "IDCustomer". */
static bool starts_word(const char *at)
{
    return g_ascii_isupper(at[0]) && (!g_ascii_isupper(at[-1]) || g_ascii_islower(at[1]));
}

static GPtrArray *split_words(const char *name)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (const char *end = name; *end != '\0';) {
        const char *start = end++;
        if (!is_in_word(*start))
            continue;
        while (is_in_word(*end) && !starts_word(end))
            end++;
        g_ptr_array_add(words, g_ascii_strdown(start, end - start));
    }
    return words;
}

/* Dropping every last "s" and "e" makes boxes and box, or statuses and status, the same. */
static char *stem_of(const GPtrArray *words, unsigned first)
{
    GString *stem = g_string_new(NULL);
    for (unsigned i = first; i < words->len; i++)
        g_string_append(stem, words->pdata[i]);
    g_string_replace(stem, "people", "person", 0);
    g_string_replace(stem, "children", "child", 0);
    while (stem->len > 2 && strchr("se", stem->str[stem->len - 1]) != NULL)
        g_string_truncate(stem, stem->len - 1);
    if (stem->len > 0 && stem->str[stem->len - 1] == 'y')
        stem->str[stem->len - 1] = 'i';
    return g_string_free(stem, FALSE);
}

static TvName make_name(const GPtrArray *words, const char *mark)
{
    TvName name = {mark, g_new0(char *, words->len + 2)};
    for (unsigned i = 0; i < MAX(1, words->len); i++)
        name.stems[i] = stem_of(words, i);
    const char *last = words->len > 0 ? words->pdata[words->len - 1] : "";
    name.is_plural = g_str_has_suffix(last, "s") && !g_str_has_suffix(last, "ss") &&
                     !g_str_has_suffix(last, "us");
    return name;
}

static const char *take_mark_at(GPtrArray *words, unsigned position)
{
    int mark = 0;
    if (position >= words->len || !tv_choose("", words->pdata[position], marks, &mark, NULL))
        return NULL;
    g_ptr_array_remove_index(words, position);
    return marks[mark];
}

/* As in "customerid", "custkey" and "idcustomer", but not "paid" or "identity". */
static const char *take_joined_mark(char *word)
{
    static const char *const joined[] = {"id", "key", "code", "number", "no"};
    size_t length = strlen(word);
    for (size_t i = 0; i < G_N_ELEMENTS(joined); i++) {
        if (length >= strlen(joined[i]) + SHORTEST_ABBREVIATION &&
            g_str_has_suffix(word, joined[i])) {
            word[length - strlen(joined[i])] = '\0';
            return joined[i];
        }
    }
    if (length < 2 + SHORTEST_ABBREVIATION || !g_str_has_prefix(word, "id") ||
        g_str_has_prefix(word, "ident"))
        return NULL;
    memmove(word, word + 2, length - 1);
    return "id";
}

static TvName read_column(const char *text)
{
    g_autoptr(GPtrArray) words = split_words(text);
    const char *mark = take_mark_at(words, words->len - 1);
    /* At the front, "num" and "no" start a count. */
    bool counts = words->len > 0 && ((const char *)words->pdata[0])[0] == 'n';
    const char *leading = counts ? NULL : take_mark_at(words, 0);
    mark = mark != NULL ? mark : leading;
    if (mark == NULL && words->len > 0)
        mark = take_joined_mark(words->pdata[words->len - 1]);
    return make_name(words, mark);
}

static TvName read_table(const char *text)
{
    const char *dot = strrchr(text, '.');
    g_autoptr(GPtrArray) words = split_words(dot != NULL ? dot + 1 : text);
    const char *const *noise =
        WORDS("t", "tb", "tbl", "table", "dim", "fact", "data", "dataset", "export", "master");
    for (unsigned i = words->len; i-- > 0 && words->len > 1;)
        if (g_strv_contains(noise, words->pdata[i]) || g_ascii_isdigit(*(char *)words->pdata[i]))
            g_ptr_array_remove_index(words, i);
    return make_name(words, NULL);
}

TvNaming *tv_naming_new(TvTable *table)
{
    TvNaming *naming = g_new(TvNaming, 1);
    *naming = (TvNaming){table, read_table(table->name), g_new(TvName, table->column_count)};
    for (unsigned i = 0; i < table->column_count; i++)
        naming->columns[i] = read_column(table->columns[i].name);
    return naming;
}

void tv_naming_free(TvNaming *naming)
{
    for (unsigned i = 0; i < naming->table->column_count; i++)
        g_strfreev(naming->columns[i].stems);
    g_strfreev(naming->name.stems);
    g_free(naming->columns);
    g_free(naming);
}

bool tv_name_is_bare(const TvName *name)
{
    return name->stems[0][0] == '\0';
}

bool tv_name_same_stem(const TvName *left, const TvName *right)
{
    return strcmp(left->stems[0], right->stems[0]) == 0;
}

/* A word's start, as "cust" is, perhaps with its last letter, as "dept" is. */
static bool abbreviates(const char *brief, const char *word)
{
    size_t length = strlen(brief);
    if (length < SHORTEST_ABBREVIATION || length > LONGEST_ABBREVIATION || strlen(word) <= length)
        return false;
    bool ends_alike = length == LONGEST_ABBREVIATION && g_str_has_suffix(word, brief + length - 1);
    return strncmp(brief, word, length - ends_alike) == 0;
}

static bool has_stem(const TvName *name, const char *const *stems)
{
    for (GStrv stem = name->stems; *stem != NULL; stem++)
        if (g_strv_contains(stems, *stem))
            return true;
    return false;
}

static bool is_role_of(const TvName *column, const TvName *table)
{
    return has_stem(table, staff) && has_stem(column, roles);
}

TvLikeness tv_name_likeness(const TvName *column, const TvName *table)
{
    if (tv_name_is_bare(column))
        return TV_NAMES_DIFFER;
    if (is_role_of(column, table))
        return TV_NAMES_OVERLAP;
    /* Without a mark, "orders" is a count and "sort_order" a position. */
    if (tv_name_same_stem(column, table))
        return column->mark != NULL || !column->is_plural ? TV_NAMES_AGREE : TV_NAMES_DIFFER;
    if (column->mark == NULL)
        return TV_NAMES_DIFFER;
    if (has_stem(column, WORDS(table->stems[0])) || has_stem(table, WORDS(column->stems[0])))
        return TV_NAMES_OVERLAP;
    bool is_one_word = table->stems[1] == NULL;
    return is_one_word && abbreviates(column->stems[0], table->stems[0]) ? TV_NAMES_ABBREVIATE
                                                                         : TV_NAMES_DIFFER;
}

GStrv tv_name_endings(const TvName *table)
{
    g_autoptr(GStrvBuilder) endings = g_strv_builder_new();
    g_strv_builder_add(endings, table->stems[0]);
    if (has_stem(table, staff))
        g_strv_builder_addv(endings, (const char **)roles);
    return g_strv_builder_end(endings);
}

GStrv tv_name_aliases(const TvName *table)
{
    g_autoptr(GStrvBuilder) aliases = g_strv_builder_new();
    g_strv_builder_addv(aliases, (const char **)table->stems);
    const char *word = table->stems[0];
    size_t length = strlen(word);
    if (length > SHORTEST_ABBREVIATION)
        g_strv_builder_add_many(aliases, (char[]){word[0], word[1], word[2], '\0'},
                                (char[]){word[0], word[1], word[2], word[3], '\0'},
                                (char[]){word[0], word[1], word[2], word[length - 1], '\0'}, NULL);
    return g_strv_builder_end(aliases);
}

bool tv_name_is_parent(const TvName *column)
{
    return has_stem(column, WORDS("parent"));
}
