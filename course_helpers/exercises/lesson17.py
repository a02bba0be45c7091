"""Checks and hints for 17_long_jobs."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution

POLL_CASES = [  # how many times the job is still working, the status after that, and the limit
    (2, "completed", 5),
    (0, "completed", 3),
    (1, "cancelled", 4),
    (3, "failed", 7),
    (3, "completed", 4),
    (3, "completed", 3),
    (9, "failed", 1),
    (20, "cancelled", 6),
]


async def check_poll(wait_for_end: Callable[..., Any]) -> None:
    for working_polls, final_status, limit in POLL_CASES:
        await _expect_polling(wait_for_end, working_polls, final_status, limit)


async def _expect_polling(
    wait_for_end: Callable[..., Any], working_polls: int, final_status: str, limit: int
) -> None:
    statuses = ["working"] * working_polls + [final_status]
    tried = f'limit={limit}, and a job whose status is "{final_status}" from call {len(statuses)} on'
    steps: list[str] = []

    async def get_status() -> str:
        calls = steps.count("get_status")
        if calls == len(statuses):
            raise NotYet(f'You called get_status again after it gave "{final_status}". Stop there.', tried)
        if calls == limit:
            raise NotYet(f"You called get_status more than {limit} times. Stop at the limit.", tried)
        steps.append("get_status")
        return statuses[calls]

    async def pause() -> None:
        steps.append("pause")

    status = written(await result_of(tried, wait_for_end, get_status, pause, limit), "wait_for_end")
    allowed = statuses[:limit]
    calls = steps.count("get_status")
    if 0 < calls < len(allowed):
        mistake = "You stopped too early. The job was still working, and the limit allowed another call."
        raise NotYet(mistake, tried, f"calls of get_status: {len(allowed)}", f"calls of get_status: {calls}")
    expect(tried, status, allowed[-1], "Return the last status that get_status gave.")

    if steps[-1:] == ["pause"] and status == "working":
        steps.pop()  # one more pause at the limit is fine
    expected = ["get_status"] + ["pause", "get_status"] * (len(allowed) - 1)
    wrong = {"You never waited. Write await pause(), with the await.": ["get_status"] * len(allowed)}
    expect(tried, steps, expected, "Pause once between two calls. Do not pause before the first call.", wrong)


RESUME_CASES = [  # the text before the checkpoint, the text after it (None if there is no file), the batch
    ("7,mug\n", "8,la", "8,lamp\n9,teapot\n"),
    ("41,café\n42,mug\n", "", "43,kettle\n"),
    ("5,lamp\n", "6,mug\n7,umbrella\n8,note", "6,mug\n"),
    ("", "1,tea", "1,teapot\n"),
    ("", None, "1,lamp\n"),
    ("3,mug\r\n", "4,l", ""),
]


async def check_resume(write_batch: Callable[..., Any]) -> None:
    for saved, unsaved, batch in RESUME_CASES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            await _expect_batch(write_batch, Path(folder, "orders.csv"), saved, unsaved, batch)


async def _expect_batch(
    write_batch: Callable[..., Any], path: Path, saved: str, unsaved: str | None, batch: str
) -> None:
    saved_size = len(saved.encode())
    data = batch.encode()
    before = ""
    tried = f"saved_size={saved_size}, data={data!r}, and no file yet"
    if unsaved is not None:
        before = saved + unsaved
        path.write_bytes(before.encode())
        tried = f"saved_size={saved_size}, data={data!r}, and a file with {before.encode()!r}"

    size = await result_of(tried, write_batch, path, saved_size, data)
    if not path.exists():
        raise NotYet("The file does not exist. The first batch must create it.", tried)
    mistakes = {
        "The bytes after the checkpoint are still there. Remove them before you write.": before + batch,
        'The rows before the checkpoint are lost. Keep the mode "ab", and truncate at saved_size.': batch,
        'The mode "wb" empties the file when it opens. Use the mode "ab".': "\0" * saved_size + batch,
        "The new batch is not in the file. Truncate first, and then write.": saved,
    }
    expect(tried, path.read_bytes().decode(errors="replace"), saved + batch, wrong=mistakes)
    wrong_sizes = {"This is only the size of the batch.": len(data), "This is the old size.": saved_size}
    rule = "Return the new size of the whole file."
    expect(tried, written(size, "write_batch"), saved_size + len(data), rule, wrong_sizes)


TASK_CASES = [
    {"id": "job_c4", "status": "completed", "message": "Exported 12 orders, and none failed."},
    {"id": "job_07", "status": "working", "message": "3 of 80 orders"},
    {"id": "job_e1", "status": "failed", "message": "The disk is full."},
    {"id": "job_9b", "status": "cancelled", "message": "Stopped by the user."},
    {"id": "job_52", "status": "completed", "message": ""},
    {"id": "job_3d", "status": "failed", "message": "The shop did not answer."},
]


async def check_task(as_task: Callable[..., Any]) -> None:
    for job in TASK_CASES:
        tried = f"as_task({job})"
        task = written(await result_of(tried, as_task, dict(job)), "as_task")
        if not isinstance(task, dict):
            raise NotYet("as_task must return a dict.", tried, "a dict", type(task).__name__)

        expected: dict[str, Any] = {"taskId": job["id"], "status": job["status"]}
        if job["status"] in ("completed", "failed"):
            content = [{"type": "text", "text": job["message"]}]
            expected["status"] = "completed"
            expected["result"] = {"content": content, "isError": job["status"] == "failed"}
        elif "result" in task:
            raise NotYet(f'A {job["status"]} task has no result. Leave the key "result" out.', tried)
        if job["status"] == "failed" and task.get("status") == "failed":
            mistake = 'A failed export is a tool error, so its task has the status "completed".'
            raise NotYet(mistake, tried, "completed", "failed")
        expect(tried, task, expected)


FENCE_CASES = [  # the row's status and attempt, the worker's attempt, whether it may write, and why
    ("working", 1, 1, True, "The job is working, and no other worker has claimed it."),
    ("working", 2, 1, False, "Another worker has claimed the job since this worker did."),
    ("working", 3, 3, True, "This worker made the newest claim."),
    ("working", 7, 4, False, "Other workers have claimed the job since this worker did."),
    ("cancelled", 1, 1, False, "The job was cancelled, so nobody may write."),
    ("completed", 2, 2, False, "The job has ended, so nobody may write."),
    ("failed", 5, 5, False, "The job has ended, so nobody may write."),
]


async def check_fence(may_write: Callable[..., Any]) -> None:
    for status, attempt, my_attempt, allowed, reason in FENCE_CASES:
        row = {"status": status, "attempt": attempt}
        tried = f"may_write({row}, {my_attempt})"
        actual = written(await result_of(tried, may_write, row, my_attempt), "may_write")
        expect(tried, actual, allowed, reason)


EXERCISES = [
    Exercise(
        name="17.poll",
        title="do not poll for ever",
        check=check_poll,
        hints=(
            "Use a loop that runs at most limit times: for number in range(limit).",
            'In the loop, get the status once. Return it if it is not "working", and otherwise pause.',
            'After the loop, return "working".',
        ),
        solution=read_solution("17_poll.py"),
    ),
    Exercise(
        name="17.resume",
        title="continue from the checkpoint",
        check=check_resume,
        hints=(
            'The mode "ab" always writes at the end of the file. So first make the file end at saved_size.',
            "Add file.truncate(saved_size) before the line that writes.",
        ),
        solution=read_solution("17_resume.py"),
        causes={r"^FileNotFoundError": 'Before the first batch there is no file. The mode "ab" creates it.'},
    ),
    Exercise(
        name="17.task",
        title="describe a job as a task",
        check=check_task,
        hints=(
            'Start with "working" and "cancelled". For these, return only taskId and status.',
            'For the other two, the status is always "completed". isError is job["status"] == "failed".',
        ),
        solution=read_solution("17_task.py"),
    ),
    Exercise(
        name="17.fence",
        title="may this worker write?",
        check=check_fence,
        hints=(
            "Two things must be true: one about the row's status, and one about the row's attempt.",
            'If no other worker has claimed the job, row["attempt"] still equals my_attempt.',
        ),
        solution=read_solution("17_fence.py"),
    ),
]
