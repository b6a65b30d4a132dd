/* The files of web/, which scripts/embed-files puts in the program. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* within web/ */
    const unsigned char *bytes;
    size_t size;
} TvAsset;

extern const TvAsset tv_assets[]; /* ends with {0} */
