// The ops of TensorFlow's k-means: two ways to choose the first centers, and the assignment.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

RandomWords WordsOfSeed(const HostTensor& seed) {
  return RandomWords({static_cast<uint64_t>(seed.IntegerAt(0)), 0, 0});
}

// k-means++: a point is drawn in proportion to its squared distance from the nearest center.
class CenterDraw {
 public:
  CenterDraw(const HostTensor& points, RandomWords words)
      : points_(points),
        words_(words),
        nearest_(points.shape()[0], std::numeric_limits<float>::infinity()),
        is_center_(points.shape()[0]) {}

  // Of `tries` draws, the one that leaves the points closest to a center.
  int64_t Next(int64_t tries, const Stop& stop) {
    std::vector<float> running(nearest_.size());
    std::partial_sum(nearest_.begin(), nearest_.end(), running.begin());
    int64_t best = -1;
    double least = 0;
    std::vector<float> after_best;
    for (int64_t i = 0; i < tries && (i == 0 || !stop()); ++i) {
      const int64_t drawn = Draw(running);
      std::vector<float> after = NearestWith(drawn);
      const double total = std::accumulate(after.begin(), after.end(), 0.0);
      if (best >= 0 && !(total < least)) continue;
      best = drawn;
      least = total;
      after_best = std::move(after);
    }
    nearest_ = std::move(after_best);
    is_center_[best] = has_center_ = true;
    return best;
  }

 private:
  int64_t Draw(const std::vector<float>& running) {
    if (!has_center_) return static_cast<int64_t>(words_.Below64(nearest_.size()));
    const float mark = words_.Float() * running.back();
    const size_t drawn = std::ranges::upper_bound(running, mark) - running.begin();
    if (drawn < running.size() && !is_center_[drawn]) return static_cast<int64_t>(drawn);
    // All that are left lie on a center, or some are not finite.
    return std::find(is_center_.begin(), is_center_.end(), false) - is_center_.begin();
  }

  std::vector<float> NearestWith(int64_t center) const {
    const int64_t width = points_.shape()[1];
    const float* const all = points_.values<float>().data();
    std::vector<float> nearest = nearest_;
    for (int64_t i = 0; i < std::ssize(nearest); ++i) {
      float distance = 0;
      for (int64_t j = 0; j < width; ++j) {
        const float gap = all[i * width + j] - all[center * width + j];
        distance += gap * gap;
      }
      nearest[i] = std::min(nearest[i], distance);
    }
    return nearest;
  }

  HostTensor points_;
  RandomWords words_;
  std::vector<float> nearest_;
  std::vector<bool> is_center_;
  bool has_center_ = false;
};

absl::Status KmeansPlusPlus(OpContext& op) {
  const Value points = TypedInput(op, 0, DType::kFloat32, 2);
  BERTH_ASSIGN_OR_RETURN(const int64_t count, KnownCount(op, 1, "num_to_sample"));
  BERTH_REQUIRE(count > 0 && count <= points.dim(0) && points.dim(1) > 0, "cannot choose ", count,
                " centers from the points ", points.Describe());
  const Shape shape = {count, points.dim(1)};
  const auto choose = [shape](TensorSpan in, const Stop& stop) -> absl::StatusOr<HostTensors> {
    int64_t retries = std::min<int64_t>(in[2].IntegerAt(0), INT32_MAX);
    if (retries < 0) retries = 2 + static_cast<int64_t>(std::log(shape[0]));
    BERTH_ASSIGN_OR_RETURN(const HostTensor centers, HostTensor::Allocate(DType::kFloat32, shape));
    CenterDraw draw(in[0], WordsOfSeed(in[1]));
    for (int64_t i = 0; i < shape[0] && !stop(); ++i) {
      CopyElements(in[0], draw.Next(retries + 1, stop) * shape[1], centers, i * shape[1], shape[1]);
    }
    return HostTensors{centers};
  };
  return op.Return(ComputeUntilStopped(
      op, {points, ScalarInput(op, 2, DType::kInt64), ScalarInput(op, 3, DType::kInt64)},
      {Type::Tensor(DType::kFloat32, shape)}, choose));
}

// Where a Metropolis chain ends that is offered each of the distances in turn.
absl::Status ChainOfDistances(OpContext& op) {
  const Value distances = TypedInput(op, 0, DType::kFloat32, 1);
  BERTH_REQUIRE(distances.elements() > 0, "the distances must not be empty");
  return ReturnComputed(op, {distances, ScalarInput(op, 1, DType::kInt64)},
                        {Type::Tensor(DType::kInt64, {})}, [](TensorSpan in) {
                          const absl::Span<const float> offers = in[0].values<float>();
                          RandomWords words = WordsOfSeed(in[1]);
                          int64_t held = 0;
                          for (int64_t i = 1; i < std::ssize(offers); ++i) {
                            if (offers[i] > words.Float() * offers[held]) held = i;
                          }
                          return HostTensors{HostTensor::Scalar(held)};
                        });
}

absl::Status NearestNeighbors(OpContext& op) {
  const Value points = TypedInput(op, 0, DType::kFloat32, 2);
  const Value centers = TypedInput(op, 1, DType::kFloat32, 2);
  BERTH_ASSIGN_OR_RETURN(const int64_t k, KnownCount(op, 2, "k"));
  BERTH_REQUIRE(points.dim(1) == centers.dim(1), "the points are ", points.Describe(),
                ", but the centers ", centers.Describe());
  const Value distances = Sum(Square(points), {1}, /*keep_dims=*/true) + Sum(Square(centers), {1}) -
                          2 * MatrixProduct(points, TransposeMatrices(centers));
  const Sorted nearest = SortLastAxis(distances, /*descending=*/false, std::min(k, centers.dim(0)));
  return op.Return({nearest.positions, nearest.values});
}

}  // namespace

void AddClusteringOps(OpTable& ops) {
  ops.Add("KmeansPlusPlusInitialization", 4, KmeansPlusPlus);
  ops.Add("KMC2ChainInitialization", 2, ChainOfDistances);
  ops.Add("NearestNeighbors", 3, NearestNeighbors)
      .Outputs("nearest_center_indices nearest_center_distances");
}

}  // namespace berth
