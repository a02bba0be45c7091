import json
import random
import re

import json5
import pytest

from course_helpers.hosts import HOSTS, entries, jsonc

GAPS = [
    "",
    "",
    " ",
    "\n",
    "\n  ",
    "\n\t",
    ' // a, "b": } \n',
    "/* ] , { */",
    "/**/",
    "\n// é /*\n",
    "/*\n//*/",
]
WORDS = ["", "a", "servers", "http://x//y", "/* no */", 'q"}', "C:\\", "é😀", ",", "{", "]"]
ENTRY = {"command": "C:\\é.exe", "args": ["a // b"], "env": {"K": "${env:K}"} | entries.ENV_MARK}


def any_value(dice, depth=2):
    kind = dice.randrange(5 if depth else 3)
    if kind == 3:
        return [any_value(dice, depth - 1) for _ in range(dice.randrange(3))]
    if kind == 4:
        return any_object(dice, depth - 1)
    return dice.choice([None, -1.5e3, 7, *WORDS])


def any_object(dice, depth=2):
    return {key: any_value(dice, depth) for key in dice.sample(WORDS, dice.randrange(3))}


def as_typed(dice, value):
    """`value` as a person might have typed it."""
    if isinstance(value, dict):
        parts, ends = [f"{as_typed(dice, k)}:{as_typed(dice, v)}" for k, v in value.items()], "{}"
    elif isinstance(value, list):
        parts, ends = [as_typed(dice, item) for item in value], "[]"
    else:
        return dice.choice(GAPS) + json.dumps(value, ensure_ascii=False) + dice.choice(GAPS)
    comma = dice.choice(["", ","]) if parts else ""
    before, inside, after = dice.choices(GAPS, k=3)
    return f"{before}{ends[0]}{','.join(parts)}{comma}{inside}{ends[1]}{after}"


def is_within(short, long):
    letters = iter(long)
    return all(letter in letters for letter in short)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_entry_comes_and_goes_and_nothing_else_changes(newline):
    dice = random.Random(newline)
    for _ in range(40):
        config = any_object(dice) | {
            "servers": any_object(dice, 1),
            "inputs": [{"id": "x"}][: dice.randrange(2)],
        }
        text = as_typed(dice, config).replace("\n", newline)
        wanted = entries.with_entry(config, HOSTS["vscode"], "ours", ENTRY)
        added = jsonc.rewrite(text, wanted)
        assert json5.loads(added) == wanted and is_within(text, added)
        assert "\r" not in text or not re.search("(?<!\r)\n", added)
        assert jsonc.rewrite(added, entries.with_entry(wanted, HOSTS["vscode"], "ours", None)) == text


def test_any_config_can_become_any_other():
    dice = random.Random(0)
    for _ in range(200):
        old, new = any_object(dice), any_object(dice)
        new |= dict.fromkeys([*old][1:], any_value(dice))
        assert json5.loads(jsonc.rewrite(as_typed(dice, old), new)) == new


@pytest.mark.parametrize(
    "text, new, result",
    [
        ('{"a": {"b": 1, // mine\n"c": 2}}', {"a": {"b": 3, "c": 2}}, '{"a": {"b": 3, // mine\n"c": 2}}'),
        ('{ // mine\n"a": 1, "b": 2}', {"b": 2}, '{ // mine\n "b": 2}'),
        ('{\n  "a": {}\n}', {"a": {"b": 1}}, '{\n  "a": {\n    "b": 1\n  }\n}'),
        ("{a: 'x}', b: 1e999}", {"b": float("inf")}, "{ b: 1e999}"),
        ("// nothing yet", {"a": 1}, '// nothing yet\n{\n  "a": 1\n}\n'),
    ],
)
def test_only_what_changes_is_touched(text, new, result):
    assert jsonc.rewrite(text, new) == result
