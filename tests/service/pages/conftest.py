"""The system's Chromium, on the local stack. A test fails if its page logs an error or calls another host."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support.model import ScriptedModel, model  # noqa: F401
from tests.support.shop_history import fill
from tests.support.stack import running_stack

# The first review of a process imports the engine, which is slow on a busy machine.
_PATIENCE_MS = 90_000
# Chromium reads only the last such list, so Playwright's own is repeated.
_OFF_IN_PLAYWRIGHT = """AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter
NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch SuppressFullscreenFromUnfocusedView
ThirdPartyStoragePartitioning"""
# Each context would draw an address bar's pages and start spare processes, which doubles its cost.
_OFF = """InitialWebUI PreloadTopChromeWebUI RenderDocument SpareRendererForSitePerProcess WebUIOmniboxAimPopup
WebUIOmniboxFullPopup WebUIOmniboxPopup WebUIReloadButton"""
_LEAN = ["--disable-gpu", "--disable-features=" + ",".join(_OFF_IN_PLAYWRIGHT.split() + _OFF.split())]


class Office:
    """A browser's page, and the stack that it looks at."""

    def __init__(self, page, stack):
        self.page, self.stack, self.errors = page, stack, []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: self.errors.append(f"a script said: {dialog.message}"))
        page.on("request", lambda request: request.url.startswith(stack.url) or self.errors.append(request.url))

    def log_in(self, name="Ada"):
        form = {"token": self.stack.admin_token, "name": name}
        assert self.page.request.post("/backoffice/login", form=form, max_redirects=0).status == 303

    def open(self, address):
        self.page.goto(f"/backoffice/{address}")
        return self.page

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def confirm(self, button, reason=None):
        """Answer the dialog that is open."""
        dialog = self.page.get_by_role("dialog")
        if reason is not None:
            dialog.get_by_label("Reason").fill(reason)
        self.press(button, dialog)

    def expect_refusal(self, status):
        """The browser logs every refusal as an error."""
        (logged,) = self.errors
        assert f"status of {status}" in logged
        self.errors.clear()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # The shell has none of a browser's own interface, so a page costs half as much.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_LEAN)


@pytest.fixture
def visit(browser):
    @contextmanager
    def visiting(stack, **options):
        usual = {"base_url": stack.url, "permissions": ["clipboard-read", "clipboard-write"], "locale": "en-US"}
        with browser.new_context(**usual | options) as context:
            context.set_default_timeout(_PATIENCE_MS)
            office = Office(context.new_page(), stack)
            yield office
            assert not office.errors

    return visiting


@pytest.fixture
def office(visit, stack):
    """Logged in to an empty stack."""
    with visit(stack) as office:
        office.log_in()
        yield office


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A stack with the shop's history, which a module's tests share and only read."""
    with running_stack(tmp_path_factory.mktemp("stack")) as stack, ScriptedModel() as scripted:
        stack.history = fill(stack, scripted)
        yield stack


@pytest.fixture
def reader(visit, shop):
    """Logged in to `shop`."""
    with visit(shop) as office:
        office.log_in()
        yield office
