#include "base/arena.h"

#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* Clearing one huge page takes as long as the faults for this much in small ones. */
#define WORTH_A_HUGE_PAGE ((size_t)256 << 10)
#define SMALLEST_BLOCK ((size_t)4 << 10)
#define LARGEST_BLOCK ((size_t)8 << 20)

struct TvArenaBlock {
    TvArenaBlock *older;
    size_t size;
    char bytes[];
};

static size_t whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE - 1) & ~(HUGE_PAGE - 1);
}

size_t tv_pages_round(size_t size)
{
    return size < WORTH_A_HUGE_PAGE ? size : whole_huge_pages(size);
}

void *tv_pages_new(size_t size)
{
    if (size < HUGE_PAGE)
        return g_malloc0(MAX(size, 1));
    size = whole_huge_pages(size);
    char *mapped =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        g_error("could not allocate %zu bytes", size);
    /* Only aligned ranges get huge pages. */
    size_t lead = whole_huge_pages((uintptr_t)mapped) - (uintptr_t)mapped;
    if (lead > 0)
        munmap(mapped, lead);
    munmap(mapped + lead + size, HUGE_PAGE - lead);
    madvise(mapped + lead, size, MADV_HUGEPAGE);
    return mapped + lead;
}

void tv_pages_free(void *pages, size_t size)
{
    if (size < HUGE_PAGE)
        g_free(pages);
    else if (pages != NULL)
        munmap(pages, whole_huge_pages(size));
}

static void use_newest_block(TvArena *arena)
{
    arena->next = arena->blocks->bytes;
    arena->end = (char *)arena->blocks + arena->blocks->size - TV_BUFFER_SLACK;
}

void tv_arena_grow(TvArena *arena, size_t size)
{
    size_t needed = sizeof(TvArenaBlock) + ((size + 8) & ~(size_t)7) + TV_BUFFER_SLACK;
    size_t usual = arena->blocks ? CLAMP(arena->size / 4, MIN(arena->blocks->size * 2, HUGE_PAGE),
                                         LARGEST_BLOCK)
                                 : SMALLEST_BLOCK;
    size_t block_size = tv_pages_round(MAX(needed, usual));
    TvArenaBlock *block = block_size < HUGE_PAGE ? g_malloc(block_size) : tv_pages_new(block_size);
    block->older = arena->blocks;
    block->size = block_size;
    arena->blocks = block;
    arena->size += block_size;
    use_newest_block(arena);
}

static void free_blocks(TvArenaBlock *block)
{
    while (block != NULL) {
        TvArenaBlock *older = block->older;
        tv_pages_free(block, block->size);
        block = older;
    }
}

void tv_arena_reset(TvArena *arena)
{
    if (arena->blocks == NULL)
        return;
    if (arena->blocks->size > TV_OUTSIZE_BYTES) {
        tv_arena_clear(arena);
        return;
    }
    free_blocks(g_steal_pointer(&arena->blocks->older));
    arena->size = arena->blocks->size;
    use_newest_block(arena);
}

void tv_arena_clear(TvArena *arena)
{
    free_blocks(arena->blocks);
    *arena = (TvArena){0};
}
