"""Shows pages in Chromium, and lists what is wrong with them."""

from axe_playwright_python.base import AXE_SCRIPT

HAS_SETTLED = """() => !document.querySelector(".panel-slot")
    && [...document.querySelectorAll(".chart-canvas")].every((canvas) => canvas.querySelector("svg"))"""
UNFOLD = """() => document.querySelectorAll("details:not([hx-get], .menu)").forEach((each) => {
    each.removeAttribute("name");
    each.open = true;
})"""
VIOLATIONS = """async (rules) => {
    const found = await axe.run(document, { resultTypes: ["violations"], ...(rules && { runOnly: rules }) });
    return found.violations.map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 200)}`);
}"""
FITS = """() => [...document.querySelectorAll(".chart-canvas svg")].every((svg) => svg.clientWidth < innerWidth)"""
TOO_WIDE = """() => [...document.querySelectorAll("main :not(.table *, .tabs *, .clip *)")]
    .findLast((each) => each.getBoundingClientRect().right > innerWidth)?.outerHTML.slice(0, 200)"""
# What another colour scheme or width can change. The other rules have run on the same markup.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
WIDTH_RULES = ["scrollable-region-focusable"]


def is_page(answer):
    """Rather than a fragment, a download or a redirect."""
    return not answer.streaming and answer.content.startswith(b"<!doctype html>")


def faults_of(page, url):
    """In light and dark at 1440 pixels, and at 390, with everything unfolded."""
    page.set_viewport_size({"width": 1440, "height": 900})
    page.emulate_media(color_scheme="light")
    page.goto(url)
    page.wait_for_function(HAS_SETTLED)
    page.evaluate(UNFOLD)
    page.evaluate(f"() => {{ {AXE_SCRIPT} }}")
    faults = [f"light, {fault}" for fault in page.evaluate(VIOLATIONS)]
    page.emulate_media(color_scheme="dark")
    faults += [f"dark, {fault}" for fault in page.evaluate(VIOLATIONS, COLOUR_RULES)]
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function(FITS)
    faults += [f"narrow, {fault}" for fault in page.evaluate(VIOLATIONS, WIDTH_RULES)]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append(f"narrow, it scrolls sideways: {page.evaluate(TOO_WIDE)}")
    if not page.title().removesuffix("· Filmroom").strip():
        faults.append("it has no title of its own")
    print(url, *faults, sep="\n  ", flush=True)  # shows how far a run got that was cut short
    return [f"{url}: {fault}" for fault in faults]
