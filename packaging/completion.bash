# shellcheck shell=bash
# Completion for ringside(1). The program itself says what may come next.

_ringside() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    if [[ -n $word ]]; then
      COMPREPLY+=("$word")
    else
      compopt -o filenames 2>/dev/null
      mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
    fi
  done < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}

complete -o default -F _ringside ringside
