#include "proxy/virtio/simplifier.h"

#include <algorithm>
#include <type_traits>

#include "proxy/runs.h"

namespace ringside::proxy::virtio {
namespace {

/// Counts down the simplifications that it meets, and applies the last.
class Simplifier {
 public:
  Simplifier(std::size_t index, Effort effort)
      : index_(index), thorough_(effort == Effort::kMinimize) {}

  [[nodiscard]] bool done() const { return done_; }

  /// Whether the simplification at hand, if `possible`, is the one to apply.
  bool turn(bool possible) {
    if (done_ || !possible) {
      return false;
    }
    done_ = index_-- == 0;
    return done_;
  }

  void erase_from(auto& sequence) {
    done_ = done_ || erase_run(sequence, index_);
  }

  void drop_buffer(Chain& chain) {
    for (std::size_t i = chain.buffers.size(); i-- > 0;) {
      if (turn(thorough_ && chain.buffers.size() > 1)) {
        chain.buffers.erase(chain.buffers.begin() + i);
      }
    }
  }

  template <std::unsigned_integral T>
  void operator()(const char* /*name*/, T& value, Usual /*usual*/) {
    shrink(value, T{0});
  }

  void operator()(const char* /*name*/, std::uint32_t& length,
                  UsualLength /*tag*/) {
    shrink(length, 1U);
  }

  void operator()(const char* /*name*/, bool& flag) {
    flag = flag && !turn(true);
  }

  template <typename T>
    requires std::is_enum_v<T>
  void operator()(const char* /*name*/, T& value) {
    if (turn(thorough_ && value != T{})) {
      value = T{};
    }
  }

  void operator()(const char* /*name*/, Address& address) {
    shrink(address.offset, std::uint64_t{0});
  }

  void operator()(const char* /*name*/, Bytes& data) {
    for (std::size_t cut = data.size(); thorough_ && cut > 0; cut /= 2) {
      if (turn(true)) {
        data.resize(data.size() - cut);
      }
    }
    for (std::uint8_t& byte : data) {
      byte = turn(thorough_ && byte != 0) ? 0 : byte;
    }
  }

  template <typename T>
  void operator()(const char* name, std::optional<T>& value, auto... usual) {
    if (turn(value.has_value())) {
      value.reset();
    } else if (value) {
      (*this)(name, *value, usual...);
    }
  }

 private:
  template <typename T>
  void shrink(T& value, T least) {
    if (turn(thorough_ && value > least)) {
      value = least;
    } else if (turn(thorough_ && value / 2 > least)) {
      value /= 2;
    }
  }

  std::size_t index_;
  bool thorough_;
  bool done_ = false;
};

}  // namespace

bool simplify(Steps& steps, std::size_t index, Effort effort) {
  // Such an input comes from a dump, and what is near that may matter, though
  // coverage does not show it.
  if (effort == Effort::kTrim && std::ranges::any_of(steps, resumes_ring)) {
    return false;
  }
  Simplifier simplifier(index, effort);
  simplifier.erase_from(steps);
  for (Step& step : steps) {
    if (auto* chain = std::get_if<Chain>(&step)) {
      simplifier.drop_buffer(*chain);
      for (Buffer& buffer : chain->buffers) {
        buffer.fields(simplifier);
      }
    }
    visit_fields(step, simplifier);
  }
  return simplifier.done();
}

}  // namespace ringside::proxy::virtio
