// Included ahead of every source, in the form that tools/lib/precompile.sh gives it: parsing these
// headers would otherwise be much of the build. Sources still include what they use.
#ifndef BERTH_COMMON_HEADERS_H_
#define BERTH_COMMON_HEADERS_H_

// The prebuilt libraries were compiled without a sanitizer, so their headers must keep the layouts
// and symbols of an ordinary build.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include "absl/base/config.h"
#include "grpc/support/port_platform.h"
#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
#undef GRPC_ASAN_ENABLED
#undef GRPC_TSAN_ENABLED
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#endif  // BERTH_COMMON_HEADERS_H_
