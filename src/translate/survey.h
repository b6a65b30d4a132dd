/* What the stored values are like, where a column's type does not say: the documents keep neither
 * how SQLite spelt a date nor how a collation folds a letter. */
#pragma once

#include "sql/plan.h"
#include "translate/spelling.h"
#include "translate/values.h"

enum { TV_DECIMAL128_DIGITS = 34 };

typedef struct {
    unsigned kinds; /* 1 << kind, for each kind that it holds; TV_NULL too */
    bool has_whole; /* decimals with no fraction */
    bool has_millis;
    bool has_micros;
    bool has_unfit;    /* a NaN, or a decimal that BSON keeps as text */
    bool has_unfolded; /* text with a small letter, a last space or anything past ASCII */
    char *letters;     /* each character past ASCII, once; or NULL */
    TvSpelling spelling;
} TvColumnFacts;

typedef struct {
    uint64_t rows;
    bool key_holds; /* there is a primary key, which never repeats and is never NULL */
} TvTableFacts;

typedef struct TvSurvey TvSurvey;

/* Sets `holds` if every row of the link's table finds a row to point to. */
typedef bool (*TvLinkTest)(const TvLink *link, TvContext *context, bool *holds, GError **error);

TvSurvey *tv_survey_new(TvLinkTest test_link);
void tv_survey_free(TvSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSurvey, tv_survey_free)

/* Comes before the questions about each catalog. What was learnt from an earlier catalog is kept
 * for the tables that are described alike. */
void tv_survey_begin(TvSurvey *survey, TvContext *context);
/* A table is read when it is first asked about, for the columns that are expected by then. A
 * question about any other column reads all the rest. */
void tv_survey_expect(TvSurvey *survey, const TvSelect *select);
/* The survey owns the results of all three. */
const TvColumnFacts *tv_survey_column(TvSurvey *survey, const TvTable *table, unsigned column,
                                      GError **error);
const TvTableFacts *tv_survey_table(TvSurvey *survey, const TvTable *table, GError **error);
/* The rows of a query as TvValue, one after another. It is run only once. */
const GArray *tv_survey_ask(TvSurvey *survey, TvSource *source, const char *sql, GError **error);
/* Likewise tested only once. */
bool tv_survey_link(TvSurvey *survey, const TvLink *link, bool *holds, GError **error);
