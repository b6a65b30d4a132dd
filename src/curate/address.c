#include "curate/address.h"

#include "connect/retype.h"
#include "curate/overlay.h"
#include "curate/respell.h"
#include "curate/row_finder.h"
#include "curate/spelling.h"
#include "model/value_text.h"

#include <inttypes.h>

enum { MOST_KEYS_COMPARED = 100000 };

typedef struct {
    TvColumns columns;
    GPtrArray *texts; /* char * */
} Key;

static void key_clear(Key *key)
{
    tv_columns_clear(&key->columns);
    g_ptr_array_unref(key->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Key, key_clear)

TvTable *tv_address_table(const TvCorrections *corrections, const char *name, GError **error)
{
    TvTable *table = tv_catalog_find_table(corrections->journal->catalog, name, error);
    if (table == NULL || !tv_table_check_readable(table, error))
        return NULL;
    if (table->source != NULL && !table->is_view)
        return table;
    tv_fail(error, TV_ERROR_INPUT, "\"%s\" is computed from other tables", table->name);
    tv_error_hint(error, "correct the table that its rows come from");
    return NULL;
}

/* Names may hold "=" themselves. */
static int find_assigned(const TvTable *table, const char *text, const char **value)
{
    for (const char *sign = text; (sign = strchr(sign, '=')) != NULL; sign++) {
        g_autofree char *name = g_strndup(text, (size_t)(sign - text));
        int column = tv_table_find_column(table, name, NULL);
        if (column >= 0) {
            *value = sign + 1;
            return column;
        }
    }
    return -1;
}

int tv_address_assignment(const TvTable *table, const char *text, const char **value,
                          GError **error)
{
    int column = find_assigned(table, text, value);
    g_autofree char *name = g_strndup(text, strcspn(text, "="));
    if (column < 0 && strchr(text, '=') != NULL)
        tv_table_find_column(table, name, error);
    else if (column < 0)
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" must be written as COLUMN=VALUE", text);
    return column;
}

/* A value ends only at a comma that another column's name follows. No columns: a bare value. */
static Key split_key(const TvTable *table, const char *text)
{
    Key key = {.texts = g_ptr_array_new_with_free_func(g_free)};
    const char *value = NULL;
    for (int column = find_assigned(table, text, &value); column >= 0;) {
        const char *start = value;
        const char *end = start;
        tv_columns_add(&key.columns, (unsigned)column);
        for (column = -1; column < 0 && *(end += strcspn(end, ",")) != '\0'; end += column < 0)
            column = find_assigned(table, end + 1 + strspn(end + 1, " "), &value);
        g_ptr_array_add(key.texts, g_strndup(start, (size_t)(end - start)));
    }
    return key;
}

static TvColumns find_default_key(const TvCorrections *corrections, const TvTable *table)
{
    int id = tv_table_find_column(table, "id", NULL);
    if (id >= 0)
        return tv_columns_copy(&(unsigned){(unsigned)id}, 1);
    unsigned match = 0;
    const TvMatchSide *side = tv_corrections_find_side(corrections, table, &match);
    return side != NULL ? tv_columns_copy(side->by.at, side->by.count) : (TvColumns){0};
}

uint32_t tv_address_logged_table(TvCorrections *corrections, TvTable *table, const char *key,
                                 GError **error)
{
    if (table->key.count > 0)
        return tv_journal_table_by(corrections->journal, table, table->key);
    uint32_t known = tv_journal_find_table(corrections->journal, table);
    if (known != 0 || !tv_corrections_bind_matches(corrections, error))
        return known;
    g_auto(TvColumns) usual = find_default_key(corrections, table);
    g_auto(Key) named = split_key(table, key != NULL ? key : "");
    TvColumns columns = usual.count > 0 ? usual : named.columns;
    if (columns.count == 0) {
        tv_fail(error, TV_ERROR_INPUT, "\"%s\" has no key to tell its rows apart", table->name);
        tv_error_hint(error, "write KEY as %s=VALUE, or add \"keys: {%s: [%s]}\" to its source",
                      table->columns[0].name, table->name, table->columns[0].name);
        return 0;
    }
    return tv_journal_table_by(corrections->journal, table, columns);
}

static bool read_bare_key(Key *key, const TvLoggedTable *logged, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", logged->key.count == 1 ? 1 : -1);
    key->columns = tv_columns_copy(logged->key.at, logged->key.count);
    for (GStrv part = parts; *part != NULL; part++)
        g_ptr_array_add(key->texts, g_strdup(*part));
    if (*text == '\0')
        g_ptr_array_add(key->texts, g_strdup(""));
    const char *value = NULL;
    TvKind kind = logged->table->columns[logged->key.at[0]].type.kind;
    if (strchr(text, '=') != NULL && (tv_kind_is_number(kind) || logged->key.count > 1) &&
        tv_address_assignment(logged->table, text, &value, error) < 0)
        return false;
    if (key->texts->len == logged->key.count)
        return true;
    g_autofree char *names = tv_table_column_names(logged->table, logged->key);
    tv_fail(error, TV_ERROR_INPUT, "the key of \"%s\" has the columns %s", logged->name, names);
    return tv_error_hint(error, "write KEY as COLUMN=VALUE,COLUMN=VALUE");
}

/* Puts the values in the order of `columns`. False if the key names others. */
static bool arrange(const Key *key, const TvTable *table, TvColumns columns, TvArena *arena,
                    TvValue *values)
{
    for (unsigned i = 0; i < columns.count; i++) {
        unsigned given = 0;
        while (given < key->columns.count && key->columns.at[given] != columns.at[i])
            given++;
        if (given == key->columns.count)
            return false;
        values[i] = tv_column_adopt(&table->columns[columns.at[i]],
                                    tv_text(key->texts->pdata[given]), arena);
    }
    return columns.count == key->columns.count;
}

uint32_t tv_address_row(TvCorrections *corrections, TvTable *table, const char *text,
                        bool may_search, GError **error)
{
    uint32_t number = tv_address_logged_table(corrections, table, text, error);
    if (number == 0)
        return 0;
    const TvLoggedTable *logged = tv_logged_table(corrections->journal, number);
    if (tv_key_has_spellings(logged) &&
        !(tv_table_settle_types(table, error) && tv_settle_linked_keys(logged, error)))
        return 0;
    g_auto(Key) key = split_key(table, text);
    if (key.columns.count == 0 && !read_bare_key(&key, logged, text, error))
        return 0;
    g_autofree TvValue *values = g_new(TvValue, MAX(key.columns.count, logged->key.count));
    g_auto(TvArena) arena = {0};
    if (arrange(&key, table, logged->key, &arena, values))
        return tv_journal_row_of(corrections->journal, number, values);
    if (!may_search) {
        g_autofree char *names = tv_table_column_names(table, logged->key);
        tv_fail(error, TV_ERROR_INPUT, "rows of \"%s\" are named here by %s", table->name, names);
        return 0;
    }
    if (!tv_table_settle_types(table, error))
        return 0;
    arrange(&key, table, key.columns, &arena, values);
    return tv_address_search(corrections, number, key.columns, values, error);
}

typedef struct {
    TvJournal *journal;
    uint32_t table;
    const TvValue *wanted;
    unsigned width;
    uint32_t row;
    uint64_t matches;
    TvBuffer scratch;
    GPtrArray *others; /* char *: what might have been meant */
    uint64_t least_gap;
} Search;

/* As it would be typed. The caller frees it. */
static char *write_plainly(Search *search, const TvValue *values)
{
    search->scratch.length = 0;
    for (unsigned i = 0; i < search->width; i++) {
        tv_buffer_append_text(&search->scratch, i > 0 ? "," : "");
        tv_value_append_text(&search->scratch, &values[i]);
    }
    return g_strdup(tv_buffer_text(&search->scratch));
}

/* Of integers only the nearest is kept. */
static void remember(Search *search, const TvValue *values)
{
    if (search->width == 1 && values->kind == TV_INTEGER && search->wanted->kind == TV_INTEGER) {
        uint64_t gap = (uint64_t)MAX(values->integer, search->wanted->integer) -
                       (uint64_t)MIN(values->integer, search->wanted->integer);
        if (gap >= search->least_gap)
            return;
        search->least_gap = gap;
        g_ptr_array_set_size(search->others, 0);
    }
    if (search->others->len == MOST_KEYS_COMPARED)
        return;
    g_ptr_array_add(search->others, write_plainly(search, values));
}

static void compare_row(void *data, TvValue key, const TvValue *values)
{
    Search *search = data;
    for (unsigned i = 0; i < search->width; i++) {
        if (!tv_values_agree(&values[i], &search->wanted[i])) {
            remember(search, values);
            return;
        }
    }
    if (search->matches++ == 0)
        search->row = tv_journal_row(search->journal, search->table, key);
}

static void fail_search(Search *search, TvColumns columns, GError **error)
{
    const TvLoggedTable *logged = tv_logged_table(search->journal, search->table);
    g_autofree char *names = tv_table_column_names(logged->table, columns);
    g_autofree char *values = tv_values_describe(search->wanted, search->width);
    tv_fail(error, TV_ERROR_INPUT, "%s.%s has %s whose %s is %s", logged->source, logged->name,
            search->matches > 0 ? "several rows" : "no row", names, values);
    g_autofree char *wanted = write_plainly(search, search->wanted);
    if (search->matches > 0)
        tv_error_hint(error, "name the row by columns that tell it from the others");
    else if (search->least_gap != G_MAXUINT64)
        tv_error_hint(error, "did you mean \"%s\"?", (const char *)search->others->pdata[0]);
    else
        tv_error_suggest(error, wanted, (const char *const *)search->others->pdata,
                         search->others->len);
}

uint32_t tv_address_search(TvCorrections *corrections, uint32_t table, TvColumns columns,
                           const TvValue *values, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    Search search = {corrections->journal,    table, values, columns.count, .others = others,
                     .least_gap = G_MAXUINT64};
    bool is_read = tv_corrections_read_log(corrections, error) &&
                   tv_corrections_refresh(corrections, error) &&
                   tv_overlay_visit(corrections->journal, corrections->outcome, table, columns,
                                    compare_row, &search, error);
    if (is_read && search.matches != 1)
        fail_search(&search, columns, error);
    tv_buffer_clear(&search.scratch);
    return is_read && search.matches == 1 ? search.row : 0;
}

/* The caller frees the array. */
static TvValue *split_row_key(const TvLoggedTable *logged, TvValue key, TvArena *arena)
{
    g_auto(GStrv) parts = tv_spelled_key_split(key);
    TvValue *values = g_new0(TvValue, logged->key.count);
    for (unsigned i = 0; i < logged->key.count && parts[i] != NULL; i++) {
        values[i] = tv_value_copy(tv_text(parts[i]), arena);
        tv_value_retype(&values[i], logged->table->columns[logged->key.at[i]].type.kind, arena);
    }
    return values;
}

static uint32_t search_corrected_key(TvCorrections *corrections, TvLoggedRow row, GError **error)
{
    const TvLoggedTable *logged = tv_logged_table(corrections->journal, row.table);
    g_auto(TvArena) arena = {0};
    g_autofree TvValue *values = split_row_key(logged, row.key, &arena);
    return tv_address_search(corrections, row.table, logged->key, values, error);
}

static bool fail_removed(const TvJournal *journal, uint32_t removal, GError **error)
{
    const TvOperation *operation = tv_operation(journal, removal);
    g_autofree char *row = tv_address_cell_text(journal, operation->target);
    g_clear_error(error);
    tv_fail(error, TV_ERROR_INPUT, "the row %s was removed by %s", row,
            (const char *)journal->users->pdata[operation->user]);
    return tv_error_hint(error, "bring it back with \"transvase curate undo %0*" PRIx64 "\"",
                         TV_OPERATION_ID_DIGITS, operation->id);
}

bool tv_address_look_up(TvCorrections *corrections, uint32_t *const *cells, size_t count,
                        GError **error)
{
    return tv_corrections_refresh(corrections, error) &&
           tv_respell_cells(corrections->journal, cells, count, corrections->context, error) &&
           tv_corrections_refresh(corrections, error);
}

/* The row's key as it was corrected; 0 where it was not. */
static uint32_t corrected_key(TvCorrections *corrections, uint32_t number)
{
    TvJournal *journal = corrections->journal;
    const TvLoggedRow row = *tv_logged_row(journal, number);
    const TvLoggedTable *table = tv_logged_table(journal, row.table);
    g_autofree TvValue *key = NULL;
    for (uint32_t cell = row.existence; (cell = tv_logged_cell(journal, cell)->next) != 0;) {
        for (unsigned i = 0; i < table->key.count; i++) {
            if ((int)table->key.at[i] != tv_column_of_cell(journal, cell)->position ||
                tv_outcome_winner(corrections->outcome, cell) == 0)
                continue;
            key = key != NULL ? key : split_row_key(table, row.key, &journal->arena);
            key[i] = tv_outcome_value(corrections->outcome, journal, cell);
        }
    }
    if (key == NULL || !tv_outcome_has_row(corrections->outcome, journal, number))
        return 0;
    TvColumns slots = {.count = table->key.count};
    return tv_journal_find_row(journal, row.table,
                               tv_spell_row_key(table->table, key, slots, &journal->scratch));
}

bool tv_address_follow_keys(TvCorrections *corrections, uint32_t *const *cells, size_t count,
                            GError **error)
{
    enum { SEVERAL = G_MAXINT32 };
    TvJournal *journal = corrections->journal;
    g_autofree uint32_t *holders = g_new0(uint32_t, journal->rows->len);
    for (uint32_t row = 1; row < journal->rows->len; row++) {
        uint32_t *holder = &holders[corrected_key(corrections, row)];
        *holder = *holder == 0 ? row : SEVERAL;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t row = tv_logged_cell(journal, *cells[i])->row;
        if (row != 0 && holders[row] != 0 && holders[row] != SEVERAL &&
            !tv_outcome_has_row(corrections->outcome, journal, row))
            *cells[i] = tv_journal_same_cell(journal, *cells[i], holders[row]);
    }
    return tv_corrections_refresh(corrections, error);
}

bool tv_address_confirm(TvCorrections *corrections, uint32_t *cell, GError **error)
{
    TvJournal *journal = corrections->journal;
    TvLoggedCell asked = *tv_logged_cell(journal, *cell);
    if (!tv_outcome_has_row(corrections->outcome, journal, asked.row)) {
        uint32_t row = search_corrected_key(corrections, *tv_logged_row(journal, asked.row), error);
        uint32_t removal =
            tv_outcome_winner(corrections->outcome, tv_logged_row(journal, asked.row)->existence);
        if (row == 0)
            return removal != 0 && fail_removed(journal, removal, error);
        *cell = tv_journal_cell(journal, row, asked.column);
        if (!tv_corrections_refresh(corrections, error))
            return false;
    }
    if (tv_row_of_cell(journal, *cell)->presence != TV_ROW_REPEATED)
        return true;
    const TvLoggedTable *logged = tv_table_of_cell(journal, *cell);
    g_autofree char *key = tv_address_key_text(logged, tv_row_of_cell(journal, *cell)->key);
    tv_fail(error, TV_ERROR_INPUT, "several rows of %s.%s have the key %s", logged->source,
            logged->name, key);
    return tv_error_hint(error, "under \"keys\", declare columns that tell them apart");
}

char *tv_address_key_text(const TvLoggedTable *table, TvValue key)
{
    g_auto(GStrv) names = tv_spelled_key_split(table->key_names);
    g_auto(GStrv) parts = tv_spelled_key_split(key);
    if (names[1] == NULL && strchr(parts[0], '=') == NULL)
        return g_strdup(parts[0]);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; names[i] != NULL && parts[i] != NULL; i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? "," : "", names[i], parts[i]);
    return g_string_free(text, FALSE);
}

char *tv_address_cell_text(const TvJournal *journal, uint32_t cell)
{
    const TvLoggedTable *table = tv_table_of_cell(journal, cell);
    const char *column = tv_column_of_cell(journal, cell)->name;
    g_autofree char *key = tv_address_key_text(table, tv_row_of_cell(journal, cell)->key);
    return g_strconcat(table->source, ".", table->name, " ", key, column ? " " : NULL, column,
                       NULL);
}
