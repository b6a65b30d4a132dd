/* The built-in properties of one load. They are judged from the sources, the declaration and the
 * tables that users see, with a ledger of the judge's own: never from the tasks' state. */
#pragma once

#include "check/reading.h"
#include "check/world.h"

typedef enum {
    TV_PROPERTY_FINISHES,
    TV_PROPERTY_ACCOUNTED,
    TV_PROPERTY_UNIQUE,
    TV_PROPERTY_WINNERS,
    TV_PROPERTY_REFERENCES,
    TV_PROPERTY_MEASURES,
    TV_PROPERTY_STAY,
    TV_PROPERTY_INTERVALS,
    TV_PROPERTY_RERUN,
    TV_PROPERTY_COMMUTE,
    TV_PROPERTY_COUNT, /* and the user's assertions follow */
} TvProperty;

typedef struct {
    const char *name;
    const char *meaning;
} TvPropertyText;

extern const TvPropertyText tv_properties[TV_PROPERTY_COUNT];

typedef struct {
    unsigned property;
    char *why; /* NULL where there is no violation */
} TvViolation;

/* Returns false. */
bool tv_violate(TvViolation *violation, unsigned property, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* One feed's rows, in the order in which they were read. */
typedef struct {
    const TvReading **rows;
    unsigned count;
} TvFeedRows;

typedef struct {
    TvWorld *world; /* after the load; the ledger is kept in it */
    TvEntries before;
    const TvFeedRows *feeds; /* by number */
    TvEtlRun *run;           /* the load's time and counts, and scratch memory */
    TvViolation *violation;
    GArray *held; /* scratch: the keys (TvValue) of one feed that belong in quarantine */
} TvJudge;

/* Dimensions come before the facts that refer to them. */
bool tv_judge_dimension(TvJudge *judge, const TvStar *star);
bool tv_judge_fact(TvJudge *judge, const TvStar *star);

/* What those two share. */

/* A feed's ledger has a record for each key: these, the fields, and for a dimension the time at
 * which each field took its value. */
enum { TV_RECORD_STANDING, TV_RECORD_DIGEST, TV_RECORD_IDENTITY, TV_RECORD_FIELDS };
typedef enum { TV_RECORD_NONE, TV_RECORD_WAITING, TV_RECORD_LIVE, TV_RECORD_GONE } TvRecordStanding;

static inline unsigned tv_ledger(const TvJudge *judge, const TvFeed *feed)
{
    return judge->world->etl->stores->len + feed->number;
}

static inline TvRecordStanding tv_record_standing(const TvEntry *record)
{
    return record == NULL ? TV_RECORD_NONE
                          : (TvRecordStanding)record->row[TV_RECORD_STANDING].integer;
}

/* These last until the next record is written. */
const TvEntry *tv_judge_record(const TvJudge *judge, const TvFeed *feed, TvValue key);
/* A record for the row, in scratch memory, with no times. */
TvValue *tv_judge_new_record(const TvJudge *judge, const TvFeed *feed, const TvReading *row,
                             TvRecordStanding standing);
void tv_judge_write(const TvJudge *judge, const TvFeed *feed, TvValue key, const TvValue *record);
void tv_judge_amend(const TvJudge *judge, const TvEntry *record, unsigned column, TvValue value);

/* Starts `held` with the rows that have no key of their own or are invalid, and gives the rest. */
TvFeedRows tv_judge_screen(TvJudge *judge, const TvFeed *feed);
bool tv_judge_has_key(const TvJudge *judge, const TvFeed *feed, TvValue key);
/* How many more of the feed's rows with this key are in quarantine than in `held`. */
int tv_judge_surplus(const TvJudge *judge, const TvFeed *feed, TvValue key);
/* That the quarantine has just the rows in `held`, and that the feed's counts add up. */
bool tv_judge_quarantine(const TvJudge *judge, const TvFeed *feed);
/* For messages; it lasts as long as the scratch memory. */
const char *tv_judge_show(const TvJudge *judge, const TvValue *values, size_t count);
/* Whether a row of a dimension's table or history is of this entity. */
bool tv_judge_is_entity(const TvJudge *judge, const TvStar *star, const TvValue *row,
                        TvValue identity);
