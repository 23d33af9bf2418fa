# shellcheck shell=bash disable=SC2154  # env.sh sets berth_root and berth_cache.
# Sourced by tools/bazel: precompiles bazel/common_headers.h, which Bazel has no rule for.

# Prints a directory with common_headers.h and its compiled forms for the Bazel arguments "$@".
# GCC takes the form whose flags match a compilation, and reads the header itself if none does.
ensure_precompiled() {
  local header=$berth_root/bazel/common_headers.h directory form forms=(plain-O0 plain-O1 plain-O2)
  directory=$berth_cache/precompiled/$(cat "$header" "${BASH_SOURCE[0]}" \
    <(ls "$BERTH_ENV/conda-meta") | sha256sum | cut -c-16)
  [[ " $* " != *" --config=asan "* ]] || forms+=(asan-O0 asan-O1)
  [[ " $* " != *" --config=tsan "* ]] || forms+=(tsan-O0 tsan-O1)
  mkdir -p "$directory/common_headers.h.gch"
  (
    flock 9
    [[ -f $directory/common_headers.h ]] || cp "$header" "$directory"
    for form in "${forms[@]}"; do
      [[ -f $directory/common_headers.h.gch/$form ]] || precompile "$directory" "$form" &
    done
    wait
  ) 9>"$directory/lock" >&2
  echo "$directory"
}

# Compiles the header in the directory $1 to the form $2. The flags follow .bazelrc.
precompile() {
  local flags=(-std=c++20 -fPIC -DNDEBUG -isystem "$BERTH_ENV/include" "-${2#*-}")
  case $2 in
    asan-*) flags+=(-D_GLIBCXX_ASSERTIONS -g1 -fno-omit-frame-pointer "-fsanitize=address,undefined"
      "-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute" -fno-sanitize-recover=all) ;;
    tsan-*) flags+=(-D_GLIBCXX_ASSERTIONS -g1 -fno-omit-frame-pointer -fsanitize=thread) ;;
  esac
  "$BERTH_ENV/bin/x86_64-conda-linux-gnu-g++" "${flags[@]}" -xc++-header "$1/common_headers.h" \
    -o "$1/$2.partial" && mv "$1/$2.partial" "$1/common_headers.h.gch/$2"
}
