#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"
#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/frontends/tensorflow/resources/initializable.h"

namespace berth {

// A pass over a dataset that steps share. Thread-safe: they take their elements one after another.
class Iterator : public Initializable, public std::enable_shared_from_this<Iterator> {
 public:
  // With a `factory` it is a one-shot iterator, which starts on that function's dataset by itself.
  explicit Iterator(std::string name, std::optional<FunctionRef> factory = std::nullopt);

  // A name that no other iterator has.
  const std::string& handle() const { return handle_; }

  // Starts anew.
  absl::Status Initialize(StepServices& step, const DatasetPtr& dataset);

  Pulled Next(StepServices& step);

  void Keep(Archive& archive) override;

  // For a checkpoint: keeps where the pass stands, and then calls `finish`. If reading fails, the
  // iterator stays as it was.
  absl::Status KeepPlace(StepServices& step, Archive& archive, absl::FunctionRef<void()> finish);

  // Lets go of its dataset. REQUIRES: no step uses it.
  void Abandon() { cursor_.reset(); }

 private:
  // Runs `work` with the turn, which reading ahead gives up after its element.
  absl::Status InTurn(StepServices& step, absl::FunctionRef<absl::Status()> work);
  absl::Status WithinPass(StepServices& step, absl::FunctionRef<absl::Status(Pull&)> work);
  std::shared_ptr<Prefetcher> prefetcher() const;
  void SetPrefetcher(const std::shared_ptr<Prefetcher>& prefetcher);
  void AskToReadAhead(StepServices& step);
  void ReadAhead(StepServices& services, const std::function<bool()>& should_pause);

  std::string handle_;
  const std::optional<FunctionRef> factory_;

  OneAtATime turn_;
  std::optional<Cursor> cursor_;
  PassState pass_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::atomic<int> steps_in_turn_ = 0;  // Or waiting for it.
  std::atomic<bool> is_reading_ahead_ = false;
  mutable Mutex prefetcher_mutex_;
  std::weak_ptr<Prefetcher> prefetcher_ ABSL_GUARDED_BY(prefetcher_mutex_);  // Of the last stage.
};

}  // namespace berth
