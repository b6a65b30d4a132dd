"""Completions for bash, zsh and fish. Each first finds the command among the words so far."""

import re
from shlex import quote
from typing import Iterator

from command_table import Command, Option, Table

BASH = r"""_transvase() {
    local cur prev words cword split word command=transvase choices=
    _init_completion -s -n : || return
    for word in "${words[@]:1:cword-1}"; do
        case "$command $word" in @PATHS@) command+=" $word" ;; esac
    done
    case "$command $prev" in
@VALUES@
    *)
        case "$command ${cur:0:1}" in
@WORDS@
        esac
        ;;
    esac
    [[ -z $choices ]] || mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
}
complete -F _transvase transvase"""

ZSH = r"""#compdef transvase
local word command=transvase
local -a arguments
for word in "${(@)words[2,CURRENT-1]}"; do
    case "$command $word" in (@PATHS@) command+=" $word" ;; esac
done
case $command in
@ARGUMENTS@
esac
_arguments -S "${arguments[@]}" """

FISH = r"""function __transvase_is
    set -l found transvase
    for word in (commandline -opc)[2..-1]
        contains -- "$found $word" @PATHS@; and set found "$found $word"
    end
    test "$found" = "$argv"
end
complete -c transvase -f"""


def paths(table: Table) -> list[str]:
    return [quote(command.path) for command in table.root.walk() if command is not table.root]


def bash_reply(choices: list[str], takes_paths: bool) -> str:
    return "_filedir" if takes_paths else f"choices={quote(' '.join(choices))}"


def bash(table: Table) -> Iterator[str]:
    values: dict[str, list[str]] = {}
    words = []
    for command in table.root.walk():
        for option in command.options:
            if option.value:
                values.setdefault(bash_reply(option.choices, option.takes_path), []).extend(
                    quote(f"{command.path} {spelling}") for spelling in option.spellings)
        names = [f"--{option.name}" for option in command.options]
        operands = bash_reply(list(table.next_words(command)), command.takes_paths)
        words += [f"        '{command.path} -') {bash_reply(names, False)} ;;",
                  f"        '{command.path} '|'{command.path} '?) {operands} ;;"]
    cases = (f"    {'|'.join(patterns)}) {reply} ;;" for reply, patterns in values.items())
    yield (BASH.replace("@PATHS@", "|".join(paths(table))).replace("@VALUES@", "\n".join(cases))
           .replace("@WORDS@", "\n".join(words)))


def zsh_text(text: str) -> str:
    return re.sub(r"[\\\[\]:]", r"\\\g<0>", text)


def zsh_option(option: Option) -> Iterator[str]:
    action = "_files" if option.takes_path else \
        f"({' '.join(option.choices)})" if option.choices else " "
    value = f":{zsh_text(option.value)}:{action}" if option.value else ""
    for spelling in option.spellings:
        joint = "=" if option.value and spelling.startswith("--") else ""
        yield f"{'*' if option.repeats else ''}{spelling}{joint}[{zsh_text(option.help)}]{value}"


def zsh_arguments(table: Table, command: Command) -> Iterator[str]:
    for option in command.options:
        yield from zsh_option(option)
    if words := table.next_words(command):
        described = (name + r"\:" + re.sub(r"\W", r"\\\g<0>", text) for name, text in words.items())
        yield f"*:command:(({' '.join(described)}))"
    else:
        yield f"*:argument:{'_files' if command.takes_paths else ' '}"


def zsh(table: Table) -> Iterator[str]:
    cases = (f"({quote(command.path)}) arguments=(\n    "
             + "\n    ".join(map(quote, zsh_arguments(table, command))) + "\n) ;;"
             for command in table.root.walk())
    yield ZSH.replace("@PATHS@", "|".join(paths(table))).replace("@ARGUMENTS@", "\n".join(cases))


def fish_text(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


def fish_option(option: Option) -> str:
    letter = f" -s {option.letter}" if option.letter else ""
    value = " -r -F" if option.takes_path else " -x" if option.value else ""
    choices = f" -a '{' '.join(option.choices)}'" if option.choices else ""
    return f"-l {option.name}{letter}{value}{choices} -d {fish_text(option.help)}"


def fish(table: Table) -> Iterator[str]:
    yield FISH.replace("@PATHS@", " ".join(paths(table)))
    for command in table.root.walk():
        start = f"complete -c transvase -n '__transvase_is {command.path}'"
        yield from (f"{start} {fish_option(option)}" for option in command.options)
        for name, summary in table.next_words(command).items():
            yield f"{start} -a {name} -d {fish_text(summary)}"
        if command.takes_paths:
            yield f"{start} -F"
