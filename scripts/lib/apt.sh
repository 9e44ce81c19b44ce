# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Debian packages: installed on this machine, or only downloaded.

# need WANT...: installs what is missing. A WANT is PACKAGE:PROGRAM or PACKAGE:/FILE.
need() {
	local want proof missing=()
	for want; do
		proof=${want#*:}
		if [[ $proof == /* ]]; then compgen -G "$proof" >/dev/null; else have "$proof"; fi ||
			missing+=("${want%%:*}")
	done
	((${#missing[@]} == 0)) || locked apt install_packages "${missing[@]}"
}

install_packages() {
	local removed answer
	have apt-get || die "there is no apt here. Install these (Debian's names) and try again: $*"
	if ((EUID == 0)); then
		say "installing with apt-get: $*"
	else
		say "installing with sudo apt-get: $*"
		as_root true
	fi
	update_package_lists
	removed=$(apt-get -s install --no-install-recommends "$@" 2>/dev/null |
		awk '$1 == "Remv" { printf " %s", $2 }') || true
	if [[ -n $removed ]]; then
		say "to do so, apt must remove:$removed"
		if [[ -t 0 ]]; then
			read -rp "Go on? [y/N] " answer
			[[ $answer == [yY]* ]] || die "nothing was installed"
		fi
	fi
	step apt-install "installing the packages" as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@"
	hash -r
}

update_package_lists() {
	[[ -z ${PACKAGE_LISTS_ARE_FRESH:-} ]] || return 0
	step apt-update "updating the package lists" try_update
	PACKAGE_LISTS_ARE_FRESH=1
}

# One broken third-party source must not stop us: if it matters, the install says so.
try_update() { as_root apt-get update || true; }

# The Debian mirror in this machine's apt settings; nothing on other systems.
debian_mirror() {
	have apt-get || return 0
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | sed -n 1p
}

# private_apt DIR SUITE ARCH TOOL ARG...: apt-get or apt-cache with a state of its own. It checks
# Debian's signatures, needs no root, and leaves the machine's sources alone. The ARCH `source`
# stands for source packages.
private_apt() {
	local dir=$1 suite=$2 arch=$3 tool=$4 kind=deb keys=/usr/share/keyrings/debian-archive-keyring.gpg
	shift 4
	[[ $arch != source ]] || kind=deb-src arch=amd64
	mkdir -p "$dir"/{state/lists/partial,cache/archives/partial,empty}
	touch "$dir/state/status"
	echo "$kind [signed-by=$keys] $(debian_mirror) $suite main" >"$dir/sources.list"
	(cd "$dir" && "$tool" -o Dir::State="$dir/state" -o Dir::State::status="$dir/state/status" \
		-o Dir::Cache="$dir/cache" -o Dir::Etc::sourcelist="$dir/sources.list" \
		-o Dir::Etc::sourceparts="$dir/empty" -o APT::Architecture="$arch" \
		-o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" \
		-o APT::Update::Error-Mode=any -o Debug::NoLocking=1 "$@")
}

# offered PACKAGE: the version that apt would install, if any.
offered() { LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 ~ /^[0-9]/ { print $2 }'; }
