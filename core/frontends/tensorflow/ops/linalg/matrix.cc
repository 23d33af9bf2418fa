#include "core/frontends/tensorflow/ops/linalg/matrix.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace berth::linalg {
namespace {

// Loops over blocks of a fixed length are the ones that the compiler turns into vector code.
constexpr size_t kBlock = 8;

}  // namespace

Matrix Matrix::Identity(int64_t rows, int64_t columns) {
  Matrix identity(rows, columns);
  for (int64_t i = 0; i < std::min(rows, columns); ++i) identity(i, i) = 1;
  return identity;
}

Matrix Matrix::Transposed() const {
  Matrix transposed(columns_, rows_);
  for (int64_t i = 0; i < rows_; ++i) {
    for (int64_t j = 0; j < columns_; ++j) transposed(j, i) = (*this)(i, j);
  }
  return transposed;
}

double Dot(absl::Span<const double> x, absl::Span<const double> y) {
  std::array<double, kBlock> sums{};
  size_t i = 0;
  for (; i + kBlock <= x.size(); i += kBlock) {
#pragma GCC unroll 8
    for (size_t j = 0; j < kBlock; ++j) sums[j] += x[i + j] * y[i + j];
  }
  for (; i < x.size(); ++i) sums[0] += x[i] * y[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void AddMultiple(double factor, absl::Span<const double> x, absl::Span<double> sum) {
  size_t i = 0;
  for (; i + kBlock <= x.size(); i += kBlock) {
    std::array<double, kBlock> terms;
#pragma GCC unroll 8
    for (size_t j = 0; j < kBlock; ++j) terms[j] = factor * x[i + j];
#pragma GCC unroll 8
    for (size_t j = 0; j < kBlock; ++j) sum[i + j] += terms[j];
  }
  for (; i < x.size(); ++i) sum[i] += factor * x[i];
}

void Scale(double factor, absl::Span<double> x) {
  for (double& element : x) element *= factor;
}

Matrix Product(const Matrix& a, const Matrix& b, const Stop& stop) {
  Matrix product(a.rows(), b.columns());
  for (int64_t i = 0; i < a.rows() && !stop(); ++i) {
    for (int64_t k = 0; k < a.columns(); ++k) AddMultiple(a(i, k), b.row(k), product.row(i));
  }
  return product;
}

}  // namespace berth::linalg
