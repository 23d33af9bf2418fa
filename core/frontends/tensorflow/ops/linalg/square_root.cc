#include "core/frontends/tensorflow/ops/linalg/square_root.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <vector>

namespace berth::linalg {
namespace {

using Complex = std::complex<double>;
using Rows = std::vector<std::vector<Complex>>;

// Keeps u' t u equal to a given matrix while rotations make t upper triangular.
struct Schur {
  explicit Schur(const Matrix& a) : n(a.rows()), t(n), u(n, std::vector<Complex>(n)) {
    for (int64_t i = 0; i < n; ++i) {
      t[i].assign(a.row(i).begin(), a.row(i).end());
      u[i][i] = 1;
    }
  }

  // Applies to rows and columns i and i + 1 the rotation that takes (x, y) to (r, 0).
  void Rotate(int64_t i, Complex x, Complex y) {
    if (y == 0.0) return;
    const double length = std::hypot(std::abs(x), std::abs(y));
    const Complex c = x / length;
    const Complex s = y / length;
    const auto turn = [](Complex& p, Complex& q, Complex cosine, Complex sine) {
      const Complex first = std::conj(cosine) * p + std::conj(sine) * q;
      q = cosine * q - sine * p;
      p = first;
    };
    for (int64_t j = 0; j < n; ++j) {
      turn(t[i][j], t[i + 1][j], c, s);
      turn(u[i][j], u[i + 1][j], c, s);
    }
    for (std::vector<Complex>& row : t) turn(row[i], row[i + 1], std::conj(c), std::conj(s));
  }

  // Clears t[i + 1][column] against the element above it.
  void Eliminate(int64_t i, int64_t column) {
    Rotate(i, t[i][column], t[i + 1][column]);
    t[i + 1][column] = 0;
  }

  // The eigenvalue of the 2 by 2 block that ends at `last` which is nearer to its last element.
  Complex Shift(int64_t last) const {
    const Complex half = (t[last - 1][last - 1] - t[last][last]) / 2.0;
    const Complex root = std::sqrt(half * half + t[last - 1][last] * t[last][last - 1]);
    return t[last][last] +
           (std::abs(half - root) < std::abs(half + root) ? half - root : half + root);
  }

  // The shifted QR iteration. False if it stops or does not converge.
  bool Triangulate(double negligible, const Stop& stop) {
    for (int64_t column = 0; column + 2 < n; ++column) {
      if (stop()) return false;
      for (int64_t i = n - 2; i > column; --i) Eliminate(i, column);
    }
    constexpr int kMaxSweeps = 100;
    int sweeps = 0;
    for (int64_t last = n - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && std::abs(t[first][first - 1]) > negligible) --first;
      if (first > 0) t[first][first - 1] = 0;
      if (first == last) {
        --last;
        sweeps = 0;
        continue;
      }
      if (++sweeps > kMaxSweeps || stop()) return false;
      // Now and then another shift, as the usual one can go round in a circle.
      const Complex shift = Shift(last) + (sweeps % 10 == 0 ? std::abs(t[last][last - 1]) : 0);
      Rotate(first, t[first][first] - shift, t[first + 1][first]);
      for (int64_t i = first + 1; i < last; ++i) Eliminate(i, i - 1);
    }
    return true;
  }

  int64_t n;
  Rows t;
  Rows u;
};

void AddMultiple(Complex factor, const std::vector<Complex>& x, std::vector<Complex>& sum,
                 int64_t first = 0) {
  for (int64_t j = first; j < std::ssize(x); ++j) sum[j] += factor * x[j];
}

// Replaces an upper triangle by its root. Eigenvalues up to `negligible` count as zero.
void TakeRoot(Rows& t, double negligible, const Stop& stop) {
  const int64_t n = std::ssize(t);
  for (int64_t i = n - 1; i >= 0 && !stop(); --i) {
    t[i][i] = std::abs(t[i][i]) <= negligible ? 0 : std::sqrt(t[i][i]);
    for (int64_t j = i + 1; j < n; ++j) {
      const Complex divisor = t[i][i] + t[j][j];
      t[i][j] = divisor == 0.0 && std::abs(t[i][j]) <= negligible ? 0 : t[i][j] / divisor;
      AddMultiple(-t[i][j], t[j], t[i], j + 1);
    }
  }
}

}  // namespace

Matrix SquareRoot(const Matrix& a, const Stop& stop) {
  const int64_t n = a.rows();
  const double norm = std::sqrt(Dot(a.elements(), a.elements()));
  const double negligible = std::numeric_limits<double>::epsilon() * norm;
  const auto undefined = [n] { return Matrix(n, n, std::numeric_limits<double>::quiet_NaN()); };
  Schur schur(a);
  if (!std::isfinite(norm) || !schur.Triangulate(negligible, stop)) return undefined();
  TakeRoot(schur.t, negligible * static_cast<double>(n), stop);
  Rows right(n, std::vector<Complex>(n));
  for (int64_t i = 0; i < n && !stop(); ++i) {
    for (int64_t k = i; k < n; ++k) AddMultiple(schur.t[i][k], schur.u[k], right[i]);
  }
  // Rounding errors in the matrix become errors of their square root's size.
  const double tolerance = 1e-6 * std::sqrt(norm);
  Matrix root(n, n);
  for (int64_t i = 0; i < n && !stop(); ++i) {
    std::vector<Complex> row(n);
    for (int64_t k = 0; k < n; ++k) AddMultiple(std::conj(schur.u[k][i]), right[k], row);
    for (int64_t j = 0; j < n; ++j) {
      if (!std::isfinite(row[j].real()) || std::abs(row[j].imag()) > tolerance) return undefined();
      root(i, j) = row[j].real();
    }
  }
  return root;
}

}  // namespace berth::linalg
