#include "core/frontends/tensorflow/specializer/segment.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/ir/variable.h"

namespace berth {

void Continuation::AddFeed(TensorId feed) {
  tensors.push_back(feed);
  types.push_back({Type::Kind::kAnything});
}

void Continuation::Seal() {
  key = absl::StrCat(position, tries_stretches ? "@" : "!");
  for (const TensorId tensor : tensors) absl::StrAppend(&key, tensor, ",");
  for (const Type& type : types) type.AppendKey(key);
  for (const auto& [site, type] : sites) {
    absl::StrAppend(&key, site.size(), ":", site);
    type.AppendKey(key);
  }
}

std::string Continuation::KeyFor(absl::Span<const Datum> values) const {
  std::string full = key;
  for (size_t i = 0; i < values.size(); ++i) {
    full += static_cast<char>(values[i].index());
    if (types[i].IsOpen()) Type::Of(values[i]).AppendKey(full);
  }
  return full;
}

bool Segment::ProbesHold(absl::Span<const Datum> values) const {
  return std::ranges::all_of(probes, [&](const Probe& probe) { return probe.Holds(values); });
}

}  // namespace berth
