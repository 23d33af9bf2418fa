package(default_visibility = ["//bazel:from_reports"])

SCRIPTS = [
    "drawing.js",
    "address_map.js",
    "timeline.js",
    "sections.js",
]

# The page as one C++ string literal.
genrule(
    name = "embed",
    srcs = [
        "page.css",
        "page.html",
    ] + SCRIPTS,
    outs = ["page.inc"],
    cmd = " ".join([
        "{ printf 'R\"page('; sed",
        "-e '/^@STYLE@$$/r $(location page.css)'",
    ] + ["-e '/^@SCRIPTS@$$/r $(location %s)'" % script for script in SCRIPTS] + [
        "-e '/^@[A-Z]*@$$/d' $(location page.html); echo ')page\"'; } > $@",
    ]),
)

cc_library(
    name = "page",
    srcs = [
        "page.cc",
        "page.inc",
    ],
    hdrs = ["page.h"],
    deps = [
        "//core/reports:layout",
        "//proto/berth/v1:memory",
        "@conda//:absl",
    ],
)
