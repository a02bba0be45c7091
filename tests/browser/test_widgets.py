"""Widgets in real JupyterLab, from unrun notebooks and by keyboard. Screenshots go to build/screenshots."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import button, open_cells, retype, run, screenshot

pytestmark = pytest.mark.browser

TROUBLED = Path(__file__).parents[1] / "troubled_server.py"


def cut_off(area, selector):
    """The elements whose content is wider than they are."""
    return area.locator(selector).evaluate_all(
        "all => all.filter(it => it.scrollWidth > it.clientWidth + 1).length"
    )


def test_the_chat_box_sends_what_was_typed_and_views_fit(lab):
    open_cells(
        lab,
        "import pathlib, time\nfrom course_helpers import chat, connect, record, show\n"
        "calculator = await connect('../servers/calculator.py')\nchat(calculator, question='')",
        "print('blocked', flush=True)\nwhile not pathlib.Path('go').exists(): time.sleep(0.05)",
        "with record() as wire: await calculator.call_tool('add', {'a': 3, 'b': 2})\n"
        "show(one=wire, other=wire)",
    )
    chat, keys = run(lab, 0), lab.page.keyboard
    entry = chat.locator("input")
    expect(entry).to_be_visible()
    expect(run(lab, 1)).to_contain_text("blocked")
    retype(entry, "add 12 and 3456\n" + "".join(f"add {n} and 1\n" for n in range(100, 105)) + "half typed")
    (lab.workspace / "notebooks" / "go").touch()
    expect(chat).to_contain_text("add returned: 105")
    asked = ["You: add 12 and 3456", *(f"You: add {n} and 1" for n in range(100, 105))]
    expect(chat.locator(".log .title")).to_have_text(asked)
    expect(entry).to_have_value("half typed")
    expect(chat.locator(".log .line").last).to_be_in_viewport()
    expect(entry).to_be_in_viewport()
    screenshot(lab, "chat")

    wires = run(lab, 2)
    wires.locator("summary").first.click()
    expect(wires.locator("details[open] pre")).to_contain_text("_meta")
    screenshot(lab, "side-by-side")
    assert cut_off(wires, ".mcp, details[open] pre") == 0
    keys.press("ControlOrMeta+b")  # the side bar
    lab.page.set_viewport_size({"width": 390, "height": 800})
    lab.page.wait_for_function("document.querySelector('.columns').clientWidth < 390")
    screenshot(lab, "phone")
    assert cut_off(lab.page, ".mcp, details[open] pre") == 0
    assert lab.outside == []


def test_the_inspector_keeps_hostile_text_inert_and_each_result_with_its_call(lab):
    open_cells(
        lab,
        f"from course_helpers import chat, connect, inspector\nclient = await connect({str(TROUBLED)!r})",
        "await inspector(client)",
        "chat(client, question='hostile')",
    )
    run(lab, 0)
    box = run(lab, 1)
    picker = box.locator("select")
    button(box, "Send").click()
    expect(box.locator("summary", has_text="result of tools/call")).to_contain_text("<script>")
    chat = run(lab, 2)
    button(chat, "Ask").click()
    expect(button(chat, "Allow")).to_be_in_viewport()
    screenshot(lab, "chat-approval")
    button(chat, "Allow").click()
    expect(chat).to_contain_text("hostile returned: <script>window.hacked=1</script>")
    assert lab.page.locator(".jp-OutputArea :is(script, img, mjx-container)").count() == 0
    assert lab.page.evaluate("window.hacked") is None

    picker.select_option(label="tool: area")
    retype(box.locator("textarea:visible"), '{"w": 2, "h": 5}')
    button(box, "Send").click()
    expect(box.get_by_text('structured_content: {"result": 10.0}')).to_be_visible()
    screenshot(lab, "inspector")
    picker.select_option(label="tool: hang")
    box.locator("input:visible").press("Enter")
    expect(box).to_contain_text("Waiting for the server… (tool: hang)")
    picker.select_option(label="tool: picture")
    button(box, "Stop").click()
    expect(box).to_contain_text("Stopped.")
    expect(box.get_by_text("Stopped.")).to_be_hidden()
    picker.select_option(label="tool: hang")
    expect(box.get_by_text("Stopped.")).to_be_visible()

    run(lab, 0)
    expect(lab.page.locator(".jp-InputPrompt").first).to_have_text("[4]:")
    button(box, "Send").click()
    expect(box).to_contain_text("so that inspector() gets the new client")
    retype(chat.locator("input"), "pid\n")
    expect(chat).to_contain_text("so that chat() gets the new client")
    expect(chat.locator("input")).to_have_value("pid")  # to be sent again, or typed over
    lab.page.keyboard.type("picture")
    expect(chat.locator("input")).to_have_value("picture")
    lab.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    lab.page.keyboard.press("Enter")
    expect(chat.locator(".mcp.sent")).to_be_visible()  # the style then says what to run


def test_a_question_is_answered_or_else_cancelled_and_never_blocks_the_kernel(lab):
    open_cells(
        lab,
        "from course_helpers import ask, connect, form_callback\nseen = []\n"
        "kitchen = await connect('../servers/kitchen.py', mode='legacy', timeout=600,"
        " elicitation_callback=form_callback(None))",
        "seen += [(await kitchen.call_tool('order_cake', {'name': 'Ada'})).content[0].text]; seen[-1]",
        "seen += [(await ask('Bake 1 tray', kitchen)).text]",
        "print(*seen, sep='\\n')",
    )
    keys = lab.page.keyboard
    run(lab, 0)
    form = run(lab, 1)  # not the cell that connected
    form.locator("select").focus()
    keys.type("ca")
    retype(form.locator("input"), "abc\n")
    expect(form).to_contain_text("candles needs a whole number")
    retype(form.locator("input"), "200\n")
    expect(form).to_contain_text("greater than the maximum of 120")
    screenshot(lab, "form")

    run(lab, 1)  # again, while the form shows
    expect(form.locator("input")).to_have_value("0")
    form.locator("select").focus()
    keys.type("ca")
    retype(form.locator("input"), "105\n")
    expect(form).to_contain_text("carrot cake, 105 candles")

    expect(button(run(lab, 2), "Allow")).to_be_visible()
    lab.command("notebook:clear-cell-output")
    expect(button(run(lab, 1), "Accept")).to_be_visible()
    lab.command("docmanager:save")
    lab.page.reload()
    lab.page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel")
    lab.page.wait_for_selector("#jupyterlab-splash", state="detached")
    # The saved form is back, or was cancelled if the page took long. Either way, the cell can be run again.
    expect(form).to_contain_text("kitchen asks")
    button(run(lab, 1), "Decline").click()
    expect(form).to_contain_text("said no")

    seen = run(lab, 3)
    expect(seen).to_contain_text("105 candles")
    outcomes = ["closed the form", "105 candles", "nobody answered", "closed the form", "said no"]
    for outcome, shown in zip(outcomes, seen.inner_text().strip().splitlines()[-5:], strict=True):
        assert outcome in shown
