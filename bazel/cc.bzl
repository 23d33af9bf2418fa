"""C++ targets whose sources compile together.

Most of a small source's compile time goes to the headers and templates that it shares with its
neighbours. So the sources of a target are joined into a few translation units, and the names in
their anonymous namespaces must differ. tools/lib/tidy.py checks the same units.
"""

# More would make a change to one file slow to rebuild.
SOURCES_PER_UNIT = 14

# The #undef makes clang-tidy look for repeated includes in each source alone.
JOIN = """for file in $(SRCS); do
    printf '#undef BERTH_NEXT_SOURCE\\n#line 1 "%s"\\n' "$$file" && cat "$$file"
done >$@"""

def _joined(name, srcs, alone):
    sources = [src for src in srcs if src.endswith(".cc") and src not in alone]
    if len(sources) < 2:
        return srcs
    count = (len(sources) + SOURCES_PER_UNIT - 1) // SOURCES_PER_UNIT
    units = []
    for index in range(count):
        unit = "%s.unit%d.cc" % (name, index)
        native.genrule(
            name = "%s_unit%d" % (name, index),
            srcs = sources[index * len(sources) // count:(index + 1) * len(sources) // count],
            outs = [unit],
            cmd = JOIN,
            visibility = ["//visibility:private"],
        )
        units.append(unit)
    return units + [src for src in srcs if src not in sources]

def berth_library(name, srcs, alone = [], **kwargs):
    """A cc_library. The sources in `alone` are not joined with the others."""
    native.cc_library(name = name, srcs = _joined(name, srcs, alone), **kwargs)

def berth_binary(name, srcs, **kwargs):
    """A cc_binary."""
    native.cc_binary(name = name, srcs = _joined(name, srcs, []), **kwargs)

def berth_test(name, srcs, deps, copts = [], data = [], **kwargs):
    """A GoogleTest binary. Its own sources are not optimized, which halves their compile time."""
    native.cc_test(
        name = name,
        srcs = _joined(name, srcs, []),
        deps = deps + ["@conda//:gtest_main"],
        copts = ["-O0"] + copts,
        data = data + ["//bazel:tsan.supp"],
        **kwargs
    )
