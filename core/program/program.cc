#include "core/program/program.h"

#include <limits>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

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

// How far the axes with strides below `limit` lead from the first element.
int64_t Span(const Layout& layout, int64_t limit = std::numeric_limits<int64_t>::max()) {
  int64_t reach = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t step = std::abs(layout.strides[axis]);
    if (step < limit) reach += (layout.shape[axis] - 1) * step;
  }
  return reach;
}

}  // namespace

bool Coincide(const View& a, View b) {
  if (SizeOf(a.layout.dtype) != SizeOf(b.layout.dtype)) return false;
  b.layout.dtype = a.layout.dtype;
  return a.offset == b.offset && a.layout == b.layout;
}

bool AreDisjoint(const View& a, const View& b) {
  if (a.buffer != b.buffer) return true;
  if (a.layout != b.layout) return false;
  const Layout& layout = a.layout;
  const int64_t distance = std::abs(a.offset - b.offset);
  if (distance > Span(layout)) return true;

  // Otherwise they must lie side by side in rows that all start at multiples of one stride.
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t row = std::abs(layout.strides[axis]);
    const auto keeps_to_rows = [row](int64_t stride) {
      return std::abs(stride) < row || stride % row == 0;
    };
    if (row == 0 || !std::ranges::all_of(layout.strides, keeps_to_rows)) continue;
    const int64_t width = Span(layout, row);
    if (distance % row > width && distance % row < row - width) return true;
  }
  return false;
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
