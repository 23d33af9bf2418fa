#include "core/frontends/tensorflow/resources/host/random_words.h"

#include <bit>
#include <random>

#include "core/ir/archive.h"

namespace berth {
namespace {

uint64_t Entropy() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

// Rejects the least draws, so that those that remain cover each remainder equally often.
template <typename T, typename Draw>
T Below(T bound, Draw draw) {
  const T least = std::has_single_bit(bound) ? 0 : std::numeric_limits<T>::max() % bound + 1;
  T value = draw();
  while (value < least) value = draw();
  return value % bound;
}

}  // namespace

StreamCounter::StreamCounter(int64_t seed, int64_t seed2)
    : start_{static_cast<uint64_t>(seed), 0, static_cast<uint64_t>(seed2)} {
  if (seed == 0 && seed2 == 0) start_ = {Entropy(), 0, Entropy()};
}

void StreamCounter::Keep(Archive& archive) {
  uint64_t used = used_;
  archive(start_.key, start_.counter_low, start_.counter_high, used);
  used_ = used;
}

void RandomWords::Keep(Archive& archive) {
  archive(stream_.key, stream_.counter_low, stream_.counter_high, taken_);
  block_ = philox::BlockAt(stream_, taken_ / 4);
}

uint32_t RandomWords::operator()() {
  if (taken_ % 4 == 0) block_ = philox::BlockAt(stream_, taken_ / 4);
  return block_.values[taken_++ % 4];
}

std::pair<int64_t, int64_t> PassSeeds::Next() {
  const MutexLock lock(mutex_);
  const uint32_t seed = words_();
  return {seed, words_()};
}

RandomWords PassSeeds::Start() {
  const MutexLock lock(mutex_);
  return start_;
}

void PassSeeds::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  archive(start_, words_);
}

float RandomWords::Float() { return philox::UniformOf<float>({{(*this)(), 0, 0, 0}}).values[0]; }

double RandomWords::Double() {
  return philox::UniformOf<double>({{(*this)(), (*this)(), 0, 0}}).values[0];
}

uint32_t RandomWords::Below32(uint32_t bound) {
  return Below(bound, [this] { return (*this)(); });
}

uint64_t RandomWords::Below64(uint64_t bound) {
  return Below(bound, [this] {
    const uint64_t low = (*this)();
    return low | uint64_t{(*this)()} << 32;
  });
}

}  // namespace berth
