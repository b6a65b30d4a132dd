/* Where a transform's rows go: a database's table or a file, behind one set of calls. */
#pragma once

#include "transform/file_writer.h"
#include "transform/spec.h"

typedef struct {
    TvTableWriter *table;
    TvFileWriter *file;
    char *shown; /* for people: the file, or the table and its database */
    uint64_t rows;
} TvOutlet;

/* Stages all the rows of `table` at `place`, which stands for `to->place`. */
TvOutlet *tv_outlet_fill(const TvDestination *to, const TvPlace *place, const TvTable *table,
                         TvContext *context, GError **error);
/* Close the sources first: see `tv_table_writer_commit`. */
bool tv_outlet_commit(TvOutlet *outlet, GError **error);
void tv_outlet_free(TvOutlet *outlet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvOutlet, tv_outlet_free)
