# Bash completion for hookline. The program lists the candidates, so this never goes out of date.
# shellcheck shell=bash

_hookline() {
    local current=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") candidate

    # Bash splits --flag=value at the equals sign.
    if [[ $current == = ]]; then
        current=
    elif ((COMP_CWORD > 1)) && [[ ${before[-1]} == = ]]; then
        unset 'before[-1]'
    fi

    COMPREPLY=()
    while IFS= read -r candidate; do
        if [[ $candidate == :files && $current != -* ]]; then
            compopt -o filenames 2>/dev/null
            mapfile -t COMPREPLY < <(compgen -f -- "$current")
        elif [[ $candidate == "$current"* ]]; then
            COMPREPLY+=("$candidate")
        fi
    done < <("${COMP_WORDS[0]}" --complete "${before[@]}" 2>/dev/null)
}

complete -F _hookline hookline
