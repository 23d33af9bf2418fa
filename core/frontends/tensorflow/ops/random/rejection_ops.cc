// The distributions that are drawn by rejection, on the host. They agree with TensorFlow in
// distribution, but not number for number.

#include <algorithm>
#include <cmath>
#include <random>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/ops/random/source.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using Parameters = absl::Span<const double>;
using Sampler = double (*)(RandomWords& words, Parameters parameters);

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// From here on a count's distribution is as good as normal, and int64 arithmetic could overflow.
constexpr double kHugeCount = 1e15;

double NearlyNormalCount(RandomWords& words, double mean, double variance) {
  return std::round(mean + std::normal_distribution<>()(words) * std::sqrt(variance));
}

double Gamma(RandomWords& words, Parameters parameters) {
  const double alpha = parameters[0];
  if (alpha > 0 && std::isfinite(alpha)) return std::gamma_distribution<>(alpha)(words);
  return alpha < 0 ? kNan : alpha;
}

double Poisson(RandomWords& words, Parameters parameters) {
  const double rate = parameters[0];
  if (rate <= 0) return 0;
  if (!std::isfinite(rate)) return rate;
  if (rate > kHugeCount) return NearlyNormalCount(words, rate, rate);
  return static_cast<double>(std::poisson_distribution<int64_t>(rate)(words));
}

double Binomial(RandomWords& words, Parameters parameters) {
  const double trials = parameters[0];
  const double chance = parameters[1];
  if (trials <= 0 || chance <= 0) return 0;
  if (chance >= 1) return trials;
  if (!std::isfinite(trials + chance)) return kNan;
  if (trials > kHugeCount) {
    return NearlyNormalCount(words, trials * chance, trials * chance * (1 - chance));
  }
  return static_cast<double>(
      std::binomial_distribution<int64_t>(static_cast<int64_t>(trials), chance)(words));
}

// A standard normal value in [low, high], after Robert, "Simulation of truncated normal variables"
// (1995). Whatever the bounds, a fair share of the proposals is accepted.
// REQUIRES: low <= high, and the bound nearer to zero is finite if they lie on one side of it.
double NormalBetween(RandomWords& words, double low, double high) {
  if (high < 0) return -NormalBetween(words, -high, -low);
  const double peak = std::max(low, 0.0);
  const bool narrow = (high - low) * (low > 0 ? high + low : 1) < 2;
  while (true) {
    if (narrow) {
      const double z = low + (high - low) * words.Double();
      if (words.Double() < std::exp((peak - z) * (peak + z) / 2)) return z;
    } else if (low <= 0) {
      const double z = std::normal_distribution<>()(words);
      if (z >= low && z <= high) return z;
    } else {
      const double rate = low / 2 + std::hypot(low, 2) / 2;
      const double z = low + std::exponential_distribution<>(rate)(words);
      if (z <= high && words.Double() < std::exp(-(z - rate) * (z - rate) / 2)) return z;
    }
  }
}

double BoundedNormal(RandomWords& words, Parameters parameters) {
  const double mean = parameters[0];
  const double deviation = parameters[1];
  const double low = (parameters[2] - mean) / deviation;
  const double high = (parameters[3] - mean) / deviation;
  if (!(low <= high) || std::isinf(std::clamp(0.0, low, high))) return kNan;
  return mean + deviation * NormalBetween(words, low, high);
}

// One sample for each element of `shape`, to which the parameters broadcast.
Value SampleEach(const Draw& draw, Sampler sampler, const Shape& shape,
                 std::vector<Value> parameters, DType dtype) {
  for (Value& parameter : parameters) {
    parameter = BroadcastTo(Cast(parameter, DType::kFloat64), shape);
  }
  if (!draw.op.builder().status().ok()) return draw.op.builder().Invalid();
  parameters.push_back(draw.Stream(NumElements(shape)));
  const auto sample = [sampler](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Allocate(DType::kFloat64, in[0].shape()));
    const philox::Stream stream = StreamIn(in.back());
    const absl::Span<double> samples = result.values<double>();
    std::vector<double> row(in.size() - 1);
    for (size_t i = 0; i < samples.size(); ++i) {
      for (size_t j = 0; j < row.size(); ++j) row[j] = in[j].values<double>()[i];
      RandomWords words(philox::Skip(stream, i * kBlocksPerElement));
      samples[i] = sampler(words, row);
    }
    return HostTensors{std::move(result)};
  };
  return Cast(draw.op.builder().Compute("sample by rejection", parameters,
                                        {Type::Tensor(DType::kFloat64, shape)}, sample)[0],
              dtype);
}

// The stateful ops are given the shape of the samples for each parameter, the others all of it.
Value SampleWithOneParameter(const Draw& draw, Sampler sampler, std::string_view type_attribute) {
  const Value parameter = NumericInput(draw.op, draw.first_parameter);
  Shape shape = draw.shape;
  if (draw.source == Source::kNode) {
    shape.insert(shape.end(), parameter.shape().begin(), parameter.shape().end());
  }
  return SampleEach(draw, sampler, shape, {parameter},
                    draw.op.TypeAttribute(type_attribute, DType::kInt64));
}

Value SampleGamma(const Draw& draw) {
  return SampleWithOneParameter(draw, Gamma, draw.source == Source::kNode ? "T" : "dtype");
}

Value SamplePoisson(const Draw& draw) { return SampleWithOneParameter(draw, Poisson, "dtype"); }

Value SampleBinomial(const Draw& draw) {
  return SampleEach(draw, Binomial, draw.shape, draw.op.inputs(draw.first_parameter),
                    draw.op.TypeAttribute("dtype", DType::kInt64));
}

absl::StatusOr<Value> SampleBoundedNormal(const Draw& draw) {
  std::vector<Value> parameters;
  for (int i = 0; i < 4; ++i) {
    Value parameter = FloatInput(draw.op, draw.first_parameter + i);
    if (draw.source == Source::kNode) {  // A vector runs along the first axis, not the last.
      BERTH_REQUIRE(parameter.rank() <= 1 && !draw.shape.empty(),
                    "the parameters must be scalars or vectors, and the shape must not be empty");
      Shape column(draw.shape.size(), 1);
      column[0] = parameter.elements();
      parameter = Reshape(parameter, column);
    }
    parameters.push_back(std::move(parameter));
  }
  RequireAll((parameters[1] > 0) & (parameters[2] < parameters[3]),
             "Invalid parameters: stddev must be positive, and minval less than maxval");
  return SampleEach(draw, BoundedNormal, draw.shape, parameters, parameters[0].dtype());
}

}  // namespace

void AddRejectionOps(OpTable& ops) {
  using enum Source;
  AddDistribution(ops, "RandomGamma", kNode, 1, SampleGamma);
  AddDistribution(ops, "StatelessRandomGammaV2", kSeed, 1, SampleGamma);
  AddDistribution(ops, "StatelessRandomGammaV3", kKey, 1, SampleGamma);
  AddDistribution(ops, "RandomPoisson", kNode, 1, SamplePoisson);
  AddDistribution(ops, "RandomPoissonV2", kNode, 1, SamplePoisson);
  AddDistribution(ops, "StatelessRandomPoisson", kSeed, 1, SamplePoisson);
  AddDistribution(ops, "StatelessRandomBinomial", kSeed, 2, SampleBinomial);
  AddDistribution(ops, "StatefulRandomBinomial", kGenerator, 2, SampleBinomial);
  AddDistribution(ops, "ParameterizedTruncatedNormal", kNode, 4, SampleBoundedNormal);
  AddDistribution(ops, "StatelessParameterizedTruncatedNormal", kSeed, 4, SampleBoundedNormal);
}

}  // namespace berth
