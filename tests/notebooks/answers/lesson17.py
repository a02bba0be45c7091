from tests.notebooks.answers import PASSED

TRUNCATE = "        file.truncate(saved_size)\n"
WRITE = "        file.write(data)\n"
PAUSE_FIRST = "        if number > 0:\n            await pause()\n"
POLL = '        status = await get_status()\n        if status != "working":\n            return status\n'

ANSWERS = {
    "17.poll": [
        ('!= "working"', '== "completed"', 'again after it gave "cancelled"'),
        ("range(limit)", "range(limit + 1)", "more than 3 times"),
        ("range(limit)", "range(limit - 1)", "stopped too early"),
        ("return status", "return await get_status()", "again after it gave"),
        (PAUSE_FIRST, "", "never waited"),
        ("number > 0", "True", "before the first call"),
        ('    return "working"\n', "", "returned None"),
        (PAUSE_FIRST + POLL, POLL + "        await pause()\n", PASSED),
    ],
    "17.resume": [
        (TRUNCATE, "        file.seek(saved_size)\n", "still there"),
        ('"ab"', '"wb"', 'Keep the mode "ab"'),
        ("truncate(saved_size)", "truncate(0)", "are lost"),
        (TRUNCATE + WRITE, WRITE + TRUNCATE, "Truncate first"),
        ("path.stat().st_size", "len(data)", "only the size of the batch"),
        ("path.stat().st_size", "saved_size + len(data)", PASSED),
    ],
    "17.task": [
        ('"status": "completed"', '"status": job["status"]', "is a tool error"),
        ('in ("working", "cancelled")', '== "working"', "A cancelled task has no result"),
        ('job["status"]}', 'job["status"], "result": None}', "A working task has no result"),
        ('job["status"] == "failed"', "False", "isError"),
    ],
    "17.fence": [
        ('row["status"] == "working" and ', "", "was cancelled"),
        ('== "working"', '!= "cancelled"', "has ended"),
        ("== my_attempt", ">= my_attempt", "Another worker"),
        ("== my_attempt", "== 1", "newest claim"),
        ("== my_attempt", "<= my_attempt", PASSED),
    ],
}
