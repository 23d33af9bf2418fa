#pragma once

#include <cfloat>
#include <string>
#include <vector>

#include "core/ir/archive.h"

namespace tensorflow {
class Summary;
}

namespace berth {

// Counts in TensorBoard's buckets: each is a tenth wider than the last, on both sides of zero.
class Histogram {
 public:
  Histogram();

  // REQUIRES: it is finite.
  void Add(double x);

  void AppendTo(tensorflow::Summary& summary, const std::string& tag) const;
  void Keep(Archive& archive);

 private:
  std::vector<double> counts_;
  double least_ = DBL_MAX;
  double greatest_ = -DBL_MAX;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

}  // namespace berth
