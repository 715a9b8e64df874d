#include "ops/window_median/ranks.h"

enum { DIGIT_VALUES = 256, WORD_BITS = 64, ELEMENTS_PER_POLL = 1 << 16 };

/* ---- Sorting ---- */

/* One stable pass of a least-significant-digit radix sort, from the positions `src` to `dst`. The
   digit of position i is digits[i * stride]. Returns false, and writes nothing, if all
   are equal. */
static bool sort_by_digit(uint32_t *restrict dst, const uint32_t *src, intptr_t count,
                          const uint8_t *digits, int stride, bool is_signed) {
    uint32_t starts[DIGIT_VALUES] = {0};
    for (intptr_t i = 0; i < count; i++) starts[digits[i * stride]]++;
    if (starts[digits[0]] == (uint32_t)count) return false;
    uint32_t total = 0;
    for (int i = 0; i < DIGIT_VALUES; i++) {
        uint32_t *start = &starts[is_signed ? i ^ DIGIT_VALUES / 2 : i];
        const uint32_t digit_count = *start;
        *start = total;
        total += digit_count;
    }
    for (intptr_t i = 0; i < count; i++) dst[starts[digits[(size_t)src[i] * stride]]++] = src[i];
    return true;
}

typedef struct {
    uint32_t *positions; /* of each rank */
    uint32_t *ranks;     /* of each position */
} ranking;

static ranking rank_keys(const uint8_t *keys, int size, intptr_t count,
                         const mm_rank_buffers *buffers, mm_runner *runner, int thread) {
    ranking result = {buffers->permutations[0], buffers->permutations[1]};
    for (intptr_t i = 0; i < count; i++) result.positions[i] = (uint32_t)i;
    for (int byte = 0; byte < size && mm_should_continue(runner, thread, count); byte++) {
        if (sort_by_digit(result.ranks, result.positions, count, keys + byte, size,
                          byte == size - 1))
            result = (ranking){result.ranks, result.positions};
    }
    for (intptr_t i = 0; i < count; i++) result.ranks[result.positions[i]] = (uint32_t)i;
    return result;
}

/* ---- A set of ranks ---- */

typedef struct {
    uint64_t *words;
    uint64_t *summary;  /* a bit for each word that is not 0, which skips long gaps */
    size_t cursor;      /* near the median; it need not be a member */
    intptr_t low_count; /* of the members below the cursor */
} rank_set;

INLINE void insert_rank(rank_set *set, size_t rank) {
    const size_t word = rank / WORD_BITS;
    set->words[word] |= BIT(rank % WORD_BITS);
    set->summary[word / WORD_BITS] |= BIT(word % WORD_BITS);
    set->low_count += rank < set->cursor;
}

INLINE void remove_rank(rank_set *set, size_t rank) {
    const size_t word = rank / WORD_BITS;
    set->words[word] &= ~BIT(rank % WORD_BITS);
    set->summary[word / WORD_BITS] ^= (uint64_t)!set->words[word] << word % WORD_BITS;
    set->low_count -= rank < set->cursor;
}

/* The lowest member from `rank` on, which must exist. */
INLINE size_t find_next_member(const rank_set *set, size_t rank) {
    const uint64_t nearby = set->words[rank / WORD_BITS] >> rank % WORD_BITS;
    if (nearby) return rank + __builtin_ctzll(nearby);
    size_t word = rank / WORD_BITS + 1;
    uint64_t occupied = set->summary[word / WORD_BITS] >> word % WORD_BITS;
    while (!occupied) {
        word = (word | (WORD_BITS - 1)) + 1;
        occupied = set->summary[word / WORD_BITS];
    }
    word += __builtin_ctzll(occupied);
    return word * WORD_BITS + __builtin_ctzll(set->words[word]);
}

/* The highest member up to `rank`, which must exist. */
INLINE size_t find_previous_member(const rank_set *set, size_t rank) {
    const uint64_t nearby = set->words[rank / WORD_BITS] << ~rank % WORD_BITS;
    if (nearby) return rank - __builtin_clzll(nearby);
    size_t word = rank / WORD_BITS - 1;
    uint64_t occupied = set->summary[word / WORD_BITS] << ~word % WORD_BITS;
    while (!occupied) {
        word = word / WORD_BITS * WORD_BITS - 1;
        occupied = set->summary[word / WORD_BITS];
    }
    word -= __builtin_clzll(occupied);
    return word * WORD_BITS + (WORD_BITS - 1) - __builtin_clzll(set->words[word]);
}

/* Moves the cursor to the member that has `index` members below it. */
INLINE void seek_member(rank_set *set, intptr_t index) {
    for (; set->low_count > index; set->low_count--)
        set->cursor = find_previous_member(set, set->cursor - 1);
    set->cursor = find_next_member(set, set->cursor);
    for (; set->low_count < index; set->low_count++)
        set->cursor = find_next_member(set, set->cursor + 1);
}

/* ---- Sliding ---- */

/* The elements of a window that share their coordinate in dimension 0. */
typedef struct {
    const uint32_t *offsets;
    intptr_t count;
} cross_section;

/* Inserts or removes `width` adjacent cross sections, the first of which starts at `ranks`. */
INLINE void update_set(rank_set *set, const uint32_t *ranks, cross_section section, intptr_t width,
                       bool is_insertion) {
    for (const uint32_t *end = ranks + width; ranks < end; ranks++) {
        for (intptr_t i = 0; i < section.count; i++) {
            if (is_insertion) insert_rank(set, ranks[section.offsets[i]]);
            else remove_rank(set, ranks[section.offsets[i]]);
        }
    }
}

/* The excluded elements are members too. They have the highest key, so they come last. */
INLINE void store_middle_keys(const mm_median_planes *planes, intptr_t position, rank_set *set,
                              const uint32_t *positions, int size) {
    const size_t count = mm_get_ranked_count(planes, position);
    seek_member(set, (intptr_t)((count - 1) / 2));
    mm_copy_element(planes->lower + position * size,
                    planes->keys + (intptr_t)positions[set->cursor] * size, size);
    if (!mm_has_upper_keys(planes)) return;
    const size_t upper = count % 2 ? set->cursor : find_next_member(set, set->cursor + 1);
    mm_copy_element(planes->upper + position * size,
                    planes->keys + (intptr_t)positions[upper] * size, size);
}

void mm_select_by_ranks(const mm_median_planes *planes, const mm_window_grid *grid,
                        const intptr_t *box_extents, const intptr_t *window_counts,
                        const mm_rank_buffers *buffers, mm_runner *runner, int thread) {
    const int size = grid->iter.element_size;
    const intptr_t volume = mm_get_box_volume(grid, box_extents);
    const ranking order = rank_keys(planes->keys, size, volume, buffers, runner, thread);
    const intptr_t word_count = ceil_div(volume, WORD_BITS);
    rank_set set = {.words = buffers->bits, .summary = buffers->bits + word_count};
    memset(set.words, 0, (word_count + ceil_div(word_count, WORD_BITS)) * sizeof *set.words);

    const uint64_t other_axes = grid->iter.input->axes & ~BIT(grid->iter.dims[0].axis);
    const cross_section section = {
        buffers->offsets, mm_list_window_offsets(buffers->offsets, grid, box_extents, other_axes)};
    const mm_window_axis windows = grid->windows[0];
    const intptr_t changed_width = MIN(windows.step, windows.size);
    const intptr_t window_count = mm_get_box_volume(grid, window_counts);
    intptr_t elements_since_poll = ELEMENTS_PER_POLL;
    for (intptr_t first = 0; first < window_count; first += window_counts[0]) {
        const intptr_t begin = mm_get_window_position(grid, box_extents, window_counts, first);
        const intptr_t last = begin + (window_counts[0] - 1) * windows.step;
        for (intptr_t position = begin; position <= last; position += windows.step) {
            const intptr_t width = position == begin ? windows.size : changed_width;
            if ((elements_since_poll += width * section.count) >= ELEMENTS_PER_POLL) {
                if (!mm_should_continue(runner, thread, elements_since_poll)) return;
                elements_since_poll = 0;
            }
            const uint32_t *ranks = order.ranks + position;
            update_set(&set, ranks + windows.size - width, section, width, true);
            store_middle_keys(planes, position, &set, order.positions, size);
            update_set(&set, ranks, section, position == last ? windows.size : changed_width,
                       false);
        }
    }
}
