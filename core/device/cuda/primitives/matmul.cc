#include <algorithm>
#include <array>
#include <optional>

#include "core/device/cuda/primitives/products.h"

namespace berth::cuda {
namespace {

// Copying operands so that one call serves takes about as many launches as this many calls do. And
// a call of this many multiplies fills the card by itself.
constexpr int64_t kFewCalls = 3;
constexpr double kLongCallMultiplies = 1 << 30;

// Input `number`, widened to its ComputeType.
int32_t AddWidened(Expression& expression, uint64_t number, DType dtype) {
  const int32_t input = expression.Add({ScalarOp::kInput, dtype, {}, number});
  return expression.Add({ScalarOp::kCast, ComputeType(dtype), {input}});
}

// The sums over [batch..., m, n, k] of a times b.
KernelSpec SumOfProducts(const KernelSpec& spec, const Layout& sums) {
  Layout a = spec.inputs[0];
  Layout b = spec.inputs[1];
  a.shape.insert(a.shape.end() - 1, sums.shape.back());
  a.strides.insert(a.strides.end() - 1, 0);
  b.shape = a.shape;
  std::swap(b.strides[b.strides.size() - 2], b.strides.back());
  b.strides.insert(b.strides.end() - 2, 0);
  Expression product;
  const int32_t left = AddWidened(product, 0, a.dtype);
  const int32_t right = AddWidened(product, 1, b.dtype);
  product.results = {product.Add({ScalarOp::kMul, sums.dtype, {left, right}})};
  return {Reduce{product}, {a, b}, {sums}};
}

// From the sums and the output's old contents to its new ones.
KernelSpec StoreSums(const MatMul& matmul, const Layout& sums, const Layout& output) {
  Expression store = Expression::Identity(sums.dtype);
  int32_t value = 0;
  if (matmul.accumulate) {
    value = store.Add({ScalarOp::kAdd, sums.dtype, {value, AddWidened(store, 1, output.dtype)}});
  }
  store.results = {store.Add({ScalarOp::kCast, output.dtype, {value}})};
  return {Map{store}, {sums, output}, {output}};
}

// Takes any sizes and strides.
Prepared PrepareAsReduction(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  const Layout& output = spec.outputs[0];
  const Layout sums = Layout::Dense(ComputeType(output.dtype), output.shape);
  BERTH_ASSIGN_OR_RETURN(auto reduce, Prepare(context, SumOfProducts(spec, sums)));
  if (!matmul.accumulate && output == sums) return reduce;
  BERTH_ASSIGN_OR_RETURN(auto store, Prepare(context, StoreSums(matmul, sums, output)));
  WorkspacePlan plan;
  const auto sums_part = plan.Add(sums.elements() * SizeOf(sums.dtype));
  const auto rest = plan.Add(reduce->workspace_bytes());
  return MakeKernel(plan.bytes(), [=, reduce = std::move(reduce),
                                   store = std::move(store)](const LaunchArguments& launch) {
    void* const* operands = launch.operands;
    BERTH_RETURN_IF_ERROR(
        LaunchOn(*reduce, {operands[0], operands[1], sums_part.In(launch)}, rest.In(launch)));
    return LaunchOn(*store, {sums_part.In(launch), operands[2], operands[2]});
  });
}

// The plain product, and then its epilogue as a Map in place.
Prepared PrepareInTwoPasses(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  KernelSpec plain = spec;
  plain.primitive = MatMul{};
  plain.inputs.pop_back();
  BERTH_ASSIGN_OR_RETURN(auto multiply, Prepare(context, plain));
  BERTH_ASSIGN_OR_RETURN(auto map, Prepare(context, EpilogueOf(matmul.epilogue, spec.outputs[0])));
  const int64_t workspace_bytes = multiply->workspace_bytes();
  return MakeKernel(workspace_bytes, [multiply = std::move(multiply),
                                      map = std::move(map)](const LaunchArguments& launch) {
    void* const* operands = launch.operands;
    BERTH_RETURN_IF_ERROR(
        LaunchOn(*multiply, {operands[0], operands[1], operands[3]}, launch.workspace));
    return LaunchOn(*map, {operands[3], operands[2], operands[3]});
  });
}

// The same matrices, evenly spaced: as they are, if they are that already.
Layout Packed(const Layout& matrices) {
  Layout batch = matrices;
  batch.shape.resize(matrices.rank() - 2);
  batch.strides.resize(matrices.rank() - 2);
  CoalesceAxes({&batch, 1});
  if (batch.rank() == 0 || (batch.rank() == 1 && batch.strides[0] >= 0)) return matrices;
  Layout packed = Layout::Dense(matrices.dtype, matrices.shape);
  if (matrices.strides.back() != 1 && matrices.shape.back() > 1) {
    packed.strides.back() = packed.shape.rbegin()[1];
    packed.strides.rbegin()[1] = 1;
  }
  return packed;
}

// `spec` over packed operands, unless copies of what is broadcast would take far more memory.
std::optional<KernelSpec> WithPackedOperands(KernelSpec spec) {
  double stored = 0;
  double copied = 0;
  for (Layout* operand : {&spec.inputs[0], &spec.inputs[1], &spec.outputs[0]}) {
    double elements = 1;
    for (int axis = 0; axis < operand->rank(); ++axis) {
      if (operand->strides[axis] != 0) elements *= operand->shape[axis];
    }
    stored += elements;
    const Layout packed = Packed(*operand);
    if (packed != *operand) copied += packed.elements();
    *operand = packed;
  }
  return copied > 0 && copied <= 4 * stored ? std::optional(spec) : std::nullopt;
}

// Copies operands to and from the workspace, where one call multiplies all of them. That is for
// batch axes that cannot be joined, as those of the heads of attention.
Prepared PreparePacked(const Context& context, const KernelSpec& spec, const KernelSpec& packed) {
  struct Copy {
    size_t operand;
    WorkspacePlan::Part part;
    std::unique_ptr<Kernel> in = nullptr;
    std::unique_ptr<Kernel> out = nullptr;
  };
  const size_t output = spec.inputs.size();
  WorkspacePlan plan;
  std::vector<Copy> copies;
  for (const size_t i : {size_t{0}, size_t{1}, output}) {
    const Layout& own = i == output ? spec.outputs[0] : spec.inputs[i];
    const Layout& even = i == output ? packed.outputs[0] : packed.inputs[i];
    if (own == even) continue;
    Copy& copy = copies.emplace_back(i, plan.Add(even.elements() * SizeOf(even.dtype)));
    if (i != output || std::get<MatMul>(spec.primitive).accumulate) {
      BERTH_ASSIGN_OR_RETURN(copy.in, PrepareCopy(context, own, even));
    }
    if (i == output) {
      BERTH_ASSIGN_OR_RETURN(copy.out, PrepareCopy(context, even, own));
    }
  }
  BERTH_ASSIGN_OR_RETURN(auto multiply, Prepare(context, packed));
  const auto rest = plan.Add(multiply->workspace_bytes());
  return MakeKernel(plan.bytes(), [=, copies = std::move(copies),
                                   multiply = std::move(multiply)](const LaunchArguments& launch) {
    std::array<void*, 4> operands{};
    std::copy_n(launch.operands, output + 1, operands.begin());
    for (const auto& [i, part, in, out] : copies) {
      operands[i] = part.In(launch);
      if (in != nullptr) BERTH_RETURN_IF_ERROR(LaunchOn(*in, {launch.operands[i], operands[i]}));
    }
    BERTH_RETURN_IF_ERROR(multiply->Launch({operands.data(), rest.In(launch)}));
    if (copies.back().out == nullptr) return absl::OkStatus();
    return LaunchOn(*copies.back().out, {operands[output], launch.operands[output]});
  });
}

}  // namespace

KernelSpec EpilogueOf(MatMul::Epilogue epilogue, const Layout& sums) {
  Layout bias = {sums.dtype, sums.shape, Dims(sums.rank(), 0)};
  bias.strides.back() = 1;
  Expression finish = Expression::Identity(sums.dtype);
  int32_t value = finish.Add({ScalarOp::kInput, sums.dtype, {}, 1});
  value = finish.Add({ScalarOp::kAdd, sums.dtype, {0, value}});
  if (epilogue == MatMul::Epilogue::kBiasRelu) {
    const int32_t zero = finish.Add({ScalarOp::kConstant, sums.dtype});
    value = finish.Add({ScalarOp::kMax, sums.dtype, {value, zero}});
  }
  finish.results = {value};
  return {Map{finish}, {sums, bias}, {sums}};
}

Prepared Prepare(const Context& context, const MatMul& matmul, const KernelSpec& spec) {
  // NVIDIA does not promise that its ReLU keeps a NaN, and a test could show that for one kernel
  // only.
  if (matmul.epilogue == MatMul::Epilogue::kBiasRelu) {
    return PrepareInTwoPasses(context, matmul, spec);
  }
  const std::optional<int64_t> calls = CountLibraryCalls(spec);
  const double multiplies = 1.0 * spec.outputs[0].elements() * spec.inputs[0].shape.back();
  if (!calls || (*calls > kFewCalls && multiplies / *calls < kLongCallMultiplies)) {
    if (const auto packed = WithPackedOperands(spec)) return PreparePacked(context, spec, *packed);
  }
  const auto by_own_kernels = [&] {
    return matmul.epilogue == MatMul::Epilogue::kNone ? PrepareAsReduction(context, matmul, spec)
                                                      : PrepareInTwoPasses(context, matmul, spec);
  };
  return PrepareFromLibrary(
      context, spec,
      {.library = Facility::kCublasLt,
       .is_suited = calls.has_value(),
       .multiplies = multiplies,
       .prepare = [&](int alignment) { return PrepareLibraryCalls(context, spec, alignment); },
       .fall_back = by_own_kernels});
}

}  // namespace berth::cuda
