# shellcheck shell=bash
# Sourced by the scripts in tools/: where things live, and how an environment comes to exist.

berth_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
berth_cache=${BERTH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/berth}

# Prints the directory of the conda environment tools/env/$1.yml, which it first creates or brings
# up to date. Takes a lock only if there is something to do.
ensure_env() {
  local spec=$berth_root/tools/env/$1.yml prefix=$berth_cache/envs/$1
  if [[ $1 == build && -n ${BERTH_ENV:-} ]]; then
    echo "$BERTH_ENV"
    return
  fi
  if ! env_is_current "$spec" "$prefix"; then
    mkdir -p "$berth_cache/envs"
    # One lock for all: installers that run at once damage the package cache that they share.
    (
      flock 9
      env_is_current "$spec" "$prefix" || install_env "$spec" "$prefix"
    ) 9>"$berth_cache/envs/install.lock" >&2 || return
  fi
  echo "$prefix"
}

# Whether the environment at $2 is complete and has every package that the file $1 pins.
env_is_current() {
  local line name version
  [[ -d $2/conda-meta && ! -e $2.unfinished ]] || return
  while read -r line; do
    [[ $line == "- "* ]] || continue
    IFS='=' read -r name version _ <<<"${line#- }"
    compgen -G "$2/conda-meta/$name-${version:-[0-9]}*.json" >/dev/null || return
  done <"$1"
}

install_env() {
  local conda
  if ! conda=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "Berth takes its compiler and libraries from conda-forge, which needs micromamba, mamba or"
    echo "conda on the PATH. micromamba is one file and needs no root:"
    echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    return 1
  fi
  echo "Creating $2 from $1 (once; this takes a few minutes)"
  touch "$2.unfinished"
  rm -rf "$2"
  # An installer can print ten thousand lines, which matter only if it fails.
  if ! "$conda" env create --yes --prefix "$2" --file "$1" >"$2.log" 2>&1; then
    tail -n 30 "$2.log"
    echo "Could not create $2. All that the installer printed is in $2.log"
    return 1
  fi
  rm "$2.unfinished" "$2.log"
}
