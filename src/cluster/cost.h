/* The cost model. A superstep costs the sum, over the terms, of what the busiest rank does times
 * that term's price. The simple model of Marín, Canumán and Laguía has only d, g and l. */
#pragma once

#include "base/json.h"
#include "model/source.h"

typedef enum {
    TV_TERM_READ,
    TV_TERM_SCAN,
    TV_TERM_COMPUTE,
    TV_TERM_SORT,
    TV_TERM_COMPARE,
    TV_TERM_LOOK_UP,
    TV_TERM_DESCEND,
    TV_TERM_SEARCH,
    TV_TERM_INDEX,
    TV_TERM_OUTPUT,
    TV_TERM_WRITE,
    TV_TERM_STATEMENT,
    TV_TERM_SEND, /* this and the next are the network's */
    TV_TERM_BARRIER,
    TV_TERMS,
} TvTerm;

typedef struct {
    const char *symbol;
    const char *unit; /* what has the price */
    double usual;     /* seconds, for SQLite nodes on a gigabit network */
} TvTermInfo;

extern const TvTermInfo tv_terms[TV_TERMS];

typedef struct {
    double of[TV_TERMS];
} TvLoad;

void tv_load_add(TvLoad *load, const TvLoad *more);

typedef enum { TV_NETWORK_LINEAR, TV_NETWORK_LOG } TvNetwork;
extern const char *const tv_network_names[];

typedef struct {
    double prices[TV_TERMS];
    double simple_d;    /* the simple model's one price for all local work */
    unsigned ranks;     /* at which g and l hold */
    TvDialect nodes;    /* whose prices these are */
    bool is_calibrated; /* otherwise they are the usual ones */
    size_t buffer;      /* bytes */
    TvNetwork network;
} TvModel;

TvModel tv_model_usual(TvDialect nodes);
json_t *tv_model_to_json(const TvModel *model);
/* Reads the prices of a saved calibration. */
bool tv_model_read(TvModel *model, const char *text, GError **error);
/* Reads "g=2e-8". */
bool tv_model_set(TvModel *model, const char *setting, GError **error);

double tv_model_seconds(const TvModel *model, const TvLoad *load, unsigned ranks);
double tv_model_simple_seconds(const TvModel *model, const TvLoad *load, unsigned ranks);
/* "1,200·d + 40·g + 1·l". The caller frees it. */
char *tv_load_formula(const TvLoad *load, bool simple);
