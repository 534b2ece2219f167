#include <algorithm>

#include "harness/kinds/firmware/dumps/tasks.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::chip_dump {
namespace {

constexpr std::size_t kMostThreads = 256;

// Bits of a thread's state. The others have moved between releases.
constexpr std::uint8_t kThreadPending = 1 << 1;
constexpr std::uint8_t kThreadDormant = 1 << 2;
constexpr std::uint8_t kThreadDead = 1 << 3;
constexpr std::uint8_t kThreadSuspended = 1 << 4;

/// What a thread can wait in, and how to say so.
const std::map<std::string_view, const char*> kWaitObjects = {
    {"k_condvar", "the condition variable"},
    {"k_event", "the event"},
    {"k_heap", "room in the heap"},
    {"k_mbox", "the mailbox"},
    {"k_mem_slab", "a block from the slab"},
    {"k_msgq", "the message queue"},
    {"k_mutex", "the mutex"},
    {"k_pipe", "the pipe"},
    {"k_queue", "the queue"},
    {"k_sem", "the semaphore"},
    {"k_stack", "the stack"},
    {"k_thread", "the end of the thread"},
    {"k_timer", "the timer"},
    {"k_work_q", "work on the queue"}};

class Zephyr {
 public:
  explicit Zephyr(const KernelView& view) : view_(view) {}

  std::vector<Task> read() {
    const auto kernel = view_.image.symbols.address_of("_kernel");
    if (!kernel || !view_.types.size("k_thread")) {
      return {};
    }
    std::set<std::string_view> types;
    for (const auto& [type, words] : kWaitObjects) {
      types.insert(type);
    }
    objects_ = view_.types.objects(types);
    current_ = field(*kernel, "z_kernel", "cpus.current").value_or(0);
    // The kernel lists them only if it was built to.
    std::uint32_t listed = field(*kernel, "z_kernel", "threads").value_or(0);
    for (std::size_t i = 0; listed != 0 && i < kMostThreads; ++i) {
      add_thread(listed);
      listed = of_thread(listed, "next_thread").value_or(0);
    }
    for (const DwarfTypes::Object& object : objects_) {
      if (object.type == "k_thread") {
        add_thread(object.address);
      }
    }
    add_thread(current_);
    return std::move(tasks_);
  }

 private:
  [[nodiscard]] std::optional<std::uint32_t> field(std::uint32_t object,
                                                   const char* type,
                                                   const char* path) const {
    const auto offset = view_.types.offset(type, path);
    const auto word = offset ? view_.read((object + *offset) & ~3U) : offset;
    return word ? std::optional(*word >> 8 * (*offset % 4)) : word;
  }
  [[nodiscard]] std::optional<std::uint32_t> of_thread(std::uint32_t thread,
                                                       const char* path) const {
    return field(thread, "k_thread", path);
  }

  [[nodiscard]] std::string name_of_thread(std::uint32_t thread) const {
    if (const auto offset = view_.types.offset("k_thread", "name")) {
      if (std::string name = view_.text(thread + *offset); !name.empty()) {
        return name;
      }
    }
    for (const DwarfTypes::Object& object : objects_) {
      if (object.address == thread && object.type == "k_thread") {
        constexpr std::string_view kPrefix = "_k_thread_obj_";
        return object.name.substr(
            object.name.starts_with(kPrefix) ? kPrefix.size() : 0);
      }
    }
    return "the thread " + view_.name_of_object(thread);
  }

  void add_thread(std::uint32_t thread) {
    const std::uint32_t saved =
        of_thread(thread, "callee_saved.psp").value_or(0);
    const std::uint8_t state =
        of_thread(thread, "base.thread_state").value_or(0);
    if (saved == 0 || (state & kThreadDead) != 0 ||
        tasks_.size() == kMostThreads ||
        std::ranges::count(tasks_, thread, &Task::address) != 0) {
      return;
    }
    Task task{
        thread, name_of_thread(thread),
        static_cast<std::int8_t>(of_thread(thread, "base.prio").value_or(0))};
    task.has_timeout =
        of_thread(thread, "base.timeout.node.next").value_or(0) != 0;
    task.is_idle = task.name.find("idle") != std::string::npos;
    task.stack = {of_thread(thread, "stack_info.start").value_or(0),
                  of_thread(thread, "stack_info.size").value_or(0)};
    task.state = thread == current_              ? "running"
                 : (state & kThreadPending) != 0 ? "blocked"
                 : task.has_timeout              ? "sleeping"
                 : (state & (kThreadDormant | kThreadSuspended)) != 0
                     ? "suspended"
                     : "ready";
    if (thread != current_) {
      read_context(task, saved);
    }
    if (task.state == "blocked") {
      read_wait(task);
    }
    tasks_.push_back(std::move(task));
  }

  void read_context(Task& task, std::uint32_t saved) const {
    constexpr std::uint32_t kHasNoFloats = 1 << 4;
    const std::uint32_t first =
        task.address +
        view_.types.offset("k_thread", "callee_saved").value_or(0);
    CoreRegisters registers{};
    for (std::uint32_t i = 0; i < 8; ++i) {
      registers[4 + i] = view_.word(first + 4 * i);
    }
    const std::uint8_t link =
        of_thread(task.address, "arch.mode_exc_return").value_or(0);
    if (const auto frame = frame_at(
            view_, saved, link != 0 && (link & kHasNoFloats) == 0, registers)) {
      task.backtrace = view_.backtrace(frame->registers);
      task.sp = frame->registers[image::thumb::kSp];
    }
  }

  void read_wait(Task& task) const {
    const std::uint32_t queue =
        of_thread(task.address, "base.pended_on").value_or(0);
    const auto is_in = [&](const char* function) {
      return std::ranges::any_of(task.backtrace, [&](auto& frame) {
        return frame.function.find(function) != std::string::npos;
      });
    };
    // An object on a stack or a heap is known by the call that waits for it.
    DwarfTypes::Object object{queue, 0,
                              is_in("k_mutex_lock") ? "k_mutex"
                              : is_in("k_sem_take") ? "k_sem"
                                                    : "",
                              view_.name_of_object(queue)};
    for (const DwarfTypes::Object& each : objects_) {
      object = queue - each.address < each.size ? each : object;
    }
    const auto words = kWaitObjects.find(object.type);
    task.waits_for = is_in("k_poll") ? "any of the events that it polls"
                     : words != kWaitObjects.end()
                         ? words->second + (' ' + object.name)
                         : "the object " + object.name;
    task.holder = object.type == "k_mutex"
                      ? field(object.address, "k_mutex", "owner").value_or(0)
                      : 0;
  }

  const KernelView& view_;
  std::vector<DwarfTypes::Object> objects_;
  std::uint32_t current_ = 0;
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<Task> zephyr_threads(const KernelView& view) {
  return Zephyr(view).read();
}

}  // namespace ringside::chip_dump
