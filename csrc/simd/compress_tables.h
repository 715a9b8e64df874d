/* The shuffle indices of simd/compress.h. Row `bits` of a table moves the lanes whose bit is set to
   the front and the others to the back, each in their order. */
#ifndef MM_SIMD_COMPRESS_TABLES_H
#define MM_SIMD_COMPRESS_TABLES_H

#include <stdint.h>

/* Hidden visibility saves a load from the global offset table. */
#pragma GCC visibility push(hidden)

/* Byte indices, by lane width and lane count. The first table also serves as lane indices. */
extern const uint8_t mm_partition_8x8[256][8];
extern const uint16_t mm_partition_16x8[256][8];
extern const uint32_t mm_partition_32x4[16][4];
extern const uint64_t mm_partition_64x2[4][2];

/* Indices of 32-bit halves. */
extern const uint64_t mm_partition_64x4[16][4];

extern const uint8_t mm_byte_popcounts[256];

#pragma GCC visibility pop

#endif
