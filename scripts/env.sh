# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout's root and makes installed tools visible.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

export SPATE_CACHE=${SPATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spate}
export PATH=$PATH:$SPATE_CACHE/bin

# Debian's Python packages are visible only to Debian's interpreter.
if [[ -z ${PYTHON:-} ]]; then
  if [[ -e /etc/debian_version ]]; then PYTHON=/usr/bin/python3; else PYTHON=python3; fi
fi

# Prints the project's files that match the patterns, committed or not.
project_files() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}
