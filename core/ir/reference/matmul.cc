#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"

namespace berth::reference {
namespace {

// One matrix of a batch.
template <typename T>
class Matrix {
 public:
  Matrix(const Layout& layout, void* address, int64_t batch)
      : data_(static_cast<T*>(address)),
        row_stride_(layout.strides[layout.rank() - 2]),
        column_stride_(layout.strides.back()) {
    for (int axis = layout.rank() - 3; axis >= 0; --axis) {
      data_ += batch % layout.shape[axis] * layout.strides[axis];
      batch /= layout.shape[axis];
    }
  }

  T& at(int64_t row, int64_t column) const {
    return data_[row * row_stride_ + column * column_stride_];
  }
  double value(int64_t row, int64_t column) const { return scalar::Cast<double>(at(row, column)); }

 private:
  T* data_;
  int64_t row_stride_;
  int64_t column_stride_;
};

}  // namespace

void Run(const MatMul& matmul, const KernelSpec& spec, void* const* operands) {
  const Layout& output = spec.outputs[0];
  const int64_t rows = output.shape[output.rank() - 2];
  const int64_t columns = output.shape.back();
  const int64_t depth = spec.inputs[0].shape.back();
  DispatchFloatType(output.dtype, [&]<typename T>(T) {
    for (int64_t batch = 0; batch < output.elements() / (rows * columns); ++batch) {
      const Matrix<T> a(spec.inputs[0], operands[0], batch);
      const Matrix<T> b(spec.inputs[1], operands[1], batch);
      const Matrix<T> c(output, operands[spec.inputs.size()], batch);
      for (int64_t i = 0; i < rows; ++i) {
        for (int64_t j = 0; j < columns; ++j) {
          double sum = matmul.accumulate ? c.value(i, j) : 0;
          for (int64_t k = 0; k < depth; ++k) sum += a.value(i, k) * b.value(k, j);
          if (matmul.epilogue != MatMul::Epilogue::kNone) {
            sum += scalar::Cast<double>(static_cast<const T*>(operands[2])[j]);
          }
          if (matmul.epilogue == MatMul::Epilogue::kBiasRelu && sum < 0) sum = 0;
          c.at(i, j) = scalar::Cast<T>(sum);
        }
      }
    }
  });
}

}  // namespace berth::reference
