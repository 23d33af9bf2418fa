#pragma once

#include <optional>
#include <vector>

#include "core/ir/builder/builder.h"

namespace berth {

// Many iterations of a loop whose variables grow by the same amount in each, as one region. Every
// size is then linear in the region's counter, and a tensor has the shape of the last iteration
// (see Growth). A variable lies in a *store*, which has the growing axis first and room for all of
// them.
class Stretch {
 public:
  // For variables that have gone from `before` to `after` in an iteration. Nothing unless some have
  // grown, each along one axis, and are long enough that the padding is not most of the work.
  static std::optional<Stretch> Plan(Builder& builder, absl::Span<const Value> before,
                                     absl::Span<const Value> after);

  Builder& builder() const { return *builder_; }
  bool Grows(size_t variable) const { return variables_[variable].slope > 0; }

  // The region carries stores. These give the first from the variable's value, that value in the
  // body, the next store, which is invalid if the value has grown otherwise, and the value after
  // the region, whose type is open.
  Value FirstStore(size_t variable, const Value& value) const;
  Value InBody(size_t variable, const Value& store);
  Value NextStore(size_t variable, const Value& value) const;
  Value AfterRegion(size_t variable, const Value& store) const;

  // Starts a try at the region. `counter` is an int32 that counts its iterations from 0.
  void Begin(const Value& counter);
  const Value& counter() const { return counter_; }

  // The last iteration only evaluates the loop's test.
  Value HasRoom() const;
  int64_t last_iteration() const { return last_iteration_; }

  // The size of an axis in the first iteration, and as an int32 scalar in the one at hand.
  int64_t FirstSize(const Value& x, int axis) const;
  Value Size(const Value& x, int axis) const;

  // `x` as it is in the first iteration, and with `fill`, a scalar, in its padding. Both are plain.
  Value AtFirst(const Value& x) const;
  Value Filled(const Value& x, const Value& fill) const;

  // `x`, which grows only along `axis`, and then `rest`. It is in place if `x` is a variable.
  Value Appended(const Value& x, const Value& rest, int axis) const;

  // A few integers that are linear in the counter, such as a growing shape.
  struct Linear {
    HostTensor first;
    HostTensor last;
  };
  void NoteLinear(const Value& value, Linear linear);
  const Linear* LinearOf(const Value& value) const;  // Or null.

 private:
  struct Variable {
    int axis = 0;
    int64_t slope = 0;
    Value store = {};
    Value in_body = {};
  };

  Builder* builder_ = nullptr;
  std::vector<Variable> variables_;
  int64_t last_iteration_ = 0;
  Value counter_;
  std::vector<std::pair<Access, Linear>> linears_;
};

}  // namespace berth
