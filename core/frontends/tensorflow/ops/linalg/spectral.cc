#include <eigen3/Eigen/Eigenvalues>
#include <eigen3/Eigen/SVD>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {

Matrices SingularValues(const Matrix& a, Vectors vectors) {
  const Eigen::Index count = std::min(a.rows(), a.cols());
  const auto width = [&](Eigen::Index size) {
    return vectors == Vectors::kNone ? 0 : vectors == Vectors::kFull ? size : count;
  };
  if (count == 0) {
    return {Matrix(), Matrix::Identity(a.rows(), width(a.rows())),
            Matrix::Identity(a.cols(), width(a.cols()))};
  }
  const unsigned wanted = vectors == Vectors::kNone   ? 0
                          : vectors == Vectors::kFull ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                                      : Eigen::ComputeThinU | Eigen::ComputeThinV;
  // The form that is not deprecated takes a copy of all its code for each set of options.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const Eigen::BDCSVD<Matrix> svd(a, wanted);
#pragma GCC diagnostic pop
  if (svd.info() != Eigen::Success) {
    return {NotNumbers(count, 1), NotNumbers(a.rows(), width(a.rows())),
            NotNumbers(a.cols(), width(a.cols()))};
  }
  if (vectors == Vectors::kNone) return {svd.singularValues(), Matrix(), Matrix()};
  return {svd.singularValues(), svd.matrixU(), svd.matrixV()};
}

Matrices SymmetricEigenvalues(const Matrix& a, Vectors vectors) {
  const bool wanted = vectors != Vectors::kNone;
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(
      a, wanted ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (eigen.info() != Eigen::Success || !eigen.eigenvalues().allFinite()) {
    return {NotNumbers(a.rows(), 1), NotNumbers(wanted ? a.rows() : 0, a.rows())};
  }
  return {eigen.eigenvalues(), wanted ? eigen.eigenvectors() : Matrix()};
}

Matrix LeastSquares(const Matrix& a, const Matrix& b, double ridge, double precision) {
  const Matrices svd = SingularValues(a, Vectors::kThin);
  Matrix coordinates = svd[1].transpose() * b;
  for (Eigen::Index i = 0; i < coordinates.rows(); ++i) {
    const double value = svd[0](i);
    coordinates.row(i) *= value <= precision * svd[0](0) ? 0 : 1 / (value + ridge / value);
  }
  return svd[2] * coordinates;
}

}  // namespace berth::linalg
