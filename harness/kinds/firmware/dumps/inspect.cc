#include "harness/kinds/firmware/dumps/inspect.h"

#include <fmt/format.h>

#include "harness/kinds/firmware/dumps/scene.h"
#include "harness/kinds/firmware/engine/diagnosis.h"
#include "harness/kinds/firmware/image/thumb.h"
#include "harness/support/json_file.h"
#include "harness/target/execution_json.h"

namespace ringside::chip_dump {
namespace {

using nlohmann::json;
using Lines = std::vector<std::string>;

void add_backtrace(Lines& lines, const target::Backtrace& backtrace) {
  for (const std::string& line : target::describe(backtrace)) {
    lines.push_back("    " + line);
  }
}

/// Empty if the dump shows none.
std::string fault_of(const Scene& scene) {
  const Scene::Level* struck = scene.faulted();
  const Scene::Level& first = scene.levels.front();
  if (struck == nullptr) {
    return first.is_fault() ? scene.name_of_exception(first.exception()) : "";
  }
  const Registers& given = scene.dump.registers;
  std::string text = fmt::format(
      "{} at {:#010x}, in {}",
      struck == &first ? scene.dump.reason
                       : scene.name_of_exception(struck[-1].exception()),
      struck->registers[image::thumb::kPc],
      target::describe(struck->backtrace.front()));
  if (given[kCfsr].value_or(0) != 0) {
    text += "; " + firmware::describe_status(
                       {.cfsr = *given[kCfsr],
                        .hfsr = given[kHfsr].value_or(0),
                        .fault_address =
                            given[kBfar].value_or(given[kMmfar].value_or(0))});
  }
  return text;
}

json add_levels(const Scene& scene, Lines& lines) {
  json levels = json::array();
  for (const Scene::Level& level : scene.levels) {
    const std::string name = scene.name_of_exception(level.exception());
    lines.push_back(fmt::format(
        "  {} {}:", levels.empty() ? "in" : "which interrupted", name));
    add_backtrace(lines, level.backtrace);
    levels.push_back({{"exception", level.exception()},
                      {"name", name},
                      {"registers", level.registers},
                      {"backtrace", level.backtrace}});
  }
  return levels;
}

std::string describe_stack(const Task& task) {
  if (task.stack.size == 0 || task.sp == 0) {
    return task.sp == 0 ? "" : fmt::format("; sp {:#010x}", task.sp);
  }
  return task.sp < task.stack.start
             ? fmt::format("; its stack has overflowed by {} bytes",
                           task.stack.start - task.sp)
             : fmt::format("; sp {:#010x}, with {} bytes of stack free",
                           task.sp, task.sp - task.stack.start);
}

json add_tasks(const Kernel& kernel, Lines& lines) {
  json tasks = json::array();
  if (!kernel.tasks.empty()) {
    lines.push_back(fmt::format("\n{} tasks:", kernel.name));
  }
  for (const Task& task : kernel.tasks) {
    lines.push_back(fmt::format("  {}; priority {}{}", kernel.describe(task),
                                task.priority, describe_stack(task)));
    add_backtrace(lines, task.backtrace);
    const Task* holder = kernel.task_at(task.holder);
    tasks.push_back({{"name", task.name},
                     {"state", task.state},
                     {"priority", task.priority},
                     {"waits_for", task.waits_for},
                     {"holder", holder != nullptr ? holder->name : ""},
                     {"has_timeout", task.has_timeout},
                     {"sp", task.sp},
                     {"stack_start", task.stack.start},
                     {"backtrace", task.backtrace}});
  }
  return tasks;
}

}  // namespace

target::Inspection inspect(const firmware_config::Firmware& firmware) {
  const Scene scene(firmware);
  std::size_t bytes = 0;
  for (const image::Segment& segment : scene.dump.memory) {
    bytes += segment.bytes.size();
  }
  Lines lines = {
      fmt::format("{}, with {} bytes of memory", scene.dump.form, bytes)};
  const std::optional<Mismatch> mismatch = find_mismatch(scene);
  if (mismatch) {
    lines.push_back(mismatch->text + ". What follows cannot be trusted.");
  }
  lines.insert(lines.end(), scene.notes.begin(), scene.notes.end());
  const std::string fault = fault_of(scene);
  lines.push_back(fault.empty() ? "\nno fault; it was stopped"
                                : "\nfault: " + fault);
  json result = {{"form", scene.dump.form},
                 {"other_build", mismatch ? mismatch->text : ""},
                 {"notes", scene.notes},
                 {"fault", fault},
                 {"levels", add_levels(scene, lines)},
                 {"kernel", scene.kernel.name},
                 {"tasks", add_tasks(scene.kernel, lines)}};
  Lines circle;
  for (const Task* task : scene.kernel.deadlock()) {
    circle.push_back(task->name);
  }
  if (!circle.empty()) {
    lines.push_back(
        fmt::format("\ndeadlock of {}", fmt::join(circle, " and ")));
  }
  result["deadlock"] = circle;
  return {fmt::format("{}\n", fmt::join(lines, "\n")),
          support::json_text(result)};
}

}  // namespace ringside::chip_dump
