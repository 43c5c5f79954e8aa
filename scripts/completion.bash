# Bash completion for gpulua.
# shellcheck shell=bash

# _gpulua_offer WORDS, one to a line
_gpulua_offer() {
    local word
    while IFS= read -r word; do
        [[ -z $word || $word != "$typed"* ]] || COMPREPLY+=("$word")
    done <<<"$1"
}

# _gpulua_files EXTENSION...
_gpulua_files() {
    local extension offered=${#COMPREPLY[@]}
    mapfile -t -O "$offered" COMPREPLY < <(
        compgen -d -- "$typed"
        for extension; do compgen -f -X "!*.$extension" -- "$typed"; done
    )
    ((${#COMPREPLY[@]} == offered)) || compopt -o filenames 2>/dev/null
}

_gpulua_flags() {
    GPULUA_DEVICE=host "$program" "$@" --help 2>/dev/null | sed -nE 's/^ {3}(--[a-z][-_a-z0-9]*).*/\1/p'
}

_gpulua_commands() {
    "$program" --help | sed -nE 's/^ {3}([a-z]+) .*/\1/p'
}

# By their names, and once the word has a slash by their paths.
_gpulua_experiments() {
    "$program" list 2>/dev/null | awk -v word="${target:-$typed}" '{ print word ~ /\// ? "experiments/" $1 ".lua" : $1 }'
}

_gpulua() {
    # Bash cuts words at : and =, which devices and counters have in them, so the line is read anew.
    local line=${COMP_LINE:0:COMP_POINT} program=${1/#\~/$HOME} words typed before target has_program chip=() i
    # shellcheck disable=SC2162 # a backslash keeps a blank in its word
    read -a words <<<"$line." # the dot makes a last word even of nothing
    typed=${words[-1]%.} before=${words[-2]}
    typed=${typed#[\"\']}
    [[ $typed != --*=* ]] || before=${typed%%=*} typed=${typed#*=}
    for ((i = 1; i < ${#words[@]} - 1; i++)); do
        case ${words[i - 1]}:${words[i]} in
        --chip:*) chip=(--chip "${words[i]}") ;;
        --device:* | --out:* | --axis:* | --budget:* | --counters:* | --timeout:* | --shard:* | *:-*) ;;
        --tag:* | --trace:* | --tau:* | --kernel:* | --range:* | --skip:* | --count:* | --max-size:*) ;;
        *) has_program=${target:+yes} target=${target:-${words[i]}} ;;
        esac
    done

    COMPREPLY=()
    if [[ ($target == profile || $target == record) && -n $has_program ]]; then
        compopt -o default 2>/dev/null
    elif [[ $before == --device ]]; then
        _gpulua_offer "$("$program" devices 2>/dev/null | awk 'NR > 1 { print $1 } $1 == "cuda:0" { print "all" }')"
    elif [[ $before == --shard ]]; then
        _gpulua_offer auto
    elif [[ $before == --tag || $before == --where ]]; then
        return
    elif [[ $before == --by && $target == history ]]; then
        _gpulua_offer "$(printf '%s\n' run commit)"
    elif [[ $before == --out && $target == history ]]; then
        _gpulua_files csv md svg png html
    elif [[ $before == --better && $target =~ ^(report|compare|history)$ ]]; then
        _gpulua_offer "$(printf '%s\n' lower higher)"
    elif [[ $before == --out && $target == record ]]; then
        _gpulua_files
    elif [[ $before == --kind && $target == report ]]; then
        _gpulua_offer "$(printf '%s\n' lines heatmap histogram)"
    elif [[ $before == --out && $target == report ]]; then
        _gpulua_files jsonl csv md svg png html json
    elif [[ $before == --out && $target == compare ]]; then
        _gpulua_files md xml csv html
    elif [[ $before == --out ]]; then
        _gpulua_files jsonl csv md
    elif [[ $before == --trace ]]; then
        _gpulua_files json
    elif [[ $before == --tau ]]; then
        _gpulua_files
    elif [[ $before == --chip || ($target == record && $before =~ ^--(kernel|range|skip|count|max-size)$) ]]; then
        return
    elif [[ $before == --counters || ($target == counters && $typed != -*) ]]; then
        _gpulua_offer "$("$program" counters "${chip[@]}" "${typed##*,}" 2>/dev/null |
            awk -v list="${typed%"${typed##*,}"}" 'NR > 1 { print list $1; if (sub(/^cuda:::/, "", $1)) print list $1 }')"
    elif [[ $typed == -* ]]; then
        [[ -n $target ]] || _gpulua_offer "$(printf '%s\n' -e -i)"
        # --help runs a script as far as its options, which Tab may do only to a bundled one.
        if ! _gpulua_commands | grep -qxF -- "$target"; then
            ! [[ -f $target ]] && _gpulua_experiments | grep -qxF -- "$target" || target=
        fi
        _gpulua_offer "$(_gpulua_flags ${target:+"$target"})"
    elif [[ $target == report || $target == merge || $target == compare || $target == history ]]; then
        _gpulua_files jsonl
    elif [[ $target == replay ]]; then
        _gpulua_files
    elif [[ $target == profile || $target == record ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        compopt -o filenames 2>/dev/null
    elif [[ -z $target && $before != -e && $before != --axis && $before != --budget && $before != --timeout ]]; then
        _gpulua_offer "$({ _gpulua_commands && _gpulua_experiments; } | sort -u)"
        _gpulua_files lua
    else
        compopt -o default 2>/dev/null
    fi
    [[ $typed != *:* || $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${typed%:*}":}")
}

complete -F _gpulua gpulua
