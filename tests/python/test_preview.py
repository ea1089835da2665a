"""The page of `promptc preview`, in Chromium."""

import json
import shutil
import subprocess

from playwright.sync_api import expect, sync_playwright
from project import ProjectTest

MARKUP = '</script></pre><img src="x.png" onerror="alert(1)"> & <marquee>bold</marquee>'
expect.set_options(timeout=30_000)


class Preview(ProjectTest):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

    def setUp(self):
        super().setUp()
        command = ["promptc", "preview", "--no-open"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.server = self.enterContext(subprocess.Popen(command, cwd=self.directory, text=True, **pipes))
        self.addCleanup(self.server.terminate)
        self.url = self.server.stdout.readline().strip()
        context = self.browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        self.addCleanup(context.close)
        self.page, self.requests, self.errors = context.new_page(), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(self.url)
        self.view = self.page.get_by_role("tabpanel")
        expect(self.view).to_contain_text("You are an assistant")

    def tearDown(self):
        self.assertEqual(self.errors, [])
        self.assertEqual([url for url in self.requests if not url.startswith(self.url)], [])

    def select_tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def test_the_form_selects_the_build_and_the_url_restores_it(self):
        self.page.get_by_label("Model", exact=True).fill("gpt-5")
        self.page.get_by_label("product").fill("kettles")
        self.page.get_by_label("native_tools").check()
        expect(self.view).to_contain_text("questions about kettles")
        expect(self.view).to_contain_text("components/role.md")
        expect(self.view).to_contain_text("Cache boundary")
        self.select_tab("Request")
        self.page.reload()

        expect(self.page.get_by_label("native_tools")).to_be_checked()
        self.page.get_by_role("button", name="Copy body").click()
        expect(self.view).to_contain_text("Copied")
        expected = self.run_shell("promptc build -m gpt-5 --set product=kettles --native-tools --format request 2>&-")
        self.assertEqual(self.page.evaluate("navigator.clipboard.readText()"), expected)
        self.assertEqual(json.loads(self.page.locator("#request-body").text_content()), json.loads(expected))

    def test_a_save_keeps_the_scroll_position_and_an_error_keeps_the_result(self):
        lines = "".join(f"Line {number}\n" for number in range(200))
        self.edit_file("components/role.md", "You are", lines + "You are")
        expect(self.view).to_contain_text("Line 199")
        self.page.evaluate("scrollTo(0, 1500)")
        self.edit_file("components/role.md", "Line 100", "Edited")
        expect(self.view).to_contain_text("Edited")
        self.assertEqual(self.page.evaluate("scrollY"), 1500)

        self.edit_file("components/role.md", "{{ product }}", "{{ prodct }}")
        expect(self.page.get_by_role("alert")).to_contain_text("`prodct` is undefined")
        expect(self.page.get_by_role("alert")).to_be_in_viewport()
        expect(self.view).to_contain_text("Edited")
        self.edit_file("components/role.md", "{{ prodct }}", "{{ product }}")
        expect(self.page.get_by_role("alert")).to_be_hidden()
        self.assertEqual(self.page.evaluate("scrollY"), 1500)

    def test_a_finding_and_a_change_set_the_form_to_their_witness(self):
        self.edit_file("components/role.md", "You are", "{% if read_only %}Call save_note.{% endif %}\nYou are")
        for tab, text in [("Findings", "tool-not-offered"), ("Changes", "when read_only")]:
            self.page.get_by_role("button", name="Reset to defaults").click()
            self.select_tab(tab)
            expect(self.view).to_contain_text(text)
            expect(self.page.get_by_label("read_only")).not_to_be_checked()
            self.page.get_by_role("button", name="Show witness").first.click()
            expect(self.page.get_by_label("read_only")).to_be_checked()
            expect(self.page.locator("#block-ROLE-0")).to_contain_text("Call save_note.")

    def test_two_models_are_compared_by_keyboard(self):
        self.page.get_by_label("Model", exact=True).fill("claude-sonnet-4")
        self.page.get_by_role("tab", name="Prompt").focus()
        for _ in range(3):
            self.page.keyboard.press("ArrowRight")
        self.page.keyboard.press("Tab")
        expect(self.page.get_by_label("Compare with")).to_be_focused()
        self.page.keyboard.press("Control+A")
        self.page.keyboard.type("gemini-3-pro")
        expect(self.view.locator(".model h2").last).to_have_text("gemini-3-pro")
        expect(self.view.locator(".left [data-is-marked]")).to_have_count(1)
        left, right = (self.view.locator(f"[open] .{side}").first.bounding_box() for side in ("left", "right"))
        self.assertEqual(left["y"], right["y"])

    def test_text_stays_text_and_fits_a_phone_in_every_view(self):
        self.edit_file("components/role.md", "You are", f"{MARKUP} {{% if read_only %}}save_note{{% endif %}} You are")
        self.edit_file("promptc.toml", "What the assistant helps with", MARKUP.replace('"', "'"))
        self.page.get_by_label("product").fill(MARKUP + "x" * 300)
        self.page.set_viewport_size({"width": 360, "height": 700})
        for tab in ["Prompt", "Tools", "Request", "Compare", "Changes", "Findings"]:
            self.select_tab(tab)
            expect(self.view).to_contain_text("<marquee>bold</marquee>")
            self.assertEqual(self.page.locator("marquee, main img, form img").count(), 0, tab)
            self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 360, tab)

    def test_it_says_when_the_server_stops(self):
        expect(self.page.get_by_role("status")).to_have_text("Live")
        self.server.terminate()
        expect(self.page.get_by_role("status")).to_have_text("Disconnected")
