#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/coverage/summary.h"
#include "harness/target/options.h"
#include "harness/target/target.h"
#include "proxy/input_format.h"

namespace ringside::target {

/// An input in its stored form.
struct Input {
  proxy::Bytes bytes;
  /// The text of the model that it names: what was inferred or learned about
  /// the target when the input was made. Empty if it names none.
  std::string model;
};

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
  [[nodiscard]] const proxy::InputFormat& format() const { return *format_; }
  [[nodiscard]] const std::string& format_name() const { return format_name_; }

  [[nodiscard]] virtual std::string name() const = 0;
  /// The flavour of libqemu that `start` loads. Empty if it loads none.
  [[nodiscard]] std::string flavour() const {
    return architecture().empty() ? "" : options_.flavour(architecture());
  }
  /// Whether `start` runs programs under ptrace. Those may write to $TMPDIR.
  [[nodiscard]] virtual bool traces() const { return false; }
  /// Null if the target lacks the capability.
  [[nodiscard]] virtual const Remote* remote() const { return nullptr; }
  [[nodiscard]] virtual std::string architecture() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Target> start(
      const std::string& model) const = 0;

  /// Writes `folder`/target.yml, and the files that it needs on any machine.
  virtual void save(const support::Path& folder) const = 0;

  /// Makes sense of what Target::write_coverage wrote.
  [[nodiscard]] virtual coverage::Summary read_coverage(
      const support::Path& file) const = 0;

  /// What the started target still has to read, besides QEMU itself.
  [[nodiscard]] virtual std::vector<support::Path> files_needed() const {
    return {};
  }

  /// The inputs that a campaign starts from unless it is given others.
  [[nodiscard]] virtual std::vector<Input> start_inputs() const { return {}; }

  /// Those that were found while making `model`. Every campaign has them.
  [[nodiscard]] virtual std::vector<Input> learned_inputs(
      const std::string& /*model*/) const {
    return {};
  }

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
  /// The same steps, naming `model`.
  [[nodiscard]] virtual Input adopt(Input input,
                                    const std::string& /*model*/) const {
    return input;
  }

 protected:
  Blueprint(Options options, std::string format_name);

  std::vector<std::string> notes_;

 private:
  Options options_;
  std::string format_name_;
  std::unique_ptr<proxy::InputFormat> format_;
};

}  // namespace ringside::target
