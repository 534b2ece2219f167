#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/coverage/summary.h"
#include "harness/target/options.h"
#include "harness/target/target.h"
#include "proxy/codec.h"

namespace ringside::target {

/// An input in its stored form.
struct Input {
  proxy::Bytes bytes;
  /// The text of the model that it names: what was inferred or learned about
  /// the target when the input was made. Empty if it names none.
  std::string model;
};

/// What the worker that hosts a target needs.
struct Hosting {
  enum class Isolation {
    kInWorker,  ///< It runs in the worker, which is contained.
    kTraced,    ///< The contained worker traces programs, which may write to
                ///< $TMPDIR.
    kRemote,    ///< The same, but only those programs are contained.
  };

  /// The flavour of libqemu that it loads, without traits. Empty for none.
  std::string qemu;
  Isolation isolation = Isolation::kInWorker;
};

/// Why a target is being started.
struct Purpose {
  /// The text of the model to run with. Empty for its own, or for none.
  std::string model;
  /// `run` may leave out coverage that an earlier input had, where that is
  /// faster. A fuzzer cares only for what is new.
  bool only_new_coverage = false;
  /// The folder of the campaign whose fuzzer drives it, if one does.
  support::Path campaign;
};

class Debugging;
class Exporter;
class GuestDumps;
class Models;
class Remote;

/// A target that has been read and checked but not started. Starting loads QEMU
/// for good, so only a worker process does that.
class Blueprint {
 public:
  virtual ~Blueprint() = default;

  /// As given, with what a target file adds.
  [[nodiscard]] const Options& options() const { return options_; }
  /// Lines for the user, such as settings that are not honoured.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const proxy::Codec& format() const { return *format_; }
  [[nodiscard]] const std::string& format_name() const { return format_name_; }

  /// The name of the Kind that the catalog opened it with.
  [[nodiscard]] const std::string& kind() const { return kind_; }
  void set_kind(std::string kind) { kind_ = std::move(kind); }
  [[nodiscard]] const Hosting& hosting() const { return hosting_; }

  [[nodiscard]] virtual std::string name() const = 0;
  /// The flavour of libqemu that `start` loads. Empty if it loads none.
  [[nodiscard]] std::string flavour() const {
    return hosting_.qemu.empty() ? "" : options_.flavour(hosting_.qemu);
  }
  [[nodiscard]] bool traces() const {
    return hosting_.isolation != Hosting::Isolation::kInWorker;
  }
  [[nodiscard]] virtual std::unique_ptr<Target> start(
      const Purpose& purpose) const = 0;

  /// Writes `folder`/target.yml, and the files that it needs on any machine.
  virtual void save(const support::Path& folder) const = 0;

  /// Reads the file that Target::write_coverage wrote, for `cov` and `report`.
  [[nodiscard]] virtual coverage::Summary read_coverage(
      const support::Path& file) const = 0;

  /// What the started target still has to read, besides QEMU itself.
  [[nodiscard]] virtual std::vector<support::Path> files_needed() const {
    return {};
  }

  /// The inputs that a campaign starts from unless it is given others.
  [[nodiscard]] virtual std::vector<Input> start_inputs() const { return {}; }

  /// Reads a file in any accepted form. Throws UserError.
  [[nodiscard]] virtual Input load_input(const support::Path& file) const;
  /// Writes the stored form, and beside it the model that it names.
  virtual void save_input(const Input& input, const support::Path& file) const;
  /// Writes a minimised input in the form that is of most use to people.
  virtual void save_minimal(const Input& input,
                            const support::Path& file) const {
    save_input(input, file);
  }
  /// Text that `load_input` takes back with no other file.
  [[nodiscard]] virtual std::string show(const Input& input) const;
  /// Makes an input of another campaign or build this target's: the same steps,
  /// naming `model`.
  [[nodiscard]] virtual Input adopt(Input input,
                                    const std::string& /*model*/) const {
    return input;
  }

  /// Each is null if the target lacks the capability. See capabilities.h.
  [[nodiscard]] virtual const Debugging* debugging() const { return nullptr; }
  [[nodiscard]] virtual const Exporter* exporter() const { return nullptr; }
  [[nodiscard]] virtual const GuestDumps* guest_dumps() const {
    return nullptr;
  }
  [[nodiscard]] virtual const Models* models() const { return nullptr; }
  [[nodiscard]] virtual const Remote* remote() const { return nullptr; }

 protected:
  /// `format_name` is one that proxy::make_format knows.
  Blueprint(Options options, std::string format_name, Hosting hosting = {});

  /// Those in the start corpus that is installed under `name`, if there is one.
  [[nodiscard]] std::vector<Input> corpus_named(const std::string& name) const;

  std::vector<std::string> notes_;

 private:
  Options options_;
  Hosting hosting_;
  std::string kind_;
  std::string format_name_;
  std::unique_ptr<proxy::Codec> format_;
};

}  // namespace ringside::target
