#include "base/spill.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define SMALLEST_BLOCK ((size_t)2 << 10)
#define LARGEST_BLOCK ((size_t)256 << 20)

typedef struct {
    uint64_t offset;
    size_t size;
    const char *held; /* the bytes, if they never left memory */
} Block;

struct TvSpillFile {
    GMutex lock;
    int descriptor;
    char *name;
    uint64_t size;
    GArray **blocks; /* Block, for each partition */
    size_t open_count;
    bool is_finished;
    GError *error;
};

TvSpill *tv_spill_new(TvContext *context, size_t partitions, size_t memory)
{
    TvSpillFile *file = g_new0(TvSpillFile, 1);
    g_mutex_init(&file->lock);
    file->descriptor = -1;
    file->name = g_strdup_printf("a temporary file in \"%s\"", g_get_tmp_dir());
    file->open_count = partitions * context->threads;
    file->blocks = g_new(GArray *, partitions);
    for (size_t i = 0; i < partitions; i++)
        file->blocks[i] = g_array_new(FALSE, FALSE, sizeof(Block));

    TvSpill *spill = g_new0(TvSpill, 1);
    spill->partitions = partitions;
    /* A buffer grows by half, so this keeps its capacity within its share. */
    spill->block_size = CLAMP(memory / file->open_count * 2 / 3, SMALLEST_BLOCK, LARGEST_BLOCK);
    spill->open_blocks = g_new0(TvBuffer, file->open_count);
    spill->file = file;
    return spill;
}

void tv_spill_free(TvSpill *spill)
{
    TvSpillFile *file = spill->file;
    for (size_t i = 0; i < file->open_count; i++)
        tv_buffer_clear(&spill->open_blocks[i]);
    for (size_t i = 0; i < spill->partitions; i++)
        g_array_unref(file->blocks[i]);
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_clear_error(&file->error);
    g_mutex_clear(&file->lock);
    g_free(file->blocks);
    g_free(file->name);
    g_free(file);
    g_free(spill->open_blocks);
    g_free(spill);
}

void tv_spill_flush(TvSpill *spill, size_t partition, TvBuffer *block)
{
    TvSpillFile *file = spill->file;
    g_mutex_lock(&file->lock);
    if (file->descriptor < 0 && file->error == NULL)
        file->descriptor = tv_file_temporary(&file->error);
    bool healthy = file->error == NULL;
    Block written = {.offset = file->size, .size = block->length};
    file->size += block->length;
    g_array_append_val(file->blocks[partition], written);
    g_mutex_unlock(&file->lock);

    g_autoptr(GError) error = NULL;
    if (healthy && !tv_file_write_at(file->descriptor, block->data, block->length, written.offset,
                                     file->name, &error)) {
        g_mutex_lock(&file->lock);
        if (file->error == NULL)
            file->error = g_steal_pointer(&error);
        g_mutex_unlock(&file->lock);
    }
    block->length = 0;
    /* One outsize record must not keep its memory for good. */
    if (block->capacity > 4 * spill->block_size)
        tv_buffer_clear(block);
}

bool tv_spill_check(TvSpill *spill, GError **error)
{
    g_mutex_lock(&spill->file->lock);
    const GError *failure = spill->file->error;
    g_mutex_unlock(&spill->file->lock);
    if (failure == NULL)
        return true;
    g_propagate_error(error, g_error_copy(failure));
    return tv_error_hint(error, "set TMPDIR to a folder with more room, or raise --memory");
}

bool tv_spill_finish(TvSpill *spill, GError **error)
{
    TvSpillFile *file = spill->file;
    bool on_disk = file->size > 0;
    for (size_t i = 0; !file->is_finished && i < file->open_count; i++) {
        TvBuffer *block = &spill->open_blocks[i];
        Block held = {.size = block->length, .held = block->data};
        if (block->length > 0 && on_disk)
            tv_spill_flush(spill, i % spill->partitions, block);
        else if (block->length > 0)
            g_array_append_val(file->blocks[i % spill->partitions], held);
        if (on_disk)
            tv_buffer_clear(block);
    }
    file->is_finished = true;
    return tv_spill_check(spill, error);
}

size_t tv_spill_blocks(const TvSpill *spill, size_t partition)
{
    return spill->file->blocks[partition]->len;
}

uint64_t tv_spill_size(const TvSpill *spill, size_t partition)
{
    uint64_t size = 0;
    for (size_t i = 0; i < tv_spill_blocks(spill, partition); i++)
        size += g_array_index(spill->file->blocks[partition], Block, i).size;
    return size;
}

bool tv_spill_read_block(const TvSpill *spill, size_t partition, size_t block, TvBuffer *out,
                         GError **error)
{
    const TvSpillFile *file = spill->file;
    const Block *stored = &g_array_index(file->blocks[partition], Block, block);
    if (stored->held != NULL) {
        tv_buffer_append(out, stored->held, stored->size);
        return true;
    }
    return tv_file_read_at(file->descriptor, tv_buffer_extend(out, stored->size), stored->size,
                           stored->offset, file->name, error);
}
