#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/check/checks.h"
#include "core/frontends/tensorflow/graph/library.h"

namespace berth {
namespace {

bool CallsPython(std::string_view op) {
  return op == "PyFunc" || op == "PyFuncStateless" || op == "EagerPyFunc" ||
         op == "GeneratorDataset";
}

// A generator may instead be TensorFlow's own, as that of prefetch_to_device is.
bool NeedsPython(const StepGraph& graph, const StepNode& node) {
  if (node.role == OpRole::kFeed || !CallsPython(node.op)) return false;
  return node.op != "GeneratorDataset" || graph.library->MayRun(*node.attributes, CallsPython);
}

}  // namespace

std::vector<Diagnosis> CheckOps(const StepToCheck& step) {
  std::map<std::string_view, std::vector<Diagnosis::Node>> users;
  for (const StepNode& node : step.schedule.graph.nodes) {
    const bool lacks_python = !step.has_python && NeedsPython(step.schedule.graph, node);
    if (node.role == OpRole::kUnsupported || lacks_python) {
      users[node.op].push_back(node.Identify());
    }
  }

  Diagnosis missing{.kind = Diagnosis::Kind::kUnsupportedOp,
                    .code = absl::StatusCode::kUnimplemented,
                    .message = "The step needs ops that Berth does not have:",
                    .fix = "`berth ops` lists the ops that it has."};
  std::vector<Diagnosis> faults;
  for (const auto& [op, nodes] : users) {
    if (CallsPython(op)) {
      faults.push_back({.kind = missing.kind,
                        .code = missing.code,
                        .message = absl::StrCat(
                            op,
                            " cannot run on a server: it calls Python code that lives in the "
                            "client's process. The step needs it for ",
                            ListNames(nodes), "."),
                        .nodes = nodes,
                        .facts = {{"op", std::string(op)}},
                        .fix = "Run the script with `python -m berth.exec`, which calls that code "
                               "back, or feed its result."});
      continue;
    }
    absl::StrAppend(&missing.message, "\n  ", op, ", for \"", nodes[0].name, "\"",
                    nodes.size() > 1 ? absl::StrCat(" and ", nodes.size() - 1, " more") : "");
    missing.nodes.push_back(nodes[0]);
    missing.facts.emplace_back("op", op);
  }
  if (!missing.nodes.empty()) faults.push_back(std::move(missing));
  return faults;
}

}  // namespace berth
