# Shared by the scripts in this folder, which source it. It moves to the top of the checkout.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

export BUILD=${BUILD:-build}
export PYTHONDONTWRITEBYTECODE=1

# What tools/setup fetches without installing it.
CACHE=/var/cache/syscall-split
RUFF_VERSION=0.6.9
RUFF_VENV=$CACHE/ruff-$RUFF_VERSION
export PATH=$RUFF_VENV/bin:$PATH:/usr/sbin:/sbin:$CACHE/bin

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "$0" "$*" >&2
	exit 1
}

# need_root REASON
need_root() {
	((EUID == 0)) || die "$1 needs root: run it with sudo"
}

# Runs a command that writes to the checkout. Under root it runs as the user who called sudo, or
# else as the checkout's owner, so that it leaves nothing that they cannot delete.
as_user() {
	local ids become

	if ((EUID == 0)); then
		for ids in "${SUDO_UID:-0}:${SUDO_GID:-0}" "$(stat -c %u:%g .)"; do
			become=(setpriv --reuid "${ids%:*}" --regid "${ids#*:}" --clear-groups)
			if [[ ${ids%:*} != 0 ]] && "${become[@]}" test -w "$PWD"; then
				"${become[@]}" env -u TMPDIR "$@"
				return
			fi
		done
	fi
	"$@"
}
