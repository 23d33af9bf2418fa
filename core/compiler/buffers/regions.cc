// The part of Assigner that passes values into regions and out of them.
#include <ranges>

#include "core/compiler/buffers/assigner.h"

namespace berth {

// Each argument gets a cell, which holds its initial value and then each next one.
void Assigner::OpenRegion(int at) {
  const Operation& opening = module_.operations[at];
  const size_t first = opening.Is<If>() ? 1 : 0;
  Instruction::Views cells;
  for (size_t i = 0; i < opening.results.size(); ++i) {
    const Access& initial = opening.operands[first + i];
    const Access& argument = opening.results[i];
    const View from = homes_.ViewOf(initial);
    if (shares_ && !module_.values[argument.value].is_box && writer_.program().IsWhole(from) &&
        homes_.CanTakeOver(initial, argument.value, at)) {
      homes_.Settle(argument.value, cells.emplace_back(from));
    } else {
      writer_.Copy(from, cells.emplace_back(homes_.SettleAlone(argument)));
    }
    homes_.MarkCell(cells.back().buffer);
  }
  cells_[at] = std::move(cells);
  if (opening.Is<Loop>()) return writer_.Append(Loop{});
  writer_.Append(std::get<If>(opening.kind), {homes_.ViewOf(opening.operands[0])});
}

void Assigner::ExitLoop(int at) {
  writer_.Append(BreakUnless{}, {homes_.ViewOf(module_.operations[at].operands[0])});
  // The body takes each object out of its cell, so that it can change it in place.
  for (const Access& argument : module_.operations[dataflow_.RegionOf(at)].results) {
    if (!module_.values[argument.value].is_box) continue;
    const View cell = homes_.ViewOf(argument);
    writer_.Move(cell, homes_.SettleAlone(argument));
  }
}

void Assigner::CloseRegion(int at) {
  const Operation& closing = module_.operations[at];
  const int region = dataflow_.RegionOf(at);
  const Instruction::Views cells = std::move(cells_.extract(region).mapped());

  // All cells get their next values at once, so one that lives in such a cell is saved first.
  Instruction::Views nexts = cells;
  absl::flat_hash_set<BufferId> changing;
  for (int i = 0; i < std::ssize(cells); ++i) {
    if (!IsDelivered(at, i)) nexts[i] = homes_.ViewOf(closing.operands[i]);
    if (nexts[i] != cells[i]) changing.insert(cells[i].buffer);
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    if (nexts[i] == cells[i] || !changing.contains(nexts[i].buffer)) continue;
    const BufferSpec cell = writer_.buffer(cells[i].buffer);
    const Layout& layout = cells[i].layout;
    const View saved =
        cell.kind == BufferSpec::Kind::kSlot
            ? writer_.AddSlot()
            : writer_.AddTemporary(layout.dtype, layout.shape, cell.on_host, cell.origin);
    writer_.Copy(std::exchange(nexts[i], saved), saved);
  }
  for (size_t i = 0; i < cells.size(); ++i) writer_.Copy(nexts[i], cells[i]);

  if (closing.Is<EndIf>()) {
    writer_.Append(EndIf{});
    for (size_t i = 0; i < closing.results.size(); ++i) {
      if (i < cells.size()) homes_.Settle(closing.results[i].value, cells[i]);
      if (i >= cells.size()) Export(closing.results[i], closing.operands[i]);
    }
    return;
  }
  writer_.Append(EndLoop{});
  // The loop is left before its body, so the arguments are in their cells.
  for (size_t i = 0; i < cells.size(); ++i) {
    homes_.Settle(module_.operations[region].results[i].value, cells[i]);
  }
  const Operation& exit = module_.operations[dataflow_.ExitOf(region)];
  for (size_t i = 0; i < closing.results.size(); ++i) {
    Export(closing.results[i], exit.operands[i + 1]);
  }
}

void Assigner::Export(const Access& result, const Access& source) {
  if (module_.values[result.value].is_box) return homes_.Rename(result.value, source.value);
  homes_.Settle(result.value, homes_.ViewOf(source));
}

// Copies the candidates from the last to the first, so that the first that applies is left.
void Assigner::EmitChoice(int at) {
  const Operation& operation = module_.operations[at];
  const View result = GatheringAt(at).whole;
  gatherings_.erase(at);
  int end = static_cast<int>(operation.operands.size());
  for (const auto& expected : std::views::reverse(std::get<Choice>(operation.kind).expected)) {
    const int candidate = end - 1;
    const int first = end = candidate - static_cast<int>(expected.size());
    if (IsDelivered(at, candidate)) continue;
    for (int i = first; i < candidate; ++i) {
      writer_.Append(If{expected[i - first]}, {homes_.ViewOf(operation.operands[i])});
    }
    writer_.Copy(homes_.ViewOf(operation.operands[candidate]), result);
    for (int i = first; i < candidate; ++i) writer_.Append(EndIf{});
  }
}

}  // namespace berth
