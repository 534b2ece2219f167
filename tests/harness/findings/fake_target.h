#pragma once

#include <gtest/gtest.h>
#include <atomic>
#include <functional>
#include "harness/findings/triage.h"
#include "proxy/process/format.h"

namespace ringside::findings {

inline target::Input input_of(std::string_view text) {
  return {proxy::to_bytes(proxy::as_bytes(text))};
}

/// Takes bytes, and cannot be started.
class FakeBlueprint final : public target::Blueprint {
 public:
  FakeBlueprint() : Blueprint({}, proxy::process::kFormatName) {}

  [[nodiscard]] std::string name() const override { return "fake"; }
  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& /*purpose*/) const override {
    throw std::logic_error("only a FakeExecutor runs it");
  }
  void save(const support::Path& folder) const override {
    support::write_file(folder / "target.yml", "fake\n");
  }
  [[nodiscard]] coverage::Summary read_coverage(
      const support::Path& /*file*/) const override {
    return {};
  }
};

/// What a test has its target do. At first, a capital A or B is a crash with a
/// title of its own, and H a hang.
struct Behaviour {
  static target::Execution usual(std::string_view input) {
    const std::size_t at = input.find_first_of("ABH");
    return at == input.npos
               ? target::Execution()
               : target::Execution{input[at] == 'H' ? target::Verdict::kHang
                                                    : target::Verdict::kCrash,
                                   std::string("fault ") + input[at]};
  }

  std::function<target::Execution(std::string_view input)> run = usual;
  bool reaches = true;
  std::function<bool(std::string_view input)> ends_later = [](auto) {
    return false;
  };
  std::atomic<int> runs = 0;
  std::atomic<int> restarts = 0;
};

class FakeExecutor final : public worker::Executor {
 public:
  FakeExecutor(const target::Blueprint& blueprint, Behaviour& behaviour)
      : blueprint_(blueprint), behaviour_(behaviour) {}

  [[nodiscard]] const target::Blueprint& blueprint() const override {
    return blueprint_;
  }
  target::Execution explain_with(const target::Input& input,
                                 target::Patience /*patience*/) override {
    ++behaviour_.runs;
    return behaviour_.run(proxy::as_text(input.bytes));
  }
  bool reaches(const target::Input& /*input*/,
               const target::Execution& /*failure*/) override {
    return behaviour_.reaches;
  }
  bool ends_later(const target::Input& input) override {
    return behaviour_.ends_later(proxy::as_text(input.bytes));
  }
  void restart() override { ++behaviour_.restarts; }

 private:
  const target::Blueprint& blueprint_;
  Behaviour& behaviour_;
};

class FakeTargetTest : public testing::Test {
 protected:
  FakeTargetTest() { create_directories(findings_); }

  std::unique_ptr<Triage> make_triage(bool with_sanitizers = false) {
    return std::make_unique<Triage>(
        blueprint_, with_sanitizers ? &sanitized_blueprint_ : nullptr,
        findings_, std::map<std::string, std::string>(),
        [this](const target::Blueprint& blueprint) {
          return std::make_unique<FakeExecutor>(
              blueprint, &blueprint == &blueprint_ ? fast_ : sanitized_);
        });
  }

  /// As another process would find them.
  [[nodiscard]] std::vector<Finding> stored() const {
    return load_all(findings_).findings;
  }
  static std::string text_of(const support::Path& file) {
    return support::read_text_file(file, 4096);
  }

  support::TemporaryFolder folder_;
  support::Path findings_ = folder_.path() / "findings";
  FakeBlueprint blueprint_;
  FakeBlueprint sanitized_blueprint_;
  Behaviour fast_;
  Behaviour sanitized_;
};

}  // namespace ringside::findings
