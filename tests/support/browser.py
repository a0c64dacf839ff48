from contextlib import contextmanager

import psutil
from playwright.sync_api import expect, sync_playwright

from plumeline.processes.ports import free_ports
from support.servers import BIN, Process, clean_environment, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE = 90_000


class Visitor:
    def __init__(self, page):
        self.page, self.requested = page, []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: self.requested.append(request.url))

    def upload(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").set_input_files([file])

    def glimpses(self, *texts):
        """Even while the page is still working."""
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, timeout=PATIENCE)

    def misses(self, text):
        expect(self.page.locator("body")).not_to_contain_text(text, timeout=PATIENCE, use_inner_text=True)

    def sees(self, *texts):
        self.glimpses(*texts)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning", timeout=PATIENCE
        )
        assert (
            self.page.get_by_test_id("stException").count() == 0
            and "went wrong on our side" not in self.text()
        )

    def text(self):
        return self.page.locator("body").inner_text()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).click()

    def go_to(self, page):
        self.page.get_by_role("link", name=page, exact=True).click()

    def sign_in(self, name, secret):
        self.page.get_by_role("textbox", name="Your name").first.fill(name)
        self.page.get_by_role("textbox", name="Admin secret").first.fill(secret)
        self.page.get_by_role("button", name="Sign in", exact=True).first.click()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_test_id("stDownloadButton").filter(has_text=name).first.click()
        self.downloaded = started.value.suggested_filename
        return started.value.path().read_bytes()

    def another(self, url, **options):
        """Someone else, in a browser profile of their own."""
        other = Visitor(self.page.context.browser.new_page(**options))
        other.page.goto(url)
        return other


@contextmanager
def open_page(url, width=1280, height=900):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        visitor = Visitor(browser.new_page(viewport={"width": width, "height": height}))
        visitor.page.goto(url)
        yield visitor
        browser.close()


@contextmanager
def lone_dashboard(folder, **variables):
    """The address of a `plumeline dashboard`."""
    [port] = free_ports(1)
    environment = clean_environment(PLUMELINE_HOME=folder, **variables)
    process = Process(
        [BIN / "plumeline", "dashboard", "--port", port], environment, folder / "log", cwd=folder
    )
    try:
        process.wait_for(str(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.stop()


@contextmanager
def hanging_api(stack):
    """The node runs in the process of `up` itself, whose children go on."""
    node = psutil.Process(stack.process.popen.pid)
    node.suspend()
    try:
        yield
    finally:
        node.resume()
