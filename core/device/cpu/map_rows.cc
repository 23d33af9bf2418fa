// Cuts a MapRows into bands, which threads take from start to end on their own.

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "core/device/cpu/row_program.h"
#include "core/device/cpu/simd/fold.h"
#include "core/device/cpu/tile_grid.h"
#include "core/ir/row_layouts.h"

namespace berth::cpu {
namespace {

using Scope = RowProgram::Scope;

// Several operands of this many elements fit in the second-level cache.
constexpr int64_t kBandElements = 12 << 10;

// Each task that adds up parts of rows has sums of its own, so it takes at least this much of one.
constexpr int64_t kLeastRowPart = 32;

class MapRowsKernel : public CpuKernel {
 public:
  MapRowsKernel(MapRows rows, const KernelSpec& spec, Context& context) : CpuKernel(context) {
    Arrange(rows, spec);
    const int64_t elements = whole_.operands[0].elements();
    const Shape& shape = whole_.operands[0].shape;
    const int kept = static_cast<int>(shape.size()) - rows.axes;
    row_count_ = NumElements(absl::MakeConstSpan(shape).first(kept));
    const int64_t row_length = elements / row_count_;

    whole_.order.resize(shape.size());
    std::iota(whole_.order.begin(), whole_.order.end(), 0);
    const Layout& leader = whole_.operands[leader_];
    const bool is_across = FastestAxis(leader, 0, leader.rank()) < kept;
    cuts_rows_ = (is_across || row_length > kBandElements) && CanCutRows(rows, spec);
    if (cuts_rows_) {
      std::ranges::stable_sort(whole_.order, std::greater(), [&](int64_t axis) {
        return leader.strides[axis] == 0 ? INT64_MAX : std::abs(leader.strides[axis]);
      });
    } else {
      whole_.operands.resize(spec.inputs.size() + spec.outputs.size());
    }
    const auto work =
        static_cast<int64_t>(4 * whole_.operands.size() + rows.expression.terms.size());
    const int64_t threads = context.TaskCount(context.pool().threads(), elements * work);
    ChooseBand(cuts_rows_ ? 0 : rows.axes, std::min(kBandElements, CeilDiv(elements, threads)));
    tasks_ = context.TaskCount(bands_, elements * work);
    if (cuts_rows_) {
      tasks_ = std::clamp<int64_t>(row_length / kLeastRowPart, 1, tasks_);
      totals_ = std::ssize(rows.combiners);
      finish_.emplace(rows, whole_, Scope::kOfTotals, context);
    }

    const Scope scope = cuts_rows_ ? Scope::kPartialSums : Scope::kAll;
    for (const int64_t length : {band_[cut_axis_], shape[cut_axis_] % band_[cut_axis_]}) {
      if (length == 0) continue;
      RowProgram::Band band = whole_;
      for (Layout& layout : band.operands) {
        layout.shape = band_;
        layout.shape[cut_axis_] = length;
      }
      scratch_bytes_ = std::max(scratch_bytes_,
                                programs_.emplace_back(rows, band, scope, context).scratch_bytes());
    }
  }

  int64_t workspace_bytes() const override {
    if (scratch_bytes_ <= Context::kScratchBytes) return sums_bytes();
    return sums_bytes() + tasks_ * scratch_bytes_;
  }

 private:
  // Gives all operands the inputs' shape, with as few axes as will do, and adds the totals.
  void Arrange(MapRows& rows, const KernelSpec& spec) {
    const Shape& shape = spec.inputs[0].shape;
    const int rank = static_cast<int>(shape.size());
    int kept = rank - rows.axes;
    std::vector<Layout>& layouts = whole_.operands;
    layouts = spec.inputs;
    whole_.inputs = layouts.size();
    leader_ = std::ranges::max_element(layouts, {}, DistinctElements) - layouts.begin();
    for (const Layout& output : spec.outputs) {
      whole_.is_row_output.push_back(output.rank() < rank);
      layouts.push_back(Spread(output, shape));
    }
    layouts.insert(layouts.end(), rows.combiners.size(),
                   OneForEachRow(DType::kFloat32, shape, rows.axes));
    SortAxes(layouts, leader_, 0, kept);
    SortAxes(layouts, leader_, kept, rank);
    kept = CoalesceAxes(absl::MakeSpan(layouts), kept);
    if (kept == 0) InsertAxis(layouts, kept++);
    rows.axes = layouts[0].rank() - kept;
  }

  // Whether all totals are sums, and nothing but the outputs for each row needs them.
  bool CanCutRows(const MapRows& rows, const KernelSpec& spec) const {
    const RowStages stages(rows, absl::MakeConstSpan(whole_.operands).first(whole_.inputs));
    for (size_t i = 0; i < spec.outputs.size(); ++i) {
      const int32_t result = rows.expression.results[rows.combiners.size() + i];
      if (!whole_.is_row_output[i] && stages.level(result) > 0) return false;
    }
    return stages.last_pass() == 0 &&
           std::ranges::count(rows.combiners, Combiner::kSum) == std::ssize(rows.combiners);
  }

  // A band has all of the fastest axes, at least `whole_axes` of them, and a part of the next.
  void ChooseBand(int whole_axes, int64_t most_elements) {
    const Shape& shape = whole_.operands[0].shape;
    band_.assign(shape.size(), 1);
    int64_t elements = 1;
    auto axis = whole_.order.rbegin();
    for (; axis + 1 != whole_.order.rend(); ++axis, --whole_axes) {
      if (whole_axes <= 0 && elements * shape[*axis] > most_elements) break;
      elements *= band_[*axis] = shape[*axis];
    }
    cut_axis_ = *axis;
    const int64_t most = std::max<int64_t>(most_elements / elements, 1);
    band_[cut_axis_] = CeilDiv(shape[cut_axis_], CeilDiv(shape[cut_axis_], most));
    for (size_t i = 0; i < shape.size(); ++i) bands_ *= CeilDiv(shape[i], band_[i]);
  }

  int64_t sums_bytes() const { return RoundUp(tasks_ * totals_ * row_count_ * sizeof(float), 64); }

  using Addresses = std::array<void*, kMaxMapOperands>;

  Addresses WithSums(const LaunchArguments& arguments, int64_t task) const {
    Addresses addresses{};
    auto* next =
        std::copy_n(arguments.operands, std::ssize(whole_.operands) - totals_, addresses.data());
    for (int64_t i = 0; i < totals_; ++i) {
      *next++ = static_cast<float*>(arguments.workspace) + (task * totals_ + i) * row_count_;
    }
    return addresses;
  }

  absl::Status Run(const LaunchArguments& arguments) override {
    auto* const sums = static_cast<float*>(arguments.workspace);
    const int64_t task_sums = totals_ * row_count_;
    context().pool().Run(tasks_, [&](int64_t task, int thread) {
      std::byte* const scratch =
          scratch_bytes_ <= Context::kScratchBytes
              ? static_cast<std::byte*>(context().scratch(thread))
              : static_cast<std::byte*>(arguments.workspace) + sums_bytes() + task * scratch_bytes_;
      if (cuts_rows_) std::fill_n(sums + task * task_sums, task_sums, 0.0F);
      const Addresses origins = WithSums(arguments, task);
      for (int64_t band = bands_ * task / tasks_; band < bands_ * (task + 1) / tasks_; ++band) {
        RunBand(band, origins, scratch);
      }
    });
    if (!cuts_rows_) return absl::OkStatus();
    if (tasks_ > 1)
      sum_.each_column(sums + task_sums, task_sums, tasks_ - 1, task_sums, sums, true);
    finish_->Run(WithSums(arguments, 0).data(), nullptr);
    return absl::OkStatus();
  }

  void RunBand(int64_t band, Addresses addresses, std::byte* scratch) const {
    const Shape& shape = whole_.operands[0].shape;
    bool is_short = false;
    for (auto axis = whole_.order.rbegin(); axis != whole_.order.rend(); ++axis) {
      const int64_t count = CeilDiv(shape[*axis], band_[*axis]);
      const int64_t first = band % count * band_[*axis];
      band /= count;
      is_short |= first + band_[*axis] > shape[*axis];
      for (size_t i = 0; first > 0 && i < whole_.operands.size(); ++i) {
        const Layout& layout = whole_.operands[i];
        addresses[i] = static_cast<std::byte*>(addresses[i]) +
                       first * layout.strides[*axis] * SizeOf(layout.dtype);
      }
    }
    programs_[is_short ? 1 : 0].Run(addresses.data(), scratch);
  }

  Fold sum_ = FindFold(Combiner::kSum, DType::kFloat32);
  RowProgram::Band whole_ = {};
  size_t leader_ = 0;
  int64_t row_count_;
  bool cuts_rows_;
  int64_t totals_ = 0;  // That tasks have sums of.
  Shape band_;
  int64_t cut_axis_ = 0;
  int64_t bands_ = 1;
  int64_t tasks_;
  std::vector<RowProgram> programs_;  // For a band, and for a shorter one at the end of the axis.
  std::optional<RowProgram> finish_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

KernelPtr MakeKernel(const MapRows& rows, const KernelSpec& spec, Context& context) {
  return std::make_unique<MapRowsKernel>(rows, spec, context);
}

}  // namespace berth::cpu
