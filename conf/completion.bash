# shellcheck shell=bash
# Completion for lyapctl and lyapd. Commands and options come from the programs' own --help.

_lyap_offer() {
    local IFS=$'\n'
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_lyap() {
    local program=$1 word=$2 before=$3 command=()
    [[ $program != *lyapctl ]] || command=("${COMP_WORDS[1]}")
    if [[ $program == *lyapctl ]] && ((COMP_CWORD == 1)); then
        _lyap_offer "$("$program" --help | awk '/^  [a-z]/ { print $1 }')" "$word"
    elif [[ $word == -* ]]; then
        _lyap_offer "$("$program" "${command[@]}" --help 2>/dev/null |
            grep -oP '^ +(-., )?\K--[a-z-]+')" "$word"
    elif [[ $before == -n || $before == --name ]]; then
        _lyap_offer "$(lyapctl status --json 2>/dev/null |
            grep -oP '^.*?"name": ?"\K[\w.@-]+')" "$word"
    fi
}

complete -o default -F _lyap lyapctl lyapd
