#include "core/frontends/tensorflow/ops/summaries/histogram.h"

#include <algorithm>
#include <numeric>

#include "absl/base/no_destructor.h"
#include "proto/tensorflow/summary.pb.h"

namespace berth {
namespace {

const std::vector<double>& BucketLimits() {
  static const absl::NoDestructor<std::vector<double>> all([] {
    std::vector<double> limits = {0, DBL_MAX, -DBL_MAX};
    double limit = 1e-12;
    while (limit < 1e20) {
      limits.insert(limits.end(), {limit, -limit});
      limit *= 1.1;
    }
    std::ranges::sort(limits);
    return limits;
  }());
  return *all;
}

}  // namespace

Histogram::Histogram() : counts_(BucketLimits().size()) {}

void Histogram::Add(double x) {
  const std::vector<double>& limits = BucketLimits();
  ++counts_[std::upper_bound(limits.begin(), limits.end() - 1, x) - limits.begin()];
  least_ = std::min(least_, x);
  greatest_ = std::max(greatest_, x);
  sum_ += x;
  sum_of_squares_ += x * x;
}

void Histogram::AppendTo(tensorflow::Summary& summary, const std::string& tag) const {
  tensorflow::Summary::Value& value = *summary.add_value();
  value.set_tag(tag);
  tensorflow::HistogramProto& proto = *value.mutable_histo();
  proto.set_min(least_);
  proto.set_max(greatest_);
  proto.set_num(std::reduce(counts_.begin(), counts_.end()));
  proto.set_sum(sum_);
  proto.set_sum_squares(sum_of_squares_);
  for (size_t i = 0; i < counts_.size(); ++i) {
    const bool joins_next = counts_[i] == 0 && i + 1 < counts_.size() && counts_[i + 1] == 0;
    if (joins_next) continue;
    proto.add_bucket_limit(BucketLimits()[i]);
    proto.add_bucket(counts_[i]);
  }
}

void Histogram::Keep(Archive& archive) {
  archive(counts_, least_, greatest_, sum_, sum_of_squares_);
  if (!archive.Require(counts_.size() == BucketLimits().size())) *this = Histogram();
}

}  // namespace berth
