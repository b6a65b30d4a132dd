#include "profile/measure.h"

#include "model/join_codes.h"
#include "profile/tally.h"

/* A guess for the kinds whose text is not at hand. */
enum { BYTES_A_SCALAR = 8, BYTES_AROUND_A_FIELD = 4 };

static uint64_t row_bytes(const TvValue *values, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i].kind != TV_NULL)
            bytes += tv_kind_has_bytes(values[i].kind) ? values[i].length : BYTES_A_SCALAR;
    return bytes;
}

static bool visit_table(const TvTable *table, const TvScanRequest *request, TvContext *context,
                        TvBatchVisitor visit, void *data, GError **error)
{
    tv_progress_begin(context, table->estimated_rows, "measuring %s", table->name);
    g_autoptr(TvScan) scan = tv_table_scan(table, request, error);
    return scan != NULL && tv_scan_visit(scan, context, visit, data, error);
}

typedef struct {
    const TvTable *table;
    TvTableMeasure *measure;
    GMutex lock;
} TableCount;

static bool count_batch(void *data, TvBatch *batch, G_GNUC_UNUSED size_t part,
                        G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED GError **error)
{
    TableCount *count = data;
    uint64_t bytes = row_bytes(batch->values, batch->rows * batch->width);
    for (size_t column = 0; column < batch->width; column++) {
        TvKind declared = count->table->columns[column].type.kind;
        TvColumnMeasure found = {0};
        for (size_t row = 0; row < batch->rows; row++) {
            TvKind kind = tv_batch_row(batch, row)[column].kind;
            found.nulls += kind == TV_NULL;
            found.misfits += kind != TV_NULL && declared != TV_NULL && kind != declared;
        }
        if (found.nulls + found.misfits == 0)
            continue;
        g_mutex_lock(&count->lock);
        count->measure->columns[column].nulls += found.nulls;
        count->measure->columns[column].misfits += found.misfits;
        g_mutex_unlock(&count->lock);
    }
    g_mutex_lock(&count->lock);
    count->measure->rows += batch->rows;
    count->measure->bytes += bytes;
    g_mutex_unlock(&count->lock);
    return true;
}

bool tv_measure_table(const TvTable *table, TvContext *context, TvTableMeasure *measure,
                      GError **error)
{
    *measure = (TvTableMeasure){.columns = g_new0(TvColumnMeasure, table->column_count)};
    TableCount count = {table, measure};
    return table->column_count == 0 ||
           visit_table(table, NULL, context, count_batch, &count, error);
}

void tv_table_measure_clear(TvTableMeasure *measure)
{
    g_clear_pointer(&measure->columns, g_free);
}

/* One side of a link, whose rows start with the join keys. */
typedef struct {
    TvTally *tally;
    TvJoinSide join;
    bool points;
    uint64_t bytes_a_row; /* besides its values */
    _Atomic uint64_t rows;
    _Atomic uint64_t null_rows;
} Side;

static bool tally_batch(void *data, TvBatch *batch, G_GNUC_UNUSED size_t part, unsigned worker,
                        GError **error)
{
    Side *side = data;
    g_auto(TvBuffer) key = {0};
    size_t keys = side->join.slots.count + side->join.value_slots.count;
    TvCode codes[TV_BATCH_ROWS];
    tv_batch_join_codes(batch, &side->join, &key, codes);
    size_t count = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        TvCode code = codes[i];
        uint64_t bytes =
            side->bytes_a_row + row_bytes(tv_batch_row(batch, i) + keys, batch->width - keys);
        code.value = side->points ? MIN(bytes, TV_TALLY_PARENT - 1) : TV_TALLY_PARENT;
        if (code.high != TV_CODE_NONE)
            codes[count++] = code;
    }
    side->rows += batch->rows;
    side->null_rows += batch->rows - count;
    return tv_tally_add(side->tally, worker, codes, count, error);
}

static bool tally_side(Side *side, const TvLink *link, bool with_bytes, TvContext *context,
                       GError **error)
{
    const TvTable *table = side->points ? link->table : link->target;
    side->join = tv_link_side(link, side->points);
    g_autofree TvScanColumn *columns =
        g_new(TvScanColumn, (size_t)2 * link->columns.count + table->column_count);
    unsigned count = 0;
    for (; count < link->columns.count; count++) {
        columns[count] =
            (TvScanColumn){side->join.columns.at[count], tv_link_compare_as(link, count)};
        tv_columns_add(&side->join.slots, count);
    }
    for (unsigned i = 0; side->join.no_link != NULL && i < link->columns.count; i++) {
        tv_columns_add(&side->join.value_slots, count);
        columns[count++] = (TvScanColumn){side->join.columns.at[i]};
    }
    for (unsigned i = 0; with_bytes && i < table->column_count; i++) {
        columns[count++] = (TvScanColumn){i};
        side->bytes_a_row += strlen(table->columns[i].name) + BYTES_AROUND_A_FIELD;
    }
    bool ok =
        visit_table(table, &(TvScanRequest){columns, count}, context, tally_batch, side, error);
    tv_join_side_clear(&side->join);
    return ok;
}

bool tv_measure_key(const TvTable *table, TvColumns columns, TvContext *context,
                    TvKeyMeasure *measure, GError **error)
{
    /* A key is the far end of a link that nothing points along. */
    TvLink link = {(TvTable *)table, columns, (TvTable *)table, columns};
    g_autoptr(TvTally) tally = tv_tally_new(context, table->estimated_rows, 0, false);
    Side side = {tally};
    TvLinkMeasure found = {0};
    if (!tally_side(&side, &link, false, context, error) || !tv_tally_finish(tally, &found, error))
        return false;
    *measure = (TvKeyMeasure){side.rows, side.null_rows, found.repeated_parents};
    return true;
}

bool tv_measure_link(const TvLink *link, bool with_bytes, TvContext *context,
                     TvLinkMeasure *measure, GError **error)
{
    g_autoptr(TvTally) tally = tv_tally_new(context, link->target->estimated_rows,
                                            link->table->estimated_rows, with_bytes);
    Side parents = {tally};
    Side children = {tally, .points = true};
    if (!tally_side(&parents, link, false, context, error) ||
        !tally_side(&children, link, with_bytes, context, error))
        return false;
    *measure = (TvLinkMeasure){
        .rows = children.rows, .null_rows = children.null_rows, .parents = parents.rows};
    return tv_tally_finish(tally, measure, error);
}

double tv_link_match_share(const TvLinkMeasure *measure)
{
    uint64_t pointing = measure->rows - measure->null_rows;
    return pointing == 0 ? 1 : (double)(pointing - measure->orphans) / (double)pointing;
}
