"""The man page, and the completions as each real shell gives them."""

import os
import pty
import select
import subprocess

import pytest

import support
from cli.test_command_line import every_help

MADE = support.BUILD / "packaging"
BASH = """
source /usr/share/bash-completion/bash_completion
source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 != *" " ]] || COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_transvase transvase
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only on a terminal, so this records what Tab would offer there.
ZSH = """
fpath=($MADE $fpath)
autoload compinit && compinit -u -D
compadd() {
    local -a found
    [[ ${@[1,(i)(-|--)]} == *-[OAD]\\ * ]] || builtin compadd -O found "$@"
    print -rl -- $found >>offered
    builtin compadd "$@"
}
finish() { zle complete-word; exit }
zle -N finish && bindkey '^I' finish
zle-line-init() { print ready }
zle -N zle-line-init
"""


def bash(line, folder):
    return subprocess.run(["bash", "-c", BASH, "-", MADE / "transvase.bash", line], cwd=folder,
                          capture_output=True, text=True, check=True).stdout.split()


def fish(line, folder):
    script = "source $argv[1]; complete --do-complete=$argv[2]"
    offers = subprocess.check_output(
        [support.tool("fish"), "--no-config", "-c", script, MADE / "transvase.fish", line],
        cwd=folder, env={"HOME": folder, "PATH": f"{support.BUILD}:/usr/bin"}, text=True)
    return [offer.split("\t")[0].split("=")[-1] for offer in offers.splitlines()]


def zsh(line, folder):
    (folder / ".zshrc").write_text(ZSH)
    ours, theirs = pty.openpty()
    with subprocess.Popen([support.tool("zsh"), "--no-globalrcs", "-i"], cwd=folder, stdin=theirs,
                          stdout=theirs, stderr=theirs, start_new_session=True,
                          env={"HOME": folder, "MADE": MADE, "TERM": "vt100"}) as shell:
        try:
            shown = b""
            while b"ready" not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 4096)
            os.write(ours, f"{line}\t".encode())
            shell.wait(60)
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    return (folder / "offered").read_text().split()


@pytest.mark.parametrize("shell", [bash, zsh, fish])
@pytest.mark.parametrize("line, offers", [
    ("transvase mig", {"migrate"}),
    ("transvase --threads 2 warehouse l", {"load"}),
    ("transvase warehouse load --allow", {"--allow-mass-delete"}),
    ("transvase migrate --format ", {"jsonl", "ejson", "bson", "columns", "csv"}),
    ("transvase warehouse export --format=b", {"bpmn"}),
    ("transvase migrate --verify sho", {"shop.db"}),
    ("transvase warehouse load -p sho", {"shop.db"}),
    ("transvase help pla", {"places"}),
])
def test_a_shell_completes(tmp_path, shell, line, offers):
    (tmp_path / "shop.db").touch()
    assert set(shell(line, tmp_path)) == offers


def test_the_man_page_has_every_command_and_option(transvase):
    page = subprocess.run([support.tool("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n",
                           MADE / "transvase.1"], capture_output=True, encoding="utf-8", check=True)
    assert page.stderr == ""
    for _, described in every_help(transvase):
        if described["usage"] != "transvase COMMAND":
            assert described["usage"] in page.stdout
        for option in described["options"]:
            assert f"--{option['name']}" in page.stdout and option["help"] in page.stdout
