/* The workspace of one call is kept for the next. If it were freed together with a result of some
   hundreds of KiB, glibc would shrink its heap after each call, and page faults would triple the
   time. It also spares small calls both a malloc and a large stack frame. */
#include "runtime/workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_CACHED_BYTES = 16 * MIB };

struct mm_workspace {
    size_t bytes;
    char memory[];
};

static mm_workspace *_Atomic cached_workspace;

mm_workspace *mm_acquire_workspace(size_t bytes, char **memory) {
    if (bytes > PTRDIFF_MAX - 2 * CACHE_LINE) return NULL;
    bytes += CACHE_LINE - 1;
    mm_workspace *workspace = atomic_exchange(&cached_workspace, NULL);
    if (!workspace || workspace->bytes < bytes) {
        free(workspace);
        workspace = malloc(sizeof *workspace + bytes);
        if (!workspace) return NULL;
        workspace->bytes = bytes;
    }
    /* At the end of the allocation, where a sanitizer detects an overrun. */
    char *start = workspace->memory + workspace->bytes - bytes;
    *memory = start + (-(uintptr_t)start & (CACHE_LINE - 1));
    return workspace;
}

void mm_release_workspace(mm_workspace *workspace) {
    if (workspace->bytes <= MAX_CACHED_BYTES)
        workspace = atomic_exchange(&cached_workspace, workspace);
    if (workspace) free(workspace);
}
