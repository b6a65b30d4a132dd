/* Hashes. They are the same on every machine and in every release, so they may be stored. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t low;
    uint64_t high;
} TvHash128;

uint64_t tv_hash_bytes(const void *bytes, size_t length, uint64_t seed);
TvHash128 tv_hash_bytes_128(const void *bytes, size_t length, uint64_t seed);

/* One to one, so equal hashes mean equal integers. */
static inline uint64_t tv_hash_integer(uint64_t value)
{
    value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

/* Picks one of `count` partitions by the high bits, which leaves the low ones for a table. */
static inline size_t tv_hash_partition(uint64_t hash, size_t count)
{
    return (size_t)(((hash >> 32) * count) >> 32);
}
