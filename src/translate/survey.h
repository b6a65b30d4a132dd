/* What the stored values are like, where a column's type does not say: the documents keep neither
 * how SQLite spelt a date nor how a collation folds a letter. Each table is read at most once. */
#pragma once

#include "model/source.h"

enum { TV_DECIMAL128_DIGITS = 34 };

/* How SQLite holds a column's moments: "2024-01-31 13:05:00.000000", cut short. */
typedef struct {
    unsigned lengths[3]; /* at midnight, on a whole second, and otherwise; 0 if there is no rule */
    char separator;
    bool zulu;
} TvSpelling;

typedef struct {
    unsigned kinds; /* 1 << kind, for each kind that it holds; TV_NULL too */
    bool has_whole; /* decimals with no fraction */
    bool has_millis;
    bool has_micros;
    bool has_unfit;    /* a NaN, or a decimal that BSON keeps as text */
    bool has_unfolded; /* text with a small letter, a last space or anything past ASCII */
    GString *letters;  /* each character past ASCII, once */
    TvSpelling spelling;
} TvColumnFacts;

typedef struct {
    uint64_t rows;
    bool key_holds; /* there is a primary key, which never repeats and is never NULL */
    TvColumnFacts *columns;
    unsigned column_count;
} TvTableFacts;

typedef struct TvSurvey TvSurvey;

TvSurvey *tv_survey_new(void);
void tv_survey_free(TvSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSurvey, tv_survey_free)

/* The survey owns the results of both. */
const TvTableFacts *tv_survey_table(TvSurvey *survey, const TvTable *table, GError **error);
/* The rows of a query as TvValue, one after another. It is run only once. */
const GArray *tv_survey_ask(TvSurvey *survey, TvSource *source, const char *sql, GError **error);

/* Both append the values of all the rows to `values`, with their bytes in `arena`. */
bool tv_stream_values(TvStream *rows, GArray *values, TvArena *arena, GError **error);
bool tv_query_values(TvSource *source, const char *sql, GArray *values, TvArena *arena,
                     GError **error);
