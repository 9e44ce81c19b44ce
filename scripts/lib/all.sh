# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Loads the whole library, and answers --help.

# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=steps.sh
. "$ROOT/scripts/lib/steps.sh"
# shellcheck source=apt.sh
. "$ROOT/scripts/lib/apt.sh"
# shellcheck source=remedies.sh
. "$ROOT/scripts/lib/remedies.sh"
# shellcheck source=rust.sh
. "$ROOT/scripts/lib/rust.sh"
# shellcheck source=tools.sh
. "$ROOT/scripts/lib/tools.sh"
# shellcheck source=source.sh
. "$ROOT/scripts/lib/source.sh"
# shellcheck source=kernel.sh
. "$ROOT/scripts/lib/kernel.sh"
# shellcheck source=build.sh
. "$ROOT/scripts/lib/build.sh"
# shellcheck source=doctor.sh
. "$ROOT/scripts/lib/doctor.sh"
# shellcheck source=vm.sh
. "$ROOT/scripts/lib/vm.sh"
# shellcheck source=files.sh
. "$ROOT/scripts/lib/files.sh"
# shellcheck source=testing.sh
. "$ROOT/scripts/lib/testing.sh"

# A sourced file sees the script's arguments, so every script answers before it starts any work.
case ${1:-} in
-h | --help) usage && exit ;;
esac
