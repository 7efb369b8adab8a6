"""The installed man page and bash completion, against --help."""

import re
import subprocess

import pytest

from harness import TIME_LIMIT, Farhop


@pytest.fixture(scope="module")
def options(program):
    """Each command's options, as --help lists them."""
    farhop = Farhop(program, program.parent)
    commands = re.findall(r"^  (\w+)  ", farhop.run("--help").stdout, re.MULTILINE)
    assert {"partition", "infer", "doctor"} < set(commands)
    listed = re.compile(r"^  (?:-h \[ )?(--[\w-]+)", re.MULTILINE)
    return {name: set(listed.findall(farhop.run(name, "--help").stdout)) for name in commands}


def installed(program, path, as_built):
    prefix = program.parents[1]
    in_build_folder = (prefix / "CMakeCache.txt").exists()
    return prefix / "apps" / as_built if in_build_folder else prefix / "share" / path


def complete(program, *words):
    """What Tab offers for the last word."""
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        function=$(complete -p farhop | sed 's/.*-F //; s/ .*//')
        "$function" farhop "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    file = installed(program, "bash-completion/completions/farhop", "farhop.bash")
    command = ["bash", "-c", script, file, "farhop", *words]
    return set(subprocess.check_output(command, text=True, timeout=TIME_LIMIT).split())


def test_the_man_page_has_every_option_under_its_command(program, options):
    page = installed(program, "man/man1/farhop.1", "farhop.1").read_text()
    _, *parts = re.split(r"^\.SS (\w+)$", re.sub(r"\\(f.|&)?", "", page), flags=re.MULTILINE)
    entry = re.compile(r"^\.TP\n(--[\w-]+).*\n[^.\n]", re.MULTILINE)
    sections = zip(parts[::2], parts[1::2], strict=True)
    assert {name: set(entry.findall(text)) for name, text in sections} == options


def test_completion_offers_every_command_and_its_options(program, options):
    assert complete(program, "") == {*options, "--help", "--version"}
    assert {name: complete(program, name, "--") for name in options} == options


def test_completion_narrows_and_leaves_values_and_paths_to_the_shell(program):
    assert complete(program, "s") == {"sample", "schema", "serve"}
    assert complete(program, "infer", "graph", "--quiet", "--fan") == {"--fanout", "--fanout-of"}
    assert complete(program, "infer", "graph", "--fanout", "-") == set()
    assert complete(program, "infer", "") == set()
