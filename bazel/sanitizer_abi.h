// Included first in sanitized builds. The prebuilt libraries were compiled without a sanitizer,
// so their headers must keep the layouts and symbols of an ordinary build.
#pragma once

#include "absl/base/config.h"
#include "grpc/support/port_platform.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
#undef GRPC_ASAN_ENABLED
#undef GRPC_TSAN_ENABLED
