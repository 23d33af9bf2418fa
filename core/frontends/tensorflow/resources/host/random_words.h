#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/types/span.h"
#include "core/ir/kernel_math/philox.h"

// Philox streams on the host, consumed in the order in which TensorFlow consumes them.
#include "core/base/mutex.h"

namespace berth {

class Archive;

// Hands out stretches of one stream that do not overlap. Thread-safe.
class StreamCounter {
 public:
  // Two zeros ask for a stream that nobody can predict.
  StreamCounter(int64_t seed, int64_t seed2);

  // The start of the next `blocks` blocks of four words.
  philox::Stream Reserve(uint64_t blocks) { return philox::Skip(start_, used_.fetch_add(blocks)); }

  // Not thread-safe.
  void Keep(Archive& archive);

 private:
  philox::Stream start_;
  std::atomic<uint64_t> used_ = 0;
};

constexpr uint64_t BlocksForWords(uint64_t words) { return (words + 3) / 4; }

// The 32-bit words of a stream, one at a time. Works as the generator of a std distribution.
class RandomWords {
 public:
  using result_type = uint32_t;
  static constexpr uint32_t min() { return 0; }
  static constexpr uint32_t max() { return std::numeric_limits<uint32_t>::max(); }

  explicit RandomWords(philox::Stream stream) : stream_(stream) {}
  RandomWords(int64_t seed, int64_t seed2) : stream_(StreamCounter(seed, seed2).Reserve(0)) {}

  uint32_t operator()();
  void Keep(Archive& archive);

  // In [0, 1).
  float Float();
  double Double();

  // In [0, bound), without bias. They differ in how many words they take. REQUIRES: bound > 0.
  uint32_t Below32(uint32_t bound);
  uint64_t Below64(uint64_t bound);

  // Takes a word for each value but the last.
  template <typename T>
  void Shuffle(absl::Span<T> values) {
    for (size_t i = 0; i + 1 < values.size(); ++i) {
      std::swap(values[i], values[i + (*this)() % (values.size() - i)]);
    }
  }

 private:
  philox::Stream stream_;
  philox::Block block_{};
  uint64_t taken_ = 0;
};

// Seeds each pass over a dataset with the next two words of a stream. Thread-safe.
class PassSeeds {
 public:
  PassSeeds(int64_t seed, int64_t seed2) : start_(seed, seed2), words_(start_) {}

  std::pair<int64_t, int64_t> Next();

  // The stream itself, from its start.
  RandomWords Start();

  void Keep(Archive& archive);

 private:
  Mutex mutex_;
  RandomWords start_ ABSL_GUARDED_BY(mutex_);
  RandomWords words_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
