#include "core/frontends/tensorflow/ops/linalg/tridiagonal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace berth::linalg {

std::optional<Matrix> SolveTridiagonal(const Matrix& bands, Matrix b) {
  using Band = std::array<double, 3>;  // A row from the column that is being eliminated on.
  const int64_t n = b.rows();
  if (n == 0) return b;
  std::vector<Band> upper(n);
  upper[0] = {bands(1, 0), bands(0, 0), 0};
  for (int64_t i = 0; i + 1 < n; ++i) {
    Band next = {bands(2, i + 1), bands(1, i + 1), i + 2 < n ? bands(0, i + 1) : 0};
    if (std::abs(next[0]) > std::abs(upper[i][0])) {
      std::swap(next, upper[i]);
      std::ranges::swap_ranges(b.row(i), b.row(i + 1));
    }
    if (upper[i][0] == 0) return std::nullopt;
    const double factor = next[0] / upper[i][0];
    upper[i + 1] = {next[1] - factor * upper[i][1], next[2] - factor * upper[i][2], 0};
    AddMultiple(-factor, b.row(i), b.row(i + 1));
  }
  if (upper[n - 1][0] == 0) return std::nullopt;
  for (int64_t i = n - 1; i >= 0; --i) {
    for (int64_t k = 1; k < 3 && i + k < n; ++k) AddMultiple(-upper[i][k], b.row(i + k), b.row(i));
    Scale(1 / upper[i][0], b.row(i));
  }
  return b;
}

}  // namespace berth::linalg
