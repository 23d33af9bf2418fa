#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/frontends/torch/ops/aten_op.h"
#include "core/runtime/executable.h"
#include "proto/berth/v1/tensors.pb.h"

namespace berth {

// A recording whose every view is known to lie within its slot. Its ops are its origins.
class CheckedRecording : public Origins {
 public:
  using Use = v1::Recording::Slot::Use;

  static constexpr int kMaxOps = 1 << 15;
  static constexpr int kMaxViews = 1 << 18;
  static constexpr int64_t kMaxStorageBytes = int64_t{1} << 40;
  static constexpr size_t kMaxSourceBytes = 512;

  struct Slot {
    Use use = {};
    DType dtype = DType::kInvalid;
    int64_t bytes = 0;
    int32_t first_op = kMaxOps;  // That reads or writes it.
  };

  struct View {
    Layout layout;      // Without a type for None.
    int32_t slot = -1;  // None if it has no elements.
    int64_t offset = 0;
  };

  struct Op {
    const v1::Recording::Call* call = nullptr;
    const AtenTable::Lowering* lowering = nullptr;
    std::vector<View> views;  // Those of the arguments, and then the results.
  };

  static absl::StatusOr<std::shared_ptr<const CheckedRecording>> Of(v1::Recording recording,
                                                                    const AtenTable& table);

  const v1::Recording& proto() const { return proto_; }
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<Op>& ops() const { return ops_; }
  int64_t real_count() const { return real_count_; }
  int64_t integer_count() const { return integer_count_; }

  // About what it takes of the host's memory.
  int64_t HostBytes() const;

  Diagnosis::Node NodeOf(int32_t origin) const override;
  std::vector<std::string> InputsOf(int32_t) const override { return {}; }
  bool IsBackward(int32_t origin) const override { return ops_[origin].call->is_backward(); }

 private:
  absl::Status AddSlot(const v1::Recording::Slot& slot);
  absl::Status AddOp(int32_t call, const AtenTable& table);
  absl::Status AddView(const v1::Recording::View& proto);

  v1::Recording proto_;
  std::vector<Slot> slots_;
  std::vector<Op> ops_;
  int view_count_ = 0;
  int placed_count_ = 0;
  int64_t real_count_ = 0;
  int64_t integer_count_ = 0;
};

}  // namespace berth
