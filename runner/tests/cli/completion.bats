#!/usr/bin/env bats
# Shell completion, against the tables of commands and flags.

load helpers

setup() {
    common_setup
    mkdir folder
    touch one.ini one.ptx one.txt
}

# bash_offers WORD...: what bash offers for the last word, sorted, in $output.
bash_offers() {
    # shellcheck disable=SC2016 # for the inner shell
    run bash -c 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _ptxrun "$1" "${@: -1}" "${@: -2:1}"; printf "%s\n" "${COMPREPLY[@]}" | sort' \
        "$ROOT/scripts/packaging/ptxrun.bash" "$PTXRUN" "$@"
}

# zsh_offers TEXT: what an interactive zsh shows when asked to list the completions of the text.
zsh_offers() {
    mkdir -p ../functions
    cp "$ROOT/scripts/packaging/ptxrun.zsh" ../functions/_ptxrun
    run timeout 60 zsh -f "$DATA/list_completions.zsh" "$PWD/../functions" "$PTXRUN $1"
}

flags_in_table() {
    sed -nE 's/^    \{"([-a-z]+)", .*/--\1/p' "$ROOT/runner/cli/flags.c" | sort -u
}

commands_in_table() {
    sed -nE 's/^    \{COMMAND_[A-Z]+, "([a-z]+)".*/\1/p' "$ROOT/runner/cli/commands.c"
}

@test "bash offers every command, specs and folders" {
    bash_offers ''
    stdout_is "$( (commands_in_table && echo folder && echo one.ini) | sort)"
}

@test "bash offers every flag of the table, each only where it applies" {
    local command all
    bash_offers --
    stdout_has --print
    stdout_lacks --junit
    all=$output
    for command in $(commands_in_table); do
        bash_offers "$command" --
        stdout_lacks --print
        all+=$'\n'$output
    done
    diff <(flags_in_table) <(sort -u <<<"$all")
}

@test "bash offers the values of flags, and modules" {
    bash_offers --device g
    stdout_is gpu
    bash_offers --device = c
    stdout_is cpu
    bash_offers --out-dir ''
    stdout_is folder
    bash_offers -D ''
    stdout_is ''
    bash_offers inspect o
    stdout_is one.ptx
}

@test "zsh offers every command and every flag of the table" {
    need zsh
    local command all commands flags
    mapfile -t commands < <(commands_in_table)
    mapfile -t flags < <(flags_in_table)
    zsh_offers ''
    stdout_has "${commands[@]}" one.ini
    zsh_offers --
    stdout_lacks --junit
    all=$output
    for command in "${commands[@]}"; do
        zsh_offers "$command --"
        all+=$output
    done
    text_has 'what zsh offers' "$all" "${flags[@]}"
}

@test "zsh offers the values of flags, and modules" {
    need zsh
    zsh_offers '--device '
    stdout_has auto cpu gpu
    zsh_offers 'inspect '
    stdout_has one.ptx
    stdout_lacks one.ini one.txt
}
