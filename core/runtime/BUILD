package(default_visibility = [
    "//client:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "runtime",
    hdrs = [
        "engine.h",
        "session.h",
        "step.h",
    ],
    deps = [
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/device",
        "//core/graph:signatures",
    ],
)
