/* A state holds what is known of some slices so far. It is a set of fields, each an array with an
   entry for each slice. Kernels add tiles to a state, two states merge, and finalization turns a
   state into results. Threads, groups, Accumulator and Dask all compose through those steps.

   minmax/ops.def lists the fields. kernels/common/order_key.h defines the keys. */
#ifndef MM_STATE_FIELDS_H
#define MM_STATE_FIELDS_H

#include "base/dtype.h"
#include "minmax/ops.h"

typedef enum {
#define MM_FIELD(id, ...) MM_FIELD_##id,
#include "minmax/ops.def"
    MM_FIELD_COUNT,
    MM_FIELD_NONE = MM_FIELD_COUNT, /* no state has it */
} mm_field;

_Static_assert(MM_FIELD_COUNT < 64, "an mm_field_set has one bit for each field");

/* The set that holds one field. */
#define MM_FIELD_BIT(id) BIT(MM_FIELD_##id)

/* The index of a slice that has no valid element. Adding an index to it cannot overflow. */
#define MM_NO_INDEX ((int64_t)1 << 62)

typedef enum { MM_STORAGE_ELEMENT, MM_STORAGE_INT64, MM_STORAGE_FLOAT64 } mm_field_storage;

typedef enum {
    MM_IDENTITY_ZERO,
    MM_IDENTITY_HIGHEST, /* of the integer type that stores an element */
    MM_IDENTITY_LOWEST,
    MM_IDENTITY_NO_INDEX,
} mm_field_identity;

typedef enum {
    MM_MERGE_DEPENDENT, /* the rule of another field merges it, or it is never merged */
    MM_MERGE_MIN,
    MM_MERGE_MAX,
    MM_MERGE_ARG_KEY,   /* the lexicographic minimum of (key, companion index) */
    MM_MERGE_MIN_INDEX, /* the lower of two indices */
    MM_MERGE_FIRST,     /* the lower of two indices, and its companion value */
    MM_MERGE_LAST,      /* the higher of two indices below MM_NO_INDEX, and its companion value */
    MM_MERGE_INT_ADD,
    MM_MERGE_FLOAT_ADD,
    MM_MERGE_MOMENTS,
} mm_merge_rule;

typedef struct {
    const char *name;
    mm_field_storage storage;
    mm_field_identity identity;
    mm_merge_rule merge_rule;
    mm_field companion;
} mm_field_info;

/* In a header, so that a lookup by a constant field is a constant. */
INLINE const mm_field_info *mm_get_field_info(mm_field field) {
    static const mm_field_info table[MM_FIELD_COUNT] = {
#define MM_FIELD(id, name, storage, identity, merge_rule, companion) \
    [MM_FIELD_##id] = {name, MM_STORAGE_##storage, MM_IDENTITY_##identity, MM_MERGE_##merge_rule, \
                       MM_FIELD_##companion},
#include "minmax/ops.def"
    };
    return &table[field];
}

/* The bytes of one entry, for input of `type`. */
INLINE int mm_get_field_size(mm_type type, mm_field field) {
    return mm_get_field_info(field)->storage == MM_STORAGE_ELEMENT ? mm_get_type_size(type) : 8;
}

/* The fields that hold the index of an element. */
static const mm_field_set MM_INDEX_FIELDS = 0
#define MM_FIELD(id, name, storage, identity, ...) \
    | (MM_IDENTITY_##identity == MM_IDENTITY_NO_INDEX ? MM_FIELD_BIT(id) : 0)
#include "minmax/ops.def"
    ;

/* The fields that are only ever computed and merged together with another one. */
static const mm_field_set MM_DEPENDENT_FIELDS = 0
#define MM_FIELD(id, name, storage, identity, merge_rule, ...) \
    | (MM_MERGE_##merge_rule == MM_MERGE_DEPENDENT ? MM_FIELD_BIT(id) : 0)
#include "minmax/ops.def"
    ;

#endif
