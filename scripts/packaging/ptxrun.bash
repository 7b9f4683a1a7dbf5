# bash completion for ptxrun. Commands and flags are read from --help, so they match the program.

_ptxrun_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

# Folders, and the files that end in one of the given extensions.
_ptxrun_offer_files() {
    local extension
    compopt -o filenames 2>/dev/null
    _ptxrun_offer -d
    for extension; do
        _ptxrun_offer -f -X "!*.$extension"
    done
}

_ptxrun() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 commands command='' help value=''
    COMPREPLY=()
    commands=$("$program" --help 2>/dev/null | sed -nE 's/^  ptxrun ([a-z]+).*/\1/p')
    if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        command=${COMP_WORDS[1]}
    fi
    # A plain run has no help of its own: take the whole, less the flags of other commands.
    help=$("$program" ${command:+"$command"} --help 2>/dev/null)
    [[ -n $command ]] || help=$(sed -E '/^Flags of [a-z]+:/,/^$/d' <<<"$help")

    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    if [[ $previous =~ ^-[-a-zA-Z]+$ ]]; then
        value=$(sed -nE "s/^  ($previous, --[-a-z]+|(-., |    )$previous) ([^ ]+).*/\3/p" <<<"$help")
    fi

    case $value in
    DEVICE) _ptxrun_offer -W 'auto cpu gpu' ;;
    DIR) _ptxrun_offer_files ;;
    FILE*) compopt -o default 2>/dev/null ;;
    ?*) ;;
    *)
        if [[ $word == -* ]]; then
            _ptxrun_offer -W "$(sed -nE 's/^  (-., |    )(--[-a-z]+).*/\2/p' <<<"$help")"
        elif [[ $command == warm ]]; then
            compopt -o default 2>/dev/null
            _ptxrun_offer -c
        elif [[ $help == *"ptxrun $command MODULE"* ]]; then
            _ptxrun_offer_files ptx cubin fatbin cu
        else
            ((COMP_CWORD == 1)) && _ptxrun_offer -W "$commands"
            _ptxrun_offer_files ini
        fi
        ;;
    esac
    return 0
}

complete -F _ptxrun ptxrun
