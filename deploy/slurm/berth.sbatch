#!/usr/bin/env bash
#SBATCH --job-name=berth
#SBATCH --output=berth-%j.out
#SBATCH --nodes=1
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=8:00:00
#SBATCH --no-requeue

# usage: sbatch [SBATCH FLAGS] berth.sbatch [SERVE FLAGS]
#
# Serves the job's GPU to its owner alone, over TLS, and prints how to connect in berth-JOB.out.
# The job's certificate and token are in your home directory until it ends. It reads:
#
#   BERTH_DEVICE    default cuda:0, the first card of the allocation
#   BERTH_STORAGE   where graphs may read and write; default the working directory
#   BERTH_HOST      the one name or IPv4 address to listen on; default all of the node's
set -euo pipefail

fail() {
  echo "berth.sbatch: $1" >&2
  exit 2
}

# Passes the server's output on, and adds the instructions when it has its port.
announce() {
  local line
  trap '' TERM INT
  while IFS= read -r line; do
    echo "$line"
    [[ $line =~ grpcs://[^\ \"]*:([0-9]+) ]] || continue
    printf 'export BERTH_SERVER=%q BERTH_CA=%q BERTH_TOKEN=%q\n' \
      "grpcs://$host:${BASH_REMATCH[1]}" "$shared/tls.crt" "$(<"$private/token")" >"$shared/env"
    cat <<END

Berth is ready on $host, port ${BASH_REMATCH[1]}. From any node that shares your home directory:

    source $(printf %q "$shared/env")
    berth sessions

Berth's commands and libraries then use this server. For stock TensorFlow, run

    berth connect "\$BERTH_SERVER" --listen 127.0.0.1:0

and give tf.Session the address that it prints. To stop: scancel $SLURM_JOB_ID

END
  done
}

[[ -n ${SLURM_JOB_ID:-} ]] || fail "this is not a Slurm job; submit it with sbatch"
for program in berth openssl; do
  type -P $program >/dev/null || fail "$program is not on the PATH of the job"
done
storage=$(realpath -e "${BERTH_STORAGE:-.}") || fail "BERTH_STORAGE must name a directory"
host=${BERTH_HOST:-$(hostname)}
if [[ $host =~ ^[0-9.]+$ ]]; then name=IP:$host; else name=DNS:$host; fi

# Slurm signals every process of the job. Passing the signal on would cut the server's drain short,
# so this script only outlives it, to clean up.
trap : TERM INT
mkdir -p "$HOME/.berth"
shared=$(mktemp -d "$HOME/.berth/job-$SLURM_JOB_ID.XXXXXX")
private=$(mktemp -d)
trap 'rm -rf "$shared" "$private"' EXIT

openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$private/tls.key"
# With its own configuration, OpenSSL 1.1.1 would add a second basicConstraints.
openssl req -x509 -key "$private/tls.key" -out "$private/tls.crt" -days 365 -subj /CN=Berth \
  -addext "subjectAltName=$name" -addext basicConstraints=critical,CA:FALSE \
  -config <(printf '[req]\ndistinguished_name = name\n[name]\n')
# A copy, because the server refuses storage that holds its own, as a home directory would.
cp "$private/tls.crt" "$shared"
storage=${storage//\\/\\\\}
printf '[users.owner]\nrole = "admin"\nstorage = ["%s"]\n' "${storage//\"/\\\"}" >"$private/berth.toml"
said=$(berth token add owner --config "$private/berth.toml" 2>&1 >"$private/token") || fail "$said"

# The next job has another address, so no client could come back to a saved session.
berth serve --state-limit 0 --device "${BERTH_DEVICE:-cuda:0}" --listen "${BERTH_HOST:-0.0.0.0}:0" \
  --config "$private/berth.toml" --tls-cert "$private/tls.crt" --tls-key "$private/tls.key" "$@" |
  announce
