#pragma once

#include "core/program/program.h"

// Rewrites of a program, each in a file of its name. All take near-linear time.

namespace berth {

// Removes the instructions, outputs and regions on which no result or effect depends.
void RemoveDeadCode(Program& program);

// Gathers the products in a sum into one buffer. Thin ones, such as the gradients of one weight
// from the steps of an unrolled network, become a single product, and the others accumulate.
void SumProducts(Program& program);

// Uses the source of a copy in its place, if neither changes meanwhile. That is how most reads of
// variables come to cost nothing.
void ForwardCopies(Program& program);

// Puts counters, predicates and shapes in host registers, if all that they depend on is there.
void PlaceOnHost(Program& program);

// Joins maps to the maps and reductions that consume them. REQUIRES: PlaceOnHost has run.
void FuseMaps(Program& program);

// Turns "product, then add it to a buffer" into a product that accumulates.
void AccumulateProducts(Program& program);

// Lets a launch write to where its result would be copied: a loop variable, the result of a Merge,
// a part of a concatenation. May leave empty regions.
void ForwardOutputs(Program& program);

// Saves up the factors of a thin product that accumulates in a loop, and multiplies those of
// several iterations at once. REQUIRES: PlaceOnHost has run.
void DeferProducts(Program& program);

// Computes only those rows and columns of a product that are read.
void NarrowProducts(Program& program);

// Lets a product add its bias, and apply a ReLU, where a map does nothing else. REQUIRES: the other
// passes over products have run.
void FuseEpilogues(Program& program);

// Reorders launches so that large tensors are made late and used up early. REQUIRES: ReuseInputs
// has not run.
void LowerPeak(Program& program);

// Lets a map write its output over an input that dies there.
void ReuseInputs(Program& program);

// Copies each value to where its consumer needs it. REQUIRES: PlaceOnHost has run.
void InsertTransfers(Program& program);

// Forgets the buffers that nothing refers to.
void RenumberBuffers(Program& program);

}  // namespace berth
