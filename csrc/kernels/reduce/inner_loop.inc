/* The inner reduction, a part of loops.inc. It reads a long row alone, up to four short rows
   together, or as many very short rows as a vector has lanes, transposed in registers. */

INLINE void OP(merge_subvectors)(OP(config) config, OP(acc_set) *dst, int dst_subvector,
                                 const OP(acc_set) *src, int src_subvector) {
    const OP(acc) a = OP(get_acc)(config, dst, dst_subvector);
    const OP(acc) b = OP(get_acc)(config, src, src_subvector);
    OP(set_acc)(config, dst, dst_subvector, OP(merge_accs)(config, a, b));
}

/* The horizontal reduction of `count` sets, which is 1, 2 or 4: lane i of the result is all of
   sets[i]. The sets are zipped together first, so that they share the remaining shuffles. */
INLINE OP(acc) OP(reduce_lanes)(OP(config) config, OP(acc_set) *sets, int count) {
    const int subvectors = OP_HAS_BATCH ? 1 : OP_SUBVECTORS; /* flush_batch has merged them */
    FOR_UNROLLED (i, count) {
        if (subvectors > 2)
            FOR_UNROLLED (s, 2)
                OP(merge_subvectors)(config, &sets[i], s, &sets[i], (s + 2) % subvectors);
        if (subvectors > 1) OP(merge_subvectors)(config, &sets[i], 0, &sets[i], 1 % subvectors);
    }
#if !SIMD_IS_SCALAR
    const int size = sizeof(OP(scalar));
    FOR_UNROLLED (level, count / 2)
        FOR_UNROLLED (pair, count >> (level + 1)) {
            OP(acc_set) *a = &sets[pair << (level + 1)];
            const OP(acc_set) *b = a + (1 << level);
            OP(acc) low = {0};
            OP(acc) high = {0};
            FOR_EACH_COMPONENT (c) {
                low.component[c] =
                    simd_zip(a->components[0][c], b->components[0][c], size << level, 0);
                high.component[c] =
                    simd_zip(a->components[0][c], b->components[0][c], size << level, 1);
            }
            OP(set_acc)(config, a, 0, OP(merge_accs)(config, low, high));
        }
    FOR_UNROLLED (level, 6) {
        const int half_bytes = SIMD_BYTES / 2 >> level;
        if (half_bytes < count * size) continue;
        OP(acc) high = {0};
        FOR_EACH_COMPONENT (c)
            high.component[c] = simd_shift_down_bytes(sets->components[0][c], half_bytes);
        OP(set_acc)(config, sets, 0, OP(merge_accs)(config, OP(get_acc)(config, sets, 0), high));
    }
#endif
    return OP(get_acc)(config, sets, 0);
}

/* Accumulates the vector at `cursor` in each of the first `row_count` rows. */
INLINE void OP(accumulate_rows)(OP(config) config, const tile_reader *reader, OP(acc_set) *sets,
                                int row_count, row_cursor cursor, bool is_first,
                                intptr_t distance) {
    prefetch_rows(config.filter, reader, row_count, cursor, distance);
    FOR_UNROLLED (row, row_count) {
        if (is_first) OP(init_set)(config, &sets[row]);
        input_vector input = read_at_cursor(config.filter, reader, row, cursor);
        input.is_first = is_first;
        OP(accumulate_vector)(config, &sets[row], input);
    }
}

/* Accumulates the first `row_count` rows from `cursor` to their end, and reduces their lanes.
   cursor.col is `peel_count` plus a multiple of LANES, unless the reducer is idempotent. */
INLINE OP(acc)
    OP(reduce_row_tails)(OP(config) config, const tile_reader *reader, OP(acc_set) *sets,
                         int row_count, row_cursor cursor, intptr_t peel_count, intptr_t distance) {
    const row_cursor last = make_row_cursor(reader, reader->cols - LANES);
    const char *const end = last.data + sizeof(vec);
    /* On a split lane, the loop's own instructions are almost as many as those of an update. */
    const bool reads_pairs = IS_SPLIT_LANE && OP_IS_ORDERED;
    while (reads_pairs && cursor.data < last.data) {
        const row_cursor second = advance_cols(cursor, 1);
        OP(accumulate_rows)(config, reader, sets, row_count, cursor, false, distance);
        OP(accumulate_rows)(config, reader, sets, row_count, second, false, distance);
        cursor = advance_cols(cursor, 2);
    }
    while (cursor.data <= last.data) {
        OP(accumulate_rows)(config, reader, sets, row_count, cursor, false, distance);
        if (reads_pairs) break;
        cursor = advance_cols(cursor, LANES);
        if (OP_HAS_BATCH && cursor.col % (OP_BATCH_LENGTH * LANES) == 0 && cursor.data < end)
            FOR_UNROLLED (row, row_count) OP(flush_batch)(config, &sets[row], true);
    }
    if (LANES > 1 && cursor.data < end) {
        /* The last vector overlaps the one before it, and a sum must exclude those lanes. */
        const elem overlap = (elem)((peel_count - reader->cols) & (LANES - 1));
        if (row_count == 1) prefetch_rows(config.filter, reader, 1, cursor, distance);
        FOR_UNROLLED (row, row_count) {
            input_vector input = read_at_cursor(config.filter, reader, row, last);
            if (OP_ADDS)
                input = restrict_lanes(input, simd_le(splat(overlap), make_lane_indices()));
            OP(accumulate_vector)(config, &sets[row], input);
        }
    }
    FOR_UNROLLED (row, row_count) OP(flush_batch)(config, &sets[row], true);
    return OP(reduce_lanes)(config, sets, row_count);
}

/* One iteration of the unrolled loop gives get_unroll_factor() vectors to each of
   get_unrolled_set_count() sets. */
#if OP_HAS_BATCH && OP_UNROLLS_ROWS
#define OP_MERGES_BATCHES true

INLINE int OP(get_unrolled_set_count)(OP(config) config) {
    (void)config;
    return 4;
}

INLINE int OP(get_unroll_factor)(OP(config) config) {
    (void)config;
    return 2;
}

/* Merges four batches of two vectors pairwise, which doubles the vectors of a batch and adds no
   rounding. It works in halves, so that few batches are live at once. */
INLINE void OP(run_unrolled_iteration)(OP(config) config, const tile_reader *reader,
                                       OP(acc_set) *sets, row_cursor cursor, intptr_t distance) {
    FOR_UNROLLED (half, 2) {
        OP(acc_set) *pair = sets + 2 * half;
        FOR_UNROLLED (i, 2)
            OP(accumulate_run)(config, reader, pair, 2, true, 0, cursor, 4 * half + 2 * i, i == 0,
                               distance);
        OP(merge_batches)(config, &pair[0].batch, &pair[1].batch);
    }
    OP(merge_batches)(config, &sets[0].batch, &sets[2].batch);
    OP(flush_batch)(config, sets, true);
}
#else
#define OP_MERGES_BATCHES false

/* Beside the constants of a general filter, more than two sets would spill. */
INLINE int OP(get_unrolled_set_count)(OP(config) config) {
    const bool has_filter_constants = config.filter != FILTER_NONE && config.filter != FILTER_NAN;
    return MIN(OP(get_set_count)(config), has_filter_constants ? 2 : SIMD_UNROLL);
}

/* With narrow vectors, the loop's own instructions are a large share of the work. */
INLINE int OP(get_unroll_factor)(OP(config) config) {
    return SIMD_BYTES == 16 && config.filter == FILTER_NONE ? 2 : 1;
}

INLINE void OP(run_unrolled_iteration)(OP(config) config, const tile_reader *reader,
                                       OP(acc_set) *sets, row_cursor cursor, intptr_t distance) {
    const int count = OP(get_unrolled_set_count)(config);
    FOR_UNROLLED (i, OP(get_unroll_factor)(config))
        OP(accumulate_run)(config, reader, sets, count, true, 0, cursor, i * count, false,
                           distance);
}
#endif

/* Runs at least one iteration on row 0, and merges all sets into sets[0], which is the only one
   that the caller initializes. Returns the cursor after the last iteration. */
INLINE row_cursor OP(run_unrolled_loop)(OP(config) config, const tile_reader *reader,
                                        OP(acc_set) *sets, row_cursor cursor, intptr_t distance) {
    const int count = OP(get_unrolled_set_count)(config);
    const int step = count * OP(get_unroll_factor)(config) * LANES;
    const char *const last = reader->data + (reader->cols - step) * ELEM_SIZE;
    MM_ASSERT(cursor.data <= last);
    FOR_UNROLLED (i, count - 1) OP(init_set)(config, &sets[i + 1]);
    do {
        OP(run_unrolled_iteration)(config, reader, sets, cursor, distance);
        cursor = advance_cols(cursor, step);
    } while (cursor.data <= last);
    FOR_UNROLLED (level, 3) {
        const int half = OP_MERGES_BATCHES ? 0 : count / 2 >> level;
        FOR_UNROLLED (i, half)
            FOR_EACH_SUBVECTOR (s) OP(merge_subvectors)(config, &sets[i], s, &sets[i + half], s);
    }
    return cursor;
}

/* Whether this sum is fast enough to gain from aligned loads, at the cost of one more vector. A
   float sum never peels, so that its rounding does not depend on the address. */
INLINE bool OP(peels_for_alignment)(OP(config) config) {
    const bool is_integer_sum = (OP(scalar))0.5 == 0;
    return is_integer_sum && OP_SUBVECTORS == 1 && !OP_HIGH_REGISTER_PRESSURE && SIMD_BYTES > 16 &&
           config.filter == FILTER_NONE;
}

/* Reduces row 0 from `col` on, into lane 0 of the result. For a sum, `col` must be 0. */
INLINE OP(acc)
    OP(reduce_row)(OP(config) config, const tile_reader *reader, intptr_t col, intptr_t distance) {
    MM_ASSERT(col + LANES <= reader->cols && (col == 0 || !OP_ADDS));
    OP(acc_set) sets[MAX(SIMD_UNROLL, 4)];
    row_cursor cursor = make_row_cursor(reader, col);
    OP(init_set)(config, sets);
    if (!OP_MERGES_BATCHES) {
        OP(accumulate_rows)(config, reader, sets, 1, cursor, true, distance);
        cursor = advance_cols(cursor, LANES);
    }
    const int count = OP(get_unrolled_set_count)(config);
    const int min_vectors = count * (OP(get_unroll_factor)(config) + !OP_MERGES_BATCHES);
    intptr_t peel_count = 0;
    if (OP_UNROLLS_ROWS && count > 1 && cursor.col + min_vectors * LANES <= reader->cols) {
        /* A load that straddles two cache lines costs double. */
        const uintptr_t element_address = (uintptr_t)cursor.data / ELEM_SIZE;
        if (!OP_ADDS) {
            cursor = advance_cols(cursor, -(intptr_t)(element_address % LANES));
        } else if (OP(peels_for_alignment)(config)) {
            peel_count = -element_address % LANES;
            const lane_mask peeled = simd_lt(make_lane_indices(), splat((elem)peel_count));
            const input_vector input = read_at_cursor(config.filter, reader, 0, cursor);
            OP(accumulate_vector)(config, sets, restrict_lanes(input, peeled));
            cursor = advance_cols(cursor, peel_count);
        }
        cursor = OP(run_unrolled_loop)(config, reader, sets, cursor, distance);
    }
    return OP(reduce_row_tails)(config, reader, sets, 1, cursor, peel_count, distance);
}

/* Stores the first `row_count` lanes of `acc` in the scratch. */
INLINE void OP(store_rows)(OP(config) config, const tile_reader *reader, OP(acc) acc, intptr_t row,
                           int row_count) {
    FOR_EACH_COMPONENT (c) {
        const OP(component) lanes = acc.component[c];
        OP(scalar) *dst = SCRATCH_ARRAY(OP(scalar), reader->scratch, c) + row;
        memcpy(__builtin_assume_aligned(dst, sizeof *dst), &lanes, row_count * sizeof *dst);
    }
}

#if MM_HAS_ROW_TRANSPOSE(SIMD_BYTES / ELEM_SIZE, ELEM_SIZE)
/* Each lane has one row, as it has one column in an outer reduction. */
INLINE void OP(reduce_transposed_rows)(OP(config) config, const tile_reader *tile) {
    enum { BLOCK_LANES = 16 / ELEM_SIZE };
    MM_ASSERT(mm_can_transpose_rows(tile->rows, tile->cols, LANES, ELEM_SIZE) && !tile->mask);
    tile_reader reader = *tile;
    reader.filter.has_mask = false; /* so that the compiler removes the code for masks */
    reader.filter.has_mask_only = false;
    const intptr_t stride = reader.row_stride;
    const intptr_t distance = reader.prefetch_distance ?: PREFETCH_TRANSPOSED_ROWS;
    for (intptr_t next_row = 0; next_row < reader.rows; next_row += LANES) {
        const intptr_t row = MIN(next_row, reader.rows - LANES);
        const char *first_row = reader.data + row * stride;
        uintptr_t prefetch_address = (uintptr_t)first_row + distance;
        OP(acc_set) set;
        OP(init_set)(config, &set);
        for (intptr_t next_col = 0; next_col < reader.cols; next_col += BLOCK_LANES) {
            const intptr_t col = MIN(next_col, reader.cols - BLOCK_LANES);
            const char *address = first_row + col * ELEM_SIZE;
            simd_optimizer_barrier(address);
            vec x[BLOCK_LANES];
            FOR_UNROLLED (i, BLOCK_LANES) {
                if (i * SIMD_BYTES % CACHE_LINE == 0)
                    simd_prefetch(prefetch_address, i * SIMD_BYTES);
                x[i] = simd_load_blocks128(vec, address + i * stride, BLOCK_LANES * stride);
            }
            simd_transpose(x, BLOCK_LANES, ELEM_SIZE);
            FOR_UNROLLED (i, BLOCK_LANES) {
                input_vector input =
                    make_input_vector(config.filter, &reader, false, col, row, x[i]);
                input.index += (elem)i;
                const bool is_overlap = i < BLOCK_LANES - 1 && col + i < next_col;
                if (!is_overlap || !OP_ADDS) OP(accumulate_vector)(config, &set, input);
            }
            OP(flush_batch)(config, &set, false);
            prefetch_address += BLOCK_LANES * SIMD_BYTES;
        }
        OP(store_sets)(config, &reader, &set, 1, row);
    }
}
#endif

INLINE void OP(reduce_inner)(OP(config) config, const tile_reader *reader) {
#if MM_HAS_ROW_TRANSPOSE(SIMD_BYTES / ELEM_SIZE, ELEM_SIZE)
    if (OP_TRANSPOSES_ROWS && reader->transposes_rows) {
        OP(reduce_transposed_rows)(config, reader);
        return;
    }
#endif
    MM_ASSERT(reader->cols >= LANES);
    /* Short rows share a horizontal reduction. Long ones come from RAM faster one at a time. */
    const intptr_t max_multirow_cols = MIN(32 * LANES, 512 / ELEM_SIZE);
    const int row_unroll = MIN(MIN(4, OP_ACC_LANES), OP(get_set_count)(config));
    const intptr_t distance = choose_prefetch_distance(reader);
    if (row_unroll == 1 || reader->rows < row_unroll ||
        (OP_UNROLLS_ROWS && reader->cols > max_multirow_cols)) {
        for (intptr_t row = 0; row < reader->rows; row++) {
            tile_reader row_reader = *reader;
            skip_rows(&row_reader, row);
            OP(store_rows)(config, reader, OP(reduce_row)(config, &row_reader, 0, distance), row,
                           1);
        }
        return;
    }
    for (intptr_t next_row = 0; next_row < reader->rows; next_row += row_unroll) {
        const intptr_t row = MIN(next_row, reader->rows - row_unroll); /* may repeat some rows */
        tile_reader row_reader = *reader;
        skip_rows(&row_reader, row);
        OP(acc_set) sets[4];
        row_cursor cursor = make_row_cursor(&row_reader, 0);
        OP(accumulate_rows)(config, &row_reader, sets, row_unroll, cursor, true, distance);
        cursor = make_row_cursor(&row_reader, LANES);
        const OP(acc) acc =
            OP(reduce_row_tails)(config, &row_reader, sets, row_unroll, cursor, 0, distance);
        OP(store_rows)(config, reader, acc, row, row_unroll);
    }
}

#undef OP_MERGES_BATCHES
