#include "core/frontends/tensorflow/ops/random/class_distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/base/status.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

class Uniform : public ClassDistribution {
 public:
  explicit Uniform(int64_t size) : size_(size) {}

  int64_t Sample(RandomWords& words) const override {
    return static_cast<int64_t>(words.Below64(size_));
  }
  float Probability(int64_t /*id*/) const override { return 1.0 / static_cast<double>(size_); }

 private:
  int64_t size_;
};

class LogUniform : public ClassDistribution {
 public:
  explicit LogUniform(int64_t size) : size_(size), log_size_(std::log1p(size)) {}

  int64_t Sample(RandomWords& words) const override {
    return (static_cast<int64_t>(std::exp(words.Double() * log_size_)) - 1) % size_;
  }
  float Probability(int64_t id) const override {
    return std::log1p(1 / (static_cast<double>(id) + 1)) / log_size_;
  }

 private:
  int64_t size_;
  double log_size_;
};

// Keeps sums of the weights in a Fenwick tree, so that drawing and learning take logarithmic time.
class Learned : public ClassDistribution {
 public:
  explicit Learned(int64_t size) : weights_(size, 1), sums_(size + 1), total_(size) {
    for (int64_t node = 1; node <= size; ++node) sums_[node] = node & -node;
  }

  int64_t Sample(RandomWords& words) const override {
    uint32_t position = words.Below32(total_);
    size_t id = 0;
    for (size_t step = std::bit_floor(weights_.size()); step > 0; step /= 2) {
      if (id + step >= sums_.size() || sums_[id + step] > position) continue;
      id += step;
      position -= sums_[id];
    }
    return static_cast<int64_t>(id);
  }

  float Probability(int64_t id) const override {
    return Has(id) ? static_cast<float>(weights_[id]) / static_cast<float>(total_) : 0;
  }

  absl::Status Observe(absl::Span<const int64_t> ids) override {
    if (const auto bad = std::ranges::find_if_not(ids, [&](int64_t id) { return Has(id); });
        bad != ids.end()) {
      return InvalidArgument("`true_candidate` out of range [0, ", weights_.size(), "): ", *bad);
    }
    for (const int64_t id : ids) {
      if (total_ == std::numeric_limits<int32_t>::max()) break;  // It has seen enough.
      ++total_;
      ++weights_[id];
      for (int64_t node = id + 1; node < std::ssize(sums_); node += node & -node) ++sums_[node];
    }
    return absl::OkStatus();
  }

  void Keep(Archive& archive) override {
    archive(weights_, sums_, total_);
    archive.Require(sums_.size() == weights_.size() + 1 && total_ > 0);
  }

 private:
  bool Has(int64_t id) const { return id >= 0 && id < std::ssize(weights_); }

  std::vector<uint32_t> weights_;
  std::vector<uint32_t> sums_;
  uint32_t total_;
};

// Walker's alias method: a uniformly chosen class is kept, or else replaced by its alias.
class Weighted : public ClassDistribution {
 public:
  Weighted(std::vector<float> weights, double total)
      : weights_(std::move(weights)), total_(total), cells_(weights_.size()) {
    std::vector<double> loads;
    std::vector<uint32_t> light;
    std::vector<uint32_t> heavy;
    for (uint32_t id = 0; id < weights_.size(); ++id) {
      loads.push_back(static_cast<double>(weights_[id]) * static_cast<double>(cells_.size()) /
                      total);
      (loads[id] < 1 ? light : heavy).push_back(id);
    }
    while (!light.empty() && !heavy.empty()) {
      const uint32_t filled = light.back();
      const uint32_t alias = heavy.back();
      light.pop_back();
      heavy.pop_back();
      cells_[filled] = {static_cast<float>(loads[filled]), alias};
      loads[alias] += loads[filled] - 1;
      (loads[alias] < 1 ? light : heavy).push_back(alias);
    }
  }

  int64_t Sample(RandomWords& words) const override {
    const float chance = words.Float();
    const uint32_t id = words.Below32(cells_.size());
    return chance < cells_[id].keep ? id : cells_[id].alias;
  }

  float Probability(int64_t id) const override {
    return id >= 0 && id < std::ssize(weights_) ? weights_[id] / total_ : 0;
  }

 private:
  struct Cell {
    float keep = 1;
    uint32_t alias = 0;
  };

  std::vector<float> weights_;
  double total_;
  std::vector<Cell> cells_;
};

}  // namespace

std::unique_ptr<ClassDistribution> UniformClasses(int64_t size) {
  return std::make_unique<Uniform>(size);
}

std::unique_ptr<ClassDistribution> LogUniformClasses(int64_t size) {
  return std::make_unique<LogUniform>(size);
}

std::unique_ptr<ClassDistribution> LearnedClasses(int64_t size) {
  return std::make_unique<Learned>(size);
}

absl::StatusOr<std::unique_ptr<ClassDistribution>> WeightedClasses(std::vector<float> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0) {
    return InvalidArgument("the unigrams must not be negative, and must have a positive sum");
  }
  return std::make_unique<Weighted>(std::move(weights), total);
}

}  // namespace berth
