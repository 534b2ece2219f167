#pragma once

#include <functional>
#include <memory>

#include "harness/target/blueprint.h"
#include "proxy/error.h"

namespace ringside::debug {
class Debuggee;
}

// What only some blueprints can do. Blueprint has a getter for each.

namespace ringside::target {

/// For `ringside debug`.
class Debugging {
 public:
  enum class Gdb {
    kNone,
    kServer,     ///< gdb can debug the target, through `--gdb`.
    kOnWorker,   ///< gdb can debug the QEMU that runs it, through `--gdb-qemu`.
    kOnBackend,  ///< gdb can attach to its process, through `open_gdb`.
  };

  virtual ~Debugging() = default;

  /// In a contained worker: the target at the start of `input`.
  [[nodiscard]] virtual std::unique_ptr<debug::Debuggee> start_debuggee(
      const Input& input) const = 0;
  [[nodiscard]] virtual Gdb gdb() const { return Gdb::kNone; }
  /// Just before the step of `input` that fails. Returns when gdb has ended.
  virtual void open_gdb(const Input& /*input*/) const {}
  /// The commands that run to just after `--event ROW`. Throws UserError.
  [[nodiscard]] virtual std::vector<std::string> commands_to_event(
      std::uint64_t /*row*/) const {
    throw proxy::UserError("--event is for a recording");
  }
};

struct Export {
  std::string contents;
  /// What the user should know, such as a failure that it does not keep.
  std::vector<std::string> notes;
};

/// For `ringside export`.
class Exporter {
 public:
  virtual ~Exporter() = default;

  /// Throws UserError if the input or the target has no such form.
  [[nodiscard]] virtual Export export_input(const std::string& format,
                                            const Input& input) const = 0;
};

struct DumpFiles {
  support::Path dump;
  /// Where a guest's virtqueues are. It may be empty.
  support::Path rings;
};

/// What `ringside inspect` prints.
struct Inspection {
  std::string text;
  std::string json;
};

/// What was pending in a guest's memory dump, as an input.
struct DumpReplay {
  /// What its buffers held besides their headers. It is someone's data, to be
  /// passed on only where a failure needs it.
  proxy::Bytes payload;
  /// Takes as many bytes as `payload` has, or none.
  std::function<Input(proxy::ByteView payload)> input_with;
  std::vector<std::string> notes;
};

/// For a target that takes a guest's memory dump in place of an input.
class GuestDumps {
 public:
  virtual ~GuestDumps() = default;

  /// Throws UserError.
  [[nodiscard]] virtual DumpReplay replay_of(const DumpFiles& files) const = 0;
};

/// For a target that infers a model of itself when it first starts.
class Models {
 public:
  virtual ~Models() = default;

  /// The inputs that were found while making `model`. Every campaign has them.
  [[nodiscard]] virtual std::vector<Input> learned_inputs(
      const std::string& model) const = 0;
  /// If the file holds many seeds, as a capture does. Otherwise none.
  [[nodiscard]] virtual std::vector<Input> seeds_in(
      const support::Path& /*file*/) const {
    return {};
  }
};

/// For a target that is a process of its own. Unless it is hosted, that keeps
/// state from one input to the next.
class Remote {
 public:
  virtual ~Remote() = default;

  /// Whether all workers would take turns at one such process.
  [[nodiscard]] virtual bool is_shared() const = 0;
  [[nodiscard]] virtual bool is_hosted() const = 0;
  /// The same target as a plain process, behind a real socket.
  [[nodiscard]] virtual std::unique_ptr<Blueprint> live() const = 0;
  /// Whether someone else started it, so that its disk is theirs.
  [[nodiscard]] virtual bool is_attached() const = 0;
  /// Whether this finding is the end of it, since it is not ours to restart.
  [[nodiscard]] virtual bool is_ended_by(const Execution& execution) const = 0;
  /// Whether a guest could send this input. Control messages take a faulty
  /// front end, such as QEMU.
  [[nodiscard]] virtual bool needs_only_a_guest(const Input& input) const = 0;
  [[nodiscard]] virtual bool is_through_qemu() const = 0;
  /// The same target as a guest of QEMU reaches it. Null if none can.
  /// It builds nothing, and throws HarnessError if that QEMU is missing.
  [[nodiscard]] virtual std::unique_ptr<Blueprint> through_qemu() const = 0;
};

}  // namespace ringside::target
