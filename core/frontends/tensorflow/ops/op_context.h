#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/frontends/tensorflow/graph/library.h"
#include "core/ir/builder/builder.h"
#include "core/ir/builder/variable_access.h"
#include "core/ir/resource.h"

// Returns InvalidArgument, made of the remaining arguments, unless `condition` holds.
#define BERTH_REQUIRE(condition, ...)                               \
  do {                                                              \
    if (!(condition)) return ::berth::InvalidArgument(__VA_ARGS__); \
  } while (false)

namespace berth {

// What is known of the TensorArrays and stacks that each site makes, as kList types. Entries only
// ever grow, by Join.
using SiteTypes = std::map<std::string, Type>;

// What all the ops of one program share.
struct LoweringScope {
  Builder& builder;
  VariableTracker& variables;
  ResourceStore& resources;
  SiteTypes& sites;
  std::shared_ptr<const FunctionLibrary> library;
  bool ignore_bad_indices = false;
};

// One node, as its op's lowering sees it.
//
// Accessors never fail on the spot: on a missing input or a wrong attribute they give an invalid
// Value or a default, and record the error in the builder. That error takes precedence over
// whatever the lowering returns.
class OpContext {
 public:
  OpContext(LoweringScope& scope, std::string_view name, std::string_view op,
            const Attributes& attributes, absl::Span<const Value> inputs, int output_count)
      : scope_(scope),
        name_(name),
        op_(op),
        attributes_(attributes),
        inputs_(inputs),
        output_count_(output_count) {}

  std::string_view name() const { return name_; }
  std::string_view op() const { return op_; }
  Builder& builder() const { return scope_.builder; }
  LoweringScope& scope() const { return scope_; }

  // Inputs.

  int input_count() const { return static_cast<int>(inputs_.size()); }

  // A tensor. A reference variable is read here.
  Value input(int i);

  // The tensors [first, end). By default all from `first` on.
  std::vector<Value> inputs(int first = 0, std::optional<int> end = std::nullopt);

  // A tensor as above, or a resource or an object, such as a list or a dataset.
  Value any_input(int i);

  // The input as it came, a reference included.
  Value raw_input(int i);

  // The variable of a reference or a resource input.
  VariableAccess variable(int i);

  // Null, with an error recorded, unless input i is a handle to a T. `what` is "a queue".
  template <typename T>
  std::shared_ptr<T> resource(int i, std::string_view what) {
    auto typed = std::dynamic_pointer_cast<T>(AnyResource(i));
    if (typed == nullptr) FailInput(i, what);
    return typed;
  }

  // The contents of an integer input, through Builder::Known: pass an error on.
  absl::StatusOr<Dims> KnownIntegers(int i);    // A scalar or a vector.
  absl::StatusOr<int64_t> KnownInteger(int i);  // One element.
  absl::StatusOr<Shape> KnownShape(int i);      // Validated.

  // Attributes. One without a fallback must be present.

  const Attributes& attributes() const { return attributes_; }
  bool Has(std::string_view attribute) const { return attributes_.Find(attribute) != nullptr; }
  int64_t Int(std::string_view attribute, std::optional<int64_t> fallback = std::nullopt);
  float Float(std::string_view attribute, std::optional<float> fallback = std::nullopt);
  bool Bool(std::string_view attribute, std::optional<bool> fallback = std::nullopt);
  std::string String(std::string_view attribute,
                     std::optional<std::string> fallback = std::nullopt);
  DType TypeAttribute(std::string_view attribute, std::optional<DType> fallback = std::nullopt);
  PartialShape ShapeAttribute(std::string_view attribute);  // Unknown if absent.
  FunctionRef Function(std::string_view attribute);         // With its library.
  Value TensorAttribute(std::string_view attribute);

  // Lists. An absent one is empty.
  Dims Ints(std::string_view attribute);
  std::vector<float> Floats(std::string_view attribute);
  std::vector<std::string> Strings(std::string_view attribute);
  std::vector<DType> Types(std::string_view attribute);
  std::vector<PartialShape> Shapes(std::string_view attribute);

  // State.

  // The node's `shared_name`, or else its own.
  std::string ResourceName() const;

  // The session's resource of that name in the node's `container`, made by `make` on first use.
  absl::StatusOr<std::shared_ptr<Resource>> SharedResource(ResourceStore::Factory make);

  // State that belongs to this node alone, such as a random stream.
  absl::StatusOr<std::shared_ptr<Resource>> PrivateResource(ResourceStore::Factory make);

  // Fails the step at an index outside [0, bound), unless the session asks to ignore those.
  // `explain` gets the index, and its position as PositionString gives it.
  using BadIndex = std::function<absl::Status(const std::string& position, int64_t index)>;
  void CheckIndices(const Value& indices, int64_t bound, BadIndex explain = nullptr);

  // The same node with other inputs.
  OpContext WithInputs(absl::Span<const Value> inputs, LoweringScope& scope) const {
    return {scope, name_, op_, attributes_, inputs, output_count_};
  }

  // Results.

  int output_count() const { return output_count_; }

  // If not, that output may be anything.
  bool IsUsed(int output) const { return uses_.empty() || uses_[output] >= 0; }

  // One for each output, negative for one that nothing uses.
  void set_uses(absl::Span<const int32_t> uses) { uses_ = uses; }

  // Gives the node's outputs. There must be output_count() of them.
  absl::Status Return(Value output);
  absl::Status Return(std::vector<Value> outputs);

  // Gives a handle to a resource that the node declares, and notes how to declare it again.
  absl::Status ReturnHandle(std::shared_ptr<Resource> resource);

  // Ends an update of the variable in input 0: the reference form of an op gives that reference
  // again, and the resource form nothing.
  absl::Status ReturnUpdatedVariable() { return Return(std::vector(output_count_, raw_input(0))); }

  std::vector<Value> TakeOutputs() { return std::move(outputs_); }

 private:
  std::shared_ptr<Resource> AnyResource(int i);
  void FailInput(int i, std::string_view expected);

  LoweringScope& scope_;
  std::string_view name_;
  std::string_view op_;
  const Attributes& attributes_;
  absl::Span<const Value> inputs_;
  int output_count_;
  absl::Span<const int32_t> uses_;
  std::vector<Value> outputs_;
};

// `axis` of a tensor of `rank`, counted from 0, given that a negative one counts from the end.
absl::StatusOr<int64_t> NormalizeAxis(int64_t axis, int64_t rank, std::string_view what = "axis");

// The coordinates of a row-major position, as "[1,2]". Empty for a scalar.
std::string PositionString(int64_t position, const Shape& shape);

// An index of which the device has reported only one coordinate, as "[_,2]".
std::string PartialIndexString(int64_t rank, int64_t axis, int64_t coordinate,
                               std::string_view separator);

}  // namespace berth
