/* transvase curate import: corrections in bulk, one for each row of a file. */
#include "connect/files/files.h"
#include "curate/address.h"
#include "run/curate.h"

typedef enum { TABLE, KEY, COLUMN, VALUE, KIND, FROM, FROM_KEY, FROM_COLUMN, FIELD_COUNT } Field;

static const char *const field_names[] = {"table", "key",      "column",      "value", "kind",
                                          "from",  "from_key", "from_column", NULL};
static const char *const kinds[] = {"edit", "copy", "remove", NULL};
enum { EDIT, COPY, REMOVE };

typedef struct {
    uint32_t target;
    uint32_t origin;
    TvValue value;
} Change;

typedef struct {
    TvDesk *desk;
    const char *path;
    int slots[FIELD_COUNT]; /* -1 for a field that the file lacks */
    GArray *changes;
} Import;

static TvSource *open_file(const Import *import, GHashTable *types, GError **error)
{
    g_autoptr(GHashTable) csv = g_hash_table_new(g_str_hash, g_str_equal);
    const char *encoding = tv_call_option(import->desk->call, "file-encoding");
    if (encoding != NULL)
        g_hash_table_insert(csv, "encoding", (char *)encoding);
    TvSourceSpec spec = {"corrections", import->path, import->path, types, csv};
    if (g_file_test(import->path, G_FILE_TEST_IS_DIR)) {
        tv_fail(error, TV_ERROR_INPUT, "%s is a folder, and not a file of corrections",
                import->path);
        return NULL;
    }
    return tv_files_driver.open(&spec, import->desk->session->context, error);
}

/* Remarks are harmless, but a misspelt "kind" or "from" would change what a row means. */
static bool pass_over(const Import *import, const char *name, GError **error)
{
    g_autoptr(GError) doubt = NULL;
    tv_fail(&doubt, TV_ERROR_INPUT, "%s has an unknown column \"%s\"", import->path, name);
    tv_error_suggest(&doubt, name, field_names, FIELD_COUNT);
    if (strstr(doubt->message, "did you mean") != NULL) {
        g_propagate_error(error, g_steal_pointer(&doubt));
        return false;
    }
    tv_context_note(import->desk->session->context, "the column \"%s\" of %s is not read", name,
                    import->path);
    return true;
}

/* Every field is text, so that each value reaches its own column's type as it was written. */
static TvSource *open_as_text(Import *import, GError **error)
{
    g_autoptr(TvSource) guessed = open_file(import, NULL, error);
    if (guessed == NULL)
        return NULL;
    const TvTable *table = guessed->tables->pdata[0];
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < table->column_count; i++) {
        g_autofree char *name = g_strstrip(g_ascii_strdown(table->columns[i].name, -1));
        int field = 0;
        if (tv_choose("a column", name, field_names, &field, NULL))
            import->slots[field] = (int)i;
        else if (!pass_over(import, name, error))
            return NULL;
        g_hash_table_insert(types, g_strconcat(table->name, ".", table->columns[i].name, NULL),
                            "text");
    }
    return open_file(import, types, error);
}

static bool check_fields(const Import *import, GError **error)
{
    const int *slots = import->slots;
    bool has_table = slots[TABLE] >= 0 || tv_call_option(import->desk->call, "table") != NULL;
    if (has_table && slots[KEY] >= 0 && (slots[VALUE] >= 0 || slots[KIND] >= 0 || slots[FROM] >= 0))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "%s has no column \"%s\"", import->path,
            field_names[!has_table       ? TABLE
                        : slots[KEY] < 0 ? KEY
                                         : VALUE]);
    return tv_error_hint(error, "its header should be table,key,column,value");
}

static bool read_change(Import *import, const char *const *fields, Change *change, GError **error)
{
    TvDesk *desk = import->desk;
    const char *table = fields[TABLE] ? fields[TABLE] : tv_call_option(desk->call, "table");
    int kind = fields[FROM] != NULL ? COPY : EDIT;
    if (fields[KIND] != NULL && !tv_choose("\"kind\"", fields[KIND], kinds, &kind, error))
        return false;
    Field missing = table == NULL                              ? TABLE
                    : fields[KEY] == NULL                      ? KEY
                    : kind != REMOVE && !fields[COLUMN]        ? COLUMN
                    : kind == COPY && !fields[FROM]            ? FROM
                    : kind == EDIT && import->slots[VALUE] < 0 ? VALUE
                                                               : FIELD_COUNT;
    if (missing != FIELD_COUNT)
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is missing", field_names[missing]);
    change->target = tv_desk_cell(desk, table, fields[KEY], kind != REMOVE ? fields[COLUMN] : NULL,
                                  false, error);
    if (change->target != 0 && kind == COPY)
        change->origin =
            tv_desk_cell(desk, fields[FROM], fields[fields[FROM_KEY] ? FROM_KEY : KEY],
                         fields[fields[FROM_COLUMN] ? FROM_COLUMN : COLUMN], false, error);
    return change->target != 0 && (kind != COPY || change->origin != 0);
}

static bool fail_row(const Import *import, guint row, GError **error)
{
    return tv_error_prefix(error, "nothing was logged, because of row %u of %s", row + 1,
                           import->path);
}

static bool read_row(Import *import, const TvValue *row, TvArena *arena, GError **error)
{
    const char *fields[FIELD_COUNT] = {0};
    for (Field field = 0; field < FIELD_COUNT; field++) {
        int slot = import->slots[field];
        if (slot < 0 || row[slot].kind == TV_NULL)
            continue;
        char *text = tv_arena_copy(arena, row[slot].bytes, row[slot].length);
        if (field != KEY && field != FROM_KEY)
            g_strstrip(text);
        fields[field] = *text != '\0' ? text : NULL;
    }
    Change change = {0};
    if (import->slots[VALUE] >= 0)
        change.value = tv_value_copy(row[import->slots[VALUE]], &import->desk->journal->arena);
    if (!read_change(import, fields, &change, error))
        return fail_row(import, import->changes->len, error);
    g_array_append_val(import->changes, change);
    return true;
}

static bool read_changes(Import *import, GError **error)
{
    g_autoptr(TvSource) file = open_as_text(import, error);
    if (file == NULL)
        return tv_error_reword(error, "--encoding", "--file-encoding");
    TvScan *scan =
        check_fields(import, error) ? tv_table_scan(file->tables->pdata[0], NULL, error) : NULL;
    if (scan == NULL)
        return false;
    g_autoptr(TvStream) rows = tv_scan_to_stream(scan);
    g_auto(TvArena) arena = {0};
    for (TvBatch batch = {0}; tv_stream_next(rows, &batch, error); tv_arena_reset(&arena)) {
        if (batch.rows == 0)
            return true;
        for (size_t i = 0; i < batch.rows; i++)
            if (!read_row(import, tv_batch_row(&batch, i), &arena, error))
                return false;
    }
    return tv_error_reword(error, "--encoding", "--file-encoding");
}

static bool draft_change(TvDraft *draft, const Change *change, GError **error)
{
    const TvLoggedCell *target = tv_logged_cell(draft->corrections->journal, change->target);
    if (change->origin != 0)
        return tv_draft_copy(draft, change->target, change->origin, error);
    if (target->column != 0)
        return tv_draft_edit(draft, change->target, change->value, error);
    tv_draft_remove(draft, target->row);
    return true;
}

static bool confirm_changes(const Import *import, GError **error)
{
    TvCorrections *corrections = import->desk->corrections;
    Change *changes = (void *)import->changes->data;
    size_t count = 2 * (size_t)import->changes->len;
    g_autofree uint32_t **cells = g_new(uint32_t *, count);
    for (size_t i = 0; i < count; i++)
        cells[i] = i % 2 == 0 ? &changes[i / 2].target : &changes[i / 2].origin;
    if (!tv_address_look_up(corrections, cells, count, error) ||
        !tv_address_follow_keys(corrections, cells, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (*cells[i] != 0 && !tv_address_confirm(corrections, cells[i], error))
            return fail_row(import, (guint)(i / 2), error);
    return true;
}

static bool import(TvDesk *desk, GError **error)
{
    TvCorrections *corrections = desk->corrections;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    Import import = {desk, tv_call_argument(desk->call, 0), .changes = changes};
    for (Field field = 0; field < FIELD_COUNT; field++)
        import.slots[field] = -1;
    corrections->sees_own_pending = true;
    g_autoptr(TvDraft) draft = read_changes(&import, error) && confirm_changes(&import, error)
                                   ? tv_desk_draft(desk, error)
                                   : NULL;
    for (guint i = 0; draft != NULL && i < changes->len; i++)
        if (!draft_change(draft, &g_array_index(changes, Change, i), error))
            return fail_row(&import, i, error);
    return draft != NULL && tv_desk_log(desk, draft, error);
}

static TvReport *run(const TvCall *call, GError **error)
{
    return tv_desk_run(call, import, error);
}

static const TvOption options[] = {
    {"table", "SOURCE.TABLE", "the table, for rows that name none"},
    {"atomic", NULL, "make all the rows one transaction"},
    {"file-encoding", "NAME", "the encoding of FILE, if not UTF-8"},
    {0},
};

const TvCommand tv_curate_import_command = {
    .name = "import",
    .summary = "log the corrections of a CSV file, all or none",
    .usage = "FILE",
    .description =
        "Its header is table,key,column,value, and an empty value is NULL. It may also have\n"
        "kind (edit, copy or remove), from, from_key and from_column.",
    .example = "transvase curate import fixes.csv",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
