#include "curate/journal.h"

#include "curate/spelling.h"

const char *const tv_operation_kinds[] = {"edit",   "copy",  "insert", "remove", "undo", "prefer",
                                          "freeze", "begin", "commit", "abort",  NULL};

static GArray *numbered_array(size_t element_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, (guint)element_size), 1);
}

TvJournal *tv_journal_new(const TvCatalog *catalog)
{
    TvJournal journal = {
        .catalog = catalog,
        .operations = numbered_array(sizeof(TvOperation)),
        .tables = numbered_array(sizeof(TvLoggedTable)),
        .columns = numbered_array(sizeof(TvLoggedColumn)),
        .rows = numbered_array(sizeof(TvLoggedRow)),
        .cells = numbered_array(sizeof(TvLoggedCell)),
        .users = g_ptr_array_new(),
    };
    g_ptr_array_add(journal.users, NULL);
    return g_memdup2(&journal, sizeof journal);
}

void tv_journal_free(TvJournal *journal)
{
    for (uint32_t i = 1; i < journal->tables->len; i++)
        tv_columns_clear(&tv_logged_table(journal, i)->key);
    g_array_unref(journal->operations);
    g_array_unref(journal->tables);
    g_array_unref(journal->columns);
    g_array_unref(journal->rows);
    g_array_unref(journal->cells);
    g_ptr_array_unref(journal->users);
    tv_key_table_clear(&journal->ids);
    tv_key_table_clear(&journal->names);
    tv_key_table_clear(&journal->keys);
    tv_buffer_clear(&journal->scratch);
    tv_arena_clear(&journal->arena);
    g_free(journal);
}

/* `owner` keeps apart the equal names of different tables. */
static TvCode code_of(uint32_t owner, TvValue name)
{
    TvCode code = tv_code_of_bytes(name.bytes, name.length);
    code.low += owner;
    return code;
}

static uint32_t *slot_of(TvKeyTable *table, TvCode code)
{
    tv_key_table_reserve(table, 1);
    return tv_key_table_put(table, code, tv_code_hash(code));
}

static uint32_t append(GArray *array, const void *element)
{
    return g_array_append_vals(array, element, 1)->len - 1;
}

static const char *keep(TvJournal *journal, TvValue name)
{
    return tv_arena_copy(&journal->arena, name.bytes, name.length);
}

uint32_t tv_journal_user(TvJournal *journal, TvValue name)
{
    uint32_t *slot = slot_of(&journal->names, code_of(0, name));
    if (*slot == 0) {
        *slot = journal->users->len;
        g_ptr_array_add(journal->users, (char *)keep(journal, name));
    }
    return *slot;
}

static void bind_table(TvJournal *journal, TvLoggedTable *logged)
{
    g_autofree char *path = g_strconcat(logged->source, ".", logged->name, NULL);
    TvTable *table = tv_catalog_find_table(journal->catalog, path, NULL);
    if (table == NULL || table->source == NULL || table->fault != NULL ||
        !tv_names_alike(table->source->name, logged->source))
        return;
    logged->table = table;
    logged->source = keep(journal, tv_text(table->source->name));
    logged->name = keep(journal, tv_text(table->name));
    g_auto(GStrv) names = tv_spelled_key_split(logged->key_names);
    for (GStrv name = names; *name != NULL; name++) {
        int column = tv_table_find_column(table, *name, NULL);
        if (column < 0) {
            tv_columns_clear(&logged->key);
            return;
        }
        tv_columns_add(&logged->key, (unsigned)column);
    }
}

static bool same_columns(TvColumns left, TvColumns right)
{
    return left.count > 0 && left.count == right.count &&
           memcmp(left.at, right.at, left.count * sizeof *left.at) == 0;
}

static uint32_t add_table(TvJournal *journal, TvValue source, TvValue name, TvValue key_names)
{
    TvLoggedTable logged = {keep(journal, source), keep(journal, name),
                            tv_value_copy(key_names, &journal->arena)};
    bind_table(journal, &logged);
    for (uint32_t i = 1; i < journal->tables->len; i++) {
        const TvLoggedTable *known = tv_logged_table(journal, i);
        if (known->table == logged.table && same_columns(known->key, logged.key)) {
            tv_columns_clear(&logged.key);
            return i;
        }
    }
    return append(journal->tables, &logged);
}

uint32_t tv_journal_table(TvJournal *journal, TvValue source, TvValue name, TvValue key_names)
{
    TvBuffer *path = &journal->scratch;
    const TvValue parts[] = {source, name, key_names};
    path->length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        tv_buffer_append(path, parts[i].bytes, parts[i].length);
        tv_buffer_append_byte(path, '\0');
    }
    uint32_t *slot =
        slot_of(&journal->names, code_of(0, tv_bytes(TV_BINARY, path->data, path->length)));
    if (*slot == 0)
        *slot = add_table(journal, source, name, key_names);
    return *slot;
}

uint32_t tv_journal_table_by(TvJournal *journal, const TvTable *table, TvColumns columns)
{
    g_autofree TvValue *names = g_new(TvValue, columns.count);
    for (unsigned i = 0; i < columns.count; i++)
        names[i] = tv_text(table->columns[columns.at[i]].name);
    g_auto(TvBuffer) spelled = {0};
    tv_spell_key(&spelled, names, columns.count);
    return tv_journal_table(journal, tv_text(table->source->name), tv_text(table->name),
                            tv_bytes(TV_TEXT, spelled.data, spelled.length));
}

static uint32_t add_column(TvJournal *journal, uint32_t table, TvValue name)
{
    const TvTable *bound = tv_logged_table(journal, table)->table;
    TvLoggedColumn column = {keep(journal, name), table, -1, journal->columns->len};
    column.position = bound != NULL ? tv_table_find_column(bound, column.name, NULL) : -1;
    if (column.position >= 0)
        column.name = keep(journal, tv_text(bound->columns[column.position].name));
    for (uint32_t i = 1; i < journal->columns->len; i++) {
        const TvLoggedColumn *known = tv_logged_column(journal, i);
        if (known->table == table && strcmp(known->name, column.name) == 0)
            return i;
        if (tv_names_alike(known->name, column.name))
            column.topic = known->topic;
    }
    return append(journal->columns, &column);
}

uint32_t tv_journal_column(TvJournal *journal, uint32_t table, TvValue name)
{
    uint32_t *slot = slot_of(&journal->names, code_of(table, name));
    if (*slot == 0)
        *slot = add_column(journal, table, name);
    return *slot;
}

uint32_t tv_journal_row(TvJournal *journal, uint32_t table, TvValue key)
{
    uint32_t *slot = slot_of(&journal->keys, code_of(table, key));
    if (*slot == 0) {
        *slot = journal->rows->len;
        uint32_t existence = append(journal->cells, &(TvLoggedCell){.row = *slot});
        append(journal->rows, &(TvLoggedRow){tv_value_copy(key, &journal->arena), tv_null(), table,
                                             existence, *slot});
    }
    return *slot;
}

uint32_t tv_journal_cell(TvJournal *journal, uint32_t row, uint32_t column)
{
    uint32_t number = tv_logged_row(journal, row)->existence;
    for (TvLoggedCell *cell; (cell = tv_logged_cell(journal, number))->column != column;) {
        if (cell->next == 0) {
            cell->next = journal->cells->len;
            return append(journal->cells, &(TvLoggedCell){.row = row, .column = column});
        }
        number = cell->next;
    }
    return number;
}

uint32_t tv_journal_same_cell(TvJournal *journal, uint32_t cell, uint32_t row)
{
    const char *name = tv_column_of_cell(journal, cell)->name;
    uint32_t table = tv_logged_row(journal, row)->table;
    return tv_journal_cell(journal, row,
                           name != NULL ? tv_journal_column(journal, table, tv_text(name)) : 0);
}

uint32_t tv_journal_cell_at(TvJournal *journal, uint32_t row, unsigned position)
{
    uint32_t table = tv_logged_row(journal, row)->table;
    const char *name = tv_logged_table(journal, table)->table->columns[position].name;
    return tv_journal_cell(journal, row, tv_journal_column(journal, table, tv_text(name)));
}

const TvValue *tv_journal_keep_written(TvJournal *journal, TvValue written)
{
    if (written.kind == TV_NULL)
        return NULL;
    TvValue *kept = tv_arena_alloc(&journal->arena, sizeof *kept);
    *kept = tv_value_copy(written, &journal->arena);
    journal->wants_written = true;
    return kept;
}

uint32_t tv_journal_add(TvJournal *journal, const TvOperation *operation)
{
    uint32_t *slot = slot_of(&journal->ids, tv_code_of_integer((int64_t)operation->id));
    if (*slot == 0)
        *slot = append(journal->operations, operation);
    journal->last_sequence = MAX(journal->last_sequence, operation->sequence);
    return *slot;
}

uint32_t tv_journal_find(const TvJournal *journal, uint64_t id)
{
    TvCode code = tv_code_of_integer((int64_t)id);
    return id != 0 ? tv_key_table_get(&journal->ids, code, tv_code_hash(code)) : 0;
}

uint32_t tv_journal_find_row(const TvJournal *journal, uint32_t table, TvValue key)
{
    TvCode code = code_of(table, key);
    return tv_key_table_get(&journal->keys, code, tv_code_hash(code));
}

/* Merged logs may know one table by several keys. The choice must not depend on their order. */
uint32_t tv_journal_find_table(const TvJournal *journal, const TvTable *table)
{
    uint32_t found = 0;
    for (uint32_t i = 1; i < journal->tables->len; i++) {
        const TvLoggedTable *logged = tv_logged_table(journal, i);
        if (logged->table != table || logged->key.count == 0)
            continue;
        if (same_columns(logged->key, table->key))
            return i;
        if (found == 0 || g_ascii_strcasecmp(logged->key_names.bytes,
                                             tv_logged_table(journal, found)->key_names.bytes) < 0)
            found = i;
    }
    return found;
}

int tv_operation_compare(const TvOperation *left, const TvOperation *right)
{
    if (left->at != right->at)
        return left->at < right->at ? -1 : 1;
    if (left->sequence != right->sequence)
        return left->sequence < right->sequence ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}
