"""`python click_in_inspector.py COMMAND PICTURE` starts the Inspector, and clicks as lesson 05 says."""

import os
import re
import signal
import subprocess
import sys

from playwright.sync_api import expect

from scripts.lab_browser import open_page

command, picture = sys.argv[1:]
inspector = subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, text=True, start_new_session=True)
try:
    first_address = next(line for line in inspector.stdout if "http://" in line)
    with open_page() as page:
        page.set_viewport_size({"width": 1500, "height": 800})
        page.goto(re.search(r"http://\S+", first_address)[0])
        page.get_by_text("Disconnected").wait_for()
        page.get_by_role("switch").press("Space")
        page.get_by_text("Tools", exact=True).click()
        page.get_by_role("button", name="multiply").click()
        page.get_by_role("textbox", name="a", exact=True).fill("1234")
        page.get_by_role("textbox", name="b", exact=True).fill("56")
        page.get_by_role("button", name="Execute Tool").click()
        expect(page.get_by_role("main")).to_contain_text("69104", timeout=60_000)
        page.screenshot(path=picture, animations="disabled")
        print(page.get_by_role("main").inner_text())
finally:
    os.killpg(inspector.pid, signal.SIGTERM)
