/* The documents that a pipeline returns. Private to this folder. */
#pragma once

#include "translate/flow.h"
#include "translate/translate.h"

/* `wish`, or with _2, _3, ... if it is among `taken`; it is added to those. */
const char *tv_result_name(TvTranslator *t, TvList *taken, const char *wish);
/* Adds the members that show `term`, and describes them. `taken` has all the names beside it. */
TvResultField tv_result_show(TvTranslator *t, TvTerm term, const char *name, TvList *taken,
                             TvList *names, TvList *values);
/* A document with these members, in order, whatever their names. */
const char *tv_result_document(TvTranslator *t, TvList names, TvList values);
void tv_translation_add_level(TvTranslation *translation, const char *name, unsigned parent);
void tv_translation_add_field(TvTranslation *translation, TvResultField field);

/* Whether the select is a SELECT * that returns its join tree. */
bool tv_is_tree_query(const TvSelect *select);
TvFlow tv_tree_query(TvTranslator *t, const TvSelect *select, TvTranslation *translation);
