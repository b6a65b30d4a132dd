/* A batch's join keys as codes. */
#pragma once

#include "model/key_table.h"
#include "model/layout.h"

/* One for each row; TV_CODE_NONE where it joins nothing. `scratch` is overwritten. */
void tv_batch_join_codes(const TvBatch *batch, const TvJoinSide *side, TvBuffer *scratch,
                         TvCode *codes);
