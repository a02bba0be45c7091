from tests.notebooks.answers import PASSED

ANSWERS = {
    "05.entry": [
        ("sys.executable", '"python"', "a Python that has mcp"),
        ("os.path.abspath(in_home)", "in_home", "Make the path absolute"),
        ("os.path.expanduser(script)", "script", "replace the ~"),
        ("os.path.abspath(in_home)", "Path(in_home).resolve()", "is JSON"),
        ("os.path.expanduser(script)", 'script.replace("~", str(Path.home()))', "is not the path"),
        ("os.path.abspath(in_home)", "str(Path(in_home).resolve(strict=True))", PASSED),
    ],
    "05.entries": [('[]}\': "fails"', '[]}\': "starts"', "one program's name")],
    "05.folder": [
        (
            '(Path(__file__).parent / "motto.txt")',
            'Path(str(Path(__file__).parent) + "motto.txt")',
            "no slash",
        ),
        ("Path(__file__).parent", "Path(__file__)", "is the file itself"),
    ],
}
