// Convolution by oneDNN, through its C interface because the other one throws.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include "core/base/status.h"
#include "core/device/cpu/kernels.h"
#include "core/ir/reference/window_geometry.h"
#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"
#include "oneapi/dnnl/dnnl_threadpool.h"
#include "oneapi/dnnl/dnnl_threadpool_iface.hpp"

namespace berth::cpu {
namespace {

using Kind = Convolution::Kind;

// Owns an object of oneDNN's. It stays null if the call that was to make it failed, and oneDNN
// refuses null arguments, so only the last of a chain of calls needs a check.
template <typename T, dnnl_status_t (*kDestroy)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~Handle() {
    if (object_ != nullptr) kDestroy(object_);
  }

  T* get() const { return object_; }
  T** out() { return &object_; }

 private:
  T* object_ = nullptr;
};

using Description = Handle<dnnl_memory_desc, dnnl_memory_desc_destroy>;
using Plan = Handle<dnnl_primitive_desc, dnnl_primitive_desc_destroy>;
using Memory = Handle<dnnl_memory, dnnl_memory_destroy>;
using Routine = Handle<dnnl_primitive, dnnl_primitive_destroy>;

class PoolAdapter : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit PoolAdapter(ThreadPool& pool) : pool_(pool) {}

  int get_num_threads() const override { return pool_.threads(); }
  bool get_in_parallel() const override { return in_parallel_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    in_parallel_ = true;
    pool_.Run(count, [&](int64_t i, int /*thread*/) { task(static_cast<int>(i), count); });
    in_parallel_ = false;
  }

 private:
  ThreadPool& pool_;
  bool in_parallel_ = false;
};

// Without strides, oneDNN chooses the layout.
Description Describe(const Dims& shape, const Dims* strides) {
  Description description;
  const auto rank = static_cast<int>(shape.size());
  if (strides == nullptr) {
    dnnl_memory_desc_create_with_tag(description.out(), rank, shape.data(), dnnl_f32,
                                     dnnl_format_tag_any);
  } else {
    dnnl_memory_desc_create_with_strides(description.out(), rank, shape.data(), dnnl_f32,
                                         strides->data());
  }
  return description;
}

// oneDNN names the axes of an image as [batch, channels, spatial...].
Description DescribeImage(const Shape& shape) {
  Layout layout = Layout::Dense(DType::kFloat32, shape);
  for (Dims* dims : {&layout.shape, &layout.strides}) {
    std::rotate(dims->begin() + 1, dims->end() - 1, dims->end());
  }
  return Describe(layout.shape, &layout.strides);
}

// And those of a filter as [groups, out, in, window...], with no axis for a single group.
Layout FilterAxes(const Shape& shape, int64_t groups) {
  Layout layout = Layout::Dense(DType::kFloat32, shape);
  for (Dims* dims : {&layout.shape, &layout.strides}) {
    std::rotate(dims->begin(), dims->end() - 2, dims->end());
    std::swap((*dims)[0], (*dims)[1]);
  }
  if (groups > 1) {
    layout.shape[0] /= groups;
    layout.strides.insert(layout.strides.begin(), layout.shape[0]);
    layout.shape.insert(layout.shape.begin(), groups);
  }
  return layout;
}

// The workspace holds the filter in oneDNN's layout, then oneDNN's scratchpad.
class OneDnnKernel : public CpuKernel {
 public:
  OneDnnKernel(Kind kind, Context& context)
      : CpuKernel(context), kind_(kind), roles_(RolesOf(kind)), pool_(context.pool()) {}

  // Returns false if oneDNN has no fast code for the convolution.
  bool Initialize(const Convolution& convolution, const KernelSpec& spec) {
    dnnl_threadpool_interop_set_max_concurrency(pool_.get_num_threads());
    dnnl_engine_create(engine_.out(), dnnl_cpu, 0);
    dnnl_primitive_attr_create(attributes_.out());
    dnnl_primitive_attr_set_scratchpad_mode(attributes_.get(), dnnl_scratchpad_mode_user);

    const Shape& x_shape = OperandLayout(spec, roles_.x).shape;
    const Shape& y_shape = OperandLayout(spec, roles_.y).shape;
    const Layout filter = FilterAxes(OperandLayout(spec, roles_.w).shape, convolution.groups);
    const Plan plan = PlanConvolution(convolution.window, x_shape, filter.shape, y_shape);
    if (!IsFast(plan)) return false;

    const bool to_filter = kind_ == Kind::kFilterGradient;
    const Description plain = Describe(filter.shape, &filter.strides);
    const const_dnnl_memory_desc_t packed =
        Query(plan, to_filter ? dnnl_query_diff_weights_md : dnnl_query_weights_md);
    Plan reorder;
    dnnl_reorder_primitive_desc_create(reorder.out(), to_filter ? packed : plain.get(),
                                       engine_.get(), to_filter ? plain.get() : packed,
                                       engine_.get(), attributes_.get());
    if (reorder.get() == nullptr) return false;

    const const_dnnl_memory_desc_t scratchpad = std::ranges::max(
        {Query(plan, dnnl_query_scratchpad_md), Query(reorder, dnnl_query_scratchpad_md)}, {},
        dnnl_memory_desc_get_size);
    packed_bytes_ = RoundUp(dnnl_memory_desc_get_size(packed), 256);
    scratchpad_bytes_ = dnnl_memory_desc_get_size(scratchpad);
    return MakeMemory(x_, DescribeImage(x_shape).get()) && MakeMemory(w_, plain.get()) &&
           MakeMemory(y_, DescribeImage(y_shape).get()) && MakeMemory(packed_, packed) &&
           MakeMemory(scratchpad_, scratchpad) &&
           dnnl_primitive_create(convolve_.out(), plan.get()) == dnnl_success &&
           dnnl_primitive_create(reorder_.out(), reorder.get()) == dnnl_success &&
           dnnl_threadpool_interop_stream_create(stream_.out(), engine_.get(), &pool_) ==
               dnnl_success;
  }

  int64_t workspace_bytes() const override { return packed_bytes_ + scratchpad_bytes_; }

 private:
  static const_dnnl_memory_desc_t Query(const Plan& plan, dnnl_query_t what) {
    return dnnl_primitive_desc_query_md(plan.get(), what, 0);
  }

  static bool IsFast(const Plan& plan) {
    const char* name = nullptr;
    dnnl_primitive_desc_query(plan.get(), dnnl_query_impl_info_str, 0, static_cast<void*>(&name));
    return name != nullptr && !std::string_view(name).starts_with("ref");
  }

  bool MakeMemory(Memory& memory, const_dnnl_memory_desc_t description) const {
    return dnnl_memory_create(memory.out(), description, engine_.get(), DNNL_MEMORY_NONE) ==
           dnnl_success;
  }

  Plan PlanConvolution(const Window& window, const Shape& x_shape, const Shape& w_shape,
                       const Shape& y_shape) const {
    Dims gaps;
    Dims after;
    for (size_t i = 0; i < window.size.size(); ++i) {
      const int64_t reach = (window.size[i] - 1) * window.dilations[i] + 1;
      const int64_t covered = (y_shape[i + 1] - 1) * window.strides[i] + reach;
      gaps.push_back(window.dilations[i] - 1);
      after.push_back(std::max<int64_t>(covered - x_shape[i + 1] - window.padding_before[i], 0));
      // oneDNN's kernels are not made for windows that hold only padding.
      if (std::max(window.padding_before[i], after[i]) >= reach) return {};
    }
    const Description x = DescribeImage(x_shape);
    const Description w = Describe(w_shape, nullptr);
    const Description y = DescribeImage(y_shape);
    const int64_t* const strides = window.strides.data();
    const int64_t* const before = window.padding_before.data();
    Plan forward;
    dnnl_convolution_forward_primitive_desc_create(
        forward.out(), engine_.get(), dnnl_forward_training, dnnl_convolution_direct, x.get(),
        w.get(), nullptr, y.get(), strides, gaps.data(), before, after.data(), attributes_.get());
    if (kind_ == Kind::kForward || forward.get() == nullptr) return forward;
    Plan gradient;
    if (kind_ == Kind::kInputGradient) {
      dnnl_convolution_backward_data_primitive_desc_create(
          gradient.out(), engine_.get(), dnnl_convolution_direct, x.get(), w.get(), y.get(),
          strides, gaps.data(), before, after.data(), forward.get(), attributes_.get());
    } else {
      dnnl_convolution_backward_weights_primitive_desc_create(
          gradient.out(), engine_.get(), dnnl_convolution_direct, x.get(), w.get(), nullptr,
          y.get(), strides, gaps.data(), before, after.data(), forward.get(), attributes_.get());
    }
    return gradient;
  }

  absl::Status Run(const LaunchArguments& arguments) override {
    auto* const workspace = static_cast<std::byte*>(arguments.workspace);
    dnnl_threadpool_interop_set_max_concurrency(pool_.get_num_threads());
    dnnl_memory_set_data_handle(x_.get(), arguments.operands[roles_.x]);
    dnnl_memory_set_data_handle(w_.get(), arguments.operands[roles_.w]);
    dnnl_memory_set_data_handle(y_.get(), arguments.operands[roles_.y]);
    dnnl_memory_set_data_handle(packed_.get(), workspace);
    dnnl_memory_set_data_handle(scratchpad_.get(), workspace + packed_bytes_);
    if (kind_ == Kind::kFilterGradient) {
      BERTH_RETURN_IF_ERROR(Convolve(DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST));
      return Execute(reorder_, {{DNNL_ARG_FROM, packed_.get()}, {DNNL_ARG_TO, w_.get()}});
    }
    BERTH_RETURN_IF_ERROR(
        Execute(reorder_, {{DNNL_ARG_FROM, w_.get()}, {DNNL_ARG_TO, packed_.get()}}));
    return kind_ == Kind::kForward
               ? Convolve(DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST)
               : Convolve(DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST);
  }

  absl::Status Convolve(int x_role, int w_role, int y_role) const {
    return Execute(convolve_, {{x_role, x_.get()}, {w_role, packed_.get()}, {y_role, y_.get()}});
  }

  absl::Status Execute(const Routine& routine,
                       absl::InlinedVector<dnnl_exec_arg_t, 4> operands) const {
    if (scratchpad_bytes_ > 0) operands.push_back({DNNL_ARG_SCRATCHPAD, scratchpad_.get()});
    const dnnl_status_t status = dnnl_primitive_execute(
        routine.get(), stream_.get(), static_cast<int>(operands.size()), operands.data());
    if (status == dnnl_success) return absl::OkStatus();
    return Internal("oneDNN failed to run a convolution: ", dnnl_status2str(status));
  }

  Kind kind_;
  ConvolutionRoles roles_;
  PoolAdapter pool_;
  Handle<dnnl_engine, dnnl_engine_destroy> engine_;
  Handle<dnnl_stream, dnnl_stream_destroy> stream_;
  Handle<dnnl_primitive_attr, dnnl_primitive_attr_destroy> attributes_;
  Routine convolve_;
  Routine reorder_;
  Memory x_;
  Memory w_;
  Memory y_;
  Memory packed_;
  Memory scratchpad_;
  int64_t packed_bytes_ = 0;
  int64_t scratchpad_bytes_ = 0;
};

}  // namespace

KernelPtr MakeOneDnnKernel(const Convolution& convolution, const KernelSpec& spec,
                           Context& context) {
  auto kernel = std::make_unique<OneDnnKernel>(convolution.kind, context);
  if (!kernel->Initialize(convolution, spec)) return nullptr;
  return kernel;
}

}  // namespace berth::cpu
