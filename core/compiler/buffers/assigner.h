#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/compiler/buffers/destinations.h"
#include "core/compiler/buffers/homes.h"
#include "core/compiler/buffers/program_writer.h"
#include "core/compiler/dataflow.h"

namespace berth {

// AssignBuffers, in one sweep. A result goes, in this order of preference, to its Destination, over
// an operand that ends there, or to a new buffer.
//
// Homes knows when the step itself may write a buffer. Two things come on top of that:
//  - Other steps write variables. So a value lives in a variable only until the step shares its
//    variables. For longer it holds the variable's buffer as a box would, and a writer copies
//    first.
//  - A box keeps a buffer for as long as it likes. So such a buffer is allocated on its own, and
//    nothing else moves in.
class Assigner {
 public:
  Assigner(Module module, bool shares);

  Program Run() &&;

 private:
  // assign_buffers.cc: arithmetic, boxes and variables.
  void Emit(int at);
  void EmitArithmetic(int at);
  void EmitBox(const Operation& operation);
  void EmitReinterpretation(const Operation& operation);
  void Observe(const Access& result, int32_t variable, int from);
  View Place(int at, const Access& result);
  std::optional<View> PlaceAtDestination(int at, const Access& result);
  std::optional<View> PlaceOverOperand(int at, const Access& result);
  bool CanWrite(int at, const View& view);
  Instruction::Views ViewsOf(const std::vector<Access>& accesses);
  bool IsDelivered(int at, int operand) const { return delivered_.contains({at, operand}); }

  // The result of the assembly or the Choice at `at`, into which operands may be written early.
  struct Gathering {
    View whole;
    std::vector<Access> places;
  };
  const Gathering& GatheringAt(int at);

  // regions.cc
  void OpenRegion(int at);
  void ExitLoop(int at);
  void CloseRegion(int at);
  void Export(const Access& result, const Access& source);
  void EmitChoice(int at);

  Module module_;
  const bool shares_;
  const Dataflow dataflow_;
  const std::vector<Destination> destinations_;
  ProgramWriter writer_;
  Homes homes_;
  std::vector<std::vector<int>> writes_;                // The positions for each variable.
  std::vector<int> sharings_;                           // Where an operation SharesVariables().
  absl::flat_hash_set<std::pair<int, int>> delivered_;  // The Destinations that have their value.
  absl::flat_hash_map<int, Gathering> gatherings_;
  absl::flat_hash_map<int, Instruction::Views> cells_;  // Of each open region's arguments.
};

}  // namespace berth
