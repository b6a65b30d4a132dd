#include "transform/spec.h"

enum { USUAL_TIMEOUT_SECONDS = 5 };

const char *const tv_write_modes[] = {"create", "append", "replace", NULL};

static void free_mapping(void *data)
{
    TvMapping *mapping = data;
    g_array_unref(mapping->from);
    g_array_unref(mapping->to);
    g_array_unref(mapping->casts);
    g_array_unref(mapping->sql);
    g_free(mapping->js.text);
    g_free(mapping->library.text);
    g_free(mapping->function.text);
    g_free(mapping);
}

static void free_step(void *data)
{
    TvTransformStep *step = data;
    g_free(step->text.text);
    g_array_unref(step->by);
    g_ptr_array_unref(step->mappings);
    g_free(step);
}

TvTransform *tv_transform_new(void)
{
    TvTransform *transform = g_new0(TvTransform, 1);
    transform->steps = g_ptr_array_new_with_free_func(free_step);
    transform->key = tv_words_new();
    return transform;
}

void tv_transform_free(TvTransform *transform)
{
    g_free(transform->name.text);
    g_free(transform->from.text);
    g_ptr_array_unref(transform->steps);
    g_array_unref(transform->key);
    g_free(transform->rejects.text);
    g_free(transform->to.place.text);
    g_free(transform->to.table.text);
    g_free(transform->to.format.text);
    g_free(transform);
}

TvTransformStep *tv_transform_add_step(TvTransform *transform, TvStepKind kind, TvPosition at)
{
    TvTransformStep *step = g_new(TvTransformStep, 1);
    *step = (TvTransformStep){kind, at, .by = tv_words_new(),
                              .mappings = g_ptr_array_new_with_free_func(free_mapping)};
    g_ptr_array_add(transform->steps, step);
    return step;
}

TvMapping *tv_step_add_mapping(TvTransformStep *step, TvPosition at)
{
    TvMapping *mapping = g_new(TvMapping, 1);
    *mapping = (TvMapping){at,
                           .from = tv_words_new(),
                           .to = tv_words_new(),
                           .casts = tv_words_new(),
                           .sql = tv_words_new(),
                           .timeout = USUAL_TIMEOUT_SECONDS};
    g_ptr_array_add(step->mappings, mapping);
    return mapping;
}
