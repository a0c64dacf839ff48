from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.servers import program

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

    def sees(self, *texts):
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, timeout=PATIENCE)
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

    def sign_in(self, name, secret):
        self.page.get_by_role("textbox", name="Your name").first.fill(name)
        self.page.get_by_role("textbox", name="Admin secret").first.fill(secret)
        self.page.get_by_role("button", name="Sign in", exact=True).first.click()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_test_id("stDownloadButton").filter(has_text=name).first.click()
        return started.value.path().read_bytes()

    def another(self, url):
        """Someone else, in a browser profile of their own."""
        other = Visitor(self.page.context.browser.new_page())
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
