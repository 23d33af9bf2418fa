// Modules as text, one operation a line:
//
//   @w = variable "w" : float32[4,2]
//   %rate = constant {0.5} : float32[]
//   %p = parameter
//   %x = unbox %p : float32[8,4]
//   %old = read @w : float32[4,2]
//   %y = matmul %x, %old : float32[8,2]
//   %g = matmul %x[4,8]{1,4}, %y : float32[4,2]                       # %x, transposed
//   %new = map {Sub(in0, Mul(in1, in2))} %old, %g, %rate[4,2]{0,0} : float32[4,2]
//   write @w %new
//   %sum = reduce<axes=2> {in0} %y : float32[]
//   %r = box<to_host=true> %sum : box
//   return %r
//
// An access is a name, then perhaps a shape, its strides if they are not dense, and "+offset".
// Fields that have their default are left out. After the colon comes the type of each result:
// "box", or a tensor's, after "host" if the host computes it. A variable that the module binds is
// "unbound". A constant box is `constant float32[2] {1, 2} : box`, or empty.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ir/module.h"

namespace berth {

// Names values by the order in which they appear, so equal code gives equal text. It leaves out
// origins, functions and objects.
std::string PrintModule(const Module& module);

// What the names in quotes stand for.
struct TextBindings {
  std::map<std::string, std::shared_ptr<Variable>> variables = {};  // Missing ones are made.
  std::map<std::string, HostFunction> functions = {};               // Missing ones fail if run.
};

// The origin of an operation is its line, counted from 1. The module has passed Verify.
absl::StatusOr<Module> ParseModule(std::string_view text, const TextBindings& bindings = {});

}  // namespace berth
