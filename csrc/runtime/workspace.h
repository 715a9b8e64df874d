/* The working memory of a call. */
#ifndef MM_RUNTIME_WORKSPACE_H
#define MM_RUNTIME_WORKSPACE_H

#include "base/macros.h"

typedef struct mm_workspace mm_workspace;

/* Sets *memory to `bytes` uninitialized bytes that start on a cache line. NULL if there
   are none. */
mm_workspace *mm_acquire_workspace(size_t bytes, char **memory);
void mm_release_workspace(mm_workspace *workspace);

#endif
