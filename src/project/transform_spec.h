/* The project file's "transforms". */
#pragma once

#include "project/project.h"
#include "transform/spec.h"

/* An array of TvTransform * that frees them, in the file's order; empty if there is no section. */
GPtrArray *tv_project_transforms(const TvProject *project, GError **error);
