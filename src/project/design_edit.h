/* Saving a designed schema in the project file. */
#pragma once

#include "project/project.h"

typedef struct {
    const char *name;
    const TvSchema *schema;
    const GPtrArray *links; /* TvLink *, to be declared */
    bool replace;           /* another schema of that name; otherwise that is an error */
} TvDesignEdit;

/* In one step, keeping the user's comments. Where `migrate` would be left with several schemas and
 * no choice, this one becomes its choice. */
bool tv_project_save_design(const TvProject *project, const TvDesignEdit *edit, GError **error);
