"""Lesson 13's own cells in real JupyterLab: the link, the consent page in a new tab, and the token."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import button, open_cells, run, screenshot
from tests.sign_in_site import lesson_cell

pytestmark = pytest.mark.browser

START, LINK, WHO_AM_I, CLAIMS = range(4)


def open_consent_page(lab):
    """Runs the cell that shows the link, and clicks the link. Gives the new tab and the cell's output."""
    output = run(lab, LINK)
    link = output.get_by_role("link", name="Sign in to the help desk")
    lab.wait_idle()  # the link waits, and the kernel does not
    with lab.page.context.expect_page() as opened:
        link.click()
    expect(opened.value.get_by_role("heading")).to_have_text("Allow My notebook?")
    return opened.value, output


def answer(tab, person, name):
    tab.get_by_label("Sign in as").select_option(person)
    button(tab, name).click()
    expect(tab.locator("body")).to_contain_text("You can close this tab")
    tab.close()


def test_a_person_denies_allows_and_runs_cells_again(lab):
    start = ["import asyncio\nimport re", "api = await serve(", "def press_allow", "def token_for"]
    others = ["OAuthApp(", "You are not signed in", "minutes_left ="]
    open_cells(lab, "\n".join(map(lesson_cell, start)), *map(lesson_cell, others))
    expect(run(lab, START)).to_contain_text("ben has 50 tickets")

    tab, output = open_consent_page(lab)
    answer(tab, "emi", "Deny")
    expect(output).to_contain_text("Run this cell to try again")
    expect(run(lab, WHO_AM_I)).to_contain_text("You are not signed in")

    # The cell runs again while the first tab is open. That tab must not say that the sign-in worked.
    first_tab, _ = open_consent_page(lab)
    second_tab, output = open_consent_page(lab)
    first_tab.get_by_label("Sign in as").select_option("dev")
    with first_tab.expect_event("requestfailed"):
        button(first_tab, "Allow").click()
    first_tab.close()
    answer(second_tab, "emi", "Allow")
    expect(output).to_contain_text("You are signed in")
    expect(run(lab, WHO_AM_I)).to_contain_text("You are emi.")
    screenshot(lab, "sign_in")

    # The servers start again, so the login forgets its keys and its clients.
    run(lab, START)
    lab.wait_idle()
    expect(run(lab, WHO_AM_I)).to_contain_text("You are not signed in. Run the cell above again.")
    expect(run(lab, CLAIMS)).to_contain_text('"ada"')
