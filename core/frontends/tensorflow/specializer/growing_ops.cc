// An op is lowered for the shapes of the last iteration, and once more, only to be looked at, for
// those of the first. The difference is how its outputs grow. Its kind tells whether that is sound.

#include "core/frontends/tensorflow/specializer/growing_ops.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

enum class Kind : uint8_t {
  kNone,
  kElementwise,
  kFloatElementwise,  // On integers it can fail at a value.
  kView,              // Of its only tensor.
  kAlongOtherAxes,    // Sound if each growing axis of each input is also one of each output.
  kGather,
  kConcat,
  kReshape,
  kProduct,
  kReduction,
  kSoftmax,
  kShape,
  kSized,  // Makes a tensor of a given size.
};

Kind KindOf(std::string_view op) {
  static const auto* const kinds = [] {
    auto* table = new absl::flat_hash_map<std::string_view, Kind>;
    const auto add = [&](Kind kind, std::string_view names) {
      for (const std::string_view name : absl::StrSplit(names, ' ')) (*table)[name] = kind;
    };
    add(Kind::kElementwise,
        "Abs Add AddN AddV2 BiasAdd Cast Cos Elu Equal Erf Exp Floor Greater GreaterEqual "
        "LeakyRelu "
        "Less LessEqual Log LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg NotEqual "
        "OnesLike Relu Relu6 Rsqrt Select SelectV2 Sigmoid Sign Sin Sqrt Square SquaredDifference "
        "Sub Tanh ZerosLike");
    add(Kind::kFloatElementwise, "Div Pow RealDiv");
    add(Kind::kView,
        "EnsureShape Enter Exit ExpandDims Identity NextIteration Slice Snapshot Split SplitV "
        "Squeeze StopGradient StridedSlice Switch Transpose Unpack");
    add(Kind::kAlongOtherAxes, "ArgMax ArgMin Mean OneHot Pack Tile");
    add(Kind::kGather, "Gather GatherNd GatherV2 ResourceGather");
    add(Kind::kConcat, "ConcatV2");
    add(Kind::kReshape, "Reshape");
    add(Kind::kProduct, "BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul");
    add(Kind::kReduction, "All Any Einsum Max Min Sum");
    add(Kind::kSoftmax, "LogSoftmax Softmax");
    add(Kind::kShape, "Shape");
    add(Kind::kSized, "BroadcastTo Fill Range");
    return table;
  }();
  const auto found = kinds->find(op);
  return found == kinds->end() ? Kind::kNone : found->second;
}

// Whether the size of the output follows from that input's integers.
bool GivesSize(std::string_view op, size_t input) {
  if (op == "Range") return input < 2;
  return op == "Fill" ? input == 0 : input == 1 && (op == "Reshape" || op == "BroadcastTo");
}

// Whether the op is linear in an input of integers, if the others are constant.
bool IsLinearIn(std::string_view op, size_t input, size_t inputs) {
  if (op == "Add" || op == "AddV2" || op == "Sub" || op == "Pack") return true;
  if (op == "ConcatV2") return input + 1 < inputs;
  return input == 0 &&
         (op == "Cast" || op == "Reshape" || (KindOf(op) == Kind::kView && op != "Split"));
}

bool IsGrowing(const Value& x) { return x.growth() != nullptr; }

// The size and the slope of each growing axis, sorted.
using GrowingAxes = std::vector<std::pair<int64_t, int64_t>>;
GrowingAxes AxesOf(const Value& x) {
  GrowingAxes axes;
  for (int axis = 0; IsGrowing(x) && axis < x.rank(); ++axis) {
    if (x.growth()->slopes[axis] != 0) axes.emplace_back(x.dim(axis), x.growth()->slopes[axis]);
  }
  std::ranges::sort(axes);
  return axes;
}

int FirstGrowingAxis(const Value& x) {
  const Dims& slopes = x.growth()->slopes;
  return static_cast<int>(std::ranges::find_if(slopes, [](int64_t slope) { return slope != 0; }) -
                          slopes.begin());
}

Value WithZeroPadding(const Value& x) {
  return IsGrowing(x) ? x.WithGrowth(std::make_shared<const Growth>(x.growth()->slopes, true)) : x;
}

class GrowingOp {
 public:
  using Outputs = std::optional<std::vector<Value>>;

  GrowingOp(Stretch& stretch, std::string_view op, absl::Span<const Value> inputs,
            PlainLowering lower)
      : stretch_(stretch), builder_(stretch.builder()), op_(op), inputs_(inputs), lower_(lower) {}

  Outputs Lower() {
    if (std::ranges::any_of(inputs_, [](const Value& x) { return x.rows() != nullptr; })) return {};
    if (std::ranges::none_of(inputs_, IsGrowing) && SizeAt(0) == nullptr && SizeAt(1) == nullptr) {
      return OfIntegers();
    }
    // clang-format off
    switch (KindOf(op_)) {
      case Kind::kNone: return {};
      case Kind::kElementwise: return Measured();
      case Kind::kFloatElementwise: return IsFloat(inputs_[0].dtype()) ? Measured() : Outputs();
      case Kind::kView: return View();
      case Kind::kAlongOtherAxes: return KeepingAxes(Measured());
      case Kind::kGather: return Gather();
      case Kind::kConcat: return Concatenation();
      case Kind::kReshape: return Reshaped();
      case Kind::kProduct:
      case Kind::kReduction: return Combined();
      case Kind::kSoftmax: return Softmax();
      case Kind::kShape: return Sizes();
      case Kind::kSized: return Sized();
    }
    // clang-format on
    return {};
  }

 private:
  const Stretch::Linear* SizeAt(size_t input) const {
    return GivesSize(op_, input) ? stretch_.LinearOf(inputs_[input]) : nullptr;
  }

  // The inputs in the first iteration or the last, with a size as a constant.
  std::vector<Value> Plain(bool at_first) const {
    std::vector<Value> plain;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Stretch::Linear* size = SizeAt(i);
      plain.push_back(size != nullptr ? builder_.Constant(at_first ? size->first : size->last)
                      : at_first      ? stretch_.AtFirst(inputs_[i])
                                      : inputs_[i].WithGrowth(nullptr));
    }
    return plain;
  }

  Outputs Measured() { return Measured(Plain(false)); }

  // `inputs` are those of the last iteration, whatever their padding holds.
  Outputs Measured(absl::Span<const Value> inputs) {
    Outputs outputs = lower_(inputs);
    const Builder::Mark mark = builder_.mark();
    const Outputs firsts = outputs ? lower_(Plain(true)) : Outputs();
    builder_.Rewind(mark);
    if (!firsts) return {};
    firsts_.clear();
    for (size_t i = 0; i < outputs->size(); ++i) {
      Value& last = (*outputs)[i];
      const Value& first = (*firsts)[i];
      firsts_.push_back(first.access());
      if (last.shape() == first.shape()) continue;
      if (last.rank() != first.rank() || first.elements() == 0 || !IsAffordable(last, first))
        return {};
      Growth growth;
      for (int axis = 0; axis < last.rank(); ++axis) {
        const int64_t gain = last.dim(axis) - first.dim(axis);
        if (gain < 0 || gain % stretch_.last_iteration() != 0) return {};
        growth.slopes.push_back(gain / stretch_.last_iteration());
      }
      last = last.WithGrowth(std::make_shared<const Growth>(std::move(growth)));
    }
    return outputs;
  }

  // The loop may end at once, so a large tensor must not be mostly padding.
  static bool IsAffordable(const Value& last, const Value& first) {
    constexpr int64_t kSmallElements = 1 << 22;
    return (IsNumeric(last.dtype()) || last.dtype() == DType::kBool) &&
           last.elements() < INT32_MAX &&
           last.elements() <= std::max(kSmallElements, first.elements() + first.elements() / 2 + 1);
  }

  Outputs KeepingAxes(Outputs outputs) const {
    for (const Value& input : inputs_) {
      const auto keeps = [&](const Value& output) { return AxesOf(output) == AxesOf(input); };
      if (outputs && IsGrowing(input) && !std::ranges::all_of(*outputs, keeps)) return {};
    }
    return outputs;
  }

  // Sound if it starts at the same element in all iterations, and goes forward.
  Outputs View() {
    if (std::ranges::count_if(inputs_, IsGrowing) != 1) return {};
    const size_t data = std::ranges::find_if(inputs_, IsGrowing) - inputs_.begin();
    const Value& x = inputs_[data];
    Outputs outputs = Measured();
    for (size_t i = 0; outputs && i < outputs->size(); ++i) {
      Value& output = (*outputs)[i];
      const Access& last = output.access();
      if (last.value != x.access().value || firsts_[i].value != last.value) return {};
      if (firsts_[i].offset != last.offset) return FromEnd(data, *outputs);
      for (int axis = 0; axis < output.rank(); ++axis) {
        if (output.dim(axis) > 1 && last.layout.strides[axis] < 0) return {};
      }
      const GrowingAxes from = AxesOf(x);
      const GrowingAxes to = AxesOf(output);
      if (to == from && x.growth()->has_zero_padding) output = WithZeroPadding(output);
      // A slice that is clipped in some iterations does not grow evenly.
      const bool is_even = std::ranges::includes(from, to) ||
                           (from.size() == 1 && to.size() == 1 && from[0].second == to[0].second);
      if (!is_even) return {};
    }
    return outputs;
  }

  // For a view that keeps its distance from the end of the growing axis, as x[:, -1] does.
  Outputs FromEnd(size_t data, const std::vector<Value>& outputs) {
    const Value& x = inputs_[data];
    const int axis = FirstGrowingAxis(x);
    const int64_t length = stretch_.FirstSize(x, axis);
    const int64_t shift = (x.dim(axis) - length) * x.access().layout.strides[axis];
    if (AxesOf(x).size() != 1 || outputs.size() != 1 || IsGrowing(outputs[0]) ||
        outputs[0].access().offset - firsts_[0].offset != shift) {
      return {};
    }
    std::vector<Value> inputs = Plain(false);
    const Value places =
        Iota(builder_, DType::kInt32, {length}) + (stretch_.Size(x, axis) - length);
    inputs[data] = Take(inputs[data], places, axis);
    return lower_(inputs);
  }

  Outputs Sized() {
    Outputs outputs = Measured();
    if (!outputs || op_ != "Range" || SizeAt(0) == nullptr) return outputs;
    // It has been made from the start that it has in the last iteration.
    Value& range = outputs->front();
    const Value moved = range + (inputs_[0] - builder_.Constant(SizeAt(0)->last));
    range = moved.WithGrowth(IsGrowing(range) ? std::make_shared<const Growth>(*range.growth())
                                              : nullptr);
    return outputs;
  }

  Outputs Gather() {
    const Value& indices = inputs_[1];
    if (IsGrowing(indices) && IsGrowing(inputs_[0])) return {};
    std::vector<Value> inputs = Plain(false);
    if (IsGrowing(indices))
      inputs[1] = stretch_.Filled(indices, builder_.Scalar(indices.dtype(), 0));
    return KeepingAxes(Measured(inputs));
  }

  Outputs Concatenation() {
    const std::optional<HostTensor> given = builder_.ConstantOf(inputs_.back());
    Outputs outputs = Measured();
    if (!given || !outputs) return {};
    const absl::Span<const Value> parts = inputs_.first(inputs_.size() - 1);
    const int rank = outputs->front().rank();
    const int axis = static_cast<int>((given->IntegerAt(0) + rank) % rank);
    const auto grows_along = [&](const Value& x) {
      return IsGrowing(x) && x.growth()->slopes[axis] > 0;
    };
    // The padding of the last part is at the end, where it belongs.
    if (std::ranges::none_of(parts.first(parts.size() - 1), grows_along)) return outputs;
    const absl::Span<const Value> rest = parts.subspan(1);
    const auto is_odd = [&](const Value& x) { return IsGrowing(x) || x.rank() != rank; };
    if (std::ranges::any_of(rest, is_odd) || AxesOf(parts[0]).size() != 1) return {};
    return std::vector{stretch_.Appended(parts[0], Concat(rest, axis), axis)};
  }

  // Sound if what precedes and follows each growing axis stays as it is.
  Outputs Reshaped() {
    const auto places = [](const Value& x) {
      std::vector<std::array<int64_t, 3>> found;
      for (int axis = 0; IsGrowing(x) && axis < x.rank(); ++axis) {
        if (x.growth()->slopes[axis] == 0) continue;
        found.push_back({NumElements(absl::MakeConstSpan(x.shape()).first(axis)), x.dim(axis),
                         x.growth()->slopes[axis]});
      }
      return found;
    };
    Outputs outputs = Measured();
    if (!outputs || places(inputs_[0]) != places(outputs->front())) return {};
    if (IsGrowing(inputs_[0]) && inputs_[0].growth()->has_zero_padding) {
      outputs->front() = WithZeroPadding(outputs->front());
    }
    return outputs;
  }

  // Padding that may be combined with the rest is first made neutral.
  Outputs Combined() {
    Outputs outputs = Measured();
    if (!outputs) return {};
    const bool is_product = KindOf(op_) == Kind::kProduct;
    const auto count = [&](const Value& x) {
      int64_t axes = 0;
      for (int axis = is_product ? x.rank() - 2 : 0; IsGrowing(x) && axis < x.rank(); ++axis) {
        axes += x.growth()->slopes[axis] != 0 ? 1 : 0;
      }
      return axes;
    };
    int64_t lost = -count(outputs->front());
    for (const Value& input : inputs_) lost += count(input);
    if (lost == 0) return outputs;
    std::vector<Value> inputs = Plain(false);
    const Combiner combiner = op_ == "Max" || op_ == "Any"   ? Combiner::kMax
                              : op_ == "Min" || op_ == "All" ? Combiner::kMin
                                                             : Combiner::kSum;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& x = inputs_[i];
      if (!IsGrowing(x) || (combiner == Combiner::kSum && x.growth()->has_zero_padding)) continue;
      inputs[i] = stretch_.Filled(x, IdentityOf(builder_, combiner, x.dtype()));
    }
    return Measured(inputs);
  }

  Outputs Softmax() {
    const Value& x = inputs_[0];
    if (x.growth()->slopes.back() == 0) return Measured();
    if (!IsFloat(x.dtype())) return {};
    Outputs outputs = Measured({stretch_.Filled(x, builder_.Scalar(x.dtype(), -INFINITY))});
    if (outputs && op_ == "Softmax" && AxesOf(x).size() == 1) {
      outputs->front() = WithZeroPadding(outputs->front());
    }
    return outputs;
  }

  // The integers that go from `first` to `last`, which are constants.
  Value Between(const Value& first, const Value& last) {
    const std::optional<HostTensor> from = builder_.ConstantOf(first);
    const std::optional<HostTensor> to = builder_.ConstantOf(last);
    if (!from || !to || (first.dtype() != DType::kInt32 && first.dtype() != DType::kInt64))
      return {};
    if (from->ToIntegers() == to->ToIntegers()) return first;
    const Value slopes = Binary(ScalarOp::kDiv, last - first,
                                builder_.Integer(first.dtype(), stretch_.last_iteration()));
    Value value = first + slopes * Cast(stretch_.counter(), first.dtype());
    stretch_.NoteLinear(value, {*from, *to});
    return value;
  }

  Outputs Between(const Outputs& firsts, const Outputs& lasts) {
    if (!firsts || !lasts) return {};
    std::vector<Value> outputs;
    for (size_t i = 0; i < firsts->size(); ++i) {
      if (!outputs.emplace_back(Between((*firsts)[i], (*lasts)[i])).valid()) return {};
    }
    return outputs;
  }

  Outputs Sizes() { return Between(lower_(Plain(true)), lower_(Plain(false))); }

  // Arithmetic on sizes keeps track of them if it can, and is otherwise like any other.
  Outputs OfIntegers() {
    std::vector<Value> firsts(inputs_.begin(), inputs_.end());
    std::vector<Value> lasts = firsts;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Stretch::Linear* linear = stretch_.LinearOf(inputs_[i]);
      if (linear == nullptr ? !builder_.ConstantOf(inputs_[i])
                            : !IsLinearIn(op_, i, inputs_.size())) {
        return lower_(inputs_);
      }
      if (linear == nullptr) continue;
      firsts[i] = builder_.Constant(linear->first);
      lasts[i] = builder_.Constant(linear->last);
    }
    Outputs outputs = Between(lower_(firsts), lower_(lasts));
    return outputs ? outputs : lower_(inputs_);
  }

  Stretch& stretch_;
  Builder& builder_;
  std::string_view op_;
  absl::Span<const Value> inputs_;
  PlainLowering lower_;
  std::vector<Access> firsts_;  // What Measured last saw of the outputs in the first iteration.
};

}  // namespace

bool MeetsGrowth(const Stretch& stretch, std::string_view op, absl::Span<const Value> inputs) {
  const auto is_linear = [&](const Value& x) { return stretch.LinearOf(x) != nullptr; };
  return std::ranges::any_of(inputs, IsGrowing) ||
         (KindOf(op) != Kind::kNone && std::ranges::any_of(inputs, is_linear));
}

std::optional<std::vector<Value>> LowerGrowing(Stretch& stretch, std::string_view op,
                                               absl::Span<const Value> inputs,
                                               PlainLowering lower) {
  return GrowingOp(stretch, op, inputs, lower).Lower();
}

}  // namespace berth
