#include "proxy/pci/mutator.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

/// Longer inputs cost more than they find.
constexpr std::size_t kMostSteps = 96;
constexpr std::size_t kMostAnswers = 48;

constexpr Layout kGuessedLayout = {
    {Function{.bars = {Bar{0xe000'0000, 0x1000}}}}, 1, 256};

/// One mutant in the making.
class Edit {
 public:
  Edit(Steps& steps, std::size_t kept, ByteView other, const Values& values,
       Random& random)
      : steps_(steps),
        kept_(kept),
        other_(other),
        values_(values),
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
          answers.push_back({false, Bytes(read->size)});
        }
      }
      answers.push_back(answer_for(read->size));
    } else if (random_.one_in(8)) {
      answers[read->answer] = answer_for(read->size);
    } else if (random_.one_in(16)) {
      answers.insert(answers.begin() + read->answer, answer_for(read->size));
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
    };
    (this->*(steps_.size() > kept_ ? random_.pick(kWays) : kWays[0]))();
  }

 private:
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

  const Steps& donor() {
    if (!donor_) {
      donor_ = decode(other_);
    }
    return *donor_;
  }

  /// One that served such a read in this input or the other, or a new one.
  Answer answer_for(std::size_t size) {
    std::vector<const Answer*> found;
    if (random_.one_in(2)) {
      for (const Step& step : random_.one_in(3) ? steps_ : donor()) {
        for (const Answer& answer : step.answers) {
          if (answer.data.size() == size || (answer.any && size > 32)) {
            found.push_back(&answer);
          }
        }
      }
    }
    return found.empty() ? values_.answer(size, random_) : *random_.pick(found);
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
      const unsigned times = (2U << random_.below(11)) / step.size;
      step.times = std::max(1U, times) + random_.below(2);
    }
  }

  void vary_value() {
    Step& step = any_step();
    if (!step.data.empty()) {
      values_.vary(step.data, random_);
    } else if (step.action == Action::kWait) {
      step.value = random_.one_in(3) ? 0 : 1000U << random_.below(21);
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

  void erase() { steps_.erase(steps_.begin() + (&any_step() - steps_.data())); }

  /// What made the other input new is mostly at its end.
  void splice() {
    const Steps& from = donor();
    if (from.empty()) {
      return;
    }
    const std::size_t size =
        1 + random_.below(random_.one_in(3)
                              ? from.size()
                              : std::min<std::size_t>(from.size(), 3));
    const auto run = std::span(from).subspan(
        random_.one_in(2) ? from.size() - size
                          : random_.below(from.size() - size + 1),
        size);
    steps_.insert(any_gap(), run.begin(), run.end());
  }

  Steps& steps_;
  std::size_t kept_;
  ByteView other_;
  std::optional<Steps> donor_;
  const Values& values_;
  Random& random_;
};

/// Puts noise in some words of a late answer. A comparison that it still gets
/// to then shows which word it is about, which among zeros it cannot.
Bytes colour(ByteView input, Random& random) {
  constexpr std::size_t kWord = 4;
  Steps steps = decode(input);
  std::vector<Bytes*> answers;
  for (Step& step : steps) {
    for (Answer& answer : step.answers) {
      answers.push_back(&answer.data);
    }
  }
  if (answers.empty()) {
    return {};
  }
  Bytes& data = *answers[answers.size() - 1 -
                         random.below(1 + random.below(answers.size()))];
  // What a descriptor is tends to be said at its start.
  for (std::size_t at = random.one_in(4) ? 0 : kWord; at + kWord <= data.size();
       at += kWord) {
    if (random.one_in(2)) {
      store_le(std::span(data).subspan(at, kWord), random.next());
    }
  }
  return encode(steps);
}

}  // namespace

void Mutator::take_feedback() {
  if (!knows_layout_ && feedback_ != nullptr && feedback_->layout.count != 0) {
    knows_layout_ = true;
    values_.emplace(feedback_->layout,
                    std::span(feedback_->runs).first(feedback_->run_count),
                    input_to_state_);
  } else if (!values_) {
    values_.emplace(kGuessedLayout, std::span<const Feedback::Run>(),
                    input_to_state_);
  }
  if (feedback_ != nullptr && input_to_state_.is_probing() &&
      coloured_.empty()) {
    reads_.assign(feedback_->reads.begin(),
                  feedback_->reads.begin() + feedback_->read_count);
  }
}

/// Trimming takes away an answer that no branch depends on yet, and the guide
/// can only replace what an input holds. So for the later part of an input's
/// turn, every read has an answer.
ByteView Mutator::choose_subject(ByteView input, Random& random) {
  constexpr unsigned kMutationsAsGiven = 128;
  constexpr unsigned kMutationsBetweenColours = 96;
  if (!std::equal(input.begin(), input.end(), given_.begin(), given_.end())) {
    subject_ = given_ = to_bytes(input);
    mutations_ = 0;
  } else if (!coloured_.empty() && input_to_state_.is_busy()) {
    return coloured_;
  } else if (++mutations_ == kMutationsAsGiven) {
    Steps steps = decode(input);
    for (const Feedback::Read& read : reads_) {
      if (read.answer < 0 && read.step < steps.size() && read.size != 0 &&
          read.size <= kMaxDataSize &&
          steps[read.step].answers.size() < kMostAnswers) {
        Bytes data(read.size);
        std::generate(data.begin(), data.end(), [&] { return random.next(); });
        steps[read.step].answers.push_back({false, std::move(data)});
      }
    }
    subject_ = encode(steps);
  }
  coloured_ = (mutations_ + 1) % kMutationsBetweenColours == 0
                  ? colour(subject_, random)
                  : Bytes();
  return coloured_.empty() ? subject_ : coloured_;
}

Bytes Mutator::mutate(const Mutation& mutation) {
  auto [input, other, random, keep] = mutation;
  take_feedback();
  input = choose_subject(input, random);
  if (auto guided = input_to_state_.mutate(input, random)) {
    return std::move(*guided);
  }
  Steps steps = decode(input);
  const std::size_t longest = std::max(steps.size(), kMostSteps);
  Edit edit(steps, static_cast<std::size_t>(keep * steps.size()), other,
            *values_, random);
  const bool edited = random.one_in(2) && edit.edit_read(reads_);
  if (!edited || random.one_in(4)) {
    for (auto count = 1 + random.below(1U << random.below(4)); count > 0;
         --count) {
      edit.edit();
    }
  }
  steps.resize(std::min(steps.size(), longest));
  for (Step& step : steps) {
    step.answers.resize(std::min(step.answers.size(), kMostAnswers));
  }
  return encode(steps);
}

}  // namespace ringside::proxy::pci
