/* A SELECT as a MongoDB aggregation pipeline over the collections of a layout. */
#pragma once

#include "base/json.h"
#include "model/layout.h"
#include "sql/plan.h"
#include "translate/roots.h"
#include "translate/survey.h"

/* Where the result's documents hold one output of the select, and what SQL leaves open in it. */
typedef struct {
    unsigned level;
    char *name;
    char *micros_name; /* the sibling with a moment's microseconds, or NULL */
    bool is_interval;
    bool inexact;        /* its last digits */
    bool representative; /* which of the texts that its collation calls equal */
    char *separator;     /* the order of the pieces between these; or NULL */
} TvResultField;

/* The first level is the document. For SELECT * over joins, each other is a field of its parent:
 * an array of documents, a document, or null. */
typedef struct {
    char *name;
    unsigned parent;
} TvResultLevel;

typedef struct {
    char *collection;
    json_t *pipeline;  /* an array of stages, in Extended JSON */
    json_t *collation; /* for the aggregate command; usually NULL */
    /* The variables that the command's `let` must give, each to its "type" and any "name"; or NULL.
     */
    json_t *parameters;
    json_t *assumes; /* sentences: the surveyed facts that it relies on; or NULL */
    json_t *advice;  /* sentences: how it could be made faster; or NULL */
    GArray *levels;  /* TvResultLevel, each parent before its children */
    GArray *fields;  /* TvResultField, for each output */
} TvTranslation;

/* What has no exact translation gives NULL and a `refusal`, with
 * its place; `error` is only for a source that fails. */
TvTranslation *tv_translate(const TvPlan *plan, const TvRoots *roots, TvSurvey *survey,
                            GError **refusal, GError **error);
void tv_translation_free(TvTranslation *translation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTranslation, tv_translation_free)

/* Appends a mongosh statement that runs it. */
void tv_script_append_query(GString *script, const TvTranslation *translation);
/* Appends any text as lines of comment. */
void tv_script_append_comment(GString *script, const char *text);
