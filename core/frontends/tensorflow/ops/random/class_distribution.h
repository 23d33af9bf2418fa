#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"

namespace berth {

// A distribution over the classes [0, size), from which candidates are drawn. Not thread-safe.
class ClassDistribution {
 public:
  virtual ~ClassDistribution() = default;

  virtual int64_t Sample(RandomWords& words) const = 0;

  // `id` may be out of range.
  virtual float Probability(int64_t id) const = 0;

  // Learns of the true classes of a batch.
  virtual absl::Status Observe(absl::Span<const int64_t> /*ids*/) { return absl::OkStatus(); }

  // What it has learnt.
  virtual void Keep(Archive& /*archive*/) {}
};

// All of these REQUIRE that there is at least one class.

std::unique_ptr<ClassDistribution> UniformClasses(int64_t size);

// Zipf's law: for classes that are sorted from the most frequent on.
std::unique_ptr<ClassDistribution> LogUniformClasses(int64_t size);

// Each class weighs one more than the number of times that it has been observed. Takes memory in
// proportion to `size`.
std::unique_ptr<ClassDistribution> LearnedClasses(int64_t size);

// Fails unless the weights are not negative and have a positive, finite sum.
absl::StatusOr<std::unique_ptr<ClassDistribution>> WeightedClasses(std::vector<float> weights);

}  // namespace berth
