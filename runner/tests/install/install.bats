#!/usr/bin/env bats
# Installs ptxrun in each of the ways that docs/install.md gives, and uses what was installed.
# These build the last commit once more, so `make test` leaves them to `make test-install`.

load ../cli/helpers

setup() {
    export PTXRUN_DEVICE=cpu
    # Unlike the folders that bats makes, this one is open to another user.
    place=$(mktemp -d)
    chmod 755 "$place"
    cd "$place" || return
    build=$(dirname "$PTXRUN")
    version=$("$PTXRUN" --version | cut -d' ' -f2)
}

teardown() {
    [ -z "${package_is_installed-}" ] || dpkg --purge ptxrun
    rm -rf "$place"
}

make_here() {
    make --silent -C "$ROOT" BUILD="${build#"$ROOT"/}" "$@"
}

# make_elsewhere FOLDER ARGUMENT... leaves out the variables that our own make was given.
make_elsewhere() {
    env -u MAKEFLAGS -u BUILD -u CC -u WERROR make --silent -j"$(nproc)" -C "$@"
}

as_ordinary_user() {
    if ((EUID == 0)); then setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; else "$@"; fi
}

# examples_run PREFIX, from a folder of their own and not as root.
examples_run() {
    local examples=$1/share/ptxrun/examples/specs
    mkdir -m 777 "$place/elsewhere"
    cd "$place/elsewhere" || return
    export HOME=$PWD
    exits 0 as_ordinary_user "$1/bin/ptxrun" "$examples/mandelbrot.ini"
    [ -s mandelbrot.png ] && [ "$(stat -c %u mandelbrot.png)" -ne 0 ] || return
    exits 0 as_ordinary_user "$1/bin/ptxrun" test "$examples"
}

@test "install honours PREFIX and DESTDIR, and uninstall takes all of it away" {
    local prefix="$place/staging area/opt/gpu"
    (umask 077 && make_here install PREFIX=/opt/gpu DESTDIR="$place/staging area")
    [ "$(find "$place" -type f -not -path "$prefix/*")" = '' ]
    [ -f "$prefix/lib/ptxrun/libptxrun-capture.so" ]
    [ -f "$prefix/share/bash-completion/completions/ptxrun" ]
    [ -f "$prefix/share/zsh/site-functions/_ptxrun" ]
    [ -f "$prefix/share/doc/ptxrun/docs/tutorial.md" ]
    examples_run "$prefix"
    make_here uninstall PREFIX=/opt/gpu DESTDIR="$place/staging area"
    [ "$(find "$prefix" -type f)" = '' ]
}

@test "the man pages render cleanly, and name every flag and section" {
    need man
    local words
    make_here install PREFIX="$place"
    export MANWIDTH=2000 LC_ALL=C.UTF-8
    exits 0 man --warnings -M share/man 1 ptxrun
    [ "${stderr-}" = '' ]
    mapfile -t words < <("$PTXRUN" --help | grep -oE -- '--[a-z][-a-z]+')
    stdout_has "${words[@]}"
    exits 0 man --warnings -M share/man 5 ptxrun-spec
    [ "${stderr-}" = '' ]
    mapfile -t words < <(grep -rhoE '^\[[-a-z]+' "$ROOT/specs" --include='*.ini' | sort -u)
    stdout_has "${words[@]}"
}

@test "the package depends on its libraries but not on the driver, and its examples run" {
    need dpkg-deb dpkg-shlibdeps
    make_here deb
    local package
    package=$build/ptxrun_${version}_$(dpkg --print-architecture).deb
    exits 0 dpkg-deb --field "$package" Depends
    stdout_has libc6 libinih1 libjansson4 libpng16
    stdout_lacks cuda nvidia
    # Only CI changes the machine's own packages.
    if [ -n "${PTXRUN_TEST_DPKG-}" ]; then
        package_is_installed=1
        dpkg --install "$package"
        examples_run /usr
    else
        dpkg-deb --extract "$package" tree
        examples_run "$place/tree/usr"
    fi
}

@test "the source tarball builds without git, by clang and without warnings, installs and runs" {
    need git clang
    make_here dist
    tar -xzf "$build/ptxrun-$version.tar.gz"
    make_elsewhere "ptxrun-$version" install CC=clang CFLAGS=-O0 WERROR=1 STATIC=1 PREFIX="$place/prefix"
    rm -rf "ptxrun-$version"
    exits 0 ldd prefix/bin/ptxrun
    stdout_lacks inih jansson png csv zstd lz4 minizip gmp utf8proc
    examples_run "$place/prefix"
    exits 0 "$place/prefix/bin/ptxrun" test "$ROOT/specs"
}
