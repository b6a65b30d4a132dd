/* Keys and links for tables that declare none: names propose them, and values decide. */
#pragma once

#include "profile/measure.h"

typedef struct {
    TvTable *table;
    TvColumns columns; /* unique and never NULL */
} TvInferredKey;

typedef struct {
    TvLink link; /* not in the catalog */
    TvLinkMeasure measure;
} TvInferredLink;

typedef struct {
    GArray *keys;  /* TvInferredKey */
    GArray *links; /* TvInferredLink */
} TvInference;

/* Whether the source itself declares no link at all. */
bool tv_source_lacks_links(const TvSource *source);
/* Proposes keys for tables with none, and links for columns in none. It changes no key or link,
 * and starts again by itself where a guessed type proves wrong. */
TvInference *tv_infer(const TvSource *source, TvContext *context, GError **error);
/* Adds the proposals to their tables. */
void tv_inference_apply(const TvInference *inference);
void tv_inference_free(TvInference *inference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvInference, tv_inference_free)

/* "orderlines(orderid) -> orders(id_order)", as the project file reads it. The caller frees it. */
char *tv_link_text(const TvLink *link);
/* A table's or a column's name in such a text, in quotes if it needs them. */
void tv_link_append_name(GString *out, const char *name);
