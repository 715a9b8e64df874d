# cython: language_level=3, binding=True, auto_pickle=False, freethreading_compatible=True
# cython: boundscheck=False, wraparound=False, cdivision=True
"""The extension module: it validates Python arguments and calls the C core."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyTypeObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport INT64_MIN, UINT64_MAX, int64_t, intptr_t, uint64_t
from libc.string cimport memcpy

from minmax._capi cimport *  # no-cython-lint

import math
import operator
import os
import sys
from collections import namedtuple
from collections.abc import Sequence

import numpy as np

from minmax import _conversion, _range_recovery, _times

cnp.import_array()
mm_init()

# The included files share one namespace, in which public functions such as `min`, `max` and `sum`
# shadow the builtins.

# Building blocks.
include "_binding/dtypes.pxi"
include "_binding/arrays.pxi"
include "_binding/validation.pxi"
include "_binding/inputs.pxi"
include "_binding/ops.pxi"
include "_binding/outputs.pxi"
include "_binding/core_call.pxi"
include "_binding/errors.pxi"
include "_binding/settings.pxi"

# The path that every op-based function shares.
include "_binding/execution.pxi"
include "_binding/operation.pxi"

# One file for each family of functions in the core.
include "_binding/reduce.pxi"
include "_binding/backward.pxi"
include "_binding/accumulator_state.pxi"
include "_binding/bins.pxi"
include "_binding/window.pxi"
include "_binding/window_backward.pxi"
include "_binding/cumulative.pxi"
include "_binding/quantile.pxi"
include "_binding/top_k.pxi"
include "_binding/histogram.pxi"
include "_binding/grouped.pxi"

# The public functions whose call overhead matters.
include "_binding/functions.pxi"
include "_binding/functions_nan.pxi"
include "_binding/functions_backward.pxi"
include "_binding/broadcast.pxi"
include "_binding/plan.pxi"
