/* Memory that is handed out in pieces that never move, and released all at once. */
#pragma once

#include "base/buffer.h"

typedef struct TvArenaBlock TvArenaBlock;

/* `{0}` is an empty arena. One thread at a time. TV_BUFFER_SLACK readable bytes follow a piece. */
typedef struct {
    char *next;
    char *end;
    TvArenaBlock *blocks;
    size_t size; /* of all the blocks */
} TvArena;

void tv_arena_grow(TvArena *arena, size_t size);
/* Forgets every piece but keeps the newest block, for use once a batch. */
void tv_arena_reset(TvArena *arena);
void tv_arena_clear(TvArena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvArena, tv_arena_clear)

/* Room for up to `size` bytes, aligned to 8; `tv_arena_commit` keeps what was used. */
static inline char *tv_arena_reserve(TvArena *arena, size_t size)
{
    if (G_UNLIKELY(size >= (uintptr_t)arena->end - (uintptr_t)arena->next))
        tv_arena_grow(arena, size);
    return arena->next;
}

static inline void tv_arena_commit(TvArena *arena, const char *end)
{
    arena->next += ((size_t)(end - arena->next) + 7) & ~(size_t)7;
}

static inline void *tv_arena_alloc(TvArena *arena, size_t size)
{
    char *piece = tv_arena_reserve(arena, size);
    tv_arena_commit(arena, piece + size);
    return piece;
}

/* A copy of `bytes`, followed by a zero byte. */
static inline char *tv_arena_copy(TvArena *arena, const void *bytes, size_t size)
{
    char *copy = tv_arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

/* Zeroed memory for one big array: on huge pages where it is large, and returned to the system
 * when it is freed. `tv_pages_free` needs the same size. */
void *tv_pages_new(size_t size);
void tv_pages_free(void *pages, size_t size);
/* The size, perhaps several times larger, that is quickest to ask for. */
size_t tv_pages_round(size_t size);
