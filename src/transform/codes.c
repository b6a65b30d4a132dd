/* Rows' keys: as the codes by which groups and joins find them, and as bytes that sort. */
#include "model/key.h"
#include "sql/interval.h"
#include "transform/stage.h"

/* Even, so it is the `high` of no hashed code. */
enum { MOMENT = 4 };

void tv_batch_codes(const TvBatch *batch, unsigned key_width, const TvKeyTable *table,
                    TvBuffer *scratch, TvCode *codes)
{
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (key_width == 0 || (key_width == 1 && row->kind == TV_INTEGER)) {
            codes[i] = tv_code_of_integer(key_width == 0 ? 0 : row->integer);
        } else if (key_width == 1 && tv_kind_is_moment(row->kind)) {
            codes[i] = (TvCode){(uint64_t)tv_moment_micros(*row), MOMENT};
        } else {
            scratch->length = 0;
            for (unsigned j = 0; j < key_width; j++) {
                TvValue value = tv_value_as_key(row[j]);
                tv_key_append(scratch, &value);
            }
            codes[i] = tv_code_of_key(scratch);
        }
        TV_KEY_TABLE_PREFETCH(table, tv_code_hash(codes[i]));
    }
}

bool tv_order_key_append(TvBuffer *key, const GPtrArray *order, const TvValue *values)
{
    for (unsigned i = 0; i < order->len; i++) {
        const TvSortKey *sort = order->pdata[i];
        if (values[i].kind != TV_NULL && values[i].kind != sort->expr->type.kind)
            return false;
        tv_key_append_ordered(key, &values[i], sort->descending, !sort->nulls_first);
    }
    return true;
}
