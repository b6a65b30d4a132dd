/* The state of one translation, and MongoDB's query language as pieces of Extended JSON text.
 * Every piece lasts as long as the translator. A refusal is kept and the work runs on with
 * harmless pieces, so only the outermost caller checks. Private to this folder. */
#pragma once

#include "model/layout.h"
#include "sql/walk.h"
#include "translate/roots.h"
#include "translate/survey.h"

/* Adding to a list never changes it for those who hold a copy. `{0}` is empty. */
typedef struct {
    const void **at;
    unsigned count;
} TvList;

typedef struct TvParameter TvParameter;
typedef struct TvRecursion TvRecursion;

/* What is true of the surveyed rows, though the source would let it change. */
typedef enum {
    TV_FACT_FITS,
    TV_FACT_PRESENT,
    TV_FACT_KEY,
    TV_FACT_PARENT,
    TV_FACT_SPELLING,
    TV_FACT_MILLISECONDS,
    TV_FACT_SECONDS,
    TV_FACT_FRACTIONS,
    TV_FACT_LETTERS,
    TV_FACT_CAPITALS,
    TV_FACT_ORDER,
    TV_FACT_YEARS,
    TV_FACT_COUNT,
} TvFact;

typedef struct {
    const TvPlan *plan;
    const TvLayout *layout;
    const TvRoots *roots;
    TvSurvey *survey;
    TvSource *source; /* whose collations apply; NULL unless it runs SQL */
    bool sqlite;      /* the plan's dialect */
    bool mysql;
    bool postgres;
    bool **used;                   /* for each of the plan's relations, the columns that it reads */
    bool **computed;               /* those of them that it does not just return */
    TvList assumed[TV_FACT_COUNT]; /* char *: the columns of which the pipeline relies on each */
    TvParameter *parameters;       /* for each of the plan's */
    GHashTable *names;             /* every field name that is taken */
    GHashTable *named;             /* an owner to its field's name */
    GHashTable *compiled;          /* an uncorrelated select to its TvFlow */
    const char *locale;            /* of the collation that the pipeline needs, or NULL */
    const TvRecursion *recursion;  /* whose step is being translated, or NULL */
    unsigned variables;
    TvPosition at; /* of what is being translated */
    GError *refusal;
    GError *failure; /* of the source */
    TvArena arena;
} TvTranslator;

/* Keeps the first reason, and returns "null". */
const char *tv_refuse(TvTranslator *t, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether there is no use in going on. */
bool tv_stopped(TvTranslator *t);

void *tv_keep(TvTranslator *t, const void *bytes, size_t size);
const char *tv_format(TvTranslator *t, const char *format, ...) G_GNUC_PRINTF(2, 3);
void tv_list_add(TvTranslator *t, TvList *list, const void *item);
TvList tv_list_of(TvTranslator *t, const GPtrArray *items);
/* Adds those of `more` that it lacks. */
void tv_list_merge(TvTranslator *t, TvList *list, TvList more);
bool tv_list_has(TvList list, const void *item);
bool tv_list_has_text(TvList list, const char *text);
/* Texts with commas between them. */
const char *tv_list_join(TvTranslator *t, TvList list);

/* JSON from a pattern in which keys are bare and strings have single quotes. %1 to %9 stand for
 * expressions, each computed once however often it appears; @1 to @9 are pasted as they are. */
const char *tv_mql(TvTranslator *t, const char *pattern, ...);
const char *tv_mql_of(TvTranslator *t, const char *pattern, const char *const *pieces);
/* `operation` over the list; its only item; or `otherwise` for none. */
const char *tv_mql_fold(TvTranslator *t, const char *operation, TvList list, const char *otherwise);
/* An expression that stops the pipeline with `reason`, where a value proves untranslatable. */
const char *tv_mql_trap(TvTranslator *t, const char *reason);
const char *tv_mql_string(TvTranslator *t, const char *text);
/* A value as a query takes it, and as an expression does. */
const char *tv_mql_value(TvTranslator *t, const TvValue *value);
const char *tv_mql_literal(TvTranslator *t, const TvValue *value);
const char *tv_mql_text(TvTranslator *t, const char *text);
const char *tv_mql_integer(TvTranslator *t, int64_t integer);
/* The expression for a path. One that starts with "$" is in a variable. */
const char *tv_mql_path(TvTranslator *t, const char *path);
/* "name": value */
const char *tv_mql_member(TvTranslator *t, const char *name, const char *value);
const char *tv_mql_object(TvTranslator *t, TvList members);

/* `path`, which may be empty, and then `name`. */
const char *tv_path_join(TvTranslator *t, const char *path, const char *name);
/* A field name like `wish` that no document has: the same for the same `owner`, unless NULL. */
const char *tv_fresh_field(TvTranslator *t, const void *owner, const char *wish);
/* The path of a new variable, such as "$v3"; its name starts at the second character. */
const char *tv_fresh_variable(TvTranslator *t);

const TvTableFacts *tv_table_facts(TvTranslator *t, const TvTable *table);
const TvColumnFacts *tv_column_facts(TvTranslator *t, const TvTable *table, unsigned column);
/* The values that the source gives for `sql`; none on failure. */
const TvValue *tv_ask(TvTranslator *t, const char *sql, unsigned *count);
/* Text as a literal of the source's SQL. */
const char *tv_source_literal(TvTranslator *t, const char *text);
