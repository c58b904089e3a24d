/* Makes a Linux process see a processor with AVX2 and nothing wider. onnxruntime has no setting for that.
 *
 * Once this is preloaded, the CPUID instruction traps, and the handler gives its answer less the wider instructions.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* The bits of AVX-512 and AMX in leaf 7. Its second part has those of AVX-VNNI, BF16 and AVX10. */
static const unsigned WIDE_EBX = 0xdc230000, WIDE_ECX = 0x00005f42, WIDE_EDX = 0x03c0010c;

static long allow_cpuid(int is_allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (instruction[0] != 0x0f || instruction[1] != 0xa2) { /* A real fault, which now happens again. */
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    const unsigned leaf = registers[REG_RAX], part = registers[REG_RCX];
    unsigned eax, ebx, ecx, edx;
    allow_cpuid(1);
    __cpuid_count(leaf, part, eax, ebx, ecx, edx);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) ebx &= ~WIDE_EBX, ecx &= ~WIDE_ECX, edx &= ~WIDE_EDX;
    if (leaf == 7 && part == 1) eax = edx = 0;
    registers[REG_RAX] = eax, registers[REG_RBX] = ebx, registers[REG_RCX] = ecx, registers[REG_RDX] = edx;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    const struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, 0);
    if (allow_cpuid(0)) _exit(1); /* The processor or the system cannot. */
}
