// A target of your own: a small stack machine, with two bugs.
//
//   flags=$(pkg-config --cflags --libs ringside)
//   c++ -std=c++20 -O2 stack_machine.cc -o stack-machine $flags
//   ./stack-machine fuzz stack-machine --time 10s -o out

#include <vector>

#include "harness/cli/main.h"
#include "harness/custom/simulation.h"

using namespace ringside;

class StackMachine final : public custom::Simulation {
 public:
  void reset() override { stack_.clear(); }

  void run(proxy::ByteView code, custom::Probe& probe) override {
    for (std::size_t pc = 0; pc < code.size(); ++pc) {
      const char op = static_cast<char>(code[pc]);
      if (op >= '0' && op <= '9') {
        probe.reach('0');
        stack_.push_back(op - '0');
        continue;
      }
      const unsigned top = pop(probe);
      switch (op) {
        case '+':
          stack_.push_back(pop(probe) + top);
          break;
        case '/':
          if (top == 0) {  // The first bug: real code would not look.
            probe.crash("division by zero");
          }
          stack_.push_back(pop(probe) / top);
          break;
        case '.':
          probe.print(std::to_string(top) + "\n");
          break;
        case '<':  // The second bug: a jump back can go on for ever.
          pc -= std::min<std::size_t>(top, pc);
          break;
        default:
          probe.reject("no such instruction");
      }
      probe.reach(op);
    }
  }

 private:
  unsigned pop(custom::Probe& probe) {
    if (stack_.empty()) {
      probe.reject("the stack is empty");
    }
    const unsigned top = stack_.back();
    stack_.pop_back();
    return top;
  }

  std::vector<unsigned> stack_;
};

std::unique_ptr<custom::Simulation> start() {
  return std::make_unique<StackMachine>();
}

int main(int argc, char** argv) {
  const custom::Description machine{
      .name = "stack-machine",
      .summary = "A calculator in reverse Polish notation",
      .start = start,
      .start_inputs = {{'1', '2', '+', '.'}},
  };
  return cli::main(argc, argv, {custom::kind({machine})});
}
