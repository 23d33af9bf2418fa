#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/builder.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {

// One argument of an op, by its kind: only one of the members after the name is used.
struct AtenArgument {
  std::string_view name;
  std::vector<Value> tensors = {};  // A None in a list is invalid.
  Dims integers = {};
  std::vector<double> reals = {};
  std::string_view text = {};
  int32_t parameter = -1;  // Its place among the reals or the integers of a run.
  bool is_real = false;
};

// The numbers that each run of a recording gives anew.
class RunParameters {
 public:
  virtual ~RunParameters() = default;

  virtual Value Number(bool is_real, int32_t place, DType dtype) = 0;

  // The input of a Random launch, from the two integers at these places.
  virtual Value RandomKey(int32_t seed, int32_t offset) = 0;
};

// What a lowering sees of one recorded op. The client has worked out the results' shapes, but
// nothing is taken on trust. Errors go to the builder, so a lowering looks at ok() only before it
// computes with sizes.
class AtenOp {
 public:
  // `on_failure` is called during a run that this op fails.
  AtenOp(Builder& builder, RunParameters& parameters, std::vector<AtenArgument> arguments,
         std::vector<Layout> results, std::function<void()> on_failure)
      : builder_(builder),
        parameters_(parameters),
        arguments_(std::move(arguments)),
        results_(std::move(results)),
        on_failure_(std::move(on_failure)) {}

  Builder& builder() const { return builder_; }
  bool ok() const { return builder_.status().ok(); }

  // Fails the op unless `holds`. Returns ok().
  bool Require(bool holds, std::string_view fault) const;

  bool Has(std::string_view name) const { return Find(name) != nullptr; }

  // A tensor as it is, or a number as a scalar of its widest type.
  Value Tensor(std::string_view name) const;
  std::vector<Value> Tensors(std::string_view name) const;

  // A tensor or a number as `dtype`, or as the type in which the first result is computed.
  Value As(std::string_view name, DType dtype) const;
  Value Wide(std::string_view name) const { return As(name, wide()); }
  Value WideOr(std::string_view name, double absent) const;

  // The type to which PyTorch promotes the two.
  DType CommonType(std::string_view a, std::string_view b) const;

  // Constants. Integers are at most 2^31 in size, so that sizes can be computed from them.
  int64_t Int(std::string_view name, int64_t absent = 0) const;
  bool Bool(std::string_view name) const { return Int(name) != 0; }
  Dims Ints(std::string_view name) const;
  std::vector<double> Reals(std::string_view name) const;
  std::optional<double> Constant(std::string_view name) const;
  std::string_view Text(std::string_view name) const;

  // `count` integers, for which one may stand. Each is from `least` to 2^20.
  Dims IntsFor(std::string_view name, int count, int64_t least) const;

  // From 0. A scalar counts as having one axis.
  int64_t Axis(std::string_view name, int rank) const;

  // Sorted. All if the argument is absent or empty.
  Dims Axes(std::string_view name, int rank) const;

  // That of a result which is not wanted, or not there, has no type.
  const Layout& result(size_t i = 0) const;
  bool Wants(size_t i) const { return result(i).dtype != DType::kInvalid; }
  DType wide() const;

  Value RandomKey() const;

  // Fails the run unless all of the integers are in [low, high).
  void Check(const Value& integers, int64_t low, int64_t high,
             std::function<absl::Status(int64_t value)> explain) const;

  // `indices` as int64 from 0. The run fails unless they were in [0, size), or with `wraps` in
  // [-size, size).
  Value Checked(const Value& indices, int64_t size, bool wraps = false) const;

  // Changes a tensor that is an argument.
  void Write(std::string_view name, const Value& value) { writes_.emplace_back(name, value); }
  const std::vector<std::pair<std::string_view, Value>>& writes() const { return writes_; }

  // Transposes the tensors, broadcast to the result's shape, so that the first one of that shape is
  // read as it lies. Gives the permutation. So channels stay last from one convolution to the next.
  Dims TurnToMemoryOrder();

 private:
  const AtenArgument* Find(std::string_view name) const;

  Builder& builder_;
  RunParameters& parameters_;
  std::vector<AtenArgument> arguments_;
  std::vector<Layout> results_;
  const std::function<void()> on_failure_;
  std::vector<std::pair<std::string_view, Value>> writes_;
};

// What a lowering gives. Each is converted to the type of its result, and reshaped or broadcast.
using AtenResults = std::vector<Value>;

class AtenTable {
 public:
  using Lowering = std::function<AtenResults(AtenOp& op)>;
  using SingleLowering = std::function<Value(AtenOp& op)>;

  // `overloads` has spaces between its names.
  void AddSeveral(std::string_view overloads, const Lowering& lowering);
  void Add(std::string_view overloads, SingleLowering lowering);

  // For an op whose tensors broadcast to its result.
  void AddPointwise(std::string_view overloads, SingleLowering lowering);

  const Lowering* Find(std::string_view overload) const;
  std::vector<std::string> Names() const;

 private:
  std::map<std::string, Lowering, std::less<>> lowerings_;
};

// The permutation that undoes `axes`.
Dims InversePermutation(const Dims& axes);

// A scalar as a vector of one element, and anything else as it is.
inline Value AtLeastVector(const Value& x) { return x.rank() == 0 ? Reshape(x, {1}) : x; }

}  // namespace berth
