/* A set of well-mixed 64-bit hashes, at about 16 bytes each, that threads share. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct TvHashSet TvHashSet;

TvHashSet *tv_hash_set_new(void);
void tv_hash_set_free(TvHashSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvHashSet, tv_hash_set_free)

/* Whether it is new. */
bool tv_hash_set_add(TvHashSet *set, uint64_t hash);
/* In bytes. */
size_t tv_hash_set_size(TvHashSet *set);
