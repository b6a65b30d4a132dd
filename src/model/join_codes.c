#include "model/join_codes.h"

#include "model/identity.h"

void tv_batch_join_codes(const TvBatch *batch, const TvJoinSide *side, TvBuffer *scratch,
                         TvCode *codes)
{
    bool plain = side->slots.count == 1 && (side->no_link == NULL || side->no_link->len == 0) &&
                 (side->convert_to[0] == TV_NULL || side->convert_to[0] == TV_INTEGER);
    const TvValue *row = batch->values;
    unsigned slot = side->slots.at[0];
    for (size_t i = 0, width = batch->width, rows = batch->rows; i < rows; i++, row += width) {
        if (plain && row[slot].kind == TV_INTEGER) {
            codes[i] = tv_code_of_integer(row[slot].integer);
            continue;
        }
        scratch->length = 0;
        codes[i] = tv_join_key(side, row, scratch) ? tv_code_of_key(scratch)
                                                   : (TvCode){.high = TV_CODE_NONE};
    }
}
