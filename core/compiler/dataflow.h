#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/module.h"

namespace berth {

// Where each value of a module is defined and used, by the positions of operations.
class Dataflow {
 public:
  struct Facts {
    int definition = -1;  // -1 for a constant or a parameter.
    int index = 0;        // Among the results there.
    int uses = 0;

    // The last operation that needs its elements, even under another name: as an export or a
    // Reinterpretation. If a loop is around a use but not the definition, the end of that loop.
    // One past the last operation for a result of the module.
    int end = -1;

    int32_t variable = -1;  // That it is read from, or else first written to.
    bool is_boxed = false;  // A Box may keep it on the device.

    // The next value of a variable or of a region's argument, and the one before it. The two can
    // share a buffer if nothing uses the old one after the new one is defined.
    ValueId replaces = -1;
    ValueId replaced_by = -1;
  };

  // REQUIRES: the module outlives this, and keeps its regions.
  explicit Dataflow(const Module& module);

  const Facts& operator[](ValueId value) const { return facts_[value]; }

  // Null for a constant or a parameter.
  const Operation* DefinitionOf(ValueId value) const {
    return facts_[value].definition < 0 ? nullptr : &module_.operations[facts_[value].definition];
  }

  // Where the innermost region around `position` opens, or -1. Its end lies inside it.
  int RegionOf(int position) const { return regions_[position]; }

  // Where the region that opens at `opening` ends, and where a loop has its BreakUnless.
  int EndOf(int opening) const { return ends_[opening]; }
  int ExitOf(int opening) const { return exits_[opening]; }

  // Whether the access at `position` is the only use of a value, takes all of it in order, and is
  // in the region that defines it.
  bool IsSoleUse(const Access& access, int position) const;

  // Calls `visit` with each access whose elements go into the value: the operands of its
  // definition, but only its own for an argument or a result of a region, and no conditions.
  void ForEachSource(ValueId value, absl::FunctionRef<void(const Access&)> visit) const;

 private:
  void FindRegions();
  void FindUses();
  void FindReplacements();
  void Replace(ValueId old, ValueId next);
  void ExtendThroughOtherNames();

  const Module& module_;
  std::vector<Facts> facts_;
  std::vector<int> regions_;
  std::vector<int> ends_;
  std::vector<int> exits_;
};

}  // namespace berth
