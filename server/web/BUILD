load("//bazel:cc.bzl", "berth_library")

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
    visibility = ["//server:__pkg__"],
    deps = [
        "//core/memory/page",
        "//server:backend",
    ],
)

cc_library(
    name = "web",
    srcs = ["web_server.cc"],
    hdrs = ["web_server.h"],
    copts = ["-O0"],  # cpp-httplib is slow to optimize, and pages are asked for seldom.
    visibility = ["//client:__subpackages__"],
    deps = [
        ":pages",
        "//server:address",
        "//server/access:certificate",
        "@conda//:httplib",
    ],
)
