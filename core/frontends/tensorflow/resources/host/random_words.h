#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/types/span.h"
#include "core/ir/kernel_math/philox.h"

// Philox streams on the host, consumed in the order in which TensorFlow consumes them.

namespace berth {

// Hands out stretches of one stream that do not overlap. Thread-safe.
class StreamCounter {
 public:
  // Two zeros ask for a stream that nobody can predict.
  StreamCounter(int64_t seed, int64_t seed2);

  // The start of the next `blocks` blocks of four words.
  philox::Stream Reserve(uint64_t blocks) { return philox::Skip(start_, used_.fetch_add(blocks)); }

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

}  // namespace berth
