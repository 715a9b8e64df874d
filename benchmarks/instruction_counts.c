/* A qemu 7.2 plugin (Debian ships no header for it). Each time the guest calls getppid(),
   prints how many instructions it ran since the last such call. One guest thread only. */
#include <inttypes.h>
#include <stdio.h>

/* The compiler's command line defines GETPPID, the guest's system call number. */
enum { INLINE_ADD = 0 };

int qemu_plugin_version = 1;
size_t qemu_plugin_tb_n_insns(void *block);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int op, void *counter, uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t));

static uint64_t instruction_count;

static void on_translate(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD, &instruction_count,
                                             qemu_plugin_tb_n_insns(block));
}

static void on_syscall(uint64_t id, unsigned cpu, int64_t number) {
    if (number != GETPPID) return;
    fprintf(stderr, "ICOUNT %" PRIu64 "\n", instruction_count);
    instruction_count = 0;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return 0;
}
