"""Linking a shared library that exports its dependencies."""

def _whole_archive_impl(ctx):
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    inputs = []
    for linker_input in merged.linking_context.linker_inputs.to_list():
        libraries = [
            cc_common.create_library_to_link(
                actions = ctx.actions,
                alwayslink = True,
                pic_static_library = library.pic_static_library or library.static_library,
            )
            for library in linker_input.libraries
        ]
        inputs.append(cc_common.create_linker_input(
            owner = linker_input.owner,
            libraries = depset(libraries),
            user_link_flags = depset(linker_input.user_link_flags),
        ))
    return [CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(inputs)))]

# Not cc_shared_library, which loses the linkopts of @conda's targets.
whole_archive = rule(
    doc = "All of `deps` and of what they depend on, whether or not anything calls it.",
    implementation = _whole_archive_impl,
    attrs = {"deps": attr.label_list(providers = [CcInfo])},
)
