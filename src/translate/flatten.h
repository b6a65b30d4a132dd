/* A pipeline's documents, back to rows of values. Private to this folder. */
#pragma once

#include "connect/mongodb/client.h"
#include "translate/translate.h"

/* Appends the SQL rows that one document of the result stands for. */
void tv_flatten_document(const TvTranslation *translation, const bson_t *document, GArray *values,
                         TvArena *arena);
