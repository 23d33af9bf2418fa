#include "core/frontends/tensorflow/resources/datasets/generating.h"

#include <string>
#include <utility>

#include "core/frontends/tensorflow/resources/datasets/sources.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"
#include "core/io/file_system.h"

namespace berth {
namespace {

class MatchCursor {
 public:
  explicit MatchCursor(HostTensor patterns) : patterns_(std::move(patterns)) {}

  Pulled operator()(Pull& pull) {
    while (next_path_ == paths_.size() && next_pattern_ < patterns_.elements()) {
      BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, pull.step().storage());
      BERTH_RETURN_IF_ERROR(pull.step().Suspend([&]() -> absl::Status {
        BERTH_RETURN_IF_ERROR(pull.step().CheckCancelled());
        BERTH_ASSIGN_OR_RETURN(paths_,
                               storage->Match(patterns_.values<std::string>()[next_pattern_++]));
        next_path_ = 0;
        return absl::OkStatus();
      }));
    }
    const bool is_first = !std::exchange(has_answered_, true);
    if (next_path_ < paths_.size()) return Element{HostTensor::Scalar(paths_[next_path_++])};
    if (is_first) return NotFound("No file matches the patterns ", patterns_.Summarize(3));
    return std::nullopt;
  }

  void Keep(Archive& archive) {
    archive(next_pattern_, paths_, next_path_, has_answered_);
    archive.Require(next_pattern_ >= 0);
  }

 private:
  HostTensor patterns_;
  int64_t next_pattern_ = 0;
  std::vector<std::string> paths_;
  size_t next_path_ = 0;
  bool has_answered_ = false;
};

class GeneratorCursor {
 public:
  explicit GeneratorCursor(Generator generator) : generator_(std::move(generator)) {}

  Pulled operator()(Pull& pull) {
    if (!state_) {
      BERTH_ASSIGN_OR_RETURN(state_, pull.Call(generator_.start, {}));
    }
    absl::StatusOr<Element> next = pull.Call(generator_.next, *state_);
    if (!absl::IsOutOfRange(next.status())) return next;
    BERTH_RETURN_IF_ERROR(pull.Call(generator_.finish, *state_).status());
    return std::nullopt;
  }

  void Keep(Archive& archive) { archive(state_); }

 private:
  Generator generator_;
  std::optional<Element> state_;
};

}  // namespace

Recipe FromGenerator(const Generator& generator) {
  return {kUnknownCardinality, [generator] { return GeneratorCursor(generator); }};
}

Recipe FromFreshRandomWords(int64_t seed, int64_t seed2) {
  const auto seeds = std::make_shared<PassSeeds>(seed, seed2);
  return {.cardinality = kInfiniteCardinality,
          .start = [seeds] { return std::apply(FromRandomWords, seeds->Next()).start(); },
          .keep = std::bind_front(&PassSeeds::Keep, seeds)};
}

Recipe FromMatchingFiles(HostTensor patterns) {
  return {kUnknownCardinality, [patterns = std::move(patterns)] { return MatchCursor(patterns); }};
}

}  // namespace berth
