#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/graph/schedule.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/probe.h"
#include "core/ir/builder/variable_access.h"

namespace berth {

// A place in a schedule, and what is known there of the values that are live.
struct Continuation {
  int position = 0;
  std::vector<TensorId> tensors;

  // One for each tensor. Any further ones are values that the statement at `position` asked for.
  std::vector<Type> types;

  SiteTypes sites;

  // False within a loop that has turned out to need a program for each size.
  bool tries_stretches = true;

  // Adds a feed, whose type and shape its value will tell.
  void AddFeed(TensorId feed);

  // Sets `key`. Call it after any change.
  void Seal();

  // Equal exactly when the rest is.
  std::string key;

  // Equal for `values` that differ only in contents, which probes look at.
  std::string KeyFor(absl::Span<const Datum> values) const;
};

// The module from one continuation to the end of the step, or to where the next shape depends on a
// value. Its parameters are the continuation's values. Its results are the fetches, if it finishes,
// and then the values of `next`.
struct Segment {
  Module module;
  std::vector<Probe> probes;
  bool finishes = false;
  Continuation next;

  bool ProbesHold(absl::Span<const Datum> values) const;
};

}  // namespace berth
