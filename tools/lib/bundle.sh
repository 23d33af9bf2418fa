# shellcheck shell=bash disable=SC2154  # env.sh sets berth_root.
# Sourced by tools/package and tools/gpu-check: directories of programs that run on other machines.

# Reads "[--cuda 12|13] [ARCHIVE]" into `cuda` and `archive`. $1 is the default archive.
read_bundle_arguments() {
  local default=$1
  shift
  cuda=13
  if [[ ${1:-} == --cuda && ${2:-} == 1[23] ]]; then
    cuda=$2
    shift 2
  fi
  if (($# > 1)) || [[ ${1:-} == -* ]]; then
    # The comment at the top of the calling script is its help.
    sed -n '2,/^set /s/^# \?//p' "$0" >&2
    [[ $1 == --help || $1 == -h ]] && exit 0
    exit 2
  fi
  archive=$(realpath -m "${1:-$berth_root/out/$default}")
  case $archive in
    *.tar | *.tar.gz | *.tar.xz) ;;
    *)
      echo "The name of the archive must end in .tar.xz, .tar.gz or .tar: $archive" >&2
      exit 2
      ;;
  esac
  mkdir -p "$(dirname "$archive")"
}

# Builds the CUDA plug-in for the major version `cuda`, and copies it into the bundle $1.
add_cuda_plugin() (
  local links=bazel-
  if [[ $cuda == 12 ]]; then
    # Another environment has another Bazel server and outputs; bazel-bin stays with the usual one.
    BERTH_ENV=$(ensure_env cuda12)
    export BERTH_ENV
    links=out/cuda12/
    trap 'tools/bazel shutdown' EXIT
  fi
  tools/bazel build "--symlink_prefix=$links" //core/device/cuda:libberth_cuda.so >&2
  install -D -t "$1/lib" "${links}bin/core/device/cuda/libberth_cuda.so"
)

# Makes the files $2... of the bundle $1 take their libraries from its lib/, and copies those of the
# build environment there. NVIDIA's are far too large: cuda-libraries.txt only lists them.
make_relocatable() {
  local bundle=$1 env name path
  shift
  env=$(ensure_env build)
  ldd "$@" | awk '$2 == "=>" { print $1 }' | sort -u | while read -r name; do
    path=$env/lib/$name  # Also for the CUDA 12 plug-in, which runs beside this build's server.
    case $name in
      libcu* | libnv*) echo "$name" >>"$bundle/cuda-libraries.txt" ;;
      *) if [[ -e $path ]]; then install "$path" "$bundle/lib/$name"; fi ;;
    esac
  done
  "$env/bin/x86_64-conda-linux-gnu-strip" "$bundle"/lib/lib{stdc++,gcc_s}.so.*
  # shellcheck disable=SC2016  # $ORIGIN is for the dynamic linker.
  "$env/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$@"
}

# Copies the licences of the packages that own the libraries in the bundle $1, and of those that are
# compiled into its programs, to its licenses/.
add_licenses() {
  local env records record package source
  env=$(ensure_env build)
  mapfile -t records < <(
    grep -rlF "$(find "$1/lib" -type f -printf '"lib/%f"\n')" --include='*.json' "$env/conda-meta"
    ls "$env"/conda-meta/{cli11,cpp-httplib,eigen,tomlplusplus,cuda-cccl_linux-64}-[0-9]*.json
  )
  mkdir "$1/licenses"
  for record in "${records[@]}"; do
    package=$(field_of "$record" name)
    echo "$package $(field_of "$record" version): $(field_of "$record" license)"
    # Conda leaves the texts in its cache of packages, which may have been cleaned since.
    source=$(field_of "$record" extracted_package_dir)/info/licenses
    if [[ -d $source ]]; then
      cp -rL "$source" "$1/licenses/$package"
    elif [[ $package == libgcc || $package == libstdcxx ]]; then
      cp -rL "$env/share/licenses/libstdc++" "$1/licenses/$package"
    else
      echo "warning: conda's cache has no licence text for $package" >&2
    fi
  done | sort >"$1/licenses/packages.txt"
}

# Prints the string field $2 of the conda record $1.
field_of() {
  sed -n "s/^ *\"$2\": \"\(.*\)\",\?$/\1/p" "$1" | head -n 1
}

# Packs the bundle $1 as `archive`, which is replaced in one step.
pack() {
  local partial=${archive%/*}/.$$.${archive##*/}
  chmod -R u+w,go=rX "$1"
  # The higher levels of xz take minutes.
  XZ_OPT=${XZ_OPT:--1 -T0} tar --create --auto-compress --force-local --file "$partial" \
    --directory "${1%/*}" --sort=name --owner=0 --group=0 "${1##*/}" || {
    rm -f "$partial"
    return 1
  }
  mv "$partial" "$archive"
  echo "$archive ($(du -h "$archive" | cut -f1))"
}
