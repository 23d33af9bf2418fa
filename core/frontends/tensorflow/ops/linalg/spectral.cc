#include <eigen3/Eigen/Eigenvalues>
#include <eigen3/Eigen/SVD>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {

template <typename S>
Matrices<S> Spectral<S>::SingularValues(const Matrix<S>& a, Vectors vectors) {
  const Eigen::Index count = std::min(a.rows(), a.cols());
  const auto width = [&](Eigen::Index size) {
    return vectors == Vectors::kNone ? 0 : vectors == Vectors::kFull ? size : count;
  };
  if (count == 0) {
    return {Matrix<S>(), Matrix<S>::Identity(a.rows(), width(a.rows())),
            Matrix<S>::Identity(a.cols(), width(a.cols()))};
  }
  const unsigned wanted = vectors == Vectors::kNone   ? 0
                          : vectors == Vectors::kFull ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                                      : Eigen::ComputeThinU | Eigen::ComputeThinV;
  // The form that is not deprecated takes a copy of all its code for each set of options.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const Eigen::BDCSVD<Matrix<S>> svd(a, wanted);
#pragma GCC diagnostic pop
  if (svd.info() != Eigen::Success) {
    return {NotNumbers<S>(count, 1), NotNumbers<S>(a.rows(), width(a.rows())),
            NotNumbers<S>(a.cols(), width(a.cols()))};
  }
  Matrix<S> values = svd.singularValues().template cast<S>();
  if (vectors == Vectors::kNone) return {std::move(values), Matrix<S>(), Matrix<S>()};
  return {std::move(values), svd.matrixU(), svd.matrixV()};
}

template <typename S>
Matrices<S> Spectral<S>::SymmetricEigenvalues(const Matrix<S>& a, Vectors vectors) {
  const bool wanted = vectors != Vectors::kNone;
  const Eigen::SelfAdjointEigenSolver<Matrix<S>> eigen(
      a, wanted ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (eigen.info() != Eigen::Success || !eigen.eigenvalues().allFinite()) {
    return {NotNumbers<S>(a.rows(), 1), NotNumbers<S>(wanted ? a.rows() : 0, a.rows())};
  }
  return {eigen.eigenvalues().template cast<S>(), wanted ? eigen.eigenvectors() : Matrix<S>()};
}

template <typename S>
Matrix<S> Spectral<S>::LeastSquares(const Matrix<S>& a, const Matrix<S>& b, double ridge,
                                    double precision) {
  const Matrices<S> svd = SingularValues(a, Vectors::kThin);
  Matrix<S> coordinates = svd[1].adjoint() * b;
  for (Eigen::Index i = 0; i < coordinates.rows(); ++i) {
    const double value = std::real(svd[0](i));
    const bool is_zero = value <= precision * std::real(svd[0](0));
    coordinates.row(i) *= static_cast<S>(is_zero ? 0 : 1 / (value + ridge / value));
  }
  return svd[2] * coordinates;
}

template struct Spectral<float>;
template struct Spectral<double>;
template struct Spectral<Complex>;

}  // namespace berth::linalg
