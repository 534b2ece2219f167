#include "proxy/pci/edit.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

constexpr std::uint16_t kFewTimes = 8;

/// One mutant in the making.
class Edit {
 public:
  Edit(Steps& steps, const Material& material, Random& random)
      : steps_(steps),
        kept_(material.kept),
        pieces_(material.pieces),
        values_(material.values),
        random_(random) {}

  /// Changes what one of the input's DMA reads finds. Comes before any other
  /// edit, since `reads` go by the steps' numbers.
  bool edit_read(std::span<const Feedback::Read> reads) {
    const auto first = std::find_if(reads.begin(), reads.end(),
                                    [&](auto& r) { return r.step >= kept_; });
    const Feedback::Read* read = choose_read({first, reads.end()});
    if (read == nullptr || read->step >= steps_.size()) {
      return false;
    }
    std::size_t index = read->step;
    // Once more at the end, in the state that the first time left.
    if (random_.one_in(4)) {
      steps_.push_back(again(steps_[index]));
      index = steps_.size() - 1;
    }
    std::vector<Answer>& answers = steps_[index].answers;
    if (read->answer < 0 || read->answer >= std::ssize(answers)) {
      // Answers go in order, so earlier reads of this length need theirs.
      for (const Feedback::Read& earlier : std::span(reads.data(), read)) {
        if (earlier.step == read->step && earlier.answer < 0 &&
            earlier.size == read->size && read->size <= kLongestDescriptor) {
          answers.push_back({false, Bytes(read->size), true});
        }
      }
      answers.push_back(answer_for(read->size));
    } else if (Answer& old = answers[read->answer];
               old.any && old.data.size() < read->size && random_.one_in(4)) {
      unroll(old.data, read->size);
    } else if (random_.one_in(8)) {
      answers[read->answer] = answer_for(read->size);
    } else if (random_.one_in(16)) {
      answers.insert(answers.begin() + read->answer, answer_for(read->size));
    } else if (random_.one_in(8)) {
      add_requests(answers, read->size);
    } else if (random_.one_in(8)) {
      share_pointer(old.data);
    } else {
      do {
        values_.vary(answers[read->answer].data, random_);
      } while (random_.one_in(2));
    }
    return true;
  }

  void edit() {
    using Way = void (Edit::*)();
    static constexpr Way kWays[] = {
        &Edit::insert_new, &Edit::insert_new,  &Edit::insert_new,
        &Edit::insert_new, &Edit::insert_near, &Edit::insert_near,
        &Edit::vary_value, &Edit::vary_value,  &Edit::vary_value,
        &Edit::repeat,     &Edit::erase,       &Edit::splice,
        &Edit::splice,     &Edit::vary_answer, &Edit::rewrite_memory,
        &Edit::insert_run, &Edit::insert_run,  &Edit::vary_times,
        &Edit::repeat_run,
    };
    (this->*(steps_.size() > kept_ ? random_.pick(kWays) : kWays[0]))();
  }

  /// A run costs far more than a step. So many at once try many pairs of a
  /// state and a request, and Focus finds those that mattered.
  void append_many() {
    const std::uint64_t share_new = random_.below(5);
    const bool is_plain = random_.one_in(2);
    const bool is_early = random_.one_in(3);
    for (auto count = 3 + random_.below(14); count > 0; --count) {
      if (random_.below(4) < share_new) {
        steps_.insert(
            random_.one_in(2) ? steps_.end() : any_gap(),
            is_plain ? values_.plain_write(random_) : values_.step(random_));
        continue;
      }
      const auto run = pieces_.run(random_);
      // Before the end, it changes what the input's own steps do.
      const auto first = steps_.insert(is_early ? any_gap() : steps_.end(),
                                       run.begin(), run.end());
      for (Step& step : std::span(first, run.size())) {
        if (!random_.one_in(4)) {
          step.times = std::min(step.times, kFewTimes);
        }
        if (random_.one_in(6)) {
          vary(step);
        }
      }
      if (is_early && !run.empty() && random_.one_in(2)) {
        push_to_limit(first[std::ssize(run) - 1]);
      }
    }
  }

  /// Sets many registers to their limits, each as some entry has set it, and
  /// then goes on as others do.
  void append_limits() {
    constexpr std::size_t kLongestSetter = 3;
    const bool resets_index = random_.one_in(2);
    const std::uint64_t others = 2 + random_.below(5);
    for (auto count = others + 2 + random_.below(11); count > 0; --count) {
      auto run = pieces_.whole(random_);
      run = run.last(std::min(run.size(), kLongestSetter));
      const std::size_t first = steps_.size();
      steps_.insert(steps_.end(), run.begin(), run.end());
      for (Step& step : std::span(steps_).subspan(first)) {
        step.times = std::min(step.times, kFewTimes);
      }
      if (!run.empty() && count > others && !random_.one_in(4)) {
        push_to_limit(steps_.back());
      }
      // Other entries count on an index or a bank being as after a reset.
      if (resets_index && run.size() > 1 && run.end()[-2].is_access()) {
        steps_.push_back({.at = run.end()[-2].at, .size = run.end()[-2].size});
      }
    }
    steps_.push_back({.action = Action::kWait});
  }

  /// The input's last request may have made something, such as a queue, that
  /// others need. So many of those follow it, through the same doorbell or
  /// through each of its neighbours.
  bool append_requests() {
    const Step* found = last_doorbell();
    if (found == nullptr) {
      return false;
    }
    Step bell = *found;
    bell.times = 1;
    const std::size_t size = bell.answers.front().data.size();
    const bool moves_on = random_.one_in(4);
    const std::uint64_t stride = moves_on || random_.one_in(3) ? 0 : 1;
    bell.value = moves_on && random_.one_in(2) ? 1 : bell.value;
    const std::uint64_t rarity = 1 << random_.below(4);
    for (auto count = 2 + random_.below(11); count > 0; --count) {
      bell.value = (bell.value + stride) & UINT64_MAX >> (64 - 8 * bell.size);
      bell.at.offset += moves_on ? bell.size : 0;
      const Step* known =
          random_.one_in(4) ? nullptr : pieces_.request(bell.at, random_);
      bell.answers =
          known != nullptr ? known->answers : std::vector{answer_for(size)};
      if (random_.one_in(rarity)) {
        values_.vary(bell.answers.front().data, random_);
      }
      if (random_.one_in(4)) {
        chain(bell);
      }
      steps_.push_back(bell);
    }
    return true;
  }

  /// A request may be a chain of descriptors of several kinds, as a control
  /// transfer is. Each kind alone has been new once, and a pair is not.
  bool chain_requests() {
    Step* bell = last_doorbell();
    return bell != nullptr && chain(*bell);
  }

 private:
  Step* last_doorbell() {
    const auto found =
        std::find_if(steps_.rbegin(), steps_.rend(), [](const Step& step) {
          return step.action == Action::kWrite && !step.answers.empty();
        });
    return found != steps_.rend() ? &*found : nullptr;
  }

  /// Puts what other entries have behind that doorbell beside its own answers.
  bool chain(Step& bell) {
    for (auto count = 1 + random_.below(3); count > 0; --count) {
      const Step* other = pieces_.request(bell.at, random_);
      if (other == nullptr) {
        return false;
      }
      bell.answers.insert(
          random_.one_in(2) ? bell.answers.begin() : bell.answers.end(),
          other->answers.begin(), other->answers.end());
    }
    return true;
  }

  /// A size or a count at its limit runs no new edge until a later step uses
  /// it.
  void push_to_limit(Step& step) {
    if (step.action == Action::kWrite) {
      step.value = random_.one_in(2) ? 0 : UINT64_MAX >> (64 - 8 * step.size);
    }
  }

  /// Lets the repeats of a pattern differ.
  void unroll(Bytes& data, std::size_t most) {
    const std::size_t period = data.size();
    data.resize(std::min({2 * period, most, kMaxDataSize}));
    std::copy_n(data.begin(), data.size() - period, &data[period]);
    values_.vary(data, random_);
  }

  /// Fills a ring with further requests.
  void add_requests(std::vector<Answer>& answers, std::size_t size) {
    for (auto count = 1 + random_.below(8); count > 0; --count) {
      const Answer* known = pieces_.answer(size, random_);
      answers.push_back(known != nullptr ? *known : answer_for(size));
      if (random_.one_in(3)) {
        values_.vary(answers.back().data, random_);
      }
    }
  }

  /// Structures that are linked hold the same pointer.
  void share_pointer(Bytes& data) {
    constexpr std::size_t kWord = 4;
    std::vector<std::uint64_t> pointers;
    const auto offer = [&](std::uint64_t value) {
      if (values_.in_low_ram(value)) {
        pointers.push_back(value);
      }
    };
    for (const Step& step : steps_) {
      offer(step.value);
      for (const Answer& answer : step.answers) {
        for (ByteView rest = answer.data; rest.size() >= kWord;
             rest = rest.subspan(kWord)) {
          offer(load_le(rest.first(kWord)));
        }
      }
    }
    if (!pointers.empty() && data.size() >= kWord) {
      store_le(std::span(data).subspan(
                   random_.below(data.size() / kWord) * kWord, kWord),
               random_.pick(pointers));
    }
  }

  /// A ring of zeros gives many unanswered reads, of which the first matters.
  const Feedback::Read* choose_read(std::span<const Feedback::Read> reads) {
    if (reads.empty()) {
      return nullptr;
    }
    const Feedback::Read* a = &random_.pick(reads);
    const Feedback::Read* b = &random_.pick(reads);
    if (random_.one_in(3)) {
      // The lengths that are rare tell of the deepest work.
      const auto like = [&](const Feedback::Read* one) {
        return std::count_if(reads.begin(), reads.end(), [&](auto& read) {
          return read.size == one->size;
        });
      };
      for (int rivals = 0; rivals < 8; ++rivals, b = &random_.pick(reads)) {
        a = like(b) < like(a) ? b : a;
      }
      return a;
    }
    return (a->answer < 0) != (b->answer < 0) && !random_.one_in(3)
               ? (a->answer < 0 ? b : a)
               : std::max(a, b);
  }

  /// One that has served such a read, or a new one.
  Answer answer_for(std::size_t size) {
    const Answer* known =
        random_.one_in(2) ? pieces_.answer(size, random_) : nullptr;
    return known != nullptr ? *known : values_.answer(size, random_);
  }

  /// A doorbell must mostly be rung with a new value.
  Step again(Step step) {
    if (step.action == Action::kWrite && random_.one_in(2)) {
      step.value += 1 + (random_.one_in(2) ? random_.below(4) : 0);
    }
    return step;
  }

  Step& any_step() {
    return steps_[kept_ + random_.below(steps_.size() - kept_)];
  }

  /// The end is where the state is deepest, and just before it is where the
  /// last step can be given new conditions.
  Steps::iterator any_gap() {
    const std::size_t gaps = steps_.size() - kept_ + 1;
    const std::size_t back = random_.one_in(2)
                                 ? random_.below(std::min<std::size_t>(gaps, 2))
                                 : random_.below(gaps);
    return steps_.end() - static_cast<std::ptrdiff_t>(back);
  }

  void insert_new() { steps_.insert(any_gap(), values_.step(random_)); }

  /// Registers that work together lie together.
  void insert_near() {
    const Step& old = random_.pick(steps_);
    if (!old.is_access()) {
      return;
    }
    Step step{.at = old.at, .size = old.size};
    const std::uint32_t distance = old.size * random_.below(7);
    step.at.offset +=
        distance <= step.at.offset && random_.one_in(2) ? -distance : distance;
    step.value = values_.vary(old.value, step.size, random_);
    steps_.insert(any_gap(), step);
  }

  /// A command's bytes, or an index and then its data, go one after another to
  /// the same register or two. No edge shows progress until the last is there.
  void insert_run() {
    const auto gap = any_gap();
    const Step old = gap != steps_.begin() && !random_.one_in(4)
                         ? gap[-1]
                         : random_.pick(steps_);
    if (!old.is_access()) {
      return;
    }
    Steps run(1 + random_.below(random_.one_in(2) ? 3 : 12),
              Step{.at = old.at, .size = old.size});
    const bool is_plain = random_.one_in(2);
    const bool has_data_port = random_.one_in(4);
    for (std::size_t i = 0; i < run.size(); ++i) {
      run[i].value =
          is_plain ? random_.below(3) : values_.number(old.size, random_);
      run[i].at.offset += has_data_port && i % 2 == 0 ? old.size : 0;
    }
    steps_.insert(gap, run.begin(), run.end());
  }

  /// To fill or drain a buffer through its data port.
  void vary_times() {
    Step& step = random_.one_in(2) ? steps_.back() : any_step();
    if (step.is_access()) {
      const unsigned times =
          (2U << random_.below(random_.one_in(4) ? 11 : 5)) / step.size;
      step.times = std::max(1U, times) + random_.below(2);
    }
  }

  void vary_value() { vary(any_step()); }

  void vary(Step& step) {
    if (!step.answers.empty() && random_.one_in(2)) {
      values_.vary(random_.pick(step.answers).data, random_);
    } else if (!step.data.empty()) {
      values_.vary(step.data, random_);
    } else if (step.action == Action::kWait) {
      step.value = Values::wait(random_);
    } else if (step.action == Action::kWrite && step.size == 4 &&
               random_.one_in(10)) {
      // Both halves of an address have to be right at once.
      step.at.offset &= ~7U;
      step.size = 8;
      step.value = values_.pointer(random_);
    } else if (step.action == Action::kWrite) {
      step.value = values_.vary(step.value, step.size, random_);
    }
  }

  void vary_answer() {
    std::vector<Answer>& answers = any_step().answers;
    if (answers.empty()) {
      answers.push_back(values_.answer(kMaxDataSize, random_));
    } else if (random_.one_in(2)) {
      answers.push_back(Answer(random_.pick(answers)));
    } else {
      values_.vary(random_.pick(answers).data, random_);
    }
  }

  /// For what a device mapped once and goes on reading, unseen.
  void rewrite_memory() {
    const Step& old = random_.pick(steps_);
    if (const auto place = values_.in_low_ram(old.value);
        place && old.action == Action::kWrite) {
      Step step{.action = Action::kMemory,
                .value = *place + (random_.one_in(2) ? 0 : random_.below(64)),
                .data = answer_for(4U << random_.below(4)).data};
      steps_.insert(any_gap(), std::move(step));
    }
  }

  void repeat() {
    Step step = again(random_.pick(steps_));
    steps_.insert(any_gap(), std::move(step));
  }

  /// To clock bits in, or go round a ring.
  void repeat_run() {
    const std::size_t size =
        std::min<std::size_t>(steps_.size(), 2 + random_.below(2));
    const std::uint64_t rarity = 2 << random_.below(4);
    const Steps run(steps_.end() - static_cast<std::ptrdiff_t>(size),
                    steps_.end());
    for (auto count = 1 + random_.below(2 << random_.below(4)); count > 0;
         --count) {
      for (const Step& step : run) {
        steps_.push_back(step);
        steps_.back().times = std::min(step.times, kFewTimes);
        if (random_.one_in(rarity)) {
          vary(steps_.back());
        }
      }
    }
  }

  void erase() { steps_.erase(steps_.begin() + (&any_step() - steps_.data())); }

  void splice() {
    const auto run = pieces_.run(random_);
    steps_.insert(any_gap(), run.begin(), run.end());
  }

  Steps& steps_;
  std::size_t kept_;
  const Pieces& pieces_;
  const Values& values_;
  Random& random_;
};

}  // namespace

void edit(Steps& steps, const Material& material, Random& random) {
  Edit edit(steps, material, random);
  if (random.one_in(6)) {
    edit.append_many();
    return;
  }
  if (random.one_in(24)) {
    edit.append_limits();
    return;
  }
  if ((random.one_in(12) && edit.append_requests()) ||
      (random.one_in(16) && edit.chain_requests())) {
    return;
  }
  const bool edited = random.one_in(2) && edit.edit_read(material.reads);
  if (!edited || random.one_in(4)) {
    for (auto count = 1 + random.below(1U << random.below(4)); count > 0;
         --count) {
      edit.edit();
    }
  }
}

void extend(Steps& steps, const Material& material, Random& random) {
  Edit edit(steps, material, random);
  if (random.one_in(6)) {
    edit.append_limits();
  } else if (random.one_in(4) || !edit.append_requests()) {
    edit.append_many();
  }
}

}  // namespace ringside::proxy::pci
