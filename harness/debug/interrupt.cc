#include "harness/debug/interrupt.h"

#include <csignal>

namespace ringside::debug {
namespace {

volatile std::sig_atomic_t pressed = 0;

}  // namespace

void catch_ctrl_c() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { pressed = 1; };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGINT, &action, nullptr);
}

bool ctrl_c_pressed() { return pressed != 0; }

void forget_ctrl_c() { pressed = 0; }

}  // namespace ringside::debug
