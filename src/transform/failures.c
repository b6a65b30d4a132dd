/* Rows that fail. Only a row's place travels with it; its number and its values are found by
 * reading its origin again, so that rows which do not fail pay for neither. */
#include <stdio.h>

#include "format/json_write.h"
#include "transform/file_writer.h"
#include "transform/stage.h"

typedef struct {
    const TvTable *origin;
    uint64_t place;
    unsigned step;
    const char *field;
    const char *reason;
} Reject;

GArray *tv_rejects_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Reject));
}

uint64_t tv_chain_rejected(const TvChain *chain)
{
    return chain->rejects->len;
}

bool tv_stage_reject(const TvStage *stage, uint64_t place, const char *field, GError **error)
{
    TvChain *chain = stage->chain;
    if (!tv_chain_has_rejects(chain) || error == NULL ||
        !g_error_matches(*error, TV_ERROR, TV_ERROR_INPUT))
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&chain->lock);
    if (chain->rejects->len == TV_MOST_REJECTS)
        return tv_error_prefix(error, "over a million rows were rejected");
    g_auto(GStrv) parts = tv_error_split(*error);
    Reject reject = {stage->origin, place, stage->number,
                     field ? g_string_chunk_insert_const(chain->texts, field) : NULL,
                     g_string_chunk_insert_const(chain->texts, parts[0])};
    g_array_append_val(chain->rejects, reject);
    g_clear_error(error);
    return true;
}

bool tv_chain_has_rejects(const TvChain *chain)
{
    return chain->transform->rejects.text != NULL;
}

bool tv_chain_reject(TvChain *chain, uint64_t place, GError **error)
{
    TvStage writing = {chain, .number = chain->transform->steps->len + 1, .origin = chain->origin};
    return tv_stage_reject(&writing, place, NULL, error);
}

/* 0 where it cannot be told. */
static uint64_t row_number(const TvTable *origin, uint64_t place, unsigned worker)
{
    uint64_t number = place % (UINT64_C(1) << TV_PLACE_ROW_BITS) + 1;
    size_t parts = place >> TV_PLACE_ROW_BITS;
    g_autoptr(TvScan) scan = parts > 0 ? tv_scan_columns(origin, (TvColumns){0}, NULL) : NULL;
    for (size_t part = 0; part < parts; part++) {
        g_autoptr(TvStream) rows = scan ? scan->open(scan, part, worker, NULL) : NULL;
        for (TvBatch batch = {.rows = 1}; batch.rows > 0; number += batch.rows)
            if (rows == NULL || !tv_stream_next(rows, &batch, NULL))
                return 0;
    }
    return number;
}

bool tv_stage_blame(const TvStage *stage, uint64_t place, const char *field, unsigned worker,
                    GError **error)
{
    if (stage->origin == NULL || error == NULL ||
        !g_error_matches(*error, TV_ERROR, TV_ERROR_INPUT))
        return false;
    uint64_t number = row_number(stage->origin, place, worker);
    g_autofree char *row = number ? g_strdup_printf("row %" G_GUINT64_FORMAT, number) : NULL;
    g_autofree char *what = field ? g_strdup_printf("field \"%s\"", field) : g_strdup("filter");
    tv_error_prefix(error, "transform \"%s\", step %u, %s of \"%s\", %s",
                    stage->chain->transform->name.text, stage->number, row ? row : "a row",
                    stage->origin->name, what);
    return tv_error_locate(error, stage->step->at);
}

static int compare_rejects(const void *left, const void *right)
{
    const Reject *one = left;
    const Reject *other = right;
    if (one->origin == other->origin)
        return (one->place > other->place) - (one->place < other->place);
    return one->step < other->step ? -1 : 1;
}

static bool put_reject(TvStashWriter *writer, const Reject *reject, uint64_t number,
                       const TvValue *row, GError **error)
{
    g_auto(TvBuffer) json = {0};
    tv_json_append_object(&json, reject->origin->columns, row, reject->origin->column_count);
    TvValue values[] = {tv_integer((int64_t)number), tv_integer(reject->step),
                        reject->field ? tv_text(reject->field) : tv_null(), tv_text(reject->reason),
                        tv_bytes(TV_JSON, json.data, json.length)};
    return tv_stash_put(writer, values, 0, error);
}

/* Puts the rejects that share the origin of `**next`, and moves `*next` past them. */
static bool put_rejects(TvStashWriter *writer, const Reject **next, const Reject *end,
                        GError **error)
{
    const TvTable *origin = (*next)->origin;
    g_autoptr(TvTable) placed = tv_origin_new(origin);
    g_autoptr(TvScan) scan = tv_table_scan(placed, NULL, error);
    uint64_t number = 0;
    for (size_t part = 0; scan != NULL && *next < end && (*next)->origin == origin; part++) {
        if (part == scan->parts)
            return tv_fail(error, TV_ERROR_SYSTEM, "\"%s\" changed during the run", origin->name);
        g_autoptr(TvStream) flow = scan->open(scan, part, 0, error);
        for (TvBatch batch = {.rows = 1}; batch.rows > 0; number += batch.rows) {
            if (flow == NULL || !tv_stream_next(flow, &batch, error))
                return false;
            for (size_t row = 0; row < batch.rows && *next < end; row++)
                if ((*next)->origin == origin && (*next)->place == tv_flow_places(flow)[row] &&
                    !put_reject(writer, (*next)++, number + row + 1, tv_batch_row(&batch, row),
                                error))
                    return false;
        }
    }
    return scan != NULL;
}

static TvTable *list_rejects(TvChain *chain, GError **error)
{
    g_autoptr(TvTable) shape = tv_table_new("rejects");
    tv_table_add_column(shape, "row", (TvType){TV_INTEGER});
    tv_table_add_column(shape, "step", (TvType){TV_INTEGER});
    tv_table_add_column(shape, "field", (TvType){TV_TEXT});
    tv_table_add_column(shape, "reason", (TvType){TV_TEXT});
    tv_table_add_column(shape, "values", (TvType){TV_JSON});
    g_autoptr(TvTable) list = tv_stash_new(shape, chain->context);
    if (chain->rejects->len == 0)
        return g_steal_pointer(&list);
    g_auto(TvStashWriter) writer = {list};
    g_array_sort(chain->rejects, compare_rejects);
    const Reject *next = &g_array_index(chain->rejects, Reject, 0);
    for (const Reject *end = next + chain->rejects->len; next < end;)
        if (!put_rejects(&writer, &next, end, error))
            return NULL;
    return tv_stash_flush(&writer, error) ? g_steal_pointer(&list) : NULL;
}

/* Every run replaces the file unasked, so it must not be one that holds anything else. */
bool tv_rejects_check_file(TvWord path, GError **error)
{
    FILE *file = path.text != NULL ? fopen(path.text, "rbe") : NULL;
    if (file == NULL)
        return true;
    char start[64] = "";
    size_t size = fread(start, 1, sizeof start - 1, file);
    (void)fclose(file);
    if (size == 0 ||
        g_regex_match_simple("^(row.step.field.reason.values|\\{\"row\":\\d+,\"step\":)", start,
                             G_REGEX_RAW, 0))
        return true;
    tv_fail_at(error, path.at, "\"%s\" exists, and is not a file of rejects", path.text);
    return tv_error_hint(error, "name another file");
}

bool tv_chain_write_rejects(TvChain *chain, GError **error)
{
    TvWord path = chain->transform->rejects;
    if (path.text == NULL)
        return true;
    TvFileTarget target = {path.text, TV_FILE_JSONL, TV_WRITE_REPLACE};
    tv_file_format_of(path.text, &target.format);
    g_autoptr(TvTable) list = list_rejects(chain, error);
    g_autoptr(TvFileWriter) writer =
        list ? tv_file_writer_open(&target, list, chain->context, error) : NULL;
    g_autoptr(TvScan) scan = writer ? tv_table_scan(list, NULL, error) : NULL;
    uint64_t rows = 0;
    if (scan != NULL && tv_file_writer_write(writer, scan, &rows, error) &&
        tv_file_writer_commit(writer, error))
        return true;
    return tv_error_locate(error, path.at);
}
