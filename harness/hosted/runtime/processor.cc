#include "harness/hosted/runtime/processor.h"

#include <cpuid.h>

using ringside::hosted::Registers;
using ringside::hosted::runtime::Address;
using ringside::hosted::runtime::Entry;

extern "C" {
Registers hosted_registers;
Address hosted_stack;
Address hosted_target;
void hosted_enter_call();
void hosted_enter_time();
void hosted_enter_poll();
[[noreturn]] void hosted_restart(Entry entry);
[[noreturn]] void hosted_resume(const Registers* registers);
[[noreturn]] void hosted_resume_stepping(const Registers* registers);
// The linker's.
extern const char hosted_image[] asm("__ehdr_start");
extern const char hosted_code_end[] asm("_etext");
extern const char hosted_image_end[] asm("_end");
}

// The offsets are those of Registers. Nothing here touches the program's stack,
// whose red zone may be in use, nor its flags before they are saved.
asm(R"(
  .text
  .macro each_register do
    .set offset, 0
    .irp name, r8,r9,r10,r11,r12,r13,r14,r15,rdi,rsi,rbp,rbx,rdx,rax,rcx,rsp
      \do \name
      .set offset, offset + 8
    .endr
  .endm
  .macro save name
    .ifnc \name, rax
      mov %\name, hosted_registers + offset(%rip)
    .endif
  .endm
  .macro load name
    .ifnc \name, rsp
    .ifnc \name, rdi
      mov offset(%rdi), %\name
    .endif
    .endif
  .endm
  .macro entry name, number
    .globl \name
    .hidden \name
  \name:
    mov %rax, hosted_registers + 128(%rip)
    mov $\number, %eax
    jmp 1f
  .endm

  entry hosted_enter_call, 0
  entry hosted_enter_time, 1
  entry hosted_enter_poll, 3
1:
  each_register save
  mov hosted_stack(%rip), %rsp
  pushfq
  popq hosted_registers + 136(%rip)
  mov %eax, %edi
  .globl hosted_restart, hosted_resume, hosted_resume_stepping
  .hidden hosted_restart, hosted_resume, hosted_resume_stepping
hosted_restart:
  mov hosted_stack(%rip), %rsp
  cld
  push $0
  jmp hosted_entered

hosted_resume:
  mov 128(%rdi), %rax
  mov %rax, hosted_target(%rip)
  pushq 136(%rdi)
  popfq
  each_register load
  mov 120(%rdi), %rsp
  mov 64(%rdi), %rdi
  jmp *hosted_target(%rip)

  # Only iretq sets the trap flag and jumps at once.
hosted_resume_stepping:
  mov %ss, %eax
  push %rax
  pushq 120(%rdi)
  pushq 136(%rdi)
  mov %cs, %eax
  push %rax
  pushq 128(%rdi)
  each_register load
  mov 64(%rdi), %rdi
  iretq
)");

namespace ringside::hosted::runtime {
namespace {

constexpr std::size_t kStackSize = 256 << 10;
/// x87, SSE, AVX and AVX-512. The processor leaves out those that it lacks.
constexpr unsigned kComponents = 0xe7;

Thread* loaded = nullptr;
bool avx2 = false;

std::uint8_t* area_of(const Thread& thread) {
  return world->vector_registers[&thread - world->threads];
}

// Not XSAVEOPT, which trusts that memory has not changed behind its back.
void save_vectors(void* area) {
  asm volatile("xsave64 (%0)" ::"r"(area), "a"(kComponents), "d"(0) : "memory");
}

void load_vectors(const void* area) {
  asm volatile("xrstor64 (%0)" ::"r"(area), "a"(kComponents), "d"(0)
               : "memory");
}

}  // namespace

bool set_up_processor() {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  __cpuid(1, a, b, c, d);
  hosted_stack = word_of(allocate(kStackSize)) + kStackSize;
  if ((c & bit_OSXSAVE) == 0) {
    return false;
  }
  // The kernel saves the upper halves, too (Intel's manual, volume 1, 14.7.1).
  constexpr unsigned kSseAndAvx = 6;
  asm("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  avx2 = (a & kSseAndAvx) == kSseAndAvx &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX2) != 0;
  return true;
}

bool has_avx2() { return avx2; }

Thread* loaded_thread() { return loaded; }

void unload() {
  if (loaded != nullptr) {
    save_vectors(area_of(*loaded));
  }
  loaded = nullptr;
}

void forget_loaded() { loaded = nullptr; }

void adopt(Thread& thread) {
  asm volatile("rdfsbase %0" : "=r"(thread.fs_base));
  loaded = &thread;
}

void inherit_vector_registers(const Thread& child) {
  save_vectors(area_of(child));
}

void resume(Thread& thread) {
  if (loaded != &thread) {
    unload();
    load_vectors(area_of(thread));
    asm volatile("wrfsbase %0" ::"r"(thread.fs_base));
    loaded = &thread;
  }
  if ((thread.registers.flags & kTrapFlag) != 0) {
    hosted_resume_stepping(&thread.registers);
  }
  hosted_resume(&thread.registers);
}

void enter_from(const ucontext_t& context, Entry entry) {
  copy(&hosted_registers, context.uc_mcontext.gregs, sizeof hosted_registers);
  // The kernel gave the handler empty ones.
  load_vectors(context.uc_mcontext.fpregs);
  hosted_restart(entry);
}

void restart() { hosted_restart(Entry::kRestart); }

Address saved_rax() { return word_of(&hosted_registers.rax); }

Address entry_point(Entry entry) {
  return word_of(entry == Entry::kCall   ? hosted_enter_call
                 : entry == Entry::kPoll ? hosted_enter_poll
                                         : hosted_enter_time);
}

Address image_start() { return word_of(hosted_image); }
Address image_end() { return page_up(word_of(hosted_image_end)); }
Address code_end() { return word_of(hosted_code_end); }

bool is_runtime_code(Address instruction) {
  return instruction >= image_start() && instruction < code_end();
}

extern "C" [[noreturn]] void hosted_entered(Entry entry) {
  if (entry < Entry::kBadPointer) {
    loaded->registers = hosted_registers;
    loaded->registers.flags &= ~kTrapFlag;
  }
  on_entry(entry);
}

}  // namespace ringside::hosted::runtime
