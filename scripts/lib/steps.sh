# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Long steps: their locks, logs and progress, and starting one ahead of time.

# locked NAME COMMAND...: two runs at once take turns at the same piece of work.
locked() {
	local name=$1 fd
	shift
	mkdir -p "$CACHE/locks"
	exec {fd}>"$CACHE/locks/$name"
	flock -n "$fd" || patiently "waiting for ${name%%@*}" flock "$fd"
	"$@"
	exec {fd}>&-
}

# ahead FUNCTION [ARG...]: starts a step in the background. The step holds a lock, so calling the
# function again later waits for it. If it failed, that call repeats it and shows why.
ahead() {
	# Bash has background commands ignore Ctrl-C, and `env` undoes that.
	# shellcheck disable=SC2016
	env --default-signal=INT nice -n "${NICE:-0}" bash -c '. "$0/scripts/lib/all.sh"; "$@"' \
		"$ROOT" "$@" </dev/null &>/dev/null &
}

# patiently DESCRIPTION COMMAND...: runs a command that is usually quick, and speaks up if it isn't.
patiently() {
	local ticker status=0
	remind "$1" "$BASHPID" &
	ticker=$!
	"${@:2}" || status=$?
	kill "$ticker" 2>/dev/null || true
	wait "$ticker" 2>/dev/null || true
	return "$status"
}

remind() {
	local began=$SECONDS next=2
	while pause "$2"; do
		((SECONDS - began >= next)) || continue
		say "$1 ($((SECONDS - began)) s)"
		next=$((next + 15))
	done
}

# pause PID: waits for a second, and fails if that process has ended.
pause() {
	# A read that times out: `sleep` would outlive us, and keep our caller's locks for a moment.
	[[ -n ${NEVER:-} ]] || exec {NEVER}<> <(:)
	! read -rt 1 -u "$NEVER" && kill -0 "$1" 2>/dev/null
}

# step NAME DESCRIPTION COMMAND...: runs a long command with its output in a log. Meanwhile it shows
# what the function named by $PROGRESS prints, or else the log's last line.
step() {
	local log=$CACHE/logs/$1.log description=$2 status=0 ticker
	shift 2
	mkdir -p "$CACHE/logs"
	say "$description"
	: >"$log"
	tick "$log" "$BASHPID" &
	ticker=$!
	# In an `if` or before `||`, bash would ignore failures inside a function.
	set +e
	(
		set -e
		"$@"
	) >>"$log" 2>&1 </dev/null
	status=$?
	kill "$ticker" 2>/dev/null
	wait "$ticker" 2>/dev/null
	set -e
	[[ ! -t 2 ]] || printf '\r\e[K' >&2
	if ((status != 0)); then
		tail -n 20 "$log" | sed 's/^/  | /' >&2
		die "this step failed: $description. Its log is $log. Run the command again to resume."
	fi
}

tick() {
	local log=$1 began=$SECONDS elapsed every=30 format='     %d:%02d  %.66s\n'
	[[ ! -t 2 ]] || every=1 format='\r\e[K     %d:%02d  %.66s'
	while pause "$2"; do
		elapsed=$((SECONDS - began))
		((elapsed % every == 0)) || continue
		# shellcheck disable=SC2059
		printf "$format" $((elapsed / 60)) $((elapsed % 60)) \
			"$("${PROGRESS:-last_line}" "$log" 2>/dev/null)" >&2
	done
}

last_line() { tail -c 300 "$1" | tr '\r' '\n' | tr -cd '[:print:]\n' | grep . | tail -n 1; }
