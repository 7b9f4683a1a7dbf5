# Usage: zsh -f list_completions.zsh FUNCTIONS TEXT
# Types TEXT into a zsh on a pseudo-terminal, and prints the completions that it lists.
zmodload zsh/zpty
zpty shell 'TERM=vt100 zsh -f -i'
# The terminal itself would act on ^D and ^U if they came before the line editor is ready.
zpty -w shell 'stty rows 200 columns 200 eof undef kill undef'
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'bindkey -e; LISTMAX=1000; unsetopt always_last_prompt; echo REA""DY'
zpty -r shell screen '*READY*'
zpty -w shell "$2"$'\C-d\C-u''echo DO""NE'
zpty -r shell screen '*DONE*'
zpty -d shell
print -r -- $screen
