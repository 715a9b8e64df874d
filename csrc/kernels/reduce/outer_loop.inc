/* The outer reduction, a part of loops.inc. Each lane has one column. A strip of adjacent vectors
   runs down one panel of rows at a time: see row_panels.h. */

/* Where a subvector of the vector at `col` lies in the scratch, which is in column order. */
INLINE char *OP(get_acc_address)(const tile_reader *reader, int component, int subvector,
                                 intptr_t col) {
    const int lane_offset =
        subvector * (OP_WIDENS_BY_BLOCK ? 16 / (int)sizeof(OP(scalar)) : OP_ACC_LANES);
    return (char *)(SCRATCH_ARRAY(OP(scalar), reader->scratch, component) + col + lane_offset);
}

/* Loads the sets of `count` adjacent vectors; for the first panel, initializes them. */
INLINE void OP(load_sets)(OP(config) config, const tile_reader *reader, OP(acc_set) *sets,
                          int count, bool is_first_panel, intptr_t col) {
    FOR_UNROLLED (v, count) OP(init_set)(config, &sets[v]);
    if (is_first_panel) return;
    FOR_UNROLLED (v, count)
        FOR_EACH_SUBVECTOR (s)
            FOR_EACH_COMPONENT (c) {
                const char *address = OP(get_acc_address)(reader, c, s, col + v * LANES);
#if OP_WIDENS_BY_BLOCK
                sets[v].components[s][c] =
                    simd_load_blocks128(OP(component), address, 16 * OP_SUBVECTORS);
#else
                sets[v].components[s][c] = simd_load(OP(component), address);
#endif
            }
}

INLINE void OP(store_sets)(OP(config) config, const tile_reader *reader, const OP(acc_set) *sets,
                           int count, intptr_t col) {
    FOR_UNROLLED (v, count)
        FOR_EACH_SUBVECTOR (s)
            FOR_EACH_COMPONENT (c) {
                char *address = OP(get_acc_address)(reader, c, s, col + v * LANES);
#if OP_WIDENS_BY_BLOCK
                simd_store_blocks128(address, 16 * OP_SUBVECTORS, sets[v].components[s][c]);
#else
                simd_store(address, sets[v].components[s][c]);
#endif
            }
}

/* Accumulates every row of `panel` in the strip of `count` vectors that starts at `col`. */
INLINE void OP(reduce_panel)(OP(config) config, const tile_reader *panel, OP(acc_set) *sets,
                             int count, intptr_t col, intptr_t distance) {
    tile_reader strip = *panel;
    skip_cols(&strip, col);
    row_cursor cursor = make_row_cursor(&strip, 0);
    const intptr_t row_end = strip.row_begin + strip.rows;
    intptr_t row = strip.row_begin;
    for (; row + OP_BATCH_LENGTH <= row_end; row += OP_BATCH_LENGTH) {
        FOR_UNROLLED (i, OP_BATCH_LENGTH) {
            OP(accumulate_run)(config, &strip, sets, count, false, row + i, cursor, 0, i == 0,
                               distance);
            cursor.data += strip.row_stride;
        }
        FOR_UNROLLED (v, count) OP(flush_batch)(config, &sets[v], false);
    }
    if (!OP_HAS_BATCH || row == row_end) return;
    for (; row < row_end; row++) {
        OP(accumulate_run)(config, &strip, sets, count, false, row, cursor, 0, false, distance);
        cursor.data += strip.row_stride;
    }
    FOR_UNROLLED (v, count) OP(flush_batch)(config, &sets[v], false);
}

INLINE void OP(reduce_three_vector_rows)(OP(config) config, const tile_reader *reader) {
    const intptr_t distance = choose_row_panels(reader, 3, false).prefetch_distance;
    OP(acc_set) sets[3];
    OP(load_sets)(config, reader, sets, 3, true, 0);
    OP(reduce_panel)(config, reader, sets, 3, 0, distance);
    OP(store_sets)(config, reader, sets, 3, 0);
}

INLINE void OP(reduce_outer)(OP(config) config, const tile_reader *reader) {
    MM_ASSERT(reader->cols >= LANES);
    if (mm_is_three_vector_row(reader->cols, LANES, ELEM_SIZE, config.filter)) {
        OP(reduce_three_vector_rows)(config, reader);
        return;
    }
    const int count = OP(get_set_count)(config);
    const mm_row_panels panels = choose_row_panels(reader, count, OP_IS_ORDERED);
    MM_ASSERT(panels.panel_rows % 2 == 0 || panels.panel_rows == reader->rows);
    MM_ASSERT(!OP_IS_ORDERED || panels.interleaved_count == 0);
    const intptr_t distance = panels.prefetch_distance;
    const intptr_t last_col = reader->cols - LANES;
    for (intptr_t i = 0, row = 0; row < reader->rows; i++, row += panels.panel_rows) {
        const tile_reader panel =
            i < panels.interleaved_count
                ? make_panel_reader(reader, i, panels.panel_rows, panels.interleaved_count)
                : make_panel_reader(reader, row, MIN(panels.panel_rows, reader->rows - row), 1);
        /* The last vector overlaps the one before it, so it is loaded before that one is stored. */
        OP(acc_set) tail;
        OP(load_sets)(config, reader, &tail, 1, row == 0, last_col);
        intptr_t col = 0;
        for (; col + count * LANES <= reader->cols; col += count * LANES) {
            OP(acc_set) sets[SIMD_UNROLL];
            OP(load_sets)(config, reader, sets, count, row == 0, col);
            OP(reduce_panel)(config, &panel, sets, count, col, distance);
            OP(store_sets)(config, reader, sets, count, col);
        }
        for (; col < reader->cols; col += LANES) {
            const intptr_t start = MIN(col, last_col);
            OP(acc_set) set;
            OP(load_sets)(config, reader, &set, 1, row == 0, start);
            if (col > last_col)
                FOR_EACH_SUBVECTOR (s) OP(set_acc)(config, &set, s, OP(get_acc)(config, &tail, s));
            OP(reduce_panel)(config, &panel, &set, 1, start, distance);
            OP(store_sets)(config, reader, &set, 1, start);
        }
    }
}
