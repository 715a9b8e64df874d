#include "simd/compress_tables.h"

#define COUNT_BELOW(bits, lane) __builtin_popcount((bits) & ((1 << (lane)) - 1))
#define DESTINATION(bits, lane) \
    ((bits) >> (lane) & 1 ? COUNT_BELOW(bits, lane) : (lane) + __builtin_popcount((bits) >> (lane)))

/* The indices that select source lane `lane` are first + lane * step. */
#define LANE(bits, lane, first, step) [DESTINATION(bits, lane)] = (first) + (lane) * (step)
#define LANES_2(bits, lane, ...) LANE(bits, lane, __VA_ARGS__), LANE(bits, lane + 1, __VA_ARGS__)
#define LANES_4(bits, lane, ...) \
    LANES_2(bits, lane, __VA_ARGS__), LANES_2(bits, lane + 2, __VA_ARGS__)
#define LANES_8(bits, lane, ...) \
    LANES_4(bits, lane, __VA_ARGS__), LANES_4(bits, lane + 4, __VA_ARGS__)
#define SHUFFLE(bits, lanes, first, step) {lanes(bits, 0, first, step)}
#define POPCOUNT(bits, unused) __builtin_popcount(bits)

#define ROWS_4(row, bits, ...) \
    row(bits, __VA_ARGS__), row(bits + 1, __VA_ARGS__), row(bits + 2, __VA_ARGS__), \
        row(bits + 3, __VA_ARGS__)
#define ROWS_16(row, bits, ...) \
    ROWS_4(row, bits, __VA_ARGS__), ROWS_4(row, bits + 4, __VA_ARGS__), \
        ROWS_4(row, bits + 8, __VA_ARGS__), ROWS_4(row, bits + 12, __VA_ARGS__)
#define ROWS_64(row, bits, ...) \
    ROWS_16(row, bits, __VA_ARGS__), ROWS_16(row, bits + 16, __VA_ARGS__), \
        ROWS_16(row, bits + 32, __VA_ARGS__), ROWS_16(row, bits + 48, __VA_ARGS__)
#define ROWS_256(row, ...) \
    ROWS_64(row, 0, __VA_ARGS__), ROWS_64(row, 64, __VA_ARGS__), ROWS_64(row, 128, __VA_ARGS__), \
        ROWS_64(row, 192, __VA_ARGS__)

_Alignas(64) const uint8_t mm_partition_8x8[256][8] = {ROWS_256(SHUFFLE, LANES_8, 0, 1)};
_Alignas(64) const uint16_t mm_partition_16x8[256][8] = {
    ROWS_256(SHUFFLE, LANES_8, 0x0100, 0x0202)};
_Alignas(64) const uint32_t mm_partition_32x4[16][4] = {
    ROWS_16(SHUFFLE, 0, LANES_4, 0x03020100, 0x04040404)};
_Alignas(64) const uint64_t mm_partition_64x2[4][2] = {
    ROWS_4(SHUFFLE, 0, LANES_2, 0x0706050403020100, 0x0808080808080808)};
_Alignas(64) const uint64_t mm_partition_64x4[16][4] = {
    ROWS_16(SHUFFLE, 0, LANES_4, 0x100000000, 0x200000002)};

const uint8_t mm_byte_popcounts[256] = {ROWS_256(POPCOUNT, _)};
