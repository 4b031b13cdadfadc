# Bash completion for markword(1). Subcommands, flags and values are all read from --help.

# _markword_subcommands COMMAND
_markword_subcommands() {
  "$1" --help 2>/dev/null | sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\) .*/\1/p'
}

# _markword_flags COMMAND [SUBCOMMAND]
# Prints a line for each spelling of each flag, with what it takes: "-o FILE", "--bias on|off".
_markword_flags() {
  "$@" --help 2>/dev/null |
    sed -nE 's/^ +((-\w), ?)?(--[a-z-]+)( [^ ]+)?(  .*)?$/\3\4\n\2\4/p' | grep '^-'
}

_markword_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# _markword_value WHAT
_markword_value() {
  case $1 in
    FILE) _filedir ;;
    PID) _pids ;;
    DIRECTORY) _filedir -d ;;
    'PROGRAM[,...]') mapfile -t COMPREPLY < <(compgen -c -P "${cur%"${cur##*,}"}" -- "${cur##*,}") ;;
    *'|'*) _markword_offer "$(tr '|[]' '\n' <<<"$1" | grep -vx N)" ;;
  esac
}

# The word that follows a subcommand's flags, or one of the program's. COMP_WORDS is split at '='
# and ':', so the program's place in it is found by joining its words again.
_markword_operand() {
  local start=$1 offset=0 wanted seen=
  case ${words[1],,} in
    dump) _pids ;;
    report) _filedir ;;
    run | check | compare | record)
      printf -v wanted %s "${words[@]:0:start}"
      while ((${#seen} < ${#wanted})); do
        seen+=${COMP_WORDS[offset++]}
      done
      _command_offset "$offset"
      ;;
  esac
}

_markword() {
  local cur prev words cword
  _init_completion -n =: || return

  local command=${1/#\~\//$HOME/} flag value i
  local -A takes
  while read -r flag value; do
    takes[$flag]=$value
  done < <(_markword_flags "$command" "${words[@]:1:cword > 1}")

  if ((cword == 1)) && [[ $cur != -* ]]; then
    _markword_offer "$(_markword_subcommands "$command")"
    return
  fi
  for ((i = 2; i < cword; i++)); do
    if [[ ${words[i]} != -* ]]; then
      [[ ${words[1],,} == @(dump|report) ]] && continue
      break
    fi
    if [[ ${words[i]} == -- ]]; then
      _markword_operand $((i + 1))
      return
    fi
    case ${takes[${words[i]}]-} in
      '') ;;
      '['*) [[ ${words[i + 1]} != @(on|off) ]] || ((i++)) ;;
      'on|off') [[ ${words[i + 1]} == -* ]] || ((i++)) ;;
      *) ((i++)) ;;
    esac
  done

  if ((cword > 1 && i > cword)); then
    _markword_value "${takes[$prev]}"
  elif ((i < cword)) || [[ $cur != -* ]]; then
    _markword_operand "$i"
  elif [[ $cur == --*=* ]]; then
    flag=${cur%%=*} cur=${cur#*=}
    _markword_value "${takes[$flag]-}"
  else
    _markword_offer "$(printf '%s\n' "${!takes[@]}" | grep '^--')"
  fi
}

complete -F _markword markword
