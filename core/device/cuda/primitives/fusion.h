#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/device/device.h"

namespace berth::cuda {

// What Map, Reduce and MapRows share: an expression over a spec's inputs, as source text and as
// arguments.
//
// The text depends on the formula and the types alone. Constants are arguments, as sizes are, since
// many of them derive from a shape.
class Fusion {
 public:
  // The cursor of the first input that is not from the host.
  static constexpr int kFirstInput = 2;

  // The kernel's first arguments: the constants, then the address of each input.
  class Arguments {
   public:
    // Their addresses, behind which the caller may append its own.
    std::vector<void*>& Bind(const LaunchArguments& launch);

   private:
    friend class Fusion;

    size_t input_count_ = 0;
    std::vector<uint64_t> scalars_;
    std::vector<void*> addresses_;
  };

  Fusion(const Expression& expression, const KernelSpec& spec, const Shape& shape);

  int width() const { return width_; }

  // The column, the position, and the inputs that are not from the host.
  const std::vector<Layout>& cursors() const { return cursors_; }

  // What walk.cuh needs.
  std::string Declarations(int cursor_count, int axis_capacity, bool fits_int) const;

  // Declares the first arguments, with a comma behind each.
  const std::string& parameters() const { return parameters_; }

  // Statements that compute the packets y0, y1, ... of the results at `place`. Those of a MapRows
  // read the Folds total0, total1, ...
  const std::string& body() const { return body_; }

  const Arguments& arguments() const { return arguments_; }

  // The room for axes that serves `rank`. It is the same for all common ranks.
  static int AxisCapacity(int rank) { return rank < 6 ? 6 : rank; }

 private:
  std::vector<std::string> AddInputs(const KernelSpec& spec);
  std::string AddScalar(DType dtype, uint64_t bits);
  std::string Formula(const Term& term, const std::vector<std::string>& inputs);

  int width_;
  std::vector<Layout> cursors_;
  std::string parameters_ = "const Scalars scalars, ";
  std::string body_;
  Arguments arguments_;
};

// Where a launch holds the address of an operand, as CUDA wants its arguments.
inline void* OperandArgument(const LaunchArguments& launch, size_t operand) {
  return static_cast<void*>(const_cast<void**>(&launch.operands[operand]));
}

// A cursor that stays at 0.
Layout Still(const Shape& shape);

}  // namespace berth::cuda
