#include "core/frontends/tensorflow/ops/linalg/linalg_ops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/linalg/per_matrix.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace linalg {
namespace {

absl::Status ReturnPerMatrix(OpContext& op, std::vector<Value> inputs,
                             const std::vector<Shape>& results, const MatrixFunction& function) {
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> outputs,
                         PerMatrix(op, std::move(inputs), results, function));
  return op.Return(std::move(outputs));
}

// Input 0, or its adjoint if the node asks for that.
absl::StatusOr<Value> SquareInput(OpContext& op) {
  const Value a = op.input(0);
  BERTH_REQUIRE(a.rank() >= 2 && a.dim(-1) == a.dim(-2), "Input matrix must be square, but is ",
                a.Describe());
  return op.Bool("adjoint", false) ? Conjugate(TransposeMatrices(a)) : a;
}

absl::StatusOr<Value> RightHandSide(OpContext& op, const Value& a) {
  Value b = op.input(1);
  BERTH_REQUIRE(a.dim(-2) == b.dim(-2), "Input matrix and right-hand side must have the same ",
                "number of rows, but are ", a.Describe(), " and ", b.Describe());
  return b;
}

absl::Status CholeskyOp(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const auto each = []<typename S>(Matrices<S> in) -> Results<S> {
    return Direct<S>::Cholesky(in[0]);
  };
  return ReturnPerMatrix(op, {a}, {{a.dim(-1), a.dim(-1)}}, each);
}

// The symmetric part of inverse(l') P inverse(l), where P is the lower triangle of l' dl, with its
// diagonal halved.
absl::Status CholeskyGradient(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value l, SquareInput(op));
  const Value dl = FloatInput(op, 1);
  BERTH_REQUIRE(l.shape() == dl.shape(), "the gradient is ", dl.Describe(), ", unlike ",
                l.Describe());
  const Shape square = {l.dim(-1), l.dim(-1)};
  const Value row = Iota(op.builder(), DType::kInt64, square, 0);
  const Value column = Iota(op.builder(), DType::kInt64, square, 1);
  const Value upper = TransposeMatrices(Select(row >= column, l, 0));
  const Value product = MatrixProduct(upper, dl);
  const Value p = Select(row > column, product, Select(Equal(row, column), product / 2, 0));
  const auto solve_twice = []<typename S>(Matrices<S> in) -> Results<S> {
    const Matrix<S> once = Direct<S>::SolveTriangular(in[0], /*lower=*/false, std::move(in[1]));
    return Matrices<S>{Direct<S>::SolveTriangular(in[0], /*lower=*/false, once.transpose())};
  };
  BERTH_ASSIGN_OR_RETURN(const auto solved, PerMatrix(op, {upper, p}, {square}, solve_twice));
  return op.Return((solved[0] + TransposeMatrices(solved[0])) / 2);
}

absl::Status TriangularSolve(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  BERTH_ASSIGN_OR_RETURN(const Value b, RightHandSide(op, a));
  const bool lower = op.Bool("lower", true) != op.Bool("adjoint", false);
  const auto each = [lower]<typename S>(Matrices<S> in) -> Results<S> {
    return Matrices<S>{Direct<S>::SolveTriangular(in[0], lower, std::move(in[1]))};
  };
  return ReturnPerMatrix(op, {a, b}, {{b.dim(-2), b.dim(-1)}}, each);
}

absl::Status Solve(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  BERTH_ASSIGN_OR_RETURN(const Value b, RightHandSide(op, a));
  const auto each = []<typename S>(Matrices<S> in) -> Results<S> {
    return Direct<S>::SolveByLu(in[0], in[1]);
  };
  return ReturnPerMatrix(op, {a, b}, {{b.dim(-2), b.dim(-1)}}, each);
}

absl::Status Inverse(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const int64_t n = a.dim(-1);
  const auto each = [n]<typename S>(Matrices<S> in) -> Results<S> {
    Results<S> inverse = Direct<S>::SolveByLu(in[0], Matrix<S>::Identity(n, n));
    return inverse.ok() ? std::move(inverse) : InvalidArgument("Input is not invertible.");
  };
  return ReturnPerMatrix(op, {a}, {{n, n}}, each);
}

absl::Status Determinant(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const auto each = []<typename S>(Matrices<S> in) -> Results<S> {
    const auto [sign, logarithm] = Direct<S>::SignedLogDeterminant(in[0]);
    return Matrices<S>{Matrix<S>::Constant(1, 1, sign * static_cast<S>(std::exp(logarithm)))};
  };
  return ReturnPerMatrix(op, {a}, {Shape{}}, each);
}

absl::Status LogDeterminant(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const auto each = []<typename S>(Matrices<S> in) -> Results<S> {
    const auto [sign, logarithm] = Direct<S>::SignedLogDeterminant(in[0]);
    return Matrices<S>{Matrix<S>::Constant(1, 1, sign),
                       Matrix<S>::Constant(1, 1, static_cast<S>(logarithm))};
  };
  return ReturnPerMatrix(op, {a}, {Shape{}, Shape{}}, each);
}

absl::Status LuOp(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const int64_t n = a.dim(-1);
  const auto factor = []<typename S>(Matrices<S> in) -> Results<S> {
    return Direct<S>::FactorLu(in[0]);
  };
  BERTH_ASSIGN_OR_RETURN(const auto out, PerMatrix(op, {Widen(a)}, {{n, n}, {n}}, factor));
  return op.Return(
      {Cast(out[0], a.dtype()), Cast(out[1], op.TypeAttribute("output_idx_type", DType::kInt32))});
}

absl::Status SolveLeastSquares(OpContext& op) {
  const Value a = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Value b, RightHandSide(op, a));
  const bool regularized = op.Bool("fast", true);
  const double epsilon = PartType(a.dtype()) == DType::kFloat64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  const double precision = regularized ? 0 : epsilon * std::min(a.dim(-2), a.dim(-1));
  const auto each = [=]<typename S>(Matrices<S> in) -> Results<S> {
    return Matrices<S>{Spectral<S>::LeastSquares(
        in[0], in[1], regularized ? std::real(in[2](0, 0)) : 0, precision)};
  };
  return ReturnPerMatrix(op, {a, b, Reshape(op.input(2), {1, 1})}, {{a.dim(-1), b.dim(-1)}}, each);
}

absl::Status QrOp(OpContext& op) {
  const Value a = op.input(0);
  const bool full = op.Bool("full_matrices", false);
  const int64_t count = full ? a.dim(-2) : std::min(a.dim(-2), a.dim(-1));
  const auto each = [full]<typename S>(Matrices<S> in) -> Results<S> {
    return Direct<S>::FactorQr(in[0], full ? Vectors::kFull : Vectors::kThin);
  };
  return ReturnPerMatrix(op, {a}, {{a.dim(-2), count}, {count, a.dim(-1)}}, each);
}

absl::Status Svd(OpContext& op) {
  const Value a = op.input(0);
  const int64_t count = std::min(a.dim(-2), a.dim(-1));
  Vectors vectors = op.Bool("full_matrices", false) ? Vectors::kFull : Vectors::kThin;
  if (!op.Bool("compute_uv", true) || (!op.IsUsed(1) && !op.IsUsed(2))) vectors = Vectors::kNone;
  const auto basis = [&](int64_t size) {
    if (vectors == Vectors::kNone) return Shape{0};
    return Shape{size, vectors == Vectors::kFull ? size : count};
  };
  const auto each = [vectors]<typename S>(Matrices<S> in) -> Results<S> {
    return Spectral<S>::SingularValues(in[0], vectors);
  };
  return ReturnPerMatrix(op, {a}, {{count}, basis(a.dim(-2)), basis(a.dim(-1))}, each);
}

absl::Status SelfAdjointEig(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  const int64_t n = a.dim(-1);
  const bool wanted = op.Bool("compute_v", true) && op.IsUsed(1);
  const auto each = [wanted]<typename S>(Matrices<S> in) -> Results<S> {
    return Spectral<S>::SymmetricEigenvalues(in[0], wanted ? Vectors::kThin : Vectors::kNone);
  };
  return ReturnPerMatrix(op, {a}, {{n}, wanted ? Shape{n, n} : Shape{0}}, each);
}

absl::Status GeneralEig(OpContext& op) {
  constexpr int64_t kMaxSize = 4096;
  const Value a = op.input(0);
  const int64_t n = a.dim(-1);
  BERTH_REQUIRE(a.rank() >= 2 && a.dim(-2) == n && n <= kMaxSize,
                "Input matrices must be squares of at most ", kMaxSize, " rows, got ",
                a.Describe());
  BERTH_RETURN_IF_ERROR(RequireFloat(RealPart(a), "the input"));
  const DType dtype = op.TypeAttribute("Tout");
  BERTH_REQUIRE(IsComplex(dtype), "eigenvalues cannot be of type ", dtype);
  const auto each = [](Matrices<Complex> in) { return Eigenvalues(in[0]); };
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> results,
                         PerMatrix(op, {Cast(a, dtype)}, {{n}, {n, n}}, each));
  if (!op.Bool("compute_v", true)) results[1] = op.builder().Zeros(dtype, {0});
  return op.Return(std::move(results));
}

// The square root and the logarithm.
absl::Status FunctionOfMatrix(OpContext& op) {
  constexpr int64_t kMaxSize = 4096;  // It takes ten times the memory of its input.
  BERTH_ASSIGN_OR_RETURN(const Value a, SquareInput(op));
  if (a.dim(-1) > kMaxSize) {
    return ResourceExhausted(a.Describe(), " is over the limit of ", kMaxSize, " rows");
  }
  const bool is_root = op.op() == "MatrixSquareRoot";
  BERTH_REQUIRE(is_root || IsComplex(a.dtype()), "the input must be complex, not ", a.Describe());
  const auto each = [is_root,
                     is_real = !IsComplex(a.dtype())](Matrices<Complex> in) -> Results<Complex> {
    return Matrices<Complex>{is_root ? SquareRoot(in[0], is_real) : Logarithm(in[0])};
  };
  return ReturnPerMatrix(op, {a}, {{a.dim(-1), a.dim(-1)}}, each);
}

absl::Status TridiagonalSolve(OpContext& op) {
  const Value bands = op.input(0);
  const Value b = op.input(1);
  if (op.Bool("perturb_singular", false)) return Unimplemented("perturb_singular is not supported");
  BERTH_REQUIRE(bands.dim(-2) == 3 && bands.dim(-1) == b.dim(-2), "Expected 3 diagonals with an ",
                "element for each row of ", b.Describe(), ", but got ", bands.Describe());
  const auto each = []<typename S>(Matrices<S> in) -> Results<S> {
    return Direct<S>::SolveTridiagonal(in[0], std::move(in[1]));
  };
  return ReturnPerMatrix(op, {bands, b}, {{b.dim(-2), b.dim(-1)}}, each);
}

// The superdiagonal, diagonal and subdiagonal are [..., 1, m] each, and the matrices [..., m, n].
absl::Status TridiagonalMatMul(OpContext& op) {
  const Value x = op.input(3);
  BERTH_RETURN_IF_ERROR(RequireFloat(RealPart(x), "rhs"));
  BERTH_RETURN_IF_ERROR(RequireMinimumRank(x, 2, "rhs"));
  const int axis = x.rank() - 2;
  const int64_t m = x.dim(axis);
  Shape shape = x.shape();
  shape[axis] = 1;
  shape[axis + 1] = m;
  for (const Value& diagonal : op.inputs(0, 3)) {
    BERTH_REQUIRE(diagonal.shape() == shape, "each diagonal must be ", ShapeString(shape),
                  " to match rhs, which is ", x.Describe(), ", but one is ", diagonal.Describe());
  }
  const auto column = [&](int input) { return TransposeMatrices(op.input(input)); };
  const Value middle = column(1) * x;
  if (m < 2) return op.Return(middle);

  const auto head = [&](const Value& rows) { return Narrow(rows, axis, 0, m - 1); };
  const auto tail = [&](const Value& rows) { return Narrow(rows, axis, 1, m - 1); };
  const Value zeros = op.builder().Zeros(x.dtype(), Narrow(x, axis, 0, 1).shape());
  const Value above = Concat({head(column(0)) * tail(x), zeros}, axis);
  const Value below = Concat({zeros, tail(column(2)) * head(x)}, axis);
  return op.Return(middle + above + below);
}

}  // namespace
}  // namespace linalg

void AddLinalgOps(OpTable& ops) {
  ops.Add("Cholesky", 1, linalg::CholeskyOp);
  ops.Add("CholeskyGrad", 2, linalg::CholeskyGradient);
  ops.Add("LogMatrixDeterminant", 1, linalg::LogDeterminant).Outputs("sign log_abs_determinant");
  ops.Add("Lu", 1, linalg::LuOp).Outputs("lu p");
  ops.Add("MatrixDeterminant", 1, linalg::Determinant);
  ops.Add("MatrixInverse", 1, linalg::Inverse);
  ops.Add("MatrixLogarithm", 1, linalg::FunctionOfMatrix);
  ops.Add("MatrixSolve", 2, linalg::Solve);
  ops.Add("MatrixSolveLs", 3, linalg::SolveLeastSquares);
  ops.Add("MatrixSquareRoot", 1, linalg::FunctionOfMatrix);
  ops.Add("MatrixTriangularSolve", 2, linalg::TriangularSolve);
  ops.Add("Qr", 1, linalg::QrOp).Outputs("q r");
  ops.Add("Eig", 1, linalg::GeneralEig).Outputs("e v");
  ops.Add("SelfAdjointEigV2", 1, linalg::SelfAdjointEig).Outputs("e v");
  ops.Add("Svd", 1, linalg::Svd).Outputs("s u v");
  ops.Add("TridiagonalMatMul", 4, linalg::TridiagonalMatMul);
  ops.Add("TridiagonalSolve", 2, linalg::TridiagonalSolve);
}

}  // namespace berth
