/* Kept stores in the warehouse's database, as blocks of packed records. */
#pragma once

#include "connect/database.h"
#include "warehouse/records.h"

#define TV_STATE_TABLE "transvase_state"

typedef struct {
    TvRecords records;
    int64_t blocks;   /* in the database */
    bool is_reshaped; /* its columns are not those that were stored */
} TvKeptStore;

/* Fills an empty store. Stored columns are matched with `shape`'s by name; others are NULL. */
bool tv_blocks_read(TvDatabase *database, const TvTable *shape, TvKeptStore *store, GError **error);
/* Appends what has changed; once most stored records are out of date, it replaces them all. */
bool tv_blocks_write(TvDatabase *database, const TvTable *shape, const TvKeptStore *store,
                     GError **error);
