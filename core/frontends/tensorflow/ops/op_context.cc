#include "core/frontends/tensorflow/ops/op_context.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "core/ir/builder/movement.h"
#include "core/ir/variable.h"

namespace berth {
namespace {

template <typename T>
T Extract(const Attribute& attribute, std::string_view name, Builder& builder) {
  if (const T* value = std::get_if<T>(&attribute.value)) return *value;
  const auto* error = std::get_if<absl::Status>(&attribute.value);
  builder.Fail(error != nullptr && !error->ok()
                   ? MakeError(error->code(), "attribute \"", name, "\": ", error->message())
                   : InvalidArgument("attribute \"", name, "\" holds the wrong kind of value"));
  return T{};
}

template <typename T>
T Single(const Attributes& attributes, std::string_view name, Builder& builder,
         std::optional<T> fallback = std::nullopt) {
  if (const Attribute* attribute = attributes.Find(name)) {
    return Extract<T>(*attribute, name, builder);
  }
  if (!fallback) builder.Fail(InvalidArgument("attribute \"", name, "\" is missing"));
  return std::move(fallback).value_or(T{});
}

template <typename List>
List Several(const Attributes& attributes, std::string_view name, Builder& builder) {
  List values;
  using Elements = std::vector<Attribute>;
  for (const Attribute& element : Single<Elements>(attributes, name, builder, Elements{})) {
    values.push_back(Extract<typename List::value_type>(element, name, builder));
  }
  return values;
}

}  // namespace

Value OpContext::raw_input(int i) {
  if (i >= 0 && i < input_count()) return inputs_[i];
  return builder().Fail(InvalidArgument("the node has only ", input_count(), " inputs"));
}

Value OpContext::any_input(int i) {
  Value value = raw_input(i);
  return value.Is(Type::Kind::kReference) ? variable(i).Read() : value;
}

Value OpContext::input(int i) {
  Value value = any_input(i);
  if (value.is_tensor()) return value;
  FailInput(i, "a tensor");
  return builder().Invalid();
}

std::vector<Value> OpContext::inputs(int first, std::optional<int> end) {
  std::vector<Value> values;
  for (int i = first; i < end.value_or(input_count()) && builder().status().ok(); ++i) {
    values.push_back(input(i));
  }
  return values;
}

VariableAccess OpContext::variable(int i) {
  return {scope_.variables, resource<Variable>(i, "a variable")};
}

std::shared_ptr<Resource> OpContext::AnyResource(int i) {
  const Value value = raw_input(i);
  return value.object_type() == nullptr ? nullptr : value.object_type()->resource;
}

void OpContext::FailInput(int i, std::string_view expected) {
  builder().Fail(
      InvalidArgument("input ", i, " must be ", expected, ", but is ", raw_input(i).Describe()));
}

absl::StatusOr<Dims> OpContext::KnownIntegers(int i) {
  const Value value = input(i);
  BERTH_REQUIRE(IsInteger(value.dtype()) && value.rank() <= 1, "input ", i,
                " should be a vector of integers, but is ", value.Describe());
  BERTH_ASSIGN_OR_RETURN(const HostTensor contents, builder().Known(value));
  return contents.ToIntegers();
}

absl::StatusOr<int64_t> OpContext::KnownInteger(int i) {
  const Value value = input(i);
  BERTH_REQUIRE(IsInteger(value.dtype()) && value.elements() == 1, "input ", i,
                " must have exactly one element, an integer, but is ", value.Describe());
  BERTH_ASSIGN_OR_RETURN(const HostTensor contents, builder().Known(value));
  return contents.IntegerAt(0);
}

absl::StatusOr<Shape> OpContext::KnownShape(int i) {
  BERTH_ASSIGN_OR_RETURN(Shape shape, KnownIntegers(i));
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  return shape;
}

int64_t OpContext::Int(std::string_view attribute, std::optional<int64_t> fallback) {
  return Single(attributes_, attribute, builder(), fallback);
}

float OpContext::Float(std::string_view attribute, std::optional<float> fallback) {
  return Single(attributes_, attribute, builder(), fallback);
}

bool OpContext::Bool(std::string_view attribute, std::optional<bool> fallback) {
  return Single(attributes_, attribute, builder(), fallback);
}

std::string OpContext::String(std::string_view attribute, std::optional<std::string> fallback) {
  return Single(attributes_, attribute, builder(), std::move(fallback));
}

DType OpContext::TypeAttribute(std::string_view attribute, std::optional<DType> fallback) {
  return Single(attributes_, attribute, builder(), fallback);
}

PartialShape OpContext::ShapeAttribute(std::string_view attribute) {
  return Single<PartialShape>(attributes_, attribute, builder(), PartialShape{});
}

FunctionRef OpContext::Function(std::string_view attribute) {
  auto function = Single<FunctionRef>(attributes_, attribute, builder());
  function.library = scope_.library;
  return function;
}

Value OpContext::TensorAttribute(std::string_view attribute) {
  const auto literal = Single<TensorLiteral>(attributes_, attribute, builder());
  if (!literal.values.valid()) return builder().Invalid();
  return BroadcastTo(builder().Constant(literal.values), literal.shape);
}

Dims OpContext::Ints(std::string_view attribute) {
  return Several<Dims>(attributes_, attribute, builder());
}

std::vector<float> OpContext::Floats(std::string_view attribute) {
  return Several<std::vector<float>>(attributes_, attribute, builder());
}

std::vector<std::string> OpContext::Strings(std::string_view attribute) {
  return Several<std::vector<std::string>>(attributes_, attribute, builder());
}

std::vector<DType> OpContext::Types(std::string_view attribute) {
  return Several<std::vector<DType>>(attributes_, attribute, builder());
}

std::vector<PartialShape> OpContext::Shapes(std::string_view attribute) {
  return Several<std::vector<PartialShape>>(attributes_, attribute, builder());
}

std::string OpContext::ResourceName() const { return SharedName(name_, attributes_); }

absl::StatusOr<std::shared_ptr<Resource>> OpContext::SharedResource(ResourceStore::Factory make) {
  BERTH_RETURN_IF_ERROR(builder().status());
  return scope_.resources.FindOrCreate(ResourceKey(name_, attributes_), make);
}

absl::StatusOr<std::shared_ptr<Resource>> OpContext::PrivateResource(ResourceStore::Factory make) {
  BERTH_RETURN_IF_ERROR(builder().status());
  return scope_.resources.FindOrCreate(absl::StrCat("node ", name_), make);
}

absl::Status OpContext::ReturnHandle(std::shared_ptr<Resource> resource) {
  const auto declaration = std::make_shared<Declaration>(name_, op_, attributes_, scope_.library);
  for (const Value& value : inputs()) {
    BERTH_ASSIGN_OR_RETURN(declaration->inputs.emplace_back(), builder().Known(value));
  }
  resource->Declare(declaration);
  return Return(builder().Handle(std::move(resource)));
}

void OpContext::CheckIndices(const Value& indices, int64_t bound, BadIndex explain) {
  if (scope_.ignore_bad_indices) return;
  RequireInRange(
      indices, 0, bound,
      [bound, explain = std::move(explain), shape = indices.shape()](int64_t at, int64_t index) {
        const std::string position = PositionString(at, shape);
        if (explain) return explain(position, index);
        return InvalidArgument("indices", position, " = ", index, " is not in [0, ", bound, ")");
      });
}

absl::Status OpContext::Return(Value output) {
  outputs_.push_back(std::move(output));
  return builder().status();
}

absl::Status OpContext::Return(std::vector<Value> outputs) {
  outputs_ = std::move(outputs);
  return builder().status();
}

std::string PositionString(int64_t position, const Shape& shape) {
  Dims coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    coordinates[axis] = position % shape[axis];
  return shape.empty() ? "" : ShapeString(coordinates);
}

std::string PartialIndexString(int64_t rank, int64_t axis, int64_t coordinate,
                               std::string_view separator) {
  std::vector<std::string> index(rank, "_");
  index[axis] = absl::StrCat(coordinate);
  return absl::StrCat("[", absl::StrJoin(index, separator), "]");
}

absl::StatusOr<int64_t> NormalizeAxis(int64_t axis, int64_t rank, std::string_view what) {
  BERTH_REQUIRE(axis >= -rank && axis < rank, "Expected ", what, " in the range [", -rank, ", ",
                rank, "), but got ", axis);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace berth
