#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/library.h"
#include "core/frontends/tensorflow/resources/datasets/element.h"
#include "core/ir/archive.h"
#include "core/ir/host_call.h"

namespace berth {

// The next element, or nothing at the end.
using Pulled = absl::StatusOr<std::optional<Element>>;

class Dataset;
class Prefetcher;
using DatasetPtr = std::shared_ptr<Dataset>;
using DatasetRewrite = std::function<absl::StatusOr<DatasetPtr>(const DatasetPtr&)>;

// A function of the graph's library, and the values that follow its own arguments.
struct Closure {
  FunctionRef function;
  Element captured = {};
  DatasetRewrite rewrite = nullptr;  // Of a dataset that it returns.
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

  // See StepServices::CallFunctions.
  absl::Status CallEach(const Closure& closure, absl::Span<absl::StatusOr<Element>> calls,
                        int threads) const;

  // For a function that must return one scalar of this integer or bool type.
  absl::StatusOr<int64_t> CallForScalar(const Closure& closure, Element arguments,
                                        DType dtype) const;

  // Where the stages below report what they measure, or null.
  using Recorder = std::function<absl::Status(const std::string& tag, double value)>;
  const Recorder* recorder = nullptr;

  // Each prefetch leaves itself here as it returns, so the last stage of a pipeline stays.
  std::shared_ptr<Prefetcher> prefetcher = nullptr;

  // If set, it ends the pull once nobody wants the element any more.
  const std::atomic<bool>* is_abandoned = nullptr;

 private:
  friend class Cursor;

  // Now and then, looks for a cancellation.
  absl::Status Pace();

  StepServices& step_;
  PassState own_pass_;
  PassState& pass_;
  std::chrono::steady_clock::time_point last_pause_ = std::chrono::steady_clock::now();
};

// How a stage gives its next element, and the state that it does so from. It is made of any object
// with the members `Pulled operator()(Pull&)` and `void Keep(Archive&)`.
class Advance {
 public:
  Advance() = default;

  template <typename Stage>
    requires(!std::same_as<Stage, Advance>)
  Advance(Stage stage)  // NOLINT(google-explicit-constructor)
      : stage_(std::make_unique<Holder<Stage>>(std::move(stage))) {}

 private:
  friend class Cursor;

  struct AnyStage {
    virtual ~AnyStage() = default;
    virtual Pulled Next(Pull& pull) = 0;
    virtual void Keep(Archive& archive) = 0;
  };

  template <typename Stage>
  struct Holder final : AnyStage {
    explicit Holder(Stage&& held) : stage(std::move(held)) {}
    Pulled Next(Pull& pull) override { return stage(pull); }
    void Keep(Archive& archive) override { stage.Keep(archive); }
    Stage stage;
  };

  std::unique_ptr<AnyStage> stage_;
};

// A stage that calls `next(pull, state...)`, which may change nothing but those.
template <typename Next, typename... State>
Advance WithState(Next next, State... state) {
  struct Stage {
    Pulled operator()(Pull& pull) {
      return std::apply([&](State&... parts) { return next(pull, parts...); }, state);
    }
    void Keep(Archive& archive) { std::apply(archive, state); }

    Next next;
    std::tuple<State...> state;
  };
  return Stage{std::move(next), {std::move(state)...}};
}

// One pass over a dataset. After its end it stays at the end.
class Cursor {
 public:
  // For a stage's own input, which is opened again before it is read from an archive.
  explicit Cursor(Advance advance) : advance_(std::move(advance)) {}

  // For any other dataset, which is then kept with the cursor.
  explicit Cursor(DatasetPtr source);

  // A cursor that is at its end.
  Cursor() = default;

  bool ended() const { return advance_.stage_ == nullptr; }

  const DatasetPtr& source() const { return source_; }  // Or null.
  Pulled Next(Pull& pull);
  void Keep(Archive& archive);

 private:
  DatasetPtr source_;
  Advance advance_;
};

inline constexpr int64_t kInfiniteCardinality = -1;
inline constexpr int64_t kUnknownCardinality = -2;

// What a stage of a pipeline does: how many elements it has, and how a pass over them starts.
struct Recipe {
  int64_t cardinality = kUnknownCardinality;
  std::function<Advance()> start;

  // If set, how TensorFlow 1 repeats this stage, which it fuses with a repeat that follows it.
  std::function<Recipe(int64_t count)> fused_repeat = nullptr;

  // If set, keeps what the dataset remembers from one pass to the next. To start a pass may change
  // that, so it comes after all cursors.
  std::function<void(Archive&)> keep = nullptr;

  // Whether it is a prefetch that may work between steps.
  bool works_ahead = false;

  // If a node has made it: the dataset of that node with other inputs, and with a rewrite of what
  // its functions return, unless that is null.
  std::function<absl::StatusOr<DatasetPtr>(Element inputs, const DatasetRewrite&)> remake = nullptr;
};

// How long a chain of datasets may be, and how many stages it may have if all branches are counted.
inline constexpr int kMaxDatasetDepth = 512;
inline constexpr int64_t kMaxDatasetStages = 100'000;

// A sequence of elements that can be read any number of times. Thread-safe.
class Dataset : public Object {
 public:
  // `held` are the values that the recipe keeps. Fails if the datasets among them nest too deeply.
  static absl::StatusOr<DatasetPtr> Make(Recipe recipe, absl::Span<const Datum> held = {});

  // The dataset that a node has made. Only these two kinds can go into an archive.
  static absl::StatusOr<DatasetPtr> Declared(Recipe recipe, Declaration declaration);
  static absl::StatusOr<DatasetPtr> Of(std::vector<Element> elements);

  // What it was made from, or null.
  Declaration* declaration() { return declaration_ ? &*declaration_ : nullptr; }
  std::vector<Element>* elements() { return elements_.get(); }

  const Recipe& recipe() const { return recipe_; }
  int64_t cardinality() const { return recipe_.cardinality; }
  Cursor Open() const { return Cursor(recipe_.start()); }

 private:
  Recipe recipe_;
  std::optional<Declaration> declaration_;
  std::shared_ptr<std::vector<Element>> elements_;
  int depth_ = 1;
  int64_t stages_ = 1;
};

// `count` elements, each a function of its place.
Recipe Indexed(int64_t count, std::function<Element(int64_t)> element_at);

// Starts a pass over the dataset that a function returns.
absl::StatusOr<Cursor> OpenResult(Pull& pull, const Closure& closure, Element arguments);

}  // namespace berth
