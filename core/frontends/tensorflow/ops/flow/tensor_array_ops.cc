// TensorArrays and stacks: sequences that are changed through a handle. The compiler knows one by
// the node that makes it, its site. Flow values only order the ops, so they are constants here.

#include <algorithm>
#include <map>
#include <utility>

#include "core/frontends/tensorflow/ops/flow/flow_ops.h"
#include "core/frontends/tensorflow/ops/flow/sequence_access.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {
namespace {

struct ArrayRules {
  bool grows = false;
  bool clears = false;  // A read empties the element.
  bool sums = false;    // Several writes to an element add up.
};

PartialShape Prefixed(const Shape& prefix, PartialShape shape) {
  if (shape.dims) shape.dims->insert(shape.dims->begin(), prefix.begin(), prefix.end());
  return shape;
}

absl::Status ValidateKnownSizes(const PartialShape& shape) {
  Shape sizes = shape.dims.value_or(Shape());
  for (int64_t& size : sizes) size = std::max<int64_t>(size, 0);
  return ValidateShape(sizes);
}

class Array : public Sequence {
 public:
  Array(const Type& type, std::string site, ArrayRules rules)
      : Sequence(type.dtype, type.shape), site_(std::move(site)), rules_(rules) {
    grows = rules.grows;
  }

  Type type() const override { return {.kind = Type::Kind::kArray, .site = site_}; }

  absl::StatusOr<Datum> Get(int64_t index) override {
    if (index >= std::ssize(shapes_) || !shapes_[index] || !rules_.clears) return elements[index];
    if (std::holds_alternative<std::monostate>(elements[index])) {
      return InvalidArgument("Could not read index ", index,
                             " twice because it was cleared after a "
                             "previous read (perhaps try setting clear_after_read = false?)");
    }
    return elements.Take(index);
  }

  absl::Status Set(int64_t index, Datum value, StepServices& step) override {
    shapes_.resize(elements.size());
    if (rules_.sums && ShapeIn(elements[index]) != nullptr) {
      BERTH_ASSIGN_OR_RETURN(value, step.Add(elements[index], value));
    } else if (!rules_.sums && shapes_[index]) {
      return InvalidArgument("Could not write to TensorArray index ", index,
                             " because it has already been written to.");
    }
    if (const Shape* shape = ShapeIn(value)) shapes_[index] = *shape;
    return Sequence::Set(index, std::move(value), step);
  }

  std::optional<Shape> GapShape(int64_t index) const override {
    return index < std::ssize(shapes_) && shapes_[index] ? shapes_[index]
                                                         : Sequence::GapShape(index);
  }

  // The gradient of a split is that of its parts, and not of what has been written after them.
  int64_t ConcatenatedCount() const override {
    return concatenated_count_.value_or(elements.size());
  }
  std::optional<int64_t> split_count;

  // The same array for every call with one site. Its gaps have the shapes of this one's elements,
  // after `prefix`.
  absl::StatusOr<std::shared_ptr<Array>> Gradient(const std::string& site, const Shape& prefix) {
    if (const auto found = gradients_.find(site); found != gradients_.end()) return found->second;
    auto gradient = std::make_shared<Array>(ListType(dtype, Prefixed(prefix, element_shape), -1),
                                            site, ArrayRules{.sums = true});
    BERTH_RETURN_IF_ERROR(ValidateKnownSizes(gradient->element_shape));
    gradient->elements.Resize(elements.size());
    gradient->concatenated_count_ = split_count;
    for (const std::optional<Shape>& shape : shapes_) {
      const PartialShape prefixed = Prefixed(prefix, {shape});
      BERTH_RETURN_IF_ERROR(ValidateKnownSizes(prefixed));
      gradient->shapes_.push_back(prefixed.dims);
    }
    return gradients_[site] = gradient;
  }

 private:
  const std::string site_;
  const ArrayRules rules_;
  std::optional<int64_t> concatenated_count_;
  std::vector<std::optional<Shape>> shapes_;  // Of what has been written.
  std::map<std::string, std::shared_ptr<Array>> gradients_;
};

Value Flow(OpContext& op) { return op.builder().Scalar(DType::kFloat32, 0); }

void Widen(OpContext& op, const std::string& site, const Type& type) {
  Type& known = op.scope().sites[site];
  known = Join(known, type);
}

Value Create(OpContext& op, const Type& type, const Value& size, ArrayRules rules) {
  const std::string site(op.name());
  Widen(op, site, type);
  RequireIndices(size);
  return op.builder().Call("make array", {size}, {Type{.kind = Type::Kind::kArray, .site = site}},
                           [type, site, rules](HostCall& call) {
                             auto array = std::make_shared<Array>(type, site, rules);
                             call.results[0] = array;
                             return array->Resize(call.tensor(0).IntegerAt(0));
                           })[0];
}

// A lowering that is given the array of input 0, and whose writes its site learns of.
template <typename Lower>
Lowering OnArray(Lower lower) {
  return [lower](OpContext& op) -> absl::Status {
    const Value handle = op.raw_input(0);
    const SiteTypes& sites = op.scope().sites;
    const auto site =
        handle.Is(Type::Kind::kArray) ? sites.find(handle.object_type()->site) : sites.end();
    BERTH_REQUIRE(site != sites.end() && site->second.kind == Type::Kind::kList,
                  "input 0 must be a TensorArray or a stack of this step, but is ",
                  handle.Describe());
    const DType asked = op.TypeAttribute("dtype", site->second.dtype);
    BERTH_REQUIRE(asked == site->second.dtype, "TensorArray dtype is ", site->second.dtype,
                  " but Op requested dtype ", asked, ".");
    SequenceAccess array(handle, site->second);
    BERTH_RETURN_IF_ERROR(lower(op, array));
    Widen(op, site->first, array.type());
    return absl::OkStatus();
  };
}

absl::Status LowerTensorArray(OpContext& op) {
  const Value size = op.input(0);
  const ArrayRules rules{.grows = op.Bool("dynamic_size", false),
                         .clears = op.Bool("clear_after_read", true)};
  const Type type = ListType(op.TypeAttribute("dtype"), op.ShapeAttribute("element_shape"),
                             rules.grows ? -1 : LengthIfConstant(size));
  return op.Return({Create(op, type, size, rules), Flow(op)});
}

// A third input gives axes that each element gains in front, as for the rows of a Jacobian.
absl::Status LowerGradient(OpContext& op, const SequenceAccess& forward) {
  std::string site = absl::StrCat(forward.handle().object_type()->site, "@", op.String("source"));
  Type type = forward.type();
  Shape prefix;
  if (op.input_count() > 2) {
    BERTH_ASSIGN_OR_RETURN(prefix, op.KnownShape(2));
    BERTH_REQUIRE(IsNumeric(PartType(type.dtype)), "an array of ", type.dtype, " has no gradient");
    site += ShapeString(prefix);
    type.parts[0].constant = {};
    for (PartialShape* shape : {&type.shape, &type.parts[0].shape}) {
      *shape = Prefixed(prefix, *shape);
      BERTH_RETURN_IF_ERROR(ValidateKnownSizes(*shape));
    }
  }
  Widen(op, site, type);
  const Value gradient = op.builder().Call(
      "gradient array", {forward.handle()}, {Type{.kind = Type::Kind::kArray, .site = site}},
      [site, prefix](HostCall& call) -> absl::Status {
        const std::shared_ptr<Array> array = ObjectIn<Array>(call.arguments[0]);
        BERTH_REQUIRE(array != nullptr, "input 0 is not a TensorArray");
        BERTH_ASSIGN_OR_RETURN(call.results[0], array->Gradient(site, prefix));
        return absl::OkStatus();
      })[0];
  return op.Return({gradient, Flow(op)});
}

absl::Status LowerWrite(OpContext& op, SequenceAccess& array) {
  array.Write(op.input(1), op.any_input(2), /*grows=*/false);
  return op.Return(Flow(op));
}

absl::Status LowerScatter(OpContext& op, SequenceAccess& array) {
  array.Scatter(op.input(1), op.input(2), /*grows=*/false);
  return op.Return(Flow(op));
}

absl::Status LowerSplit(OpContext& op, SequenceAccess& array) {
  BERTH_RETURN_IF_ERROR(array.Split(op.input(1), op.input(2), /*grows=*/false));
  op.builder().Call("note split", {array.handle()}, {},
                    [count = op.input(2).elements()](HostCall& call) {
                      if (const auto split = ObjectIn<Array>(call.arguments[0]))
                        split->split_count = count;
                      return absl::OkStatus();
                    });
  return op.Return(Flow(op));
}

absl::Status LowerConcat(OpContext& op, const SequenceAccess& array) {
  PartialShape hint = op.ShapeAttribute("element_shape_except0");
  if (hint.dims) hint.dims->insert(hint.dims->begin(), -1);
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> outputs, array.Concat(hint));
  return op.Return(std::move(outputs));
}

absl::Status LowerStack(OpContext& op) {
  const Type type = ListType(op.TypeAttribute("elem_type"), {}, -1);
  return op.Return(Create(op, type, op.builder().Integer(DType::kInt32, 0), {}));
}

absl::Status LowerPush(OpContext& op, SequenceAccess& stack) {
  const Value element = op.any_input(1);
  stack.Push(element);
  return op.Return(element);
}

// Arrays are freed with their last handle.
absl::Status LowerClose(OpContext& /*op*/) { return absl::OkStatus(); }

}  // namespace

void AddTensorArrayOps(OpTable& ops) {
  ops.Add("TensorArrayV3", 1, LowerTensorArray).Outputs("handle flow");
  ops.Add("TensorArrayGradV3", 2, OnArray(LowerGradient)).Outputs("grad_handle flow_out");
  ops.Add("TensorArrayGradWithShape", 3, OnArray(LowerGradient)).Outputs("grad_handle flow_out");
  ops.Add("TensorArrayWriteV3", 4, OnArray(LowerWrite));
  ops.Add("TensorArrayScatterV3", 4, OnArray(LowerScatter));
  ops.Add("TensorArraySplitV3", 4, OnArray(LowerSplit));
  ops.Add("TensorArrayConcatV3", 2, OnArray(LowerConcat)).Outputs("value lengths");
  ops.Add("TensorArrayReadV3", 3, OnArray([](OpContext& op, const SequenceAccess& array) {
            return op.Return(array.Read(op.input(1)));
          }));
  ops.Add("TensorArrayGatherV3", 3, OnArray([](OpContext& op, const SequenceAccess& array) {
            return op.Return(array.Gather(op.input(1), op.ShapeAttribute("element_shape")));
          }));
  ops.Add("TensorArraySizeV3", 2, OnArray([](OpContext& op, const SequenceAccess& array) {
            return op.Return(array.Length());
          }));
  ops.Add("TensorArrayCloseV3", 1, LowerClose).NoOutputs();

  ops.Add("Stack", 0, LowerStack);
  ops.Add("StackV2", 1, LowerStack);
  for (const char* version : {"", "V2"}) {
    ops.Add(absl::StrCat("StackPush", version), 2, OnArray(LowerPush)).Stateful();
    ops.Add(absl::StrCat("StackPop", version), 1,
            OnArray([](OpContext& op, SequenceAccess& stack) { return op.Return(stack.Pop()); }))
        .Stateful();
    ops.Add(absl::StrCat("StackClose", version), 1, LowerClose).NoOutputs();
  }
}

}  // namespace berth
