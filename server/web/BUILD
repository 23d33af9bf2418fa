load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_server"])

# The script as one C++ string literal.
genrule(
    name = "embed",
    srcs = ["live.js"],
    outs = ["live.inc"],
    cmd = "{ printf 'R\"script('; cat $<; echo ')script\"'; } > $@",
)

berth_library(
    name = "pages",
    srcs = [
        "live.inc",
        "metrics.cc",
        "pages.cc",
    ],
    hdrs = [
        "metrics.h",
        "pages.h",
    ],
    deps = [
        "//core/memory:heap",
        "//core/reports/page",
        "//proto/berth/v1:api",
        "//server:backend",
        "//server/access:tokens",
    ],
)

cc_library(
    name = "web",
    srcs = ["web_server.cc"],
    hdrs = ["web_server.h"],
    copts = ["-O0"],  # cpp-httplib is slow to optimize, and pages are asked for seldom.
    deps = [
        ":pages",
        "//core/base:mutex",
        "//core/base:status",
        "//core/rpc:address",
        "//server/access:certificate",
        "@conda//:httplib",
    ],
)
