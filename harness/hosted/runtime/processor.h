#pragma once

// The way into the runtime and back out. The runtime keeps no frame of its own
// while the program runs: each entry starts at the top of its stack.

#include <ucontext.h>

#include "harness/hosted/runtime/world.h"

namespace ringside::hosted::runtime {

enum class Entry : unsigned {
  kCall,
  kTimeStamp,  ///< rdtsc
  kTimeStampAndCore,
  kPoll,  ///< A hook in a loop that would otherwise never come by.
  kPreempted,
  kStop,  ///< Channel::stop says why.
  // With these two, no thread has been running.
  kBadPointer,
  kRestart,
};

inline constexpr Word kTrapFlag = 0x100;

/// False if the processor or the kernel lacks what switching threads takes.
bool set_up_processor();
bool has_avx2();

/// The thread whose vector registers and TLS are in the processor. May be null.
Thread* loaded_thread();
/// Saves those, so that the World is complete.
void unload();
/// Drops them, before a restore.
void forget_loaded();
/// Makes the code that is running now into `thread`.
void adopt(Thread& thread);
/// Gives a new thread the vector registers of the loaded one.
void inherit_vector_registers(const Thread& child);

[[noreturn]] void resume(Thread& thread);
/// Enters the runtime from a signal's handler, and never returns to it.
[[noreturn]] void enter_from(const ucontext_t& context, Entry entry);

/// Drops the runtime's own frames, which may be on the handlers' stack.
[[noreturn]] void restart();

/// A stub stores rax at the first, and jumps to the second with the address to
/// go on from in rax.
Address saved_rax();
Address entry_point(Entry entry);

bool is_runtime_code(Address instruction);
/// The extent of the runtime's own file in memory, and the end of its code.
Address image_start();
Address image_end();
Address code_end();

/// Defined by the scheduler. The loaded thread's registers are up to date.
[[noreturn]] void on_entry(Entry entry);

}  // namespace ringside::hosted::runtime
