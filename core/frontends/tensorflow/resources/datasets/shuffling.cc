#include "core/frontends/tensorflow/resources/datasets/shuffling.h"

#include <deque>
#include <utility>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/resources/datasets/sequencing.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"

namespace berth {
namespace {

class ShuffleCursor {
 public:
  ShuffleCursor(Cursor input, int64_t size, std::shared_ptr<RandomWords> words)
      : input_(std::move(input)), size_(size), words_(std::move(words)) {}

  Pulled operator()(Pull& pull) {
    while (!input_.ended() && (size_ < 0 || std::ssize(buffer_) < size_)) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, input_.Next(pull));
      if (!next) break;
      BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(*next)));
      buffer_.push_back(*std::move(next));
    }
    if (buffer_.empty()) return std::nullopt;
    std::swap(buffer_.front(), buffer_[(*words_)() % buffer_.size()]);
    Element chosen = std::move(buffer_.front());
    buffer_.pop_front();
    charge_.Remove(KeptBytes(chosen));
    return chosen;
  }

  void Keep(Archive& archive) {
    archive(input_, *words_, buffer_);
    ChargeForRead(archive, buffer_, charge_);
  }

 private:
  Cursor input_;
  int64_t size_;
  std::shared_ptr<RandomWords> words_;
  std::deque<Element> buffer_;
  HostCharge charge_{"a dataset's shuffle buffer", "Give shuffle() a smaller buffer_size."};
};

// All passes of one repetition draw from one stream.
Recipe RepeatedOnOneStream(const DatasetPtr& input, int64_t size,
                           const std::shared_ptr<PassSeeds>& seeds, int64_t count) {
  return {Repeated(input, count).cardinality, [=]() -> Advance {
            const auto words = std::make_shared<RandomWords>(seeds->Start());
            const auto pass = [=] { return ShuffleCursor(input->Open(), size, words); };
            // A dataset that holds no others is within every limit.
            return Repeated(*Dataset::Make({kUnknownCardinality, pass}), count).start();
          }};
}

}  // namespace

absl::StatusOr<Recipe> Shuffled(const DatasetPtr& input, const ShuffleSpec& spec) {
  if (spec.buffer_size <= 0 && spec.buffer_size != kUnknownCardinality) {
    return InvalidArgument("buffer_size must be greater than zero, but is ", spec.buffer_size);
  }
  const auto seeds = std::make_shared<PassSeeds>(spec.seed, spec.seed2);
  const auto start = [=] {
    const RandomWords words =
        spec.reshuffles ? std::make_from_tuple<RandomWords>(seeds->Next()) : seeds->Start();
    return ShuffleCursor(input->Open(), spec.buffer_size, std::make_shared<RandomWords>(words));
  };
  Recipe recipe = {input->cardinality(), start, nullptr, std::bind_front(&PassSeeds::Keep, seeds)};
  if (spec.reshuffles) {
    recipe.fused_repeat = [=](int64_t count) {
      return RepeatedOnOneStream(input, spec.buffer_size, seeds, count);
    };
  }
  return recipe;
}

}  // namespace berth
