#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/attribute.h"
#include "core/frontends/tensorflow/resources/datasets/element.h"
#include "core/ir/host_call.h"

namespace berth {

// The next element, or nothing at the end.
using Pulled = absl::StatusOr<std::optional<Element>>;

// A function of the graph's library, and the values that follow its own arguments.
struct Closure {
  FunctionRef function;
  Element captured = {};
};

// One step's request for elements, which passes down the stages of a pipeline. The stages work
// on the host, so the step should be suspended.
class Pull {
 public:
  // `pass` is that of an iterator. Without one, the pass ends with this pull.
  explicit Pull(StepServices& step, PassState* pass = nullptr)
      : step_(step), pass_(pass != nullptr ? *pass : own_pass_) {}

  StepServices& step() const { return step_; }

  absl::StatusOr<Element> Call(const Closure& closure, Element arguments) const;

  // For a function that must return one scalar of this integer or bool type.
  absl::StatusOr<int64_t> CallForScalar(const Closure& closure, Element arguments,
                                        DType dtype) const;

 private:
  friend class Cursor;

  // Now and then, looks for a cancellation.
  absl::Status Pace();

  StepServices& step_;
  PassState own_pass_;
  PassState& pass_;
  std::chrono::steady_clock::time_point last_pause_ = std::chrono::steady_clock::now();
};

// One pass over a dataset. After its end it stays at the end.
class Cursor {
 public:
  using Advance = absl::AnyInvocable<Pulled(Pull&)>;

  explicit Cursor(Advance advance) : advance_(std::move(advance)) {}

  // A cursor that is at its end.
  Cursor() = default;

  bool ended() const { return advance_ == nullptr; }

  Pulled Next(Pull& pull);

 private:
  Advance advance_;
};

inline constexpr int64_t kInfiniteCardinality = -1;
inline constexpr int64_t kUnknownCardinality = -2;

// What a stage of a pipeline does: how many elements it has, and how a pass over them starts.
struct Recipe {
  int64_t cardinality = kUnknownCardinality;
  std::function<Cursor::Advance()> start;

  // If set, how TensorFlow 1 repeats this stage, which it fuses with a repeat that follows it.
  std::function<Recipe(int64_t count)> fused_repeat = nullptr;
};

// How long a chain of datasets may be, and how many stages it may have if all branches are counted.
inline constexpr int kMaxDatasetDepth = 512;
inline constexpr int64_t kMaxDatasetStages = 100'000;

class Dataset;
using DatasetPtr = std::shared_ptr<Dataset>;

// A sequence of elements that can be read any number of times. Thread-safe.
class Dataset : public Object {
 public:
  // `held` are the values that the recipe keeps. Fails if the datasets among them nest too deeply.
  static absl::StatusOr<DatasetPtr> Make(Recipe recipe, absl::Span<const Datum> held = {});

  const Recipe& recipe() const { return recipe_; }
  int64_t cardinality() const { return recipe_.cardinality; }
  Cursor Open() const { return Cursor(recipe_.start()); }

 private:
  Recipe recipe_;
  int depth_ = 1;
  int64_t stages_ = 1;
};

// Starts a pass over the dataset that a function returns.
absl::StatusOr<Cursor> OpenResult(Pull& pull, const Closure& closure, Element arguments);

}  // namespace berth
