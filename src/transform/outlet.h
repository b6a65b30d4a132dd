/* Where a transform's rows go: a database's table or a file, behind one set of calls. */
#pragma once

#include "transform/chain.h"
#include "transform/file_writer.h"

typedef struct {
    TvTableWriter *table;
    TvFileWriter *file;
    char *shown; /* for people: the file, or the table and its database */
    uint64_t rows;
} TvOutlet;

/* Stages all the chain's rows at `place`, which stands for `to->place`. `within` is NULL, or an
 * outlet to the same SQLite file: see TvTableTarget. */
TvOutlet *tv_outlet_fill(const TvDestination *to, const TvPlace *place, TvChain *chain,
                         TvOutlet *within, TvContext *context, GError **error);
/* Close the sources first: see `tv_table_writer_commit`. */
bool tv_outlet_commit(TvOutlet *outlet, GError **error);
void tv_outlet_free(TvOutlet *outlet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvOutlet, tv_outlet_free)
