#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/base/stop.h"

namespace berth::linalg {

// A row-major matrix on the host. The algorithms here all work on whole rows.
class Matrix {
 public:
  Matrix() = default;
  Matrix(int64_t rows, int64_t columns, double fill = 0)
      : rows_(rows), columns_(columns), elements_(rows * columns, fill) {}

  static Matrix Identity(int64_t rows, int64_t columns);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  double& operator()(int64_t i, int64_t j) { return elements_[i * columns_ + j]; }
  double operator()(int64_t i, int64_t j) const { return elements_[i * columns_ + j]; }

  absl::Span<double> elements() { return absl::MakeSpan(elements_); }
  absl::Span<const double> elements() const { return elements_; }

  // Row i, from column `first` on.
  absl::Span<double> row(int64_t i, int64_t first = 0) {
    return elements().subspan(i * columns_ + first, columns_ - first);
  }
  absl::Span<const double> row(int64_t i, int64_t first = 0) const {
    return elements().subspan(i * columns_ + first, columns_ - first);
  }

  Matrix Transposed() const;

 private:
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::vector<double> elements_;
};

// These go over the length of `x`.
double Dot(absl::Span<const double> x, absl::Span<const double> y);
void AddMultiple(double factor, absl::Span<const double> x, absl::Span<double> sum);
void Scale(double factor, absl::Span<double> x);

Matrix Product(const Matrix& a, const Matrix& b, const Stop& stop);

}  // namespace berth::linalg
