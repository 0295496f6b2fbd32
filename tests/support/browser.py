"""A real browser, driven by Selenium. `.ci/with-chromium` and `.ci/with-firefox` choose which."""

import itertools
import os
import shutil
import time
from contextlib import contextmanager, suppress
from pathlib import Path

# Runs before a page's own scripts, and keeps all that should never happen on it.
WATCH = """() => {
  const noise = (window.noise = []);
  addEventListener("error", (event) => noise.push(`error: ${event.message}`));
  addEventListener("unhandledrejection", (event) => noise.push(`rejection: ${event.reason}`));
  addEventListener("securitypolicyviolation", (event) => noise.push(`blocked: ${event.violatedDirective}`));
  new PerformanceObserver((list) => noise.push(...list.getEntries().map(({ name }) => `request: ${name}`)))
    .observe({ type: "resource" });
  for (const name of ["log", "warn", "error"]) console[name] = (...said) => noise.push(`console: ${said}`);
  window.alert = (said) => noise.push(`alert: ${said}`);
}"""

# Between two pages, Firefox may show a blank one.
IS_READY = """!window.isBeingLeft && location.protocol === "file:" && document.readyState === "complete"
  && (!document.querySelector("#records") || document.querySelector("#grid th") !== null)"""

VISIBLE = """
const [selector, text] = arguments;
const shown = (element) => element.checkVisibility();
const words = (element) => element.innerText.replace(/\\s+/g, " ").trim();
const found = [...document.querySelectorAll(selector)].filter((e) => shown(e) && words(e).includes(text));
"""


def _program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing: run this through .ci/with-chromium or .ci/with-firefox"
    return path


def _start_chromium(downloads, dark):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = _program("chromium"), True
    # Chromium refuses to use its sandbox as root, which .ci/offline makes every user.
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"):
        options.add_argument(argument)
    options.add_argument(f"--blink-settings=preferredColorScheme={0 if dark else 1}")
    downloading = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", downloading)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _start_firefox(downloads, dark):
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = _program("firefox-esr"), True
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


@contextmanager
def open_browser(downloads, dark=False):
    """`downloads` is the folder for saved files, and `dark` is the system's colour scheme."""
    is_firefox = os.environ.get("BAKEOFF_TEST_BROWSER") == "firefox"
    with (_start_firefox if is_firefox else _start_chromium)(downloads, dark) as driver:
        yield Browser(driver, Path(downloads))


class Browser:
    """One tab. Elements are named by a CSS selector and, optionally, some of their visible text."""

    def __init__(self, driver, downloads):
        self.driver, self._downloads, self._size = driver, downloads, None
        self._visits = itertools.count()
        self.before_each_page(WATCH)

    def before_each_page(self, function):
        self.driver.script.add_preload_script(function_declaration=function)

    def resize(self, width, height=900):
        if self._size != (width, height):
            self._size = width, height
            tab, size = self.driver.current_window_handle, {"width": width, "height": height}
            self.driver.browsing_context.set_viewport(context=tab, viewport=size)

    def visit(self, path, address=""):
        # Without a new query, going to another address in the same file would not load it afresh.
        url = f"{Path(path).resolve().as_uri()}?{next(self._visits)}#{address}"
        self._load(lambda: self.driver.get(url))

    def reload(self):
        self._load(self.driver.refresh)

    def _load(self, navigate):
        """Firefox's driver may return while the last page still shows, so that page is marked."""
        from selenium.common import JavascriptException

        def is_ready():
            with suppress(JavascriptException):  # The last page may unload under the script.
                return self.evaluate(IS_READY)

        self.evaluate("window.isBeingLeft = true")
        navigate()
        _wait(is_ready, "the page")

    def evaluate(self, expression, *arguments):
        """The value of a JavaScript expression, awaited if it is a promise."""
        return self.driver.execute_script(f"return ({expression})", *arguments)

    def wait_for(self, expression):
        _wait(lambda: self.evaluate(f"Boolean({expression})"), expression)

    @property
    def address(self):
        return self.evaluate("location.hash.slice(1)")

    @property
    def noise(self):
        """Errors, console messages, dialogs and requests since this was last read."""
        return self.evaluate("window.noise?.splice(0) ?? []")

    def find(self, selector, text=""):
        """The first such element that is shown. It waits for one."""
        script = f"{VISIBLE} return found[0]"
        return _wait(lambda: self.driver.execute_script(script, selector, text), (selector, text))

    def texts(self, selector, text=""):
        """The words of each such element that is shown now, with single spaces between them."""
        return self.driver.execute_script(f"{VISIBLE} return found.map(words)", selector, text)

    def text(self, selector, text=""):
        self.find(selector, text)
        return self.texts(selector, text)[0]

    def box(self, selector, text=""):
        """Where the element is on the screen: `left`, `right`, `top` and `bottom`, in pixels."""
        element = self.find(selector, text)
        return self.evaluate("arguments[0].getBoundingClientRect().toJSON()", element)

    def is_on_screen(self, selector, text=""):
        box, (width, height) = self.box(selector, text), self._size
        is_within_width = box["left"] >= 0 and box["right"] <= width
        return is_within_width and box["top"] >= 0 and box["bottom"] <= height

    def style(self, selector, name):
        return self.find(selector).value_of_css_property(name)

    def click(self, selector, text=""):
        self.find(selector, text).click()
        # A link changes the address at once, but the page hears of that a moment later.
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def choose(self, selector, text):
        from selenium.webdriver.support.select import Select

        Select(self.find(selector)).select_by_visible_text(text)

    def press(self, *keys):
        """Types into whatever has the focus. Upper-case names such as `ENTER` are those keys."""
        from selenium.webdriver import ActionChains, Keys

        typed = (getattr(Keys, key, key) if key.isupper() else key for key in keys)
        ActionChains(self.driver).send_keys(*typed).perform()

    def fill(self, selector, text):
        from selenium.webdriver import Keys

        field = self.find(selector)
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(text)

    def copy(self, selector):
        """The text that selecting the element and copying it would give."""
        return self.evaluate(
            "getSelection().selectAllChildren(arguments[0]), getSelection().toString()",
            self.find(selector),
        )

    def take_download(self, name):
        """Waits for a saved file, and moves it to the current folder."""
        saved = self._downloads / name

        def is_whole():
            return list(self._downloads.iterdir()) == [saved] and saved.stat().st_size

        _wait(is_whole, name)
        return Path(shutil.move(saved, name))


def _wait(condition, what):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline, f"never came: {what}"
        time.sleep(0.02)
    return found
