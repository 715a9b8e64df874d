/* Exact medians and quantiles along axes. */
#ifndef MINMAX_QUANTILE_H
#define MINMAX_QUANTILE_H

#include "minmax/ops.h"

/* The methods of numpy.quantile. Those up to MM_QUANTILE_CLOSEST_OBSERVATION return an element. */
typedef enum {
    MM_QUANTILE_LOWER,
    MM_QUANTILE_HIGHER,
    MM_QUANTILE_NEAREST,
    MM_QUANTILE_INVERTED_CDF,
    MM_QUANTILE_CLOSEST_OBSERVATION,
    MM_QUANTILE_LINEAR,
    MM_QUANTILE_MIDPOINT,
    MM_QUANTILE_AVERAGED_INVERTED_CDF,
    MM_QUANTILE_INTERPOLATED_INVERTED_CDF,
    MM_QUANTILE_HAZEN,
    MM_QUANTILE_WEIBULL,
    MM_QUANTILE_MEDIAN_UNBIASED,
    MM_QUANTILE_NORMAL_UNBIASED,
} mm_quantile_method;

typedef struct {
    mm_quantile_method method;
    const double *probabilities; /* each in [0, 1], in any order */
    intptr_t count;
    /* The outputs have an entry for each probability along strides[axis]. That is a reduced axis of
       length 1, or one past the input's axes. It is not read unless `count` is above 1. */
    int axis;
} mm_quantile_params;

/* An MM_IS_EMPTY output gets the mask of the empty slices. Every other output gets the quantiles,
   whatever its op: its type is that of the input if that is a float or the method returns an
   element, and otherwise float64. No output may overlap the input. */
mm_status mm_reduce_quantiles(const mm_input *input, const mm_quantile_params *params,
                              mm_outputs *outputs);

/* The counterpart of mm_reduce for MM_MEDIAN and MM_IS_EMPTY outputs. */
mm_status mm_reduce_median(const mm_input *input, mm_outputs *outputs);

/* The algorithms, of which a call chooses one by the length and the number of its slices. */
typedef enum {
    MM_SELECT_AUTOMATIC,
    MM_SELECT_NETWORK,
    MM_SELECT_QUICKSELECT,
    MM_SELECT_SAMPLING,
    MM_SELECT_FAILED_SAMPLING, /* with a useless sample, so that radix selection does the work */
} mm_selection_algorithm;

/* For tests. Makes later calls use `algorithm` wherever it is legal. */
void mm_force_selection_algorithm(mm_selection_algorithm algorithm);

#endif
