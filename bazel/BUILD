exports_files(["tsan.supp"])

# The layers. A folder is visible to its own group: itself, and the folders that come after it.
package_group(
    name = "from_io",
    includes = [":from_ir"],
    packages = ["//core/io/..."],
)

package_group(
    name = "from_ir",
    includes = [":from_program"],
    packages = ["//core/ir/..."],
)

package_group(
    name = "from_program",
    includes = [":from_memory"],
    packages = ["//core/program/..."],
)

package_group(
    name = "from_memory",
    includes = [":from_device"],
    packages = ["//core/memory/..."],
)

package_group(
    name = "from_device",
    includes = [":from_compiler"],
    packages = ["//core/device/..."],
)

package_group(
    name = "from_compiler",
    includes = [":from_reports"],
    packages = ["//core/compiler/..."],
)

package_group(
    name = "from_reports",
    includes = [":from_runtime"],
    packages = ["//core/reports/..."],
)

package_group(
    name = "from_runtime",
    includes = [":from_frontends"],
    packages = ["//core/runtime/..."],
)

package_group(
    name = "from_frontends",
    includes = [":from_rpc"],
    packages = ["//core/frontends/..."],
)

package_group(
    name = "from_rpc",
    packages = [
        "//bench/...",
        "//client/...",
        "//core/rpc/...",
        "//server/...",
        "//tests/...",
        "//tools/...",
    ],
)

# The server and the client are siblings. Only the `berth` command is above both.
package_group(
    name = "from_server",
    packages = [
        "//client/cli",
        "//server/...",
        "//tests/...",
    ],
)
