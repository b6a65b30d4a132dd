#include "base/buffer.h"

enum { SMALLEST_CAPACITY = 192 };

void tv_buffer_grow(TvBuffer *buffer, size_t extra)
{
    size_t needed = buffer->length + extra + 1;
    buffer->capacity = MAX(MAX(needed, SMALLEST_CAPACITY), buffer->capacity + buffer->capacity / 2);
    buffer->data = g_realloc(buffer->data, buffer->capacity + TV_BUFFER_SLACK);
}

void tv_buffer_clear(TvBuffer *buffer)
{
    g_free(buffer->data);
    *buffer = (TvBuffer){0};
}
