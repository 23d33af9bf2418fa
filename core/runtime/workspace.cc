#include "core/runtime/workspace.h"

#include <utility>

#include "core/graph/extract.h"
#include "core/ops/standard_ops.h"

namespace berth {
namespace {

// An entry weighs its nodes or instructions, and at least enough to bound their number.
constexpr int64_t kCachedNodes = 500'000;
constexpr int64_t kCachedInstructions = 200'000;
constexpr int64_t kLeastWeight = 100;
constexpr size_t kMostVariants = 64;

// About what a node of a plan or an instruction takes, with all that belongs to it.
constexpr int64_t kBytesPerWeight = 1024;

}  // namespace

Workspace::Workspace(std::shared_ptr<SessionState> state, SessionOptions options)
    : state_(std::move(state)),
      options_(std::move(options)),
      plans_(kCachedNodes),
      executables_(kCachedInstructions) {}

absl::StatusOr<int64_t> Workspace::Extend(const tensorflow::GraphDef& definition,
                                          std::optional<int64_t> current_version) {
  const std::unique_lock lock(graph_mutex_);
  if (current_version && *current_version != version_) {
    return MakeError(absl::StatusCode::kAborted, "the session's graph has version ", version_,
                     ", but the client extends version ", *current_version);
  }
  BERTH_RETURN_IF_ERROR(graph_.Extend(definition));
  return ++version_;
}

absl::StatusOr<std::shared_ptr<Plan>> Workspace::MakePlan(absl::StatusOr<StepGraph> step,
                                                          std::vector<Schedule::Stage> stages) {
  BERTH_RETURN_IF_ERROR(step.status());
  auto plan = std::make_shared<Plan>();
  plan->id = next_plan_id_++;
  plan->options = {
      .disabled_passes = options_.disabled_passes | machine().options().disabled_passes,
      .precision = machine().is_cpu() ? ProductPrecision() : options_.precision,
      .verifies_each_pass = machine().options().verifies_each_pass,
      .ignore_bad_indices = options_.ignore_bad_indices,
      .keeps_live_values = !stages.empty()};
  for (TensorId feed = 0; feed < step->feed_count; ++feed) plan->start.AddFeed(feed);
  plan->start.Seal();
  BERTH_ASSIGN_OR_RETURN(plan->schedule,
                         Schedule::Of(*std::move(step), StandardOps(), std::move(stages)));
  return plan;
}

template <typename T>
std::shared_ptr<const T> Workspace::Charged(std::shared_ptr<const T> cached, int64_t weight) {
  const auto kept = std::make_shared<std::pair<std::shared_ptr<const T>, HostCharge>>(
      std::move(cached), HostCharge("", ""));
  if (kept->second.Add(weight * kBytesPerWeight).ok()) return {kept, kept->first.get()};
  const std::lock_guard lock(cache_mutex_);
  executables_.Clear();  // So that the next one fits.
  return nullptr;
}

template <typename Maker>
absl::StatusOr<std::shared_ptr<const Plan>> Workspace::CachedPlan(const StepSignature& key,
                                                                  Maker make) {
  {
    const std::lock_guard lock(cache_mutex_);
    if (const auto* plan = plans_.Find(key)) return *plan;
  }
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan> plan, make());
  const int64_t nodes = std::ssize(plan->schedule->graph.nodes);
  if (const std::shared_ptr<const Plan> charged = Charged(plan, nodes)) {
    const std::lock_guard lock(cache_mutex_);
    plans_.Put(key, charged, std::max(kLeastWeight, nodes));
  }
  return plan;
}

absl::StatusOr<std::shared_ptr<const Plan>> Workspace::PlanStep(const StepSignature& signature) {
  if (signature.fetches.empty() && signature.targets.empty()) {
    return InvalidArgument("Must specify at least one target to fetch or execute.");
  }
  return CachedPlan(signature, [&] {
    return MakePlan(WithGraph(
        [&](const Graph& graph) { return ExtractStep(graph, StandardOps(), signature); }));
  });
}

absl::StatusOr<std::shared_ptr<const Plan>> Workspace::PlanCall(const FunctionRef& function,
                                                                int argument_count) {
  // No step has this key, since it fetches nothing.
  const bool has_attributes =
      function.attributes != nullptr && !function.attributes->entries().empty();
  const auto variant =
      reinterpret_cast<uintptr_t>(has_attributes ? function.attributes.get() : nullptr);
  const StepSignature key{.feeds = {function.name, absl::StrCat(argument_count, " ", variant)}};
  return CachedPlan(key, [&] {
    absl::StatusOr<std::shared_ptr<Plan>> plan = MakePlan(WithGraph([&](const Graph& graph) {
      return ExtractCall(graph, StandardOps(), function, argument_count);
    }));
    if (plan.ok()) {
      (*plan)->options.fetches_objects = true;
      (*plan)->function = function;
    }
    return plan;
  });
}

absl::StatusOr<std::shared_ptr<const Plan>> Workspace::PlanStage(
    const StepSignature& signature, std::vector<Schedule::Stage> stages) {
  return MakePlan(
      WithGraph([&](const Graph& graph) { return ExtractStep(graph, StandardOps(), signature); }),
      std::move(stages));
}

std::shared_ptr<const Executable> Workspace::Find(const Plan& plan, const std::string& key,
                                                  absl::Span<const Datum> values) {
  std::shared_ptr<const Variants> variants;
  {
    const std::lock_guard lock(cache_mutex_);
    const auto* found = executables_.Find({plan.id, key});
    if (found == nullptr) return nullptr;
    variants = *found;
  }
  for (const std::shared_ptr<const Executable>& executable : *variants) {
    if (executable->segment().AppliesTo(values)) return executable;
  }
  return nullptr;
}

void Workspace::Remember(const Plan& plan, const std::string& key,
                         std::shared_ptr<const Executable> executable) {
  const auto weigh = [](const Executable& variant) {
    return std::ssize(variant.program().instructions);
  };
  int64_t weight = weigh(*executable);
  Variants variants = {Charged(std::move(executable), weight)};
  if (variants[0] == nullptr) return;
  const std::lock_guard lock(cache_mutex_);
  if (const auto* older = executables_.Find({plan.id, key})) {
    for (const std::shared_ptr<const Executable>& variant : **older) {
      if (variants.size() == kMostVariants || weight + weigh(*variant) > kCachedInstructions / 2)
        break;
      weight += weigh(*variant);
      variants.push_back(variant);
    }
  }
  executables_.Put({plan.id, key}, std::make_shared<const Variants>(std::move(variants)),
                   std::max(kLeastWeight, weight));
}

}  // namespace berth
