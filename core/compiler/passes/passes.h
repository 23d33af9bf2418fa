// Rewrites of a module, each in a file of its name, in the order in which they run. All take
// near-linear time.
//
// Values never change, so a pass need not ask what aliases: it may move arithmetic anywhere between
// its operands and its uses. Where one holds back for the sake of Dataflow::Facts::replaces, that
// only spares a copy.
#pragma once

#include "core/ir/module.h"
#include "core/program/program.h"

namespace berth {

// Removes what no result or effect depends on: operations, regions, and what regions pass on.
void RemoveDeadCode(Module& module);

// Replaces a read by the value that the variable is known to have, and puts writes off until the
// next barrier, so that the arithmetic of several updates can fuse. LowerPeak brings them back.
void ForwardState(Module& module);

// Computes a common subexpression once, unless that would keep a large tensor for longer or spoil
// a fusion.
void MergeDuplicates(Module& module);

// Turns a sum of products into a chain that accumulates. Thin ones, such as the gradients of one
// weight from the steps of an unrolled network, become a single product.
void SumProducts(Module& module);

// Leaves counters, predicates and shapes to the host, if all that they depend on is there. The
// passes after this keep each launch on one side.
void PlaceOnHost(Module& module);

// Joins maps to the maps and reductions that consume them.
void FuseMaps(Module& module);

// Lets a product that a loop adds to a total accumulate.
void AccumulateProducts(Module& module);

// Saves up the factors of a thin product that accumulates in a loop, and multiplies those of
// several iterations at once.
void DeferProducts(Module& module);

// Computes only those rows and columns of a product that are read.
void NarrowProducts(Module& module);

// Lets a product add its bias, and apply a ReLU, where a map does nothing else.
void FuseEpilogues(Module& module);

// Runs long computations on the host side by side, such as the factorizations of several matrices,
// where none needs another.
void OverlapHostWork(Module& module);

// Reorders operations so that large tensors are made late and used up early, and so that a
// variable is written as soon as its new value is there.
void LowerPeak(Module& module);

// Joins neighbouring reductions of one tensor, and the maps around them, as in a softmax or a
// normalization. No other pass looks into a MapRows.
void FuseRows(Module& module);

// Only for a step that does not fit. Where a product is far larger than its factors, as attention's
// scores and a vocabulary's logits are, makes and uses it some rows at a time. With Recompute,
// which can then drop each part, such a step needs memory only in proportion to the factors. False
// if there is no such product.
bool TileRows(Module& module, int64_t part_bytes);

// Likewise. Computes values again where they are next needed, instead of
// keeping them, for as long as the live ones take more than the budget and some can be.
Recomputation Recompute(Module& module, int64_t budget_bytes);

}  // namespace berth
