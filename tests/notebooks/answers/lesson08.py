ANSWERS = {
    "08.inside": [
        ("return ", "return path != folder.resolve() and ", "folder itself"),
        ("return ", "return path.exists() and ", "is inside, although"),
        ("return ", "return not path.exists() or ", "is outside, although"),
        ("folder.resolve()", "folder", "Resolve the folder too"),
        ("(folder / name).resolve()", "folder / name", "resolve() shows"),
        ("path.is_relative_to(", "str(path).startswith('%s' % ", "As strings"),
        ("return ", 'return ".." not in name and ', "stays inside"),
        ("return ", "return False and ", "refuses every name"),
        ("return ", "return not ", "the opposite"),
    ],
    "08.review": [
        (
            "tool not in reviewed",
            'tool.model_copy(update={"output_schema": None}) not in reviewed',
            "a new output_schema",
        ),
        (
            "tool not in reviewed",
            "(tool.name, tool.description) not in [(t.name, t.description) for t in reviewed]",
            "description of an argument",
        ),
        (
            "tool in current if tool not in reviewed",
            "tool, old in zip(current, reviewed) if tool != old",
            "order makes no difference",
        ),
        ("return [", "return [] and [", "lacks 'a'"),
        ("not in reviewed", "in reviewed", "Reverse your test"),
        ("[tool.name for", "[tool for", "Return their names"),
    ],
    "08.policy": [
        ("if tool not in", 'if tool.model_copy(update={"title": None}) not in', "any field counts"),
        (" and tool.annotations.read_only_hint", "", "read_only_hint is True"),
        ('trusted:\n        return "ask"', 'trusted:\n        return "run"', "always ask"),
        ("if tool not in trusted[server]", "if False", "not among the tools"),
        ("tool.annotations is not None and ", "", "may be None"),
        ("server not in trusted", "not trusted.get(server)", "its list is empty"),
    ],
}
