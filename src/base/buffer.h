/* A growing run of bytes for the per-cell path. `{0}` is an empty one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Bytes past any reservation that may be overwritten or read, so that copies can be wide. */
enum { TV_BUFFER_SLACK = 64 };
/* Scratch memory beyond this size is not worth keeping for its next use. */
#define TV_OUTSIZE_BYTES ((size_t)16 << 20)

typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} TvBuffer;

void tv_buffer_grow(TvBuffer *buffer, size_t extra);
/* Empties the buffer, and gives its memory back if one outsize value has made it huge. */
void tv_buffer_release(TvBuffer *buffer);
/* Moves the contents to `to`. A huge buffer shrinks as it goes, so they are never held twice. */
void tv_buffer_drain(TvBuffer *buffer, char *to);
void tv_buffer_clear(TvBuffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvBuffer, tv_buffer_clear)

/* Makes room for `extra` bytes and returns where they start. It may move `data`. */
static inline char *tv_buffer_reserve(TvBuffer *buffer, size_t extra)
{
    if (G_UNLIKELY(buffer->length + extra >= buffer->capacity))
        tv_buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

/* Keeps what was written in a reservation, up to `end`. */
static inline void tv_buffer_commit(TvBuffer *buffer, const char *end)
{
    buffer->length = (size_t)(end - buffer->data);
}

/* Reserves and keeps `size` bytes, for the caller to fill. */
static inline void *tv_buffer_extend(TvBuffer *buffer, size_t size)
{
    char *start = tv_buffer_reserve(buffer, size);
    buffer->length += size;
    return start;
}

static inline void tv_buffer_append(TvBuffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(tv_buffer_extend(buffer, size), bytes, size);
}

static inline void tv_buffer_append_byte(TvBuffer *buffer, char byte)
{
    *(char *)tv_buffer_extend(buffer, 1) = byte;
}

static inline void tv_buffer_append_text(TvBuffer *buffer, const char *text)
{
    tv_buffer_append(buffer, text, strlen(text));
}

/* The contents as a C string, valid until the buffer changes. */
static inline const char *tv_buffer_text(TvBuffer *buffer)
{
    *tv_buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
