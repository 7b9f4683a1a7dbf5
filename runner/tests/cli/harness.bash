# Specs over the kernels of kernels/testing/harness.cu, for tests of what surrounds a run.

HARNESS=$ROOT/ptx/testing/harness.ptx

# spec FILE LINE...: a spec of these lines, below a [module] of two lines.
spec() {
    [[ $1 != */* || -d ${1%/*} ]] || mkdir -p -- "${1%/*}"
    printf '%s\n' '[module]' "file = '$HARNESS'" "${@:2}" >"$1"
}

# launch_spec FILE KERNEL PARAMS LINE...: launches on line 5, with four threads and a buffer y.
launch_spec() {
    spec "$1" '[buffers]' 'y = i32[4]' '[launch]' "kernel = $2" 'grid = 1' 'block = 4' \
        "params = $3" "${@:4}"
}

# Each of these takes FILE, then any further lines. An expectation stands on line 10.
passing() { launch_spec "$1" fill 'y, 1' '[expect y]' 'equals = 1' "${@:2}"; }
failing() { launch_spec "$1" fill 'y, 2' '[expect y]' 'equals = 1' "${@:2}"; }
faulting() { launch_spec "$1" fill 'ptr(0x10000), 1' "${@:2}"; }
skipped() { passing "$1" '[test]' 'arch = 9990' "${@:2}"; }
# Takes some seconds on a GPU and a minute or so on the CPU device.
dawdling() { launch_spec "$1" dawdle 'y, 4_000_000_000' "${@:2}"; }

# saying FILE TEXT LINE...: prints TEXT, which printf's %b expands, from one thread.
saying() {
    local bytes
    bytes=$(printf '%b' "$2" | od -An -v -tu1 | tr -s ' \n' '\n' | sed '/^$/d; s/$/,/' | tr -d '\n')
    spec "$1" '[buffers]' "text = u8[]: [$bytes 0]" '[launch]' 'kernel = say' 'grid = 1' \
        'block = 1' 'params = text' "${@:3}"
}

# Escape sequences, markup, a workflow command, and bytes that are not UTF-8.
# shellcheck disable=SC2034 # for the tests
HOSTILE='\033[2J\a\r<a b="c">&amp;]]>\n::error::forged\n##[error]forged \377\303\n'

# folder_holds FOLDER NAME...: and nothing else, not even a hidden file.
folder_holds() {
    [ "$(LC_ALL=C ls -A "$1")" = "$(printf '%s\n' "${@:2}")" ] || fail "$1 holds: $(ls -A "$1")"
}

# The processes whose parent is $1.
children_of() {
    grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3
}

has_ended() {
    ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

# on_terminal COMMAND: runs a shell command on a pseudo-terminal, into $output.
on_terminal() {
    need script
    TERM=xterm run script -qec "$1" /dev/null </dev/null
}
