#include "core/frontends/tensorflow/check/checks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace berth {

std::string ListNames(const std::vector<Diagnosis::Node>& nodes) {
  constexpr size_t kMostListed = 12;
  const size_t listed = std::min(nodes.size(), kMostListed);
  std::string text;
  for (size_t i = 0; i < listed; ++i) {
    absl::StrAppend(&text,
                    i == 0                  ? ""
                    : i + 1 == nodes.size() ? " and "
                                            : ", ",
                    "\"", nodes[i].name, "\"");
  }
  if (listed < nodes.size()) absl::StrAppend(&text, " and ", nodes.size() - listed, " more");
  return text;
}

std::vector<const Statement*> CertainStatements(const Schedule& schedule) {
  std::vector<const Statement*> certain;
  for (int at = schedule.begin; at < schedule.end; ++at) {
    const Statement& statement = schedule.statements[at];
    if (statement.kind == Statement::Kind::kLoopTest ||
        (statement.loop_end >= 0 && !schedule.guards[statement.guard].empty())) {
      at = statement.loop_end;
    } else if (statement.kind == Statement::Kind::kOp && schedule.guards[statement.guard].empty()) {
      certain.push_back(&statement);
    }
  }
  return certain;
}

}  // namespace berth
