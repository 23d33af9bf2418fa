#include "core/frontends/tensorflow/ops/linalg/orthogonal.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace berth::linalg {
namespace {

// Householder's reflection of the coordinates from `first` on, which takes `x` to (image, 0, ...).
class Reflection {
 public:
  Reflection(absl::Span<const double> x, int64_t first)
      : normal_(x.begin(), x.end()), first_(first), image_(x[0]) {
    const double tail = Dot(x.subspan(1), x.subspan(1));
    if (tail <= std::numeric_limits<double>::min()) return;
    image_ = (x[0] >= 0 ? -1 : 1) * std::sqrt(x[0] * x[0] + tail);
    weight_ = (image_ - x[0]) / image_;
    Scale(1 / (x[0] - image_), absl::MakeSpan(normal_));
    normal_[0] = 1;
  }

  int64_t first() const { return first_; }
  double image() const { return image_; }

  void ApplyToRows(Matrix& a, int64_t first_row) const {
    for (int64_t i = first_row; i < a.rows(); ++i) {
      AddMultiple(-weight_ * Dot(normal_, a.row(i, first_)), normal_, a.row(i, first_));
    }
  }

  void ApplyToColumns(Matrix& a, int64_t first_column) const {
    std::vector<double> dots(a.columns() - first_column);
    for (int64_t i = first_; i < a.rows(); ++i) {
      AddMultiple(normal_[i - first_], a.row(i, first_column), absl::MakeSpan(dots));
    }
    for (int64_t i = first_; i < a.rows(); ++i) {
      AddMultiple(-weight_ * normal_[i - first_], dots, a.row(i, first_column));
    }
  }

 private:
  std::vector<double> normal_;
  int64_t first_;
  double image_;
  double weight_ = 0;
};

// The first `count` columns of the product of the reflections, as rows.
Matrix BasisOf(const std::vector<Reflection>& reflections, int64_t count, int64_t size,
               const Stop& stop) {
  Matrix basis = Matrix::Identity(count, size);
  for (auto it = reflections.rbegin(); it != reflections.rend() && !stop(); ++it) {
    it->ApplyToRows(basis, it->first());
  }
  return basis;
}

// Givens's rotation, which takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y)
      : length(std::hypot(x, y)),
        c(length == 0 ? 1 : x / length),
        s(length == 0 ? 0 : y / length) {}

  void Apply(double& x, double& y) const {
    const double rotated = c * x + s * y;
    y = c * y - s * x;
    x = rotated;
  }

  // An empty matrix stands for vectors that nobody wants.
  void Apply(Matrix& a, int64_t i, int64_t j) const {
    if (a.rows() == 0) return;
    const Rotation local = *this;
    const absl::Span<double> x = a.row(i);
    const absl::Span<double> y = a.row(j);
    for (size_t k = 0; k < x.size(); ++k) local.Apply(x[k], y[k]);
  }

  double length;
  double c;
  double s;
};

// left' B right, where B has `diagonal`, and `upper` above it. Golub and Kahan's method rotates
// `upper` away.
struct Bidiagonal {
  std::vector<double> diagonal;
  std::vector<double> upper;
  Matrix left;
  Matrix right;

  // Clears row k, whose diagonal element is negligible, against the rows up to `last`.
  void ClearRow(int64_t k, int64_t last) {
    double bulge = std::exchange(upper[k], 0);
    for (int64_t j = k + 1; j <= last; ++j) {
      const Rotation rotation(diagonal[j], std::exchange(bulge, 0));
      diagonal[j] = rotation.length;
      rotation.Apply(left, j, k);
      if (j < last) rotation.Apply(upper[j], bulge);
    }
  }

  // Wilkinson's: the eigenvalue of the last corner of B'B that is nearer to its last element.
  double Shift(int64_t first, int64_t last) const {
    const auto column = [&](int64_t k) {
      return diagonal[k] * diagonal[k] + (k > first ? upper[k - 1] * upper[k - 1] : 0);
    };
    const double off = diagonal[last - 1] * upper[last - 1];
    const double half = (column(last - 1) - column(last)) / 2;
    return column(last) - off * off / (half + std::copysign(std::hypot(half, off), half));
  }

  // One implicitly shifted QR step on the block [first, last].
  void Sweep(int64_t first, int64_t last) {
    double lead = diagonal[first] * diagonal[first] - Shift(first, last);
    double bulge = diagonal[first] * upper[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation columns(lead, std::exchange(bulge, 0));
      if (k > first) upper[k - 1] = columns.length;
      columns.Apply(diagonal[k], upper[k]);
      columns.Apply(bulge, diagonal[k + 1]);
      columns.Apply(right, k, k + 1);
      const Rotation rows(diagonal[k], std::exchange(bulge, 0));
      diagonal[k] = rows.length;
      rows.Apply(upper[k], diagonal[k + 1]);
      if (k + 1 < last) rows.Apply(bulge, upper[k + 1]);
      rows.Apply(left, k, k + 1);
      lead = upper[k];
    }
  }

  // Returns whether it converged.
  bool Diagonalize(const Stop& stop) {
    const double norm = std::sqrt(Dot(diagonal, diagonal) + Dot(upper, upper));
    const auto negligible = [&](double x) {
      return std::abs(x) <= norm * std::numeric_limits<double>::epsilon();
    };
    int64_t last = std::ssize(diagonal) - 1;
    for (int64_t steps = 100 * last; last > 0 && steps > 0 && !stop(); --steps) {
      int64_t first = last;
      while (first > 0 && !negligible(upper[first - 1])) --first;
      int64_t zero = first;
      while (zero < last && !negligible(diagonal[zero])) ++zero;
      if (first == last) {
        --last;
      } else if (zero < last) {
        ClearRow(zero, last);
      } else {
        Sweep(first, last);
      }
    }
    return last <= 0;
  }
};

// `columns` holds the columns of a matrix that is not wider than it is tall.
Bidiagonal Bidiagonalize(Matrix columns, Vectors vectors, const Stop& stop) {
  const int64_t n = columns.rows();
  const int64_t m = columns.columns();
  Bidiagonal result{std::vector<double>(n), std::vector<double>(n), {}, {}};
  std::vector<Reflection> left;
  std::vector<Reflection> right;
  for (int64_t k = 0; k < n && !stop(); ++k) {
    result.diagonal[k] = left.emplace_back(columns.row(k, k), k).image();
    left.back().ApplyToRows(columns, k + 1);
    if (k + 1 == n) break;
    std::vector<double> row;
    for (int64_t j = k + 1; j < n; ++j) row.push_back(columns(j, k));
    result.upper[k] = right.emplace_back(row, k + 1).image();
    right.back().ApplyToColumns(columns, k + 1);
  }
  if (vectors != Vectors::kNone) {
    result.left = BasisOf(left, vectors == Vectors::kFull ? m : n, m, stop);
    result.right = BasisOf(right, n, n, stop);
  }
  return result;
}

void SwapTerms(Spectrum& spectrum, int64_t i, int64_t j) {
  std::swap(spectrum.values[i], spectrum.values[j]);
  for (Matrix* vectors : {&spectrum.left, &spectrum.right}) {
    if (vectors->rows() > 0 && i != j) std::ranges::swap_ranges(vectors->row(i), vectors->row(j));
  }
}

Spectrum SingularValuesOfColumns(Matrix columns, Vectors vectors, const Stop& stop) {
  // Scaling keeps the squares in range.
  double scale = std::numeric_limits<double>::min();
  for (const double x : columns.elements()) scale = std::max(scale, std::abs(x));
  Scale(1 / scale, columns.elements());
  const bool finite = std::isfinite(Dot(columns.elements(), columns.elements()));
  Bidiagonal form = Bidiagonalize(std::move(columns), vectors, stop);
  const bool converged = finite && form.Diagonalize(stop);
  Spectrum result{std::move(form.diagonal), std::move(form.left), std::move(form.right)};
  std::vector<double>& values = result.values;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] < 0 && vectors != Vectors::kNone) Scale(-1, result.left.row(i));
    values[i] = std::abs(values[i]) * scale;
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    SwapTerms(result, i, std::max_element(values.begin() + i, values.end()) - values.begin());
  }
  if (converged) return result;
  for (const auto part :
       {absl::MakeSpan(values), result.left.elements(), result.right.elements()}) {
    Scale(std::numeric_limits<double>::quiet_NaN(), part);
  }
  return result;
}

}  // namespace

Qr FactorQr(const Matrix& a, Vectors vectors, const Stop& stop) {
  const int64_t steps = std::min(a.rows(), a.columns());
  const int64_t count = vectors == Vectors::kFull ? a.rows() : steps;
  Matrix columns = a.Transposed();
  Matrix r(count, a.columns());
  std::vector<Reflection> reflections;
  for (int64_t k = 0; k < steps && !stop(); ++k) {
    r(k, k) = reflections.emplace_back(columns.row(k, k), k).image();
    reflections.back().ApplyToRows(columns, k + 1);
    for (int64_t j = k + 1; j < a.columns(); ++j) r(k, j) = columns(j, k);
  }
  return {BasisOf(reflections, count, a.rows(), stop), std::move(r)};
}

Spectrum SingularValues(const Matrix& a, Vectors vectors, const Stop& stop) {
  if (a.rows() >= a.columns()) return SingularValuesOfColumns(a.Transposed(), vectors, stop);
  Spectrum result = SingularValuesOfColumns(a, vectors, stop);
  std::swap(result.left, result.right);
  return result;
}

// If s bounds the eigenvalues x, then s - a has the singular values s - x, with the same vectors.
Spectrum SymmetricEigenvalues(Matrix a, Vectors vectors, const Stop& stop) {
  const int64_t n = a.rows();
  double bound = 0;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = i + 1; j < n; ++j) a(i, j) = a(j, i);
    double sum = 0;
    for (const double x : a.row(i)) sum += std::abs(x);
    bound = std::max(bound, sum);
  }
  Scale(-1, a.elements());
  for (int64_t i = 0; i < n; ++i) a(i, i) += bound;
  Spectrum result = SingularValuesOfColumns(std::move(a), vectors, stop);
  for (double& value : result.values) value = bound - value;
  return result;
}

}  // namespace berth::linalg
