/* Made-up tables for calibration, named as a node stages them under TV_TRIAL_ID:
 *
 *   0  facts: big, mid and few are random, with many, 2,000 and 50 values; run rises; v; word
 *   1  2,000 rows of (id, ref, grade), keyed by id
 *   2  the same, with a quarter as many rows as the facts
 *   3  the same again, with no key */
#pragma once

#include "cluster/spread.h"

#define TV_TRIAL_ID "trial"

TvSource *tv_trial_source(uint64_t facts, TvDialect dialect, TvContext *context);
/* Table 1 is replicated, table 2 hashed by its key, and the others dealt in turn. */
void tv_trial_lay_out(TvSpread *spread);
