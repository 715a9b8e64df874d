/* The top-k kernels of one ISA tier and element type. */
#include "kernels/common/table.h"
#include "kernels/top_k/columns.h"
#include "kernels/top_k/rows.h"

DECLARE_NARROWER_TABLE(top_k);

const mm_top_k_kernels KERNEL_TABLE(top_k) = {
    .lanes = LANES,
    .narrower = NARROWER_TABLE(top_k),
    .collect_row = collect_row,
    .prune = prune_candidates,
    .store_result = store_result,
    .select_columns = select_columns,
};
