/* Fuzzes accumulators. The chunks of an input are added, merged and serialized in any order, and
   the result must match the reference. A pickle with a valid checksum can hold anything, so
   importing, updating, merging and finalizing must also be safe on arbitrary contents. */
#include "minmax/accumulator.h"
#include "support/verify.h"

enum { MAX_CHUNKS = 24 };

typedef enum { STEP_UPDATE, STEP_MERGE, STEP_REIMPORT, STEP_KIND_COUNT } step_kind;

typedef struct {
    mm_type type;
    intptr_t slice_count;
    mm_outputs outputs;
    int chunk_count;
    mm_input chunks[MAX_CHUNKS];
    step_kind steps[MAX_CHUNKS];
} chunk_stream;

/* The coordinates from `start` to `stop` along `axis`, which is reduced. */
static mm_input slice_input(const mm_input *input, int axis, intptr_t start, intptr_t stop) {
    int64_t *index_strides = allocate(input->ndim * sizeof *index_strides);
    intptr_t *shape = allocate(input->ndim * sizeof *shape);
    for (int i = 0; i < input->ndim; i++) {
        const uint64_t inner_axes = input->axes >> i >> 1 << 1 << i;
        shape[i] = i == axis ? stop - start : input->shape[i];
        if (mm_is_reduced(input, i))
            index_strides[i] = count_elements(input->ndim, input->shape, inner_axes);
    }
    mm_input chunk = *input;
    chunk.shape = shape;
    if (start == stop) return chunk;
    if (axis != __builtin_ctzll(input->axes)) chunk.index_strides = index_strides;
    chunk.first_index += start * index_strides[axis];
    chunk.array.data += start * input->array.strides[axis];
    for (int m = 0; m < input->mask_count; m++)
        chunk.masks[m].array.data += start * input->masks[m].array.strides[axis];
    return chunk;
}

static void split_input(chunk_stream *stream, const mm_input *input) {
    stream->chunk_count = 1;
    stream->chunks[0] = *input;
    if (!input->axes || !count_elements(input->ndim, input->shape, UINT64_MAX)) return;
    int axis = (int)generate_integer(input->ndim);
    while (!mm_is_reduced(input, axis)) axis = (axis + 1) % input->ndim;

    stream->chunk_count = 1 + (int)generate_integer(MAX_CHUNKS);
    const int64_t length = input->shape[axis];
    for (int i = 0; i < stream->chunk_count; i++) {
        /* An inside-out Fisher-Yates shuffle. */
        const int index = i - (int)generate_integer(i + 1);
        if (index != i) stream->chunks[i] = stream->chunks[index];
        stream->chunks[index] = slice_input(input, axis, length * i / stream->chunk_count,
                                            length * (i + 1) / stream->chunk_count);
    }
}

static mm_accumulator *create_accumulator(const chunk_stream *stream) {
    return mm_create_accumulator(stream->type, stream->slice_count, &stream->outputs);
}

static mm_accumulator *accumulate_chunks(const chunk_stream *stream) {
    mm_accumulator *total = create_accumulator(stream);
    for (int i = 0; i < stream->chunk_count; i++) {
        mm_accumulator *other = create_accumulator(stream);
        mm_accumulator *target = stream->steps[i] == STEP_MERGE ? other : total;
        REQUIRE(mm_update_accumulator(target, &stream->chunks[i]) == MM_OK);
        REQUIRE(mm_merge_accumulators(total, other) == MM_OK);
        if (stream->steps[i] == STEP_REIMPORT) {
            mm_accumulator_contents contents;
            mm_export_accumulator(total, &contents);
            REQUIRE(mm_import_accumulator(other, &contents) == MM_OK);
            mm_destroy_accumulator(total);
            total = mm_copy_accumulator(other);
        }
        mm_destroy_accumulator(other);
    }
    return total;
}

static void check_against_reference(const chunk_stream *stream, const mm_input *input) {
    output_check check;
    start_check(&check, input, NULL, &stream->outputs, STRIDES_CONTIGUOUS);
    bool is_out_of_range = false;
    FOR_EACH_ISA (isa) {
        mm_accumulator *total = accumulate_chunks(stream);
        check.runs[isa].status = mm_finalize_accumulator(total, &check.runs[isa].outputs);
        is_out_of_range |= check.runs[isa].status == MM_ERROR_OUT_OF_RANGE;
        mm_destroy_accumulator(total);
    }
    if (is_out_of_range) {
        REQUIRE(input->type == MM_FLOAT64);
        return;
    }
    const intptr_t length = count_elements(input->ndim, input->shape, input->axes);
    for (intptr_t slice = 0; slice < stream->slice_count; slice++) {
        const slice_summary summary = summarize_slice(input, slice, NULL, length);
        verify_results(&check, slice, 0, &summary);
    }
    finish_check(&check);
}

/* ---- Arbitrary contents ---- */

static const char *generate_entries(intptr_t count, int width) {
    static const double counts[] = {0, 1, 2, 0.5, -1, 0x1p53, 0x1p63, -0x1p64, INFINITY, NAN};
    static const int64_t integers[] = {0, 1, -1, (int64_t)1 << 62, INT64_MAX, INT64_MIN};
    char *entries = allocate(count * width);
    for (intptr_t i = 0; i < count; i++) {
        const uint64_t bits = get_random_bits();
        const void *choices[] = {&bits, &counts[bits / 3 % 10], &integers[bits / 3 % 6]};
        memcpy(entries + i * width, choices[bits % 3], width);
    }
    return entries;
}

/* Replaces every entry, and sometimes a width, a flag or the set of fields. */
static void corrupt_contents(mm_accumulator_contents *contents, intptr_t slice_count) {
    contents->reduction_length = ((int64_t)1 << generate_integer(55)) - generate_integer(3);
    contents->has_exclusions ^= generate_rare_event(8);
    contents->fp_exceptions = generate_integer(4);
    if (contents->field_count && generate_rare_event(16)) contents->field_count--;
    for (int i = 0; i < contents->field_count; i++) {
        mm_stored_field *field = &contents->fields[i];
        if (generate_rare_event(16)) field->width = (int)generate_integer(9);
        field->data = generate_entries(slice_count, field->width);
    }
}

static void check_arbitrary_contents(const chunk_stream *stream) {
    mm_accumulator *valid = accumulate_chunks(stream);
    mm_accumulator_contents contents;
    mm_export_accumulator(valid, &contents);
    corrupt_contents(&contents, stream->slice_count);
    mm_outputs outputs = stream->outputs;
    for (int i = 0; i < outputs.count; i++) {
        mm_output *output = &outputs.items[i];
        output->array.data = allocate(stream->slice_count * mm_get_type_size(output->type));
    }
    FOR_EACH_ISA (isa) {
        mm_accumulator *corrupt = create_accumulator(stream);
        mm_accumulator *total = mm_copy_accumulator(valid);
        const mm_status status = mm_import_accumulator(corrupt, &contents);
        REQUIRE(status == MM_OK || status == MM_ERROR_OUT_OF_RANGE);
        mm_finalize_accumulator(corrupt, &outputs);
        mm_update_accumulator(corrupt, &stream->chunks[0]);
        mm_merge_accumulators(total, corrupt);
        mm_merge_accumulators(corrupt, total);
        mm_finalize_accumulator(corrupt, &outputs);
        mm_destroy_accumulator(total);
        mm_destroy_accumulator(corrupt);
    }
    mm_destroy_accumulator(valid);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    start_run(bytes, size);
    const bool uses_arbitrary_contents = generate_rare_event(4);
    const mm_input input = generate_input();
    chunk_stream stream = {
        .type = input.type,
        .slice_count = count_elements(input.ndim, input.shape, ~input.axes),
        .outputs = generate_outputs(input.type),
    };
    split_input(&stream, &input);
    for (int i = 0; i < stream.chunk_count; i++)
        stream.steps[i] = generate_integer(STEP_KIND_COUNT);
    if (uses_arbitrary_contents) check_arbitrary_contents(&stream);
    else check_against_reference(&stream, &input);
    return 0;
}
