#include "core/frontends/torch/slot_contents.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/frontends/torch/ops/aten_op.h"

namespace berth {
namespace {

// The view as strides over where `contents` lies, if each of its axes stays within one of those.
std::optional<Access> Compose(const Access& contents, const Layout& view, int64_t offset) {
  Layout frame = contents.layout;
  CoalesceAxes(absl::MakeSpan(&frame, 1));
  const Dims spacings = Layout::Dense(frame.dtype, frame.shape).strides;
  Access composed = {contents.value, contents.offset, {view.dtype, view.shape, Dims(view.rank())}};
  Dims last(frame.rank());
  for (int k = 0; k < frame.rank(); ++k) {
    last[k] = offset / spacings[k] % frame.shape[k];
    composed.offset += last[k] * frame.strides[k];
  }
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t stride = view.strides[axis];
    if (view.shape[axis] == 1 || stride == 0) continue;
    const auto k =
        std::ranges::find_if(spacings, [&](int64_t n) { return n <= stride; }) - spacings.begin();
    if (k == frame.rank() || stride % spacings[k] != 0) return std::nullopt;
    last[k] += stride / spacings[k] * (view.shape[axis] - 1);
    if (last[k] >= frame.shape[k]) return std::nullopt;
    composed.layout.strides[axis] = stride / spacings[k] * frame.strides[k];
  }
  return composed;
}

// A view as a slice of the storage under some shape.
struct Tiling {
  Shape shape;
  std::vector<Range> ranges;
};

// The axes of `view` are in memory order, and none has size 1.
std::optional<Tiling> TilingOf(const Layout& view, int64_t offset, int64_t elements) {
  Tiling tiling;
  for (int axis = 0; axis <= view.rank(); ++axis) {
    const int64_t stride = axis < view.rank() ? view.strides[axis] : 1;
    const int64_t count = axis < view.rank() ? view.shape[axis] : 1;
    if (stride == 0 || elements % stride != 0 || offset / stride + count > elements / stride) {
      return std::nullopt;
    }
    tiling.shape.push_back(elements / stride);
    tiling.ranges.push_back({offset / stride, count});
    offset %= stride;
    elements = stride;
  }
  return tiling;
}

}  // namespace

Value SlotContents::Flat(DType dtype) const {
  Value flat = Flatten(contents_);
  if (flat.dtype() == dtype) return flat;
  if (flat.dtype() == DType::kBool) flat = Cast(flat, DType::kUint8);
  const DType raw = dtype == DType::kBool ? DType::kUint8 : dtype;
  if (const int64_t run = SizeOf(raw) / SizeOf(flat.dtype()); run > 1) {
    flat = Reshape(Narrow(flat, 0, 0, flat.elements() / run * run), {flat.elements() / run, run});
  }
  return Cast(Flatten(Bitcast(flat, raw)), dtype);
}

Value SlotContents::Read(const Layout& view, int64_t offset) {
  Builder& builder = contents_.builder();
  const bool keeps_type = view.dtype == contents_.dtype();
  Value source = keeps_type ? contents_ : Flat(view.dtype);
  if (!builder.status().ok()) return builder.Invalid();
  std::optional<Access> access = Compose(source.access(), view, offset);
  if (access) return {&builder, *std::move(access)};
  source = Dense(source);
  if (!source.valid()) return source;
  if (keeps_type) contents_ = source;
  return {&builder, Access{source.access().value, source.access().offset + offset, view}};
}

void SlotContents::Write(const Layout& view, int64_t offset, const Value& value) {
  Builder& builder = value.builder();
  const Dims order = MemoryOrder(view);
  Layout turned = Permuted(view, order);
  const Value update = Transpose(value, order);
  const int64_t bytes = contents_.elements() * SizeOf(contents_.dtype());
  if (turned.IsDense() && view.elements() * SizeOf(view.dtype) == bytes) {
    contents_ = update;
    return;
  }
  if (bytes % SizeOf(view.dtype) != 0) {
    builder.Fail(
        InvalidArgument("a storage of ", bytes, " bytes cannot be written as ", view.dtype));
  }
  const Value flat = Flat(view.dtype);
  if (!builder.status().ok()) return;
  Layout squeezed = {view.dtype};
  for (int axis = 0; axis < turned.rank(); ++axis) {
    if (turned.shape[axis] == 1) continue;
    squeezed.shape.push_back(turned.shape[axis]);
    squeezed.strides.push_back(turned.strides[axis]);
  }
  if (const std::optional<Tiling> tiling = TilingOf(squeezed, offset, flat.elements())) {
    squeezed.shape.push_back(1);
    contents_ =
        UpdateSlice(Reshape(flat, tiling->shape), tiling->ranges, Reshape(update, squeezed.shape));
    return;
  }
  Value places = builder.Integer(DType::kInt64, offset);
  for (int axis = 0; axis < view.rank(); ++axis) {
    places = places + Iota(builder, DType::kInt64, view.shape, axis) * view.strides[axis];
  }
  contents_ = ScatterRows(flat, places, value, Combiner::kReplace);
}

}  // namespace berth
