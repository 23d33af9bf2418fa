#include "core/frontends/tensorflow/graph/gradient.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/frontends/tensorflow/graph/gradient_rules.h"
#include "core/frontends/tensorflow/graph/graph.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {
namespace {

// Walks a function's nodes from its results back, and appends the nodes of the gradient.
class Differentiator {
 public:
  Differentiator(Function function, const FunctionLibrary& library, const OpCatalog& ops)
      : forward_(std::move(function)), made_(forward_), library_(library), ops_(ops) {
    for (const Node& node : forward_.nodes) nodes_[node.name] = &node;
  }

  absl::StatusOr<Function> Run() && {
    for (const std::string& result : forward_.results) {
      const std::string& given = made_.parameters.emplace_back(
          absl::StrCat("gradient of result ", made_.parameters.size()));
      BERTH_RETURN_IF_ERROR(Contribute(result, given));
    }
    std::map<std::string_view, int> users;
    for (const Node& node : forward_.nodes) {
      for (const std::string_view input : DataInputs(node)) ++users[SourceName(input)];
    }
    std::vector<const Node*> ready;
    for (const Node& node : forward_.nodes) {
      if (users[node.name] == 0) ready.push_back(&node);
    }
    while (!ready.empty()) {
      const Node& node = *ready.back();
      ready.pop_back();
      BERTH_RETURN_IF_ERROR(PassBack(node));
      for (const std::string_view input : DataInputs(node)) {
        const auto source = nodes_.find(SourceName(input));
        if (--users[SourceName(input)] == 0 && source != nodes_.end())
          ready.push_back(source->second);
      }
    }
    made_.result_names = forward_.parameters;
    made_.results.clear();
    for (const std::string& parameter : forward_.parameters)
      made_.results.push_back(Total(parameter, 0));
    return std::move(made_);
  }

 private:
  // What the names of a formula stand for, and the nodes that its parts have become.
  struct Site {
    const Node& node;
    std::vector<std::string> inputs;
    std::vector<std::string> gradients = {};
    std::map<std::string, std::string, std::less<>> parts = {};
  };

  static std::string_view SourceName(std::string_view tensor) {
    return tensor.substr(0, tensor.find(':'));
  }

  static std::vector<std::string_view> DataInputs(const Node& node) {
    std::vector<std::string_view> inputs(node.inputs.begin(), node.inputs.end());
    std::erase_if(inputs, [](std::string_view input) { return input.starts_with('^'); });
    return inputs;
  }

  std::string Add(std::string op, std::vector<std::string> inputs,
                  std::vector<Attributes::Entry> attributes = {}) {
    const std::string name = absl::StrCat("gradient ", made_.nodes.size());
    made_.nodes.push_back({name, std::move(op), std::move(inputs),
                           std::make_shared<Attributes>(std::move(attributes))});
    return name;
  }

  absl::Status Contribute(std::string_view tensor, const std::string& gradient) {
    auto [path, output] = TensorName::Parse(tensor);
    const std::string_view name = SourceName(path);
    if (const auto source = nodes_.find(name); source != nodes_.end() && path != name) {
      const Node& node = *source->second;
      const std::string_view argument = path.substr(name.size() + 1);
      if (const OpSignature* signature = ops_.Find(node.op)) {
        BERTH_ASSIGN_OR_RETURN(output, signature->FindOutput(*node.attributes, argument, output));
      } else if (const Function* callee = library_.Find(node.op)) {
        output = static_cast<int>(std::ranges::find(callee->result_names, argument) -
                                  callee->result_names.begin());
      }
    }
    contributions_[std::string(name)][output].push_back(gradient);
    return absl::OkStatus();
  }

  std::string Total(const std::string& name, int output) {
    const std::vector<std::string>& terms = contributions_[name][output];
    if (terms.empty()) return Add("ZerosLike", {absl::StrCat(name, ":", output)});
    return terms.size() == 1 ? terms[0] : Add("AddN", terms);
  }

  absl::Status PassBack(const Node& node) {
    if (!contributions_.contains(node.name)) return absl::OkStatus();
    if (made_.nodes.size() > StepGraph::kMaxNodes) {
      return ResourceExhausted("a gradient would have more than ", StepGraph::kMaxNodes, " nodes");
    }
    const OpSignature* signature = ops_.Find(node.op);
    const Function* callee = signature == nullptr ? library_.Find(node.op) : nullptr;
    int outputs = callee != nullptr ? static_cast<int>(callee->results.size()) : 1;
    if (signature != nullptr) {
      BERTH_ASSIGN_OR_RETURN(outputs, signature->CountOutputs(*node.attributes));
    }
    const std::vector<std::string_view> inputs = DataInputs(node);
    Site site = {node, {inputs.begin(), inputs.end()}};
    for (int output = 0; output < outputs; ++output)
      site.gradients.push_back(Total(node.name, output));

    const std::string call = callee != nullptr ? CallGradient(site) : "";
    for (int i = 0; i < std::ssize(inputs); ++i) {
      std::string gradient = absl::StrCat(call, ":", i);
      if (callee == nullptr) {
        const std::optional<std::string> rule =
            GradientRule(node, i, static_cast<int>(inputs.size()), outputs);
        if (rule && rule->empty()) continue;
        std::string_view formula;
        if (rule) formula = *rule;
        gradient = rule ? Build(formula, site) : Add("GradientOf" + node.op, site.gradients);
      }
      BERTH_RETURN_IF_ERROR(Contribute(inputs[i], gradient));
    }
    return absl::OkStatus();
  }

  std::string CallGradient(const Site& site) {
    std::vector<std::string> arguments = site.inputs;
    arguments.insert(arguments.end(), site.gradients.begin(), site.gradients.end());
    return Add("SymbolicGradient", std::move(arguments),
               {{"f", {FunctionRef{site.node.op, site.node.attributes}}}});
  }

  static std::string_view TakeUntil(std::string_view& text, std::string_view stops) {
    const std::string_view taken = text.substr(0, text.find_first_of(stops));
    text.remove_prefix(taken.size());
    return taken;
  }

  static std::vector<Attributes::Entry> AttributesFrom(std::string_view list,
                                                       const Attributes& own) {
    std::vector<Attributes::Entry> entries;
    for (const std::string_view item : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> sides = absl::StrSplit(item, '=');
      if (item == "*") {
        entries = own.entries();
      } else if (sides.second.empty()) {
        entries.emplace_back(sides.first, Attribute{true});
      } else if (const Attribute* value = own.Find(sides.second)) {
        entries.emplace_back(sides.first, *value);
      }
    }
    return entries;
  }

  // Takes one term from the start of `formula`, and gives its tensor. That is "", which no function
  // defines, if the node lacks what the term names.
  std::string Build(std::string_view& formula, Site& site) {
    const std::string_view start = formula;
    const std::string_view word = TakeUntil(formula, "[(,)");
    if (size_t index = 0; absl::SimpleAtoi(word.substr(1), &index)) {
      if (word[0] == 'y') return absl::StrCat(site.node.name, ":", index);
      const std::vector<std::string>& tensors = word[0] == 'x' ? site.inputs : site.gradients;
      return index < tensors.size() ? tensors[index] : "";
    }
    std::string_view attributes;
    if (absl::ConsumePrefix(&formula, "[")) {
      attributes = TakeUntil(formula, "]");
      formula.remove_prefix(1);
    }
    std::vector<std::string> arguments;
    while (absl::ConsumePrefix(&formula, "(") || absl::ConsumePrefix(&formula, ",")) {
      if (!formula.starts_with(')')) arguments.push_back(Build(formula, site));
    }
    formula.remove_prefix(1);
    std::string& name = site.parts[std::string(start.substr(0, start.size() - formula.size()))];
    if (name.empty())
      name = Add(std::string(word), std::move(arguments),
                 AttributesFrom(attributes, *site.node.attributes));
    return absl::ConsumePrefix(&formula, ".") ? absl::StrCat(name, ":", TakeUntil(formula, ",)"))
                                              : name;
  }

  const Function forward_;
  Function made_;
  const FunctionLibrary& library_;
  const OpCatalog& ops_;
  std::map<std::string_view, const Node*> nodes_;
  std::map<std::string, std::map<int, std::vector<std::string>>>
      contributions_;  // By node and output.
};

}  // namespace

absl::StatusOr<Function> Differentiate(Function function, const FunctionLibrary& library,
                                       const OpCatalog& ops) {
  return Differentiator(std::move(function), library, ops).Run();
}

}  // namespace berth
