"""The rules, with one file for each stage of the report.

A rule is a function that reads the transcript. The function `id_echo` is the rule `id-echo`.
"""

from course_helpers.checker.rules import errors, framing, handshake, http, offers, stateless, tools

RULES = [
    *framing.stage.rules,
    *http.stage.rules,
    *handshake.stage.rules,
    *tools.stage.rules,
    *offers.stage.rules,
    *errors.stage.rules,
    *stateless.stage.rules,
]
