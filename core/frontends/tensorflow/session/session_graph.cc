#include "core/frontends/tensorflow/session/session_graph.h"

#include <utility>

#include "core/frontends/tensorflow/graph/extract.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// An entry weighs its nodes or instructions, and at least enough to bound their number.
constexpr int64_t kCachedNodes = 500'000;
constexpr int64_t kCachedInstructions = 200'000;
constexpr int64_t kLeastWeight = 100;
constexpr size_t kMostVariants = 64;
constexpr int64_t kOneKeptIn = 16;  // Of the segments of a step that fills the cache by itself.

// About what a node of a step or an instruction takes, with all that belongs to it.
constexpr int64_t kBytesPerWeight = 1024;

}  // namespace

SessionGraph::SessionGraph(std::shared_ptr<SessionState> state, SessionOptions options,
                           const OpTable& ops)
    : state_(std::move(state)),
      options_(std::move(options)),
      ops_(ops),
      steps_(kCachedNodes),
      segments_(kCachedInstructions) {}

absl::StatusOr<int64_t> SessionGraph::Extend(const tensorflow::GraphDef& definition,
                                             std::optional<int64_t> current_version) {
  const std::unique_lock lock(graph_mutex_);
  if (current_version && *current_version != version_) {
    return MakeError(absl::StatusCode::kAborted, "the session's graph has version ", version_,
                     ", but the client extends version ", *current_version);
  }
  BERTH_RETURN_IF_ERROR(graph_.Extend(definition));
  return ++version_;
}

void SessionGraph::KeepGraph(Archive& archive) {
  const std::unique_lock lock(graph_mutex_);
  archive(version_, graph_);
}

absl::StatusOr<std::shared_ptr<ScheduledStep>> SessionGraph::MakeStep(
    absl::StatusOr<StepGraph> nodes, std::vector<Schedule::Stage> stages) {
  BERTH_RETURN_IF_ERROR(nodes.status());
  auto step = std::make_shared<ScheduledStep>();
  step->id = next_step_id_++;
  const ProductPrecision precision = machine().is_cpu() ? ProductPrecision() : options_.precision;
  step->options = {.product_dtype = precision.dtype,
                   .ignore_bad_indices = options_.ignore_bad_indices,
                   .keeps_live_values = !stages.empty()};
  step->compiler = CompilerOptionsFor(machine(), options_);
  for (TensorId feed = 0; feed < nodes->feed_count; ++feed) step->start.AddFeed(feed);
  step->start.Seal();
  BERTH_ASSIGN_OR_RETURN(step->schedule, Schedule::Of(*std::move(nodes), ops_, std::move(stages)));
  return step;
}

template <typename T>
std::shared_ptr<const T> SessionGraph::Charged(std::shared_ptr<const T> cached, int64_t weight) {
  const auto kept = std::make_shared<std::pair<std::shared_ptr<const T>, HostCharge>>(
      std::move(cached), HostCharge("", ""));
  if (kept->second.Add(weight * kBytesPerWeight).ok()) return {kept, kept->first.get()};
  const MutexLock lock(cache_mutex_);
  segments_.Clear();  // So that the next one fits.
  return nullptr;
}

template <typename Maker>
absl::StatusOr<std::shared_ptr<const ScheduledStep>> SessionGraph::CachedStep(
    const StepSignature& key, Maker make) {
  {
    const MutexLock lock(cache_mutex_);
    if (const auto* step = steps_.Find(key)) return *step;
  }
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const ScheduledStep> step, make());
  const int64_t nodes = std::ssize(step->schedule->graph.nodes);
  if (const std::shared_ptr<const ScheduledStep> charged = Charged(step, nodes)) {
    const MutexLock lock(cache_mutex_);
    steps_.Put(key, charged, std::max(kLeastWeight, nodes));
  }
  return step;
}

absl::StatusOr<std::shared_ptr<const ScheduledStep>> SessionGraph::ScheduleStep(
    const StepSignature& signature) {
  if (signature.fetches.empty() && signature.targets.empty()) {
    return InvalidArgument("Must specify at least one target to fetch or execute.");
  }
  return CachedStep(signature, [&] {
    return MakeStep(
        WithGraph([&](const Graph& graph) { return ExtractStep(graph, ops_, signature); }));
  });
}

absl::StatusOr<std::shared_ptr<const ScheduledStep>> SessionGraph::ScheduleCall(
    const FunctionRef& function, int argument_count) {
  // No step has this key, since it fetches nothing.
  const bool has_attributes =
      function.attributes != nullptr && !function.attributes->entries().empty();
  const auto variant =
      reinterpret_cast<uintptr_t>(has_attributes ? function.attributes.get() : nullptr);
  const StepSignature key{
      .feeds = {function.name, absl::StrCat(argument_count, " ", variant, " ",
                                            reinterpret_cast<uintptr_t>(function.library.get()))}};
  return CachedStep(key, [&] {
    absl::StatusOr<std::shared_ptr<ScheduledStep>> step =
        MakeStep(ExtractCall(ops_, function, argument_count));
    if (step.ok()) {
      (*step)->options.fetches_objects = true;
      (*step)->function = function;
    }
    return step;
  });
}

absl::StatusOr<std::shared_ptr<const ScheduledStep>> SessionGraph::ScheduleStage(
    const StepSignature& signature, std::vector<Schedule::Stage> stages) {
  return MakeStep(
      WithGraph([&](const Graph& graph) { return ExtractStep(graph, ops_, signature); }),
      std::move(stages));
}

std::shared_ptr<const CompiledSegment> SessionGraph::Find(const ScheduledStep& step,
                                                          const std::string& key,
                                                          absl::Span<const Datum> values) {
  std::shared_ptr<const Variants> variants;
  {
    const MutexLock lock(cache_mutex_);
    CachedVariants* found = segments_.Find({step.id, key});
    if (found == nullptr) return nullptr;
    found->last_use = Clock::now();
    variants = found->variants;
  }
  for (const std::shared_ptr<const CompiledSegment>& compiled : *variants) {
    if (compiled->segment.ProbesHold(values) && compiled->executable->program().AssumptionsHold())
      return compiled;
  }
  return nullptr;
}

void SessionGraph::Remember(const ScheduledStep& step, const std::string& key,
                            std::shared_ptr<const CompiledSegment> compiled,
                            Clock::time_point since) {
  const auto weigh = [](const CompiledSegment& variant) {
    return std::ssize(variant.executable->program().instructions);
  };
  int64_t weight = weigh(*compiled);
  Variants variants = {Charged(std::move(compiled), weight)};
  if (variants[0] == nullptr) return;
  const MutexLock lock(cache_mutex_);
  const CachedVariants* oldest = segments_.FirstToGo(std::max(kLeastWeight, weight));
  if (oldest != nullptr && oldest->last_use >= since && ++crowding_segments_ % kOneKeptIn != 0)
    return;
  if (const auto* older = segments_.Find({step.id, key})) {
    for (const std::shared_ptr<const CompiledSegment>& variant : *older->variants) {
      if (variants.size() == kMostVariants || weight + weigh(*variant) > kCachedInstructions / 2)
        break;
      weight += weigh(*variant);
      variants.push_back(variant);
    }
  }
  segments_.Put({step.id, key},
                {std::make_shared<const Variants>(std::move(variants)), Clock::now()},
                std::max(kLeastWeight, weight));
}

}  // namespace berth
