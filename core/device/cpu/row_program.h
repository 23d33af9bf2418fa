#pragma once

#include <cstddef>
#include <vector>

#include "core/device/cpu/kernels.h"
#include "core/ir/row_stages.h"

namespace berth::cpu {

// A MapRows over a *band*, which is a block of its operands that stays in the cache, as Maps and
// Reduces that run one after another on the calling thread.
class RowProgram {
 public:
  // What of the work it does. A band that has only parts of rows takes kPartialSums, which adds its
  // totals to the last operands, and writes no output that is one for each row. kOfTotals then
  // reads the totals there, and writes only those.
  enum class Scope : uint8_t { kAll, kPartialSums, kOfTotals };

  struct Band {
    // The inputs, the outputs and then any totals, all with the band's shape.
    std::vector<Layout> operands;
    size_t inputs;
    std::vector<bool> is_row_output;  // By output.
    Dims order;                       // Of the axes in memory, slowest first.
  };

  RowProgram(const MapRows& rows, const Band& band, Scope scope, Context& context);

  int64_t scratch_bytes() const { return scratch_bytes_ + workspace_bytes_; }

  void Run(void* const* operands, std::byte* scratch) const;

 private:
  class Writer;

  // An operand, or a part of the scratch.
  struct Slot {
    int operand = -1;
    int64_t offset = 0;
  };
  struct Stage {
    KernelPtr kernel;
    std::vector<Slot> slots;
  };

  std::vector<Stage> stages_;
  int64_t scratch_bytes_ = 0;
  int64_t workspace_bytes_ = 0;
};

}  // namespace berth::cpu
