#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t tv_hash_bytes(const void *bytes, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, length, seed);
}

TvHash128 tv_hash_bytes_128(const void *bytes, size_t length, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, length, seed);
    return (TvHash128){hash.low64, hash.high64};
}
