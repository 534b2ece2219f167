#include <algorithm>

#include "harness/kinds/firmware/dumps/tasks.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::chip_dump {
namespace {

constexpr std::size_t kMostTasks = 256;

/// The numbers are for an image with symbols and no DWARF, and are those of the
/// kernel's default options.
struct FreeRtosOffsets {
  const DwarfTypes& types;

  [[nodiscard]] std::uint32_t of(const char* type, const char* member,
                                 std::uint32_t usual) const {
    return types.offset(type, member).value_or(usual);
  }

  std::uint32_t list_size = types.size("xLIST").value_or(20);
  std::uint32_t list_end = of("xLIST", "xListEnd", 8);
  std::uint32_t next = of("xLIST_ITEM", "pxNext", 4);
  std::uint32_t owner = of("xLIST_ITEM", "pvOwner", 12);
  /// Its name has changed, but not its place.
  std::uint32_t container = owner + 4;
  std::uint32_t event_item = of("tskTaskControlBlock", "xEventListItem", 24);
  std::uint32_t priority = of("tskTaskControlBlock", "uxPriority", 44);
  std::uint32_t stack = of("tskTaskControlBlock", "pxStack", 48);
  std::uint32_t name = of("tskTaskControlBlock", "pcTaskName", 52);
  std::uint32_t holder = of("QueueDefinition", "u", 8);
  std::uint32_t senders = of("QueueDefinition", "xTasksWaitingToSend", 16);
  std::uint32_t receivers = senders + list_size;
  std::uint32_t length = receivers + list_size + 4;
  std::uint32_t item_size = length + 4;
};

/// Each port saves r4 to r11 below the exception's frame. Some add the link
/// register after them, and some put it and a few other words before them.
std::optional<ExceptionFrame> saved_context(const KernelView& view,
                                            std::uint32_t top) {
  constexpr std::uint32_t kSaved = 8;
  constexpr std::uint32_t kHasNoFloats = 1 << 4;
  constexpr std::uint32_t kThumbBit = 1 << 24;
  for (const std::uint32_t link : {kSaved, 0U, 1U, 2U, 3U, UINT32_MAX}) {
    const bool has_link = link != UINT32_MAX;
    if (has_link && !is_exception_return(view.word(top + 4 * link))) {
      continue;
    }
    const bool floats =
        has_link && (view.word(top + 4 * link) & kHasNoFloats) == 0;
    const std::uint32_t first = link < kSaved ? link + 1 : 0;
    CoreRegisters registers{};
    for (std::uint32_t i = 0; i < kSaved; ++i) {
      registers[4 + i] = view.word(top + 4 * (first + i));
    }
    const std::uint32_t words =
        first + kSaved + (link == kSaved ? 1 : 0) + (floats ? 16 : 0);
    if (const auto frame = frame_at(view, top + 4 * words, floats, registers);
        frame && (frame->xpsr & kThumbBit) != 0 &&
        view.image.symbols.locate(frame->registers[image::thumb::kPc])) {
      return frame;
    }
  }
  return std::nullopt;
}

class FreeRtos {
 public:
  explicit FreeRtos(const KernelView& view) : view_(view), at_{view.types} {}

  std::vector<Task> read() {
    const std::uint32_t current = variable("pxCurrentTCB");
    if (current == 0 || (view_.image.symbols.address_of("xSchedulerRunning") &&
                         variable("xSchedulerRunning") == 0)) {
      return {};
    }
    add_lists("pxReadyTasksLists", "ready");
    add_lists("xPendingReadyList", "ready");
    add_lists("xDelayedTaskList1", "sleeping");
    add_lists("xDelayedTaskList2", "sleeping");
    add_lists("xSuspendedTaskList", "suspended");
    add_task(current, "running");
    for (Task& task : tasks_) {
      const auto context = saved_context(view_, view_.word(task.address));
      if (task.address == current) {
        task.state = "running";
      } else if (context) {
        task.backtrace = view_.backtrace(context->registers);
        task.sp = context->registers[image::thumb::kSp];
      }
      read_wait(task);
      task.stack.size = stack_end(task) - task.stack.start;
    }
    return std::move(tasks_);
  }

 private:
  [[nodiscard]] std::uint32_t variable(const char* name) const {
    const auto address = view_.image.symbols.address_of(name);
    return address ? view_.word(*address) : 0;
  }

  void add_lists(const char* name, const char* state) {
    for (const image::Symbol& lists : view_.image.symbols.named(name)) {
      for (std::uint32_t at = 0; at < lists.size; at += at_.list_size) {
        const std::uint32_t list = lists.address + at;
        std::uint32_t item = view_.word(list + at_.list_end + at_.next);
        for (std::size_t i = 0; i < kMostTasks && item != list + at_.list_end &&
                                view_.word(item + at_.container) == list;
             ++i, item = view_.word(item + at_.next)) {
          add_task(view_.word(item + at_.owner), state);
        }
      }
    }
  }

  void add_task(std::uint32_t block, const char* state) {
    if (tasks_.size() == kMostTasks || !view_.read(block) ||
        std::ranges::count(tasks_, block, &Task::address) != 0) {
      return;
    }
    Task task{block, view_.text(block + at_.name),
              static_cast<std::int32_t>(view_.word(block + at_.priority)),
              state};
    task.name = task.name.empty() ? view_.name_of_object(block) : task.name;
    task.has_timeout = task.state == "sleeping";
    task.is_idle = block == variable("xIdleTaskHandle") ||
                   block == variable("xIdleTaskHandles") || task.name == "IDLE";
    task.stack.start = view_.word(block + at_.stack);
    tasks_.push_back(std::move(task));
  }

  /// The kernel seldom keeps it. A stack ends with its variable, or where the
  /// next stack or control block begins.
  [[nodiscard]] std::uint32_t stack_end(const Task& task) const {
    const std::uint32_t start = task.stack.start;
    std::uint32_t end = UINT32_MAX;
    if (const auto place = view_.image.symbols.locate(start)) {
      for (const image::Symbol& symbol :
           view_.image.symbols.named(place->name)) {
        end = start - symbol.address < symbol.size
                  ? symbol.address + symbol.size
                  : end;
      }
    }
    for (const Task& other : tasks_) {
      for (const std::uint32_t next : {other.address, other.stack.start}) {
        end = next > start ? std::min(end, next) : end;
      }
    }
    return end == UINT32_MAX ? start : end;
  }

  /// A mutex has no storage, and a semaphore points at itself for some.
  [[nodiscard]] bool is_queue(std::uint32_t queue) const {
    const std::uint32_t length = view_.word(queue + at_.length);
    const std::uint32_t storage = view_.word(queue);
    const auto is_list = [&](std::uint32_t list) {
      const std::uint32_t first = view_.word(list + at_.list_end + at_.next);
      return first == list + at_.list_end ||
             view_.word(first + at_.container) == list;
    };
    return length != 0 && is_list(queue + at_.senders) &&
           is_list(queue + at_.receivers) &&
           (view_.word(queue + at_.item_size) != 0
                ? view_.read(storage).has_value()
                : storage == 0 || storage == queue);
  }

  [[nodiscard]] std::string name_of_queue(std::uint32_t queue) const {
    for (const auto& registry : view_.image.symbols.named("xQueueRegistry")) {
      for (std::uint32_t at = 0; at < registry.size; at += 8) {
        if (view_.word(registry.address + at + 4) == queue) {
          return view_.text(view_.word(registry.address + at));
        }
      }
    }
    return view_.name_of_object(queue);
  }

  void read_wait(Task& task) const {
    const std::uint32_t list =
        view_.word(task.address + at_.event_item + at_.container);
    if (task.state == "ready" || task.state == "running") {
      return;
    }
    if (const std::uint32_t queue = list - at_.receivers;
        list != 0 && is_queue(queue)) {
      const bool is_mutex = view_.word(queue) == 0;
      task.waits_for = (is_mutex ? "the mutex "
                        : view_.word(queue + at_.item_size) == 0
                            ? "the semaphore "
                            : "an item from the queue ") +
                       name_of_queue(queue);
      task.holder = is_mutex ? view_.word(queue + at_.holder) : 0;
    } else if (list != 0 && is_queue(list - at_.senders)) {
      task.waits_for = "room in the queue " + name_of_queue(list - at_.senders);
    } else if (list != 0) {
      task.waits_for = "the event group " + view_.name_of_object(list - 4);
    } else if (std::ranges::any_of(task.backtrace, [](auto& frame) {
                 return frame.function.find("Notify") != std::string::npos;
               })) {
      task.waits_for = "a notification";
    }
    task.state = task.waits_for.empty() ? task.state : "blocked";
  }

  const KernelView& view_;
  FreeRtosOffsets at_;
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<Task> freertos_tasks(const KernelView& view) {
  return FreeRtos(view).read();
}

}  // namespace ringside::chip_dump
