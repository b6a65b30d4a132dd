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

void tv_buffer_release(TvBuffer *buffer)
{
    if (buffer->capacity > TV_OUTSIZE_BYTES)
        tv_buffer_clear(buffer);
    buffer->length = 0;
}

void tv_buffer_drain(TvBuffer *buffer, char *to)
{
    while (buffer->length > TV_OUTSIZE_BYTES) {
        buffer->length -= TV_OUTSIZE_BYTES;
        memcpy(to + buffer->length, buffer->data + buffer->length, TV_OUTSIZE_BYTES);
        buffer->capacity = buffer->length + 1;
        buffer->data = g_realloc(buffer->data, buffer->capacity + TV_BUFFER_SLACK);
    }
    if (buffer->length > 0)
        memcpy(to, buffer->data, buffer->length);
    buffer->length = 0;
}
