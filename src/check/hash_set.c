#include "check/hash_set.h"

#include "base/hash.h"

enum { SHARDS = 64, FIRST_CAPACITY = 64 };

typedef struct {
    GMutex lock;
    uint64_t *slots; /* 0 is an empty one */
    size_t capacity;
    size_t count;
} Shard;

struct TvHashSet {
    Shard shards[SHARDS];
    _Atomic size_t size;
};

TvHashSet *tv_hash_set_new(void)
{
    TvHashSet *set = g_new0(TvHashSet, 1);
    for (size_t i = 0; i < SHARDS; i++)
        g_mutex_init(&set->shards[i].lock);
    return set;
}

void tv_hash_set_free(TvHashSet *set)
{
    for (size_t i = 0; i < SHARDS; i++) {
        g_mutex_clear(&set->shards[i].lock);
        g_free(set->shards[i].slots);
    }
    g_free(set);
}

static uint64_t *find(const Shard *shard, uint64_t hash)
{
    size_t at = hash & (shard->capacity - 1);
    while (shard->slots[at] != 0 && shard->slots[at] != hash)
        at = (at + 1) & (shard->capacity - 1);
    return &shard->slots[at];
}

static void grow(TvHashSet *set, Shard *shard)
{
    g_autofree uint64_t *old = shard->slots;
    size_t capacity = shard->capacity;
    shard->capacity = MAX(2 * capacity, FIRST_CAPACITY);
    shard->slots = g_new0(uint64_t, shard->capacity);
    set->size += (shard->capacity - capacity) * sizeof *old;
    for (size_t i = 0; i < capacity; i++)
        if (old[i] != 0)
            *find(shard, old[i]) = old[i];
}

bool tv_hash_set_add(TvHashSet *set, uint64_t hash)
{
    Shard *shard = &set->shards[tv_hash_partition(hash, SHARDS)];
    hash += hash == 0;
    g_mutex_lock(&shard->lock);
    if (4 * shard->count >= 3 * shard->capacity)
        grow(set, shard);
    uint64_t *slot = find(shard, hash);
    bool is_new = *slot == 0;
    *slot = hash;
    shard->count += is_new;
    g_mutex_unlock(&shard->lock);
    return is_new;
}

size_t tv_hash_set_size(TvHashSet *set)
{
    return set->size;
}
