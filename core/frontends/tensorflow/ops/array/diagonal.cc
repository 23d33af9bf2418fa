// Ops that read, write and mask the diagonals of matrices.

#include <algorithm>
#include <string>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The diagonals `low` to `high` of a matrix, where diagonal d holds the cells (i, i + d). They are
// packed as the rows of another matrix, the highest first, and short ones are padded on one side.
struct Band {
  int64_t low = 0;
  int64_t high = 0;
  bool pad_upper_before = false;
  bool pad_lower_before = false;
  int64_t rows = 0;
  int64_t columns = 0;

  int64_t count() const { return high - low + 1; }
  bool IsMain() const { return low == 0 && high == 0; }
  int64_t longest() const {
    return std::min(rows + std::min<int64_t>(high, 0), columns - std::max<int64_t>(low, 0));
  }

  // The last sizes of the packed form.
  Shape Packed() const { return count() == 1 ? Shape{longest()} : Shape{count(), longest()}; }

  Value Length(const Value& d) const { return Min(rows + Min(d, 0), columns - Max(d, 0)); }

  // How much padding comes before diagonal `d`.
  Value Lead(const Value& d) const {
    const Value spare = longest() - Length(d);
    return Select(d >= 0, spare * int{pad_upper_before}, spare * int{pad_lower_before});
  }

  absl::Status Fit(int64_t matrix_rows, int64_t matrix_columns) {
    rows = matrix_rows;
    columns = matrix_columns;
    return ValidateShape({rows, columns});
  }

  absl::Status FitInside(const Value& matrices) {
    BERTH_RETURN_IF_ERROR(Fit(matrices.dim(-2), matrices.dim(-1)));
    for (const int64_t d : {low, high}) {
      BERTH_REQUIRE(d == 0 || (d > -rows && d < columns), "diagonal ", d,
                    " is out of bound: it must be between ", -rows, " and ", columns);
    }
    return absl::OkStatus();
  }
};

// The first version of each op knows only the main diagonal, and has no input `i`.
absl::StatusOr<Band> BandInput(OpContext& op, int i) {
  if (i >= op.input_count()) return Band{};
  BERTH_ASSIGN_OR_RETURN(const Dims k, op.KnownIntegers(i));
  BERTH_REQUIRE((k.size() == 1 || k.size() == 2) && k.front() <= k.back() &&
                    k.front() >= -kMaxElements && k.back() <= kMaxElements,
                "k must be one diagonal, or a lower and an upper one, but is ", ShapeString(k));
  const std::string align =
      op.String("align", op.op().ends_with("V3") ? "RIGHT_LEFT" : "LEFT_LEFT");
  return Band{k.front(), k.back(), align.starts_with("RIGHT"), align.ends_with("RIGHT")};
}

absl::StatusOr<Value> MatricesInput(OpContext& op) {
  Value x = op.input(0);
  BERTH_REQUIRE(x.rank() >= 2,
                "input must be at least 2-dim, received shape: ", ShapeString(x.shape()));
  return x;
}

// For each cell of a matrix, the diagonal that it lies on.
Value DiagonalNumbers(Builder& builder, int64_t rows, int64_t columns) {
  return Iota(builder, DType::kInt64, {1, columns}, 1) - Iota(builder, DType::kInt64, {rows, 1}, 0);
}

// Matrices with the `packed` diagonals in their band, and `outside` elsewhere.
Value Unpack(const Band& band, const Value& packed, const Value& outside) {
  const int64_t batch_axes = packed.rank() - std::ssize(band.Packed());
  const Value d = DiagonalNumbers(packed.builder(), band.rows, band.columns);
  if (band.IsMain() && band.rows == band.columns) {
    return Select(Equal(d, 0), ExpandDims(packed, batch_axes), outside);
  }
  const Value column = Iota(packed.builder(), DType::kInt64, {band.columns});
  const Value position = (band.high - d) * band.longest() + band.Lead(d) + column - Max(d, 0);
  const Value flat = Reshape(
      packed, JoinShapes({SizesBefore(packed.shape(), batch_axes), {NumElements(band.Packed())}}));
  return Select((d >= band.low) & (d <= band.high), Take(flat, position, batch_axes), outside);
}

// The rows and columns of MatrixDiag's result, where -1 means "as few as will do".
absl::Status FitToDiagonals(OpContext& op, int64_t length, Band& band) {
  int64_t rows = -1;
  int64_t columns = -1;
  if (op.input_count() > 1) {
    BERTH_ASSIGN_OR_RETURN(rows, op.KnownInteger(2));
    BERTH_ASSIGN_OR_RETURN(columns, op.KnownInteger(3));
  }
  const int64_t least_rows = length - std::min<int64_t>(band.high, 0);
  const int64_t least_columns = length + std::max<int64_t>(band.low, 0);
  if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
  return band.Fit(rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns);
}

absl::Status LowerMatrixDiag(OpContext& op) {
  const Value packed = op.input(0);
  BERTH_REQUIRE(packed.rank() > 0, "input must be at least 1-dim, but is ", packed.Describe());
  BERTH_ASSIGN_OR_RETURN(Band band, BandInput(op, 1));
  BERTH_RETURN_IF_ERROR(FitToDiagonals(op, packed.dim(-1), band));
  const int64_t batch_axes = packed.rank() - std::ssize(band.Packed());
  BERTH_REQUIRE(batch_axes >= 0 && SizesFrom(packed.shape(), batch_axes) == band.Packed(),
                "the diagonals of a ", band.rows, " by ", band.columns,
                " matrix must end in the sizes ", ShapeString(band.Packed()), ", but are ",
                packed.Describe());
  Value fill = op.builder().Zeros(packed.dtype(), {});
  if (op.input_count() > 1) {
    fill = ElementInput(op, 4);
  }
  return op.Return(Unpack(band, packed, fill));
}

absl::Status LowerMatrixSetDiag(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value x, MatricesInput(op));
  BERTH_ASSIGN_OR_RETURN(Band band, BandInput(op, 2));
  BERTH_RETURN_IF_ERROR(band.FitInside(x));
  const Value packed = op.input(1);
  const Shape expected = JoinShapes({SizesBefore(x.shape(), x.rank() - 2), band.Packed()});
  BERTH_REQUIRE(packed.is_tensor() && packed.shape() == expected, "the diagonals of ", x.Describe(),
                " must have shape ", ShapeString(expected), ", but are ", packed.Describe());
  return op.Return(Unpack(band, packed, x));
}

absl::Status LowerMatrixDiagPart(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value x, MatricesInput(op));
  BERTH_ASSIGN_OR_RETURN(Band band, BandInput(op, 1));
  BERTH_RETURN_IF_ERROR(band.FitInside(x));
  const int batch_axes = x.rank() - 2;
  if (band.count() == 1) {
    const Value rows = Narrow(x, batch_axes, std::max<int64_t>(-band.low, 0), band.longest());
    return op.Return(
        Diagonal(Narrow(rows, batch_axes + 1, std::max<int64_t>(band.low, 0), band.longest())));
  }
  const Value fill = ElementInput(op, 2);
  const Value d = band.high - Iota(op.builder(), DType::kInt64, {band.count(), 1}, 0);
  const Value along = Iota(op.builder(), DType::kInt64, {band.longest()}) - band.Lead(d);
  const Value position = (along - Min(d, 0)) * band.columns + along + Max(d, 0);
  const Value flat =
      Reshape(x, JoinShapes({SizesBefore(x.shape(), batch_axes), {band.rows * band.columns}}));
  return op.Return(
      Select((along >= 0) & (along < band.Length(d)), Take(flat, position, batch_axes), fill));
}

// A negative count keeps all the diagonals on its side.
absl::Status LowerMatrixBandPart(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value x, MatricesInput(op));
  const Value d = DiagonalNumbers(op.builder(), x.dim(-2), x.dim(-1));
  Value lower = ElementInput(op, 1);
  Value upper = ElementInput(op, 2);
  lower = Cast(lower, DType::kInt64);
  upper = Cast(upper, DType::kInt64);
  const Value kept = ((lower < 0) | (-d <= lower)) & ((upper < 0) | (d <= upper));
  return op.Return(Select(kept, x, op.builder().Zeros(x.dtype(), {})));
}

absl::Status LowerDiag(OpContext& op) {
  const Value x = op.input(0);
  BERTH_REQUIRE(x.rank() > 0, "Input must be at least rank 1, got 0");
  Band band;
  BERTH_RETURN_IF_ERROR(band.Fit(x.elements(), x.elements()));
  const Value matrix = Unpack(band, Flatten(x), op.builder().Zeros(x.dtype(), {}));
  return op.Return(Reshape(matrix, JoinShapes({x.shape(), x.shape()})));
}

absl::Status LowerDiagPart(OpContext& op) {
  const Value x = op.input(0);
  const Shape half = SizesBefore(x.shape(), x.rank() / 2);
  BERTH_REQUIRE(x.rank() > 0 && x.shape() == JoinShapes({half, half}), "Invalid shape ",
                ShapeString(x.shape()), ": its two halves must be equal");
  return op.Return(Reshape(Diagonal(Reshape(x, {NumElements(half), NumElements(half)})), half));
}

}  // namespace

void AddDiagonalOps(OpTable& ops) {
  ops.Add("Diag", 1, LowerDiag);
  ops.Add("DiagPart", 1, LowerDiagPart);
  ops.Add("MatrixDiag", 1, LowerMatrixDiag);
  ops.Add("MatrixDiagPart", 1, LowerMatrixDiagPart);
  ops.Add("MatrixSetDiag", 2, LowerMatrixSetDiag);
  for (const std::string version : {"V2", "V3"}) {
    ops.Add("MatrixDiag" + version, 5, LowerMatrixDiag);
    ops.Add("MatrixDiagPart" + version, 3, LowerMatrixDiagPart);
    ops.Add("MatrixSetDiag" + version, 3, LowerMatrixSetDiag);
  }
  ops.Add("MatrixBandPart", 3, LowerMatrixBandPart);
}

}  // namespace berth
