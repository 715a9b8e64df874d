/* The backward kernels of one ISA tier and element type: see kernels/reduce/kernels.h. */
#include "kernels/common/table.h"
#include "kernels/backward/gradient.h"
#include "kernels/backward/gradient_fused.h"
#include "kernels/backward/mask.h"
#include "kernels/backward/ties.h"

/* These kernels choose their loop themselves, because it also depends on the forward results. */
#define FOR_EVERY_FILTER(kernel) {kernel, kernel, kernel}

DECLARE_NARROWER_TABLE(backward);

const mm_backward_kernels KERNEL_TABLE(backward) = {
    .lanes = LANES,
    .narrower = NARROWER_TABLE(backward),
    .kernels[KERNEL_MASK] = FOR_EVERY_FILTER(write_mask),
    .kernels[KERNEL_RECORD_MASK] = {write_record_mask},
#if IS_FLOAT
    .kernels[KERNEL_COUNT_TIES] = FOR_EVERY_FILTER(count_ties),
    .kernels[KERNEL_FIND_FIRST_MATCH] = FOR_EVERY_FILTER(find_first_match),
    .kernels[KERNEL_GRADIENT] = FOR_EVERY_FILTER(write_gradient),
    .kernels[KERNEL_FUSED_GRADIENT] = {write_fused_gradient},
    .kernels[KERNEL_FIX_UP_TIES] = {fix_up_ties},
    .max_lengths[KERNEL_FUSED_GRADIENT] = COUNT_LENGTH_LIMIT,
    .max_lengths[KERNEL_FIX_UP_TIES] = COUNT_LENGTH_LIMIT,
    .max_lengths[KERNEL_COUNT_TIES] = COUNT_LENGTH_LIMIT,
    .max_lengths[KERNEL_FIND_FIRST_MATCH] = FIRST_MATCH_LENGTH_LIMIT,
    .scale_gradients = scale_gradients,
#endif
};
