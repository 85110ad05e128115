"""A Sphinx extension that links each check's name, written as code, to the check's page."""

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

from skvalid.checks.catalogue import built_in_checks

PAGES = {check.__name__: f"reference/checks/{check.key}" for check in built_in_checks()}
# On this page, `Mean` is the measure and not the check.
MEASURES = "reference/api/skvalid.measures"
UNLINKED = (nodes.reference, nodes.title, addnodes.desc_signature)


def may_link(node):
    """Tell whether a node lies outside all links, headings and signatures."""
    return node is None or (not isinstance(node, UNLINKED) and may_link(node.parent))


def link(app, doctree, docname):
    """Link the names on one page."""
    if docname == MEASURES:
        return
    for name in list(doctree.findall(nodes.literal)):
        page = PAGES.get(name.astext().removeprefix("skvalid.").removeprefix("checks."))
        if page not in (None, docname) and may_link(name):
            reference = make_refnode(app.builder, docname, page, None, name.deepcopy())
            name.parent.replace(name, reference)


def setup(app):
    """Link once a page's own references are resolved."""
    app.connect("doctree-resolved", link)
    return {"parallel_read_safe": True}
