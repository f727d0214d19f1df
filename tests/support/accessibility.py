"""axe-core, run in the browser's page."""

from axe_playwright_python.base import AXE_SCRIPT

# axe's whole result is slow to build and to carry out of the page.
_RUN = """async part => {
  const { violations } = await axe.run(part ?? document, { reporter: "no-passes", resultTypes: ["violations"] })
  return violations.map(each => [each.id, each.nodes.slice(0, 3).map(node => node.html)])
}"""


def accessibility_violations(page, part=None):
    """Each rule that the page breaks, with the first elements that do. `part` is a selector."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
        page.add_init_script(AXE_SCRIPT)  # for the next pages, which then need not compile it again
    return page.evaluate(_RUN, part)
