#include "harness/debug/processor.h"

#include <capstone/capstone.h>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr std::size_t kLongestInstruction = 15;

class Decoder {
 public:
  explicit Decoder(Processor processor)
      : thumb_(processor == Processor::kThumb) {
    const auto mode = static_cast<cs_mode>(
        thumb_ ? CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8 : CS_MODE_64);
    if (cs_open(thumb_ ? CS_ARCH_ARM : CS_ARCH_X86, mode, &handle_) !=
        CS_ERR_OK) {
      throw proxy::HarnessError("Capstone lacks this processor");
    }
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    decoded_ = cs_malloc(handle_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    cs_free(decoded_, 1);
    cs_close(&handle_);
  }

  Instruction decode(std::uint64_t address, proxy::ByteView bytes) {
    const std::uint8_t* code = bytes.data();
    std::size_t size = bytes.size();
    std::uint64_t next = address;
    if (!cs_disasm_iter(handle_, &code, &size, &next, decoded_)) {
      bytes = bytes.first(std::min<std::size_t>(thumb_ ? 2 : 1, bytes.size()));
      return {address, proxy::to_bytes(bytes), "(data)"};
    }
    Instruction found{address, proxy::to_bytes(bytes.first(decoded_->size))};
    std::string_view operands = decoded_->op_str;
    found.text =
        proxy::trim(decoded_->mnemonic + (' ' + std::string(operands)));
    found.is_call =
        thumb_ ? decoded_->id == ARM_INS_BL || decoded_->id == ARM_INS_BLX
               : decoded_->id == X86_INS_CALL;
    if (found.is_call || cs_insn_group(handle_, decoded_, CS_GRP_JUMP)) {
      operands.remove_prefix(thumb_ ? operands.rfind('#') + 1 : 0);
      found.destination = proxy::parse_number(operands);
    }
    return found;
  }

 private:
  bool thumb_;
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

}  // namespace

const Convention& convention_of(Processor processor) {
  static const Convention kConventions[] = {
      {},
      {4, "pc", "sp", "lr", "r0", {"r0", "r1", "r2", "r3"}, 0, 2},
      {8,
       "rip",
       "rsp",
       nullptr,
       "rax",
       {"rdi", "rsi", "rdx", "rcx", "r8", "r9"},
       128,
       1},
  };
  return kConventions[static_cast<std::size_t>(processor)];
}

std::vector<Instruction> disassemble(Debuggee& debuggee, std::uint64_t address,
                                     std::size_t count) {
  Decoder decoder(debuggee.processor());
  std::vector<Instruction> instructions;
  while (instructions.size() < count) {
    proxy::Bytes bytes(kLongestInstruction);
    while (!bytes.empty() && !debuggee.read(address, bytes)) {
      bytes.pop_back();
    }
    if (bytes.empty()) {
      break;
    }
    instructions.push_back(decoder.decode(address, bytes));
    address += instructions.back().bytes.size();
  }
  return instructions;
}

}  // namespace ringside::debug
