# shellcheck shell=bash
# Shared by the scripts beside it. Sourcing it moves to the top of the checkout.

set -euo pipefail
shopt -s nullglob
CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

llvm=$(scripts/llvm-version)

say() { printf '==> %s\n' "$*" >&2; }

# fail STATUS MESSAGE
fail() {
  printf '%s: %s\n' "${0##*/}" "$2" >&2
  exit "$1"
}

# A data file's lines, less blank ones and comments.
entries() { sed -E '/^[[:space:]]*(#|$)/d' "$@"; }

# Debian's programs, ahead of any of the same name from pyenv, pip or conda.
debian() { PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH "$@"; }

# Runs one of the Python modules under scripts/.
run_module() { PYTHONPATH=$PWD/scripts debian python3 -B -m "$@"; }

# Agrees with cache_dir in qemu_build/support.py, but is needed before Python
# is installed.
cache_dir() {
  realpath -m "${RINGSIDE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ringside}"
}

# locked FILE COMMAND...: the kernel drops the lock however the command ends.
locked() {
  local file=$1
  shift
  mkdir -p "$(dirname "$file")"
  (
    if ! flock --nonblock 9; then
      say "Waiting for another script, which holds $file"
      flock 9
    fi
    "$@"
  ) 9>"$file"
}

as_root() {
  # Packages start no service: the tests start what they need.
  local command=(env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 "$@")
  ((EUID == 0)) || command=(sudo "${command[@]}")
  debian "${command[@]}" </dev/null >&2
}

apt_get() {
  as_root apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0 \
    -o Acquire::Retries=3 "$@"
}

# A broken third-party source fails an update, yet Debian's lists still arrive.
update_package_lists() {
  apt_get update || say "Some package lists were not updated; going on"
}

# packages_in LIST: the lines of one in scripts/packages/ that hold here.
packages_in() {
  local codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  entries "scripts/packages/$1.txt" |
    sed -e "s/@LLVM@/$llvm/" -e "s/ \[$codename\]$//" -e '/\]$/d'
}

# missing_packages LIST...: of the lists in scripts/packages/.
missing_packages() {
  local -A installed
  local list status name version least
  while read -r status name version; do
    [[ $status != installed ]] || installed[$name]=$version
  done < <(dpkg-query --show -f '${db:Status-Status} ${Package} ${Version}\n')
  for list; do
    while read -r name least; do
      version=${installed[$name]:-}
      dpkg --compare-versions "$version" ge "${least:-0~}" || echo "$name"
    done < <(packages_in "$list")
  done
}

install_missing_packages() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    fail 3 "there is no sudo; as root, run: apt-get install ${missing[*]}"
  fi
  say "Installing ${missing[*]}"
  update_package_lists
  # These two finish an interrupted installation. The first fails when a
  # dependency is not unpacked yet, which the second then fetches.
  as_root dpkg --configure --pending || true
  local install=(install --yes --no-install-recommends --no-remove)
  if ! apt_get "${install[@]}" --fix-broken ||
    ! apt_get "${install[@]}" "${missing[@]}"; then
    fail 3 "could not install the packages"
  fi
}

# install_packages LIST...: needs root only if something is missing.
install_packages() {
  command -v dpkg-query >/dev/null || fail 3 "this script needs Debian or Ubuntu"
  if [[ -n $(missing_packages "$@") ]]; then
    locked "$(cache_dir)/packages.lock" install_missing_packages "$@"
  fi
}

# The stamp is written last and names the checkout, so a setup that was cut
# short, or made before the checkout moved, is done again.
configure() {
  local stamp=build/configured-for compiler=clang++-$llvm log
  if [[ -f build/build.ninja && -f $stamp && $(<"$stamp") == "$PWD" ]]; then
    return
  fi
  say "Configuring Ringside"
  rm -rf "$stamp" build/build.ninja build/meson-private
  # Meson looks for ccache only when it chooses the compiler itself.
  if command -v ccache >/dev/null; then
    compiler="ccache $compiler"
  fi
  log=$(CXX=$compiler CXX_LD=lld-$llvm debian meson setup build 2>&1) ||
    fail 3 "meson setup failed:"$'\n'"$log"
  echo "$PWD" >"$stamp"
}

configure_and_compile() {
  configure
  # With a base_dir, ccache hands over the precompiled header of another
  # checkout, which names that checkout's files.
  CCACHE_BASEDIR='' run_module qemu_build.progress "$@"
}

# compile TARGET...: Ninja's.
compile() { locked build/lock configure_and_compile "$@"; }

# Runs a command beside this script, in a process group that `end_beside` ends.
start_beside() {
  set -m
  "$@" </dev/null &
  set +m
  beside=$!
}

await_beside() {
  local status=0
  wait "$beside" || status=$?
  beside=
  return "$status"
}

end_beside() { [[ -z ${beside:-} ]] || kill -- "-$beside" 2>/dev/null || true; }
