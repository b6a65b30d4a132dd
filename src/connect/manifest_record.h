/* The "stored" member of a manifest: what one run wrote, and so what the next may replace. */
#pragma once

#include "base/json.h"
#include "model/layout.h"

typedef struct {
    json_t *manifest; /* all of it */
    char *run;
    TvFormat format;
    GPtrArray *collections; /* char * */
    GPtrArray *entries;     /* char *: the files, collections or tables that hold them */
} TvManifestRecord;

/* The inverse of `tv_format_name`. */
bool tv_format_by_name(const char *name, TvFormat *format);

TvManifestRecord *tv_manifest_record_new(const json_t *manifest, const char *run, TvFormat format);
TvManifestRecord *tv_manifest_record_parse(const char *text, GError **error);
/* The manifest with its "stored" member, and a line end. The caller frees it. */
char *tv_manifest_record_text(TvManifestRecord *record);
void tv_manifest_record_free(TvManifestRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvManifestRecord, tv_manifest_record_free)
