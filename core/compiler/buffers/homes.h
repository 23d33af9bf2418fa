#pragma once

#include <vector>

#include "core/compiler/buffers/program_writer.h"
#include "core/compiler/dataflow.h"
#include "core/ir/module.h"

namespace berth {

// Where each value lives while a module is turned into a program, operation by operation.
//
// One rule keeps values from changing: a buffer is *busy* up to the end of every value that has
// settled in it, and nothing may write it before then.
class Homes {
 public:
  Homes(const Module& module, const Dataflow& dataflow, ProgramWriter& writer);

  // REQUIRES: the value has settled, or is a constant.
  View ViewOf(const Access& access);
  View ViewOfVariable(int32_t variable);

  // A new buffer or slot for a result, in which it settles.
  View SettleAlone(const Access& result);

  // The value's elements lie in order from `view` on.
  void Settle(ValueId value, const View& view);

  // Keeps the buffer busy until the operation at `position`, which may write it.
  void Reserve(BufferId buffer, int position);

  // Whether the operation at `at` may write the buffer, as far as later ones are concerned.
  bool IsFree(BufferId buffer, int at) const {
    return buffer >= std::ssize(tenancies_) || tenancies_[buffer].busy_until <= at;
  }

  // Whether `operand` is the whole of a planned buffer that is free at `at`, and fit for `result`.
  bool CanTakeOver(const Access& operand, ValueId result, int at);

  // A cell carries a value through a region. It is written on every iteration, so no box may keep
  // it.
  void MarkCell(BufferId buffer) { TenancyOf(buffer).is_cell = true; }
  bool IsCell(BufferId buffer) { return TenancyOf(buffer).is_cell; }

  // Makes `name` another name for a box, wherever that may move.
  void Rename(ValueId name, ValueId box) { boxes_[name] = boxes_[box]; }

 private:
  struct Home {
    BufferId buffer = -1;
    int64_t offset_bytes = 0;
  };
  struct Tenancy {
    int busy_until = -1;
    bool is_cell = false;
  };

  Tenancy& TenancyOf(BufferId buffer);

  const Module& module_;
  const Dataflow& dataflow_;
  ProgramWriter& writer_;
  std::vector<Home> homes_;          // By value.
  std::vector<ValueId> boxes_;       // By value: the one whose home it has.
  std::vector<BufferId> variables_;  // By variable, once used.
  std::vector<Tenancy> tenancies_;   // By buffer.
};

}  // namespace berth
