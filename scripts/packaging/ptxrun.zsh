#compdef ptxrun
# zsh completion for ptxrun. Commands and flags are read from --help, so they match the program.

local program=${~words[1]} subcommand line section value text action flag
local -a help commands specs match mbegin mend

help=(${(f)"$($program --help 2>/dev/null)"})
for line in $help; do
    [[ $line =~ '^  ptxrun ([a-z]+).*  ([^ ].*)$' ]] && commands+=("$match[1]:$match[2]")
done
if ((CURRENT > 2)) && [[ -n ${commands[(r)${(b)words[2]}:*]} ]]; then
    subcommand=$words[2]
    help=(${(f)"$($program $subcommand --help 2>/dev/null)"})
    shift words
    ((CURRENT--))
fi

for line in $help; do
    [[ $line == [A-Z]* ]] && section=$line
    # A plain run has no help of its own: take the whole, less the flags of other commands.
    [[ -z $subcommand && $section =~ '^Flags of [a-z]+:' ]] && continue
    [[ $line =~ '^  (-., |    )(--[-a-z]+) ?([^ ]*)  +(.*)$' ]] || continue
    value=$match[3] text=${match[4]//(#m)[][:]/\\$MATCH}
    case $value in
    DEVICE) action='(auto cpu gpu)' ;;
    DIR) action='_files -/' ;;
    FILE*) action=_files ;;
    *) action=' ' ;;
    esac
    specs+=("*$match[2]${value:+=}[$text]${value:+:${value//:/\\:}:$action}")
    flag=${match[1]//[, ]/}
    [[ -n $flag ]] && specs+=("*$flag${value:++}[$text]${value:+:${value//:/\\:}:$action}")
done

if [[ $subcommand == warm ]]; then
    specs+=('(-):command:_command_names -e' '*::argument:_normal')
elif [[ $help == *"ptxrun $subcommand MODULE"* ]]; then
    specs+=('1:module:_files -g "*.(ptx|cubin|fatbin|cu)"' '2::kernel: ')
else
    specs+=('*:spec:_files -g "*.ini"')
fi

local result=1
[[ -z $subcommand && $CURRENT == 2 && $PREFIX != -* ]] && _describe command commands && result=0
_arguments -s $specs && result=0
return result
