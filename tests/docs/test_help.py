"""The layout of every command's --help."""
import re

WIDTH = 100


def test_paragraphs_fill_their_lines_and_options_line_up(culprit):
    commands = re.findall(r"^  (?!culprit)([a-z-]+(?: [a-z]+)?)  ", culprit("--help").stdout, re.MULTILINE)
    assert len(commands) > 20
    for command in commands:
        prose, _, options = culprit(*command.split(), "--help").stdout.partition("\nOptions:\n")
        for line, next_word in re.findall(r"^(\S.*)\n(?=(\S+))", prose, re.MULTILINE):
            assert len(f"{line} {next_word}") > WIDTH, f"{command}: {line}"
        assert not re.search(r"^ {7,27}-", options, re.MULTILINE), command
