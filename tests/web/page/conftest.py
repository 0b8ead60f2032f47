"""Real Chromium, with its profile on disk."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
HARMLESS = ("Failed to load", "Clear-Site-Data header")

expect.set_options(timeout=60_000)


class Tab:
    """A Playwright page, with the steps that many tests take."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def button(self, name):
        return self.page.get_by_role("button", name=name).filter(visible=True).last

    def add(self, files):
        """`files` is a folder, or a list of (name, bytes)."""
        expect(self.page.locator(".drop")).to_be_visible()
        if isinstance(files, list):
            files = [{"name": name, "mimeType": "image/jpeg", "buffer": b} for name, b in files]
        self.page.set_input_files("#files" if isinstance(files, list) else "#folder-files", files)

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def sign(self, name):
        self.page.get_by_label("Your name").fill(name)
        self.page.keyboard.press("Enter")

    def download(self, name, path):
        with self.page.expect_download() as download:
            self.button(name).click()
        download.value.save_as(path)
        return path

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def playwright():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture
def browsing(playwright, tmp_path):
    """`with browsing() as tab` fails on a script error, a breach of the CSP, or another host."""

    @contextmanager
    def browse(profile="profile"):
        faults, hosts = [], set()
        with playwright.chromium.launch_persistent_context(
            tmp_path / profile, executable_path=CHROMIUM, args=OFFLINE
        ) as context:
            context.set_default_timeout(60_000)
            context.on("weberror", lambda fault: faults.append(fault.error))
            context.on("console", lambda s: s.text.startswith(HARMLESS) or faults.append(s.text))
            context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
            yield Tab(context.pages[0])
        assert not faults
        assert hosts <= {"127.0.0.1", None}

    return browse


@pytest.fixture
def tab(browsing):
    with browsing() as tab:
        yield tab
