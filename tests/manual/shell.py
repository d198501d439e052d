"""Finds the commands in the manual's shell blocks."""

import re
import shlex
from itertools import groupby

from tests.manual.pages import blocks


def script_of(block):
    """What is typed, without what is printed."""
    text = block.text.replace("\\\n", " ")
    return "\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE)) if block.language == "console" else text


def commands(script):
    """The words of each, without redirections and variables."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " ", True, ""
    for is_separator, group in groupby(lexer, lambda word: not word.strip("();|&\n") and bool(word)):
        if not is_separator:
            words = list(group)
            end = next((place for place, word in enumerate(words) if word in ("<", ">", "<<")), len(words))
            while end and re.match(r"[A-Z_]+=", words[0]):
                words, end = words[1:], end - 1
            if end:
                yield words[:end]


def typed(program):
    """Each block in which the program is run, with the words after its name."""
    return [
        (block, words[1:])
        for block in blocks("sh", "console")
        for words in commands(re.sub(r"(?m)(^|\s)#\s.*", "", script_of(block)))
        if words[0] == program
    ]
