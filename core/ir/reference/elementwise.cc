// Map, Reduce, MapRows and Scan.

#include <cstddef>
#include <type_traits>

#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"
#include "core/ir/reference/scalar_program.h"
#include "core/ir/row_layouts.h"
#include "core/ir/row_stages.h"

namespace berth::reference {
namespace {

// The addresses of strided operands of one shape, at each position in row-major order.
class Cursor {
 public:
  explicit Cursor(const Shape& shape) : shape_(shape), position_(shape.size(), 0) {}

  void Follow(const Layout& layout, void* address) {
    layouts_.push_back(&layout);
    addresses_.push_back(address);
  }

  // Adds an address that does not move. REQUIRES: no later call of Follow.
  void Pin(void* address) { addresses_.push_back(address); }

  void* const* addresses() const { return addresses_.data(); }

  void Advance() {
    for (int axis = static_cast<int>(shape_.size()) - 1; axis >= 0; --axis) {
      if (++position_[axis] < shape_[axis]) return Move(axis, 1);
      position_[axis] = 0;
      if (shape_[axis] > 1) Move(axis, 1 - shape_[axis]);
    }
  }

 private:
  void Move(int axis, int64_t steps) {
    for (size_t i = 0; i < layouts_.size(); ++i) {
      const int64_t bytes = steps * layouts_[i]->strides[axis] * SizeOf(layouts_[i]->dtype);
      addresses_[i] = static_cast<std::byte*>(addresses_[i]) + bytes;
    }
  }

  const Shape& shape_;
  Dims position_;
  absl::InlinedVector<const Layout*, kMaxMapOperands> layouts_;
  absl::InlinedVector<void*, kMaxMapOperands> addresses_;
};

// The values of a Reduce's expression, in row-major order.
class ValueStream {
 public:
  ValueStream(const Expression& expression, const KernelSpec& spec, void* const* operands)
      : program_(expression, static_cast<int>(spec.inputs.size())), cursor_(spec.inputs[0].shape) {
    for (const Layout& layout : spec.inputs) cursor_.Follow(layout, *operands++);
    cursor_.Pin(&word_);
  }

  uint64_t Next() {
    program_.Run(cursor_.addresses(), index_++);
    cursor_.Advance();
    return word_;
  }

 private:
  ScalarProgram program_;
  Cursor cursor_;
  int64_t index_ = 0;
  uint64_t word_ = 0;
};

// float32 accumulates in float64, which keeps long sums exact enough to judge devices by.
template <typename T>
using Accumulator = std::conditional_t<std::is_same_v<T, float>, double, T>;

template <typename T, typename Formula>
T CombineValues(ValueStream& values, int64_t count) {
  Accumulator<T> total = FromWord<T>(values.Next());
  for (int64_t i = 1; i < count; ++i) {
    total = Formula::template Combine<Accumulator<T>>(total, FromWord<T>(values.Next()));
  }
  return static_cast<T>(total);
}

template <typename T, typename Formula>
int64_t FindBestValue(ValueStream& values, int64_t count) {
  T best = FromWord<T>(values.Next());
  int64_t best_position = 0;
  for (int64_t position = 1; position < count; ++position) {
    const T value = FromWord<T>(values.Next());
    if (Formula::Beats(value, best)) {
      best = value;
      best_position = position;
    }
  }
  return best_position;
}

template <typename T>
uint64_t ReduceValues(Combiner combiner, ValueStream& values, int64_t count) {
  if (combiner == Combiner::kArgMin) return FindBestValue<T, scalar::ArgMinCombiner>(values, count);
  if (combiner == Combiner::kArgMax) return FindBestValue<T, scalar::ArgMaxCombiner>(values, count);
  return DispatchCombiner(combiner, [&]<typename Formula>(Formula) {
    return ToWord(CombineValues<T, Formula>(values, count));
  });
}

template <typename T, typename Formula>
void ScanValues(const Shape& shape, const T* input, T* output) {
  const int64_t length = shape[1];
  const int64_t inner = shape[2];
  for (int64_t line = 0; line < shape[0] * inner; ++line) {
    const int64_t first = line / inner * length * inner + line % inner;
    Accumulator<T> total = output[first] = input[first];
    for (int64_t i = 1; i < length; ++i) {
      total = Formula::template Combine<Accumulator<T>>(total, input[first + i * inner]);
      output[first + i * inner] = static_cast<T>(total);
    }
  }
}

}  // namespace

void Run(const Map& map, const KernelSpec& spec, void* const* operands) {
  const ScalarProgram program(map.expression, static_cast<int>(spec.inputs.size()));
  const int64_t count = spec.outputs[0].elements();
  if (count == 1) return program.Run(operands);

  Cursor cursor(spec.outputs[0].shape);
  for (const Layout& layout : spec.inputs) cursor.Follow(layout, *operands++);
  for (const Layout& layout : spec.outputs) cursor.Follow(layout, *operands++);
  for (int64_t index = 0; index < count; ++index) {
    program.Run(cursor.addresses(), index);
    cursor.Advance();
  }
}

void Run(const Reduce& reduce, const KernelSpec& spec, void* const* operands) {
  const int64_t results = spec.outputs[0].elements();
  const int64_t count = spec.inputs[0].elements() / results;
  const int bytes = SizeOf(spec.outputs[0].dtype);
  auto* const output = static_cast<std::byte*>(operands[spec.inputs.size()]);
  const DType dtype = reduce.expression.terms[reduce.expression.results[0]].dtype;
  ValueStream values(reduce.expression, spec, operands);
  for (int64_t i = 0; i < results; ++i) {
    const uint64_t word = DispatchComputeType(
        dtype, [&]<typename T>(T) { return ReduceValues<T>(reduce.combiner, values, count); });
    StoreWord(word, output + i * bytes, bytes);
  }
}

void Run(const MapRows& rows, const KernelSpec& spec, void* const* operands) {
  const Shape& shape = spec.inputs[0].shape;
  const Shape kept(shape.begin(), shape.end() - rows.axes);
  const Layout total = Layout::Dense(DType::kFloat32, kept);
  std::vector<std::vector<float>> totals(rows.combiners.size());
  KernelSpec step = {.inputs = spec.inputs};
  std::vector<void*> addresses(operands, operands + spec.inputs.size());
  for (std::vector<float>& each : totals) {
    each.resize(total.elements());
    step.inputs.push_back(Spread(total, shape));
    addresses.push_back(each.data());
  }

  // Each step evaluates the whole formula, and uses only what depends on totals that are known.
  const RowStages stages(rows, spec.inputs);
  step.outputs = {total};
  for (int level = 0; level <= stages.last_pass(); ++level) {
    for (size_t i = 0; i < totals.size(); ++i) {
      const int32_t result = rows.expression.results[i];
      if (stages.level(result) != level) continue;
      addresses.push_back(totals[i].data());
      Run(Reduce{{rows.expression.terms, {result}}, rows.combiners[i], rows.axes}, step,
          addresses.data());
      addresses.pop_back();
    }
  }
  Map map = {rows.expression};
  map.expression.results.erase(map.expression.results.begin(),
                               map.expression.results.begin() + std::ssize(totals));
  step.outputs.clear();
  for (size_t i = 0; i < spec.outputs.size(); ++i) {
    step.outputs.push_back(Spread(spec.outputs[i], shape));
    addresses.push_back(operands[spec.inputs.size() + i]);
  }
  Run(map, step, addresses.data());
}

void Run(const Scan& scan, const KernelSpec& spec, void* const* operands) {
  DispatchComputeType(spec.inputs[0].dtype, [&]<typename T>(T) {
    DispatchCombiner(scan.combiner, [&]<typename Formula>(Formula) {
      ScanValues<T, Formula>(spec.inputs[0].shape, static_cast<const T*>(operands[0]),
                             static_cast<T*>(operands[1]));
    });
  });
}

}  // namespace berth::reference
