/* The project file, and the places in it. */
#include "project/project.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(TvProject) project = tv_project_parse((const char *)data, size, "p.yaml", &error);
    g_assert((project == NULL) == (error != NULL));
    for (unsigned i = 0; project != NULL && i < project->sources->len; i++) {
        const TvProjectSource *source = project->sources->pdata[i];
        g_free(tv_place_for_file(source->place.text, "PASSWORD"));
        g_autoptr(TvPlace) place = tv_project_place(project, source->place, NULL);
        if (place != NULL)
            g_free(tv_place_short_name(place));
    }
    return 0;
}
