/* A CSV file as a table: its columns and their types. */
#pragma once

#include "connect/files/csv_rows.h"
#include "connect/files/file_table.h"

typedef struct {
    TvFileTable base;
    TvCsvFile file;
    TvBuffer sample; /* the first rows, until the types are guessed */
    TvCsvEvidence *evidence;
    TvCsvReading *readings;
    char **spoilers;  /* for each column: the cell that made it text among others, or NULL */
    bool keeps_total; /* the last row looks like one, but may be data */
} TvCsvTable;

extern const TvFileKind tv_csv_kind;

/* Gives both ends of each link between CSV files one type, where either end is not declared. */
void tv_csv_match_link_types(TvFilesSource *source);
/* The error for a column whose reading is in doubt. */
bool tv_csv_fail_doubt(TvCsvTable *csv, unsigned column, TvCsvDoubt doubt, GError **error);

TvScan *tv_csv_scan(const TvTable *table, void *state, const TvScanRequest *request,
                    GError **error);
