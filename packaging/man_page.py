"""transvase(1)."""

import re
from typing import Iterator

from command_table import Command, Option, Table

INTRODUCTION = """\
Transvase pours relational data into documents, column families or a star schema, and proves that
none of it was spilt. A command takes its sources from its arguments, or else from a project file.
Options may stand anywhere on the line, and after a bare -- everything is an argument."""
ENVIRONMENT = {
    "NO_COLOR": "Turns colour off.",
    "TMPDIR": "Where work goes that is beyond the memory limit.",
    "TRANSVASE_USER": "Who makes a correction.",
}
ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti",
                         "^": r"\(ha", '"': r"\(dq"})


def roff(text: str) -> str:
    plain = re.sub(r"(?m)^\.", r"\\&.", text.strip("\n").translate(ESCAPES))
    return re.sub(r"[^\x00-\x7f]", lambda letter: rf"\[u{ord(letter[0]):04X}]", plain)


def sentence(summary: str) -> str:
    return roff(f"{summary[0].upper()}{summary[1:]}.")


def verbatim(text: str) -> str:
    return f".PP\n.EX\n{roff(text)}\n.EE"


def option_entries(options: list[Option], group: str) -> Iterator[str]:
    for option in options:
        if option.group == group:
            names = ", ".join(rf"\fB{roff(spelling)}\fR" for spelling in option.spellings)
            value = rf" \fI{roff(option.value)}\fR" if option.value else ""
            repeats = "; may be repeated" if option.repeats else ""
            yield f".TP\n{names}{value}\n{roff(option.help)}{repeats}"


def command_section(command: Command) -> Iterator[str]:
    yield f'.SS "{roff(command.usage)}"\n{sentence(command.summary)}'
    if command.description:
        yield verbatim(command.description) if "\n " in command.description else \
            roff(command.description)
    if command.commands:
        return
    if any(option.group == "sources" for option in command.options):
        yield ".PP\nIt takes the options for sources."
    yield from option_entries(command.options, "own")
    yield f".PP\nExample:\n.RS 4\n.EX\n{roff(command.example)}\n.EE\n.RE"


def man_page(table: Table) -> Iterator[str]:
    root, *commands = table.root.walk()
    yield f'.TH TRANSVASE 1 "" "Transvase {table.version}" "User Commands"\n.ad l\n.nh'
    yield f".SH NAME\ntransvase \\- {roff(root.summary)}"
    yield ".SH SYNOPSIS\n\\fBtransvase\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]"
    yield f".SH DESCRIPTION\n{roff(INTRODUCTION)}\n{verbatim(root.example)}"
    yield ".SH OPTIONS OF EVERY COMMAND"
    yield from option_entries(root.options, "common")
    yield ".SH OPTIONS FOR SOURCES"
    every_option = dict.fromkeys(option for command in commands for option in command.options)
    yield from option_entries(list(every_option), "sources")
    yield ".SH COMMANDS"
    for command in commands:
        yield from command_section(command)
    for topic, summary in table.topics.items():
        yield f".SH {topic.upper()}\n{sentence(summary)}"
        yield verbatim(table.ask("help", topic)["text"])
    yield ".SH EXIT STATUS"
    yield from (f".TP\n.B {status}\n{sentence(text)}" for status, text in enumerate(table.statuses))
    yield ".SH ENVIRONMENT"
    yield from (f".TP\n.B {name}\n{roff(text)}" for name, text in ENVIRONMENT.items())
    yield ".SH SEE ALSO\nThe full manual and the examples are in"
    yield ".IR PREFIX /share/doc/transvase."
