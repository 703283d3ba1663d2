"""Using the viewer in headless Chromium, with the mouse and keys. Set SCREENSHOTS to a folder to keep the pictures."""

import contextlib
import io
import os
import re
import shutil
import signal
import subprocess

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from .helpers import command

CHROMIUM = shutil.which("chromium")
needs_browser = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="chromium is not installed")
VIEW = 670  # pixels; the panel is to the right


@contextlib.contextmanager
def viewing(source, *options, **popen):
    line = command("view", source, "--port", 0, "--paused", "--no-browser", *options)
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, **popen) as server, sync_playwright() as playwright:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            sockets = psutil.Process(server.pid).net_connections()
            assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
            offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = playwright.chromium.launch(
                executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader", offline]
            )
            page = browser.new_page(viewport={"width": 1000, "height": 760})
            page.set_default_timeout(90_000)
            page.goto(url)
            arrive(page)
            yield page
            browser.close()
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(60)
            finally:
                server.kill()  # one that missed Ctrl-C must fail the test, and not hang the suite
    assert server.returncode == 0


def arrive(page):
    page.locator(".status").wait_for()
    page.get_by_text("Software WebGL").locator("xpath=../..").get_by_role("button").click()
    page.get_by_text("Software WebGL").wait_for(state="detached")


def frame(page):
    return int(re.search(r"frame (\d+)", page.locator(".status").inner_text())[1])


def edges(page):
    """By each cloth's name."""
    found = re.findall(r"(.+): (\d+) live edges", page.locator(".status").inner_text())
    return {name.strip(): int(count) for name, count in found}


def alerts(page):
    return " ".join(page.get_by_role("alert").all_inner_texts())


def pixels(page, name=None):
    """(h, w, 3) of the 3D view."""
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    if name and (folder := os.environ.get("SCREENSHOTS")):
        picture.save(f"{folder}/{name}.png")
    return np.array(picture, int)[:, :VIEW]


def mostly(image, channel):
    """Where it is red, green or blue."""
    return image[..., channel] > 60 + np.delete(image, channel, axis=2).max(axis=2)


def box_of(mask):
    """Left, top, right and bottom."""
    rows, columns = np.nonzero(mask)
    return int(columns.min()), int(rows.min()), int(columns.max()), int(rows.max())


def swatches(locator):
    """(n, 3), from 0 to 255."""
    styles = locator.locator(".swatch").evaluate_all("all => all.map(own => getComputedStyle(own).backgroundColor)")
    return np.array([re.findall(r"\d+", style) for style in styles], int)


def drag(page, start, end, key=None, release=True):
    page.mouse.move(*start)
    if key:
        page.keyboard.down(key)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    if release:
        page.mouse.up()
    if key:
        page.keyboard.up(key)


def click(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def choose(page, label, option):
    field(page, label).click()
    page.get_by_role("option", name=option, exact=True).click()


def field(page, label, number=0):
    """The one after that label, as viser does not tie a text's label to it."""
    return (
        page.locator("label")
        .filter(has_text=re.compile(f"^{re.escape(label).replace('/', '.')}$"))
        .nth(number)
        .locator("xpath=following::input[1]")
    )


def type_in(page, label, text, number=0):
    field(page, label, number).click()
    page.keyboard.press("Control+A")
    page.keyboard.type(text)
