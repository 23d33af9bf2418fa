#include "core/program/program.h"

#include <algorithm>
#include <optional>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/ir/operand_rules.h"

namespace berth {
namespace {

std::string OpString(const Instruction::Op& op) {
  using Text = std::string;
  return std::visit(absl::Overload{
                        [](const Launch& launch) { return PrimitiveString(launch.primitive); },
                        [](const Transfer&) { return Text("transfer"); },
                        [](const Box& box) { return Text(box.to_host ? "box on host" : "box"); },
                        [](const PassOn&) { return Text("pass"); },
                        [](const Unbox&) { return Text("unbox"); },
                        [](const BindVariable&) { return Text("bind variable"); },
                        [](const FillVariable&) { return Text("fill variable"); },
                        [](const HostInstruction& host) { return "host " + host.name; },
                        [](const If& branch) { return Text(branch.expected ? "if" : "unless"); },
                        [](const EndIf&) { return Text("end if"); },
                        [](const Loop&) { return Text("loop"); },
                        [](const BreakUnless&) { return Text("break unless"); },
                        [](const EndLoop&) { return Text("end loop"); },
                    },
                    op);
}

char KindLetter(const BufferSpec& buffer) {
  switch (buffer.kind) {
    case BufferSpec::Kind::kConstant:
      return 'c';
    case BufferSpec::Kind::kVariable:
      return 'v';
    case BufferSpec::Kind::kSlot:
      return 's';
    default:
      return buffer.on_host ? 'h' : 't';
  }
}

// "t3:float32[2,3]", with "+offset" and "{strides}" if they say anything.
std::string ViewString(const Program& program, const View& view) {
  const BufferSpec& buffer = program.buffers[view.buffer];
  std::string text = absl::StrCat(std::string(1, KindLetter(buffer)), view.buffer);
  if (buffer.kind == BufferSpec::Kind::kSlot) return text;
  if (view.offset != 0) absl::StrAppend(&text, "+", view.offset);
  absl::StrAppend(&text, ":", DescribeTensor(view.layout.dtype, view.layout.shape));
  if (!view.layout.IsDense()) {
    absl::StrAppend(&text, "{", absl::StrJoin(view.layout.strides, ","), "}");
  }
  return text;
}

// Where the elements of `view` lie within rows of `row` elements, as offsets of which the first is
// less than `row`. Empty if a stride leads across rows without keeping its place in them.
std::optional<Reach> ReachWithinRows(const View& view, int64_t row) {
  int64_t first = view.offset;
  int64_t width = 1;
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    const int64_t stride = view.layout.strides[axis];
    const int64_t way = (view.layout.shape[axis] - 1) * stride;
    if (way == 0 || stride % row == 0) continue;
    if (std::abs(stride) > row) return std::nullopt;
    first += std::min<int64_t>(way, 0);
    width += std::abs(way);
  }
  first = (first % row + row) % row;
  return Reach{first, first + width};
}

// Whether the two lie side by side in rows of `row` elements.
bool AreApartInRows(const View& a, const View& b, int64_t row) {
  std::optional<Reach> left = ReachWithinRows(a, row);
  std::optional<Reach> right = ReachWithinRows(b, row);
  if (!left || !right) return false;
  if (right->begin < left->begin) std::swap(left, right);
  return left->end <= right->begin && right->end <= left->begin + row;
}

}  // namespace

bool Coincide(const View& a, View b) {
  if (SizeOf(a.layout.dtype) != SizeOf(b.layout.dtype)) return false;
  b.layout.dtype = a.layout.dtype;
  return a.offset == b.offset && a.layout == b.layout;
}

bool AreDisjoint(const View& a, const View& b) {
  if (a.buffer != b.buffer) return true;
  if (SizeOf(a.layout.dtype) != SizeOf(b.layout.dtype)) return false;
  if (a.layout.elements() == 0 || b.layout.elements() == 0) return true;
  const Reach left = ReachOf(a.offset, a.layout);
  const Reach right = ReachOf(b.offset, b.layout);
  if (left.end <= right.begin || right.end <= left.begin) return true;
  const auto parts_them = [&](int64_t row) {
    return row != 0 && AreApartInRows(a, b, std::abs(row));
  };
  return std::ranges::any_of(a.layout.strides, parts_them) ||
         std::ranges::any_of(b.layout.strides, parts_them);
}

std::string Program::ToString(const std::function<std::string(int32_t)>& name_of) const {
  const auto append_view = [this](std::string* out, const View& view) {
    *out += ViewString(*this, view);
  };
  std::string text;
  size_t depth = 0;
  for (const Instruction& instruction : instructions) {
    if (instruction.ClosesRegion()) --depth;
    text.append(2 * depth, ' ');
    if (!instruction.outputs.empty()) {
      absl::StrAppend(&text, absl::StrJoin(instruction.outputs, ", ", append_view), " = ");
    }
    text += OpString(instruction.op);
    if (!instruction.inputs.empty()) {
      absl::StrAppend(&text, " <- ", absl::StrJoin(instruction.inputs, ", ", append_view));
    }
    if (!instruction.IsControl()) absl::StrAppend(&text, "  # ", name_of(instruction.origin));
    text += '\n';
    if (instruction.OpensRegion()) ++depth;
  }
  return text;
}

KernelSpec SpecOf(const Instruction& launch) {
  const auto layouts = [](const Instruction::Views& views) {
    std::vector<Layout> result;
    result.reserve(views.size());
    for (const View& view : views) result.push_back(view.layout);
    return result;
  };
  return {std::get<Launch>(launch.op).primitive, layouts(launch.inputs), layouts(launch.outputs)};
}

}  // namespace berth
