#include "core/compiler/buffers/homes.h"

#include <algorithm>
#include <numeric>

namespace berth {

Homes::Homes(const Module& module, const Dataflow& dataflow, ProgramWriter& writer)
    : module_(module),
      dataflow_(dataflow),
      writer_(writer),
      homes_(module.values.size()),
      boxes_(module.values.size()),
      variables_(module.variables.size(), -1) {
  std::iota(boxes_.begin(), boxes_.end(), 0);
}

View Homes::ViewOf(const Access& access) {
  const ValueId id = boxes_[access.value];
  const ValueSpec& value = module_.values[id];
  Home& home = homes_[id];
  if (home.buffer < 0) {
    home.buffer = writer_.program().AddBuffer(
        {.kind = value.is_box ? BufferSpec::Kind::kSlot : BufferSpec::Kind::kConstant,
         .dtype = value.dtype,
         .shape = value.shape,
         .origin = value.origin,
         .constant = value.constant.value_or(Datum())});
  }
  return {home.buffer, home.offset_bytes / SizeOf(value.dtype) + access.offset, access.layout};
}

View Homes::ViewOfVariable(int32_t variable) {
  BufferId& buffer = variables_[variable];
  if (const VariableSpec& spec = module_.variables[variable]; buffer < 0) {
    buffer = writer_.program().AddBuffer({.kind = BufferSpec::Kind::kVariable,
                                          .dtype = spec.variable->dtype(),
                                          .shape = spec.shape,
                                          .variable = spec.variable});
  }
  return writer_.program().Whole(buffer);
}

View Homes::SettleAlone(const Access& result) {
  const ValueSpec& value = module_.values[result.value];
  Settle(result.value, value.is_box ? writer_.AddSlot()
                                    : writer_.AddTemporary(value.dtype, value.shape, value.on_host,
                                                           value.origin));
  return ViewOf(result);
}

void Homes::Settle(ValueId value, const View& view) {
  homes_[value] = {view.buffer, view.offset * SizeOf(view.layout.dtype)};
  // Even an unused one must keep the other results of its operation out.
  Reserve(view.buffer, std::max(dataflow_[value].end, dataflow_[value].definition + 1));
}

void Homes::Reserve(BufferId buffer, int position) {
  int& busy_until = TenancyOf(buffer).busy_until;
  busy_until = std::max(busy_until, position);
}

bool Homes::CanTakeOver(const Access& operand, ValueId result, int at) {
  const ValueSpec& value = module_.values[result];
  const BufferId id = ViewOf(operand).buffer;
  const BufferSpec& buffer = writer_.buffer(id);
  // The strings that a step still needs are found by the types of its buffers.
  return buffer.kind == BufferSpec::Kind::kTemporary && IsFree(id, at) &&
         buffer.on_host == value.on_host && buffer.bytes() == value.bytes() &&
         SizeOf(buffer.dtype) == SizeOf(value.dtype) &&
         (buffer.dtype == DType::kString) == (value.dtype == DType::kString);
}

Homes::Tenancy& Homes::TenancyOf(BufferId buffer) {
  if (buffer >= std::ssize(tenancies_)) tenancies_.resize(buffer + 1);
  return tenancies_[buffer];
}

}  // namespace berth
