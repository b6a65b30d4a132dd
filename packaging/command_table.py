"""The program's commands and options, as `--help --json` gives them."""

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Any, Iterator

PATH_VALUES = {"FILE", "FOLDER", "PLACE", "SOURCE", "TARGET", "LOG"}
# A list of single words, at the start of an option's help or after its colon: "keep or drop".
CHOICES = re.compile(r"(?:^|: )((?:\w+, )*\w+,? or \w+)\b")


@dataclass(frozen=True)
class Option:
    name: str
    letter: str | None
    value: str | None
    repeats: bool
    group: str  # "own", "sources" or "common"
    help: str

    @property
    def spellings(self) -> list[str]:
        return ([f"-{self.letter}"] if self.letter else []) + [f"--{self.name}"]

    @property
    def takes_path(self) -> bool:
        return self.value in PATH_VALUES

    @property
    def choices(self) -> list[str]:
        found = CHOICES.search(self.help.replace(" (default)", ""))
        return re.split(r",? or |, ", found[1]) if found and self.value else []


@dataclass(frozen=True)
class Command:
    path: str  # "transvase warehouse load"
    usage: str
    summary: str
    description: str | None
    example: str
    options: list[Option]
    commands: list["Command"]

    @property
    def name(self) -> str:
        return self.path.split()[-1]

    @property
    def takes_paths(self) -> bool:
        return not PATH_VALUES.isdisjoint(re.findall(r"[A-Z]+(?:\.[A-Z]+)?", self.usage))

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.commands:
            yield from command.walk()


class Table:
    def __init__(self, program: str) -> None:
        self.program = program
        overview = self.ask("--help")
        self.version: str = self.ask("--version")["version"]
        self.statuses: list[str] = overview["statuses"]
        self.topics: dict[str, str] = overview["topics"]
        self.root = self.command()

    def ask(self, *words: str) -> Any:
        return json.loads(subprocess.check_output([self.program, *words, "--json"]))

    def command(self, *words: str) -> Command:
        told = self.ask(*words, "--help")
        return Command(" ".join(["transvase", *words]), told["usage"], told["summary"],
                       told["description"], told["example"],
                       [Option(**option) for option in told["options"]],
                       [self.command(*words, name) for name in told["commands"]])

    def next_words(self, command: Command) -> dict[str, str]:
        """The words that may follow a command, each with its summary."""
        if command.name == "help":
            return self.next_words(self.root) | self.topics
        return {each.name: each.summary for each in command.commands}
