#include "core/frontends/tensorflow/ops/linalg/triangular.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace berth::linalg {

Matrix SolveTriangular(const Matrix& a, Triangle triangle, Matrix b, const Stop& stop) {
  const int64_t n = a.rows();
  const bool upper = triangle == Triangle::kUpper;
  for (int64_t solved = 0; solved < n && !stop(); ++solved) {
    const int64_t i = upper ? n - 1 - solved : solved;
    const int64_t first = upper ? i + 1 : 0;
    for (int64_t k = first; k < first + solved; ++k) AddMultiple(-a(i, k), b.row(k), b.row(i));
    if (triangle != Triangle::kUnitLower) Scale(1 / a(i, i), b.row(i));
  }
  return b;
}

std::optional<Matrix> Cholesky(const Matrix& a, const Stop& stop) {
  Matrix l(a.rows(), a.rows());
  for (int64_t i = 0; i < a.rows() && !stop(); ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const double rest = a(i, j) - Dot(l.row(i).first(j), l.row(j));
      if (j == i && rest <= 0) return std::nullopt;
      l(i, j) = j == i ? std::sqrt(rest) : rest / l(j, j);
    }
  }
  return l;
}

Lu::Lu(Matrix a, const Stop& stop) : order_(a.rows()) {
  std::iota(order_.begin(), order_.end(), 0);
  for (int64_t k = 0; k < a.rows() && !stop(); ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      if (std::abs(a(i, k)) > std::abs(a(pivot, k))) pivot = i;
    }
    if (pivot != k) {
      std::swap_ranges(a.row(k).begin(), a.row(k).end(), a.row(pivot).begin());
      std::swap(order_[k], order_[pivot]);
      odd_ = !odd_;
    }
    if (a(k, k) == 0) continue;
    for (int64_t i = k + 1; i < a.rows(); ++i) {
      a(i, k) /= a(k, k);
      AddMultiple(-a(i, k), a.row(k, k + 1), a.row(i, k + 1));
    }
  }
  factors_ = std::move(a);
}

double Lu::Sign() const {
  double sign = odd_ ? -1 : 1;
  for (int64_t i = 0; i < factors_.rows(); ++i) {
    if (factors_(i, i) == 0) return 0;
    if (factors_(i, i) < 0) sign = -sign;
  }
  return sign;
}

double Lu::LogMagnitude() const {
  double sum = 0;
  for (int64_t i = 0; i < factors_.rows(); ++i) sum += std::log(std::abs(factors_(i, i)));
  return sum;
}

Matrix Lu::Solve(const Matrix& b, const Stop& stop) const {
  Matrix x(b.rows(), b.columns());
  for (int64_t i = 0; i < b.rows(); ++i) std::ranges::copy(b.row(order_[i]), x.row(i).begin());
  x = SolveTriangular(factors_, Triangle::kUnitLower, std::move(x), stop);
  return SolveTriangular(factors_, Triangle::kUpper, std::move(x), stop);
}

}  // namespace berth::linalg
