// What NVRTC has built in, for the host's compiler. It includes nothing, so it compiles in no time.

static const berth::cuda::simulator::Thread* current_thread;

#define __CUDACC_RTC__
#define __global__
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx current_thread->index
#define blockIdx current_thread->block
#define blockDim current_thread->block_size
#define gridDim current_thread->grid_size
#define __shfl_sync current_thread->shuffle
#define __syncthreads current_thread->barrier
#define __umulhi(x, y) static_cast<unsigned>(1ULL * unsigned(x) * unsigned(y) >> 32)
#define __stwb(address, value) (*(address) = (value))
#define memcpy __builtin_memcpy

template <typename T>
T* RequireAligned(T* address, unsigned long alignment) {
  if (reinterpret_cast<unsigned long>(address) % alignment != 0) current_thread->misaligned();
  return address;
}
#define __builtin_assume_aligned(address, alignment) ((void*)RequireAligned(address, alignment))

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};

#define UNARY(name)                     \
  float name(float) __asm__(#name "f"); \
  double name(double) __asm__(#name);
#define BINARY(name)                           \
  float name(float, float) __asm__(#name "f"); \
  double name(double, double) __asm__(#name);
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(sqrt) UNARY(exp) UNARY(expm1) UNARY(log)
UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh)
UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc) UNARY(lgamma)
BINARY(atan2) BINARY(fmod) BINARY(pow)

template <typename T>
constexpr int kParameterBytes = sizeof(T);
template <typename T>
constexpr int kParameterBytes<T*> = 0;

template <auto kKernel>
struct Adapter;
template <typename... Parameters, void (*kKernel)(Parameters...)>
struct Adapter<kKernel> {
  static constexpr int kCount = sizeof...(Parameters);
  static constexpr int kBytes[] = {kParameterBytes<Parameters>...};

  template <int... kIndices>
  static void Call(void* const* arguments) {
    kKernel(*static_cast<Parameters*>(arguments[kIndices])...);
  }
  static constexpr auto kRun = Call<__integer_pack(kCount)...>;
};

#define EXPORT_KERNEL(name)                                                                      \
  extern "C" [[gnu::visibility("default")]] const berth::cuda::simulator::KernelEntry name##_entry = \
      {&current_thread, Adapter<berth::cuda::name>::kRun, Adapter<berth::cuda::name>::kCount,    \
       Adapter<berth::cuda::name>::kBytes};
