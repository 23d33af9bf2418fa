#include "core/frontends/torch/recording.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"

namespace berth {
namespace {

constexpr int kMaxArguments = 32;
constexpr int kMaxListLength = 2 * kMaxRank;

absl::StatusOr<DType> ElementType(int number) {
  const DType dtype = DTypeFromNumber(number);
  if (IsNumeric(dtype) || dtype == DType::kBool) return dtype;
  return InvalidArgument("a tensor cannot have the type number ", number);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CheckedRecording>> CheckedRecording::Of(
    v1::Recording recording, const AtenTable& table) {
  if (recording.order_size() > kMaxOps || recording.slots_size() > kMaxViews) {
    return ResourceExhausted("a recording may have ", kMaxOps, " ops and ", kMaxViews, " slots");
  }
  const auto checked = std::make_shared<CheckedRecording>();
  checked->proto_ = std::move(recording);
  const v1::Recording& proto = checked->proto_;
  for (const auto& slot : proto.slots()) BERTH_RETURN_IF_ERROR(checked->AddSlot(slot));
  for (const int32_t call : proto.order()) BERTH_RETURN_IF_ERROR(checked->AddOp(call, table));
  return checked;
}

absl::Status CheckedRecording::AddSlot(const v1::Recording::Slot& slot) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, ElementType(slot.dtype()));
  if (!v1::Recording::Slot::Use_IsValid(slot.use()) || slot.bytes() <= 0 ||
      slot.bytes() > kMaxStorageBytes || slot.bytes() % SizeOf(dtype) != 0) {
    return InvalidArgument("slot ", slots_.size(), " must have a known use, and whole elements of ",
                           "at most ", kMaxStorageBytes, " bytes");
  }
  slots_.push_back({slot.use(), dtype, slot.bytes()});
  return absl::OkStatus();
}

absl::Status CheckedRecording::AddOp(int32_t call, const AtenTable& table) {
  if (call < 0 || call >= proto_.calls_size()) return InvalidArgument("there is no call ", call);
  const v1::Recording::Call& made = proto_.calls(call);
  const AtenTable::Lowering* lowering = table.Find(made.op());
  if (lowering == nullptr) {
    return Unimplemented("the server has no op \"", absl::CEscape(made.op().substr(0, 100)), "\"");
  }
  if (made.arguments_size() > kMaxArguments || made.source().size() > kMaxSourceBytes) {
    return InvalidArgument("an op may have ", kMaxArguments, " arguments, and ", kMaxSourceBytes,
                           " bytes of source");
  }
  ops_.push_back({&made, lowering, {}});
  for (const v1::Recording::Argument& argument : made.arguments()) {
    if (std::max(argument.integers_size(), argument.reals_size()) > kMaxListLength ||
        argument.text().size() > kMaxSourceBytes) {
      return InvalidArgument("an argument may have ", kMaxListLength, " numbers, or ",
                             kMaxSourceBytes, " bytes of text");
    }
    real_count_ += argument.kind() == v1::Recording::Argument::REAL_PARAMETER ? 1 : 0;
    integer_count_ += argument.kind() == v1::Recording::Argument::INTEGER_PARAMETER ? 1 : 0;
    for (const auto& view : argument.views()) BERTH_RETURN_IF_ERROR(AddView(view));
  }
  for (const auto& view : made.results()) BERTH_RETURN_IF_ERROR(AddView(view));
  return absl::OkStatus();
}

absl::Status CheckedRecording::AddView(const v1::Recording::View& proto) {
  if (++view_count_ > kMaxViews)
    return ResourceExhausted("a recording may have ", kMaxViews, " views");
  View& view = ops_.back().views.emplace_back();
  if (proto.dtype() == tensorflow::DT_INVALID) return absl::OkStatus();
  Layout& layout = view.layout;
  BERTH_ASSIGN_OR_RETURN(layout.dtype, ElementType(proto.dtype()));
  BERTH_RETURN_IF_ERROR(ValidateShape(proto.sizes()));
  if (proto.strides_size() != proto.sizes_size())
    return InvalidArgument("a view needs a stride for each size");
  layout.shape.assign(proto.sizes().begin(), proto.sizes().end());
  layout.strides.assign(layout.rank(), 0);
  if (layout.elements() == 0) return absl::OkStatus();

  if (placed_count_ >= std::min(proto_.view_slots_size(), proto_.view_offsets_size())) {
    return InvalidArgument("a view has no place");
  }
  view.slot = proto_.view_slots(placed_count_);
  view.offset = proto_.view_offsets(placed_count_++);
  if (view.slot < 0 || view.slot >= std::ssize(slots_))
    return InvalidArgument("there is no slot ", view.slot);
  Slot& slot = slots_[view.slot];
  slot.first_op = std::min(slot.first_op, static_cast<int32_t>(ops_.size()) - 1);
  __int128 last = view.offset;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1) layout.strides[axis] = proto.strides(axis);
    last += static_cast<__int128>(layout.shape[axis] - 1) * layout.strides[axis];
  }
  if (view.offset < 0 || last >= slot.bytes / SizeOf(layout.dtype) ||
      std::ranges::any_of(layout.strides, [](int64_t stride) { return stride < 0; })) {
    return InvalidArgument("a view ", DescribeTensor(layout.dtype, layout.shape), " of ",
                           ops_.back().call->op(), " lies outside its storage of ", slot.bytes,
                           " bytes");
  }
  return absl::OkStatus();
}

int64_t CheckedRecording::HostBytes() const {
  return static_cast<int64_t>(proto_.SpaceUsedLong() + sizeof(View) * view_count_);
}

Diagnosis::Node CheckedRecording::NodeOf(int32_t origin) const {
  if (origin < 0) return {"a tensor", "input"};
  const v1::Recording::Call& call = *ops_[origin].call;
  return {call.source().empty()
              ? absl::StrCat(call.op(), call.is_backward() ? " in backward()" : "")
              : absl::StrCat(call.op(), " at ", call.source()),
          call.op()};
}

}  // namespace berth
