"""A Sphinx extension that writes the API reference and the gallery into ``docs/reference``.

Each check's figure is that of the ``result`` which the example in its docstring makes.
"""

import contextlib
import doctest
import inspect
import io
import re
import shutil
from pathlib import Path

import skvalid
from skvalid import checks, datasets, measures, metrics, presets
from skvalid.checks.catalogue import built_in_checks
from skvalid.render.outline import TOPICS
from skvalid.render.static import png

FOLDER = Path(__file__).with_name("reference")
QUESTIONS = Path(__file__).with_name("questions.md")


def public_names(module):
    """List the classes and functions that a module offers."""
    defined = (
        name
        for name, item in vars(module).items()
        if getattr(item, "__module__", None) == module.__name__ and not name.startswith("_")
    )
    offered = {name: getattr(module, name) for name in getattr(module, "__all__", defined)}
    return {
        name: item
        for name, item in offered.items()
        if inspect.isclass(item) or inspect.isfunction(item)
    }


def example_result(check):
    """Run the example in a check's docstring, and give the result that it makes."""
    names = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(doctest.script_from_examples(check.__doc__), names)
    return names["result"]


def heading(text, mark="="):
    """Underline a heading."""
    return f"{text}\n{mark * len(text)}\n\n"


def entry(module, name, item):
    """Document a class with its methods, or a function."""
    if inspect.isclass(item):
        # scikit-learn's generated methods link to pages of its own manual.
        routing = ", ".join(member for member in vars(item) if member.endswith("_request"))
        options = f"   :members:\n   :exclude-members: {routing}\n" if routing else "   :members:\n"
        return f".. autoclass:: {module.__name__}.{name}\n{options}\n"
    return f".. autofunction:: {module.__name__}.{name}\n\n"


def contents(pages, *, hidden=False):
    """List some pages."""
    option = ":hidden:" if hidden else ":maxdepth: 1"
    return f".. toctree::\n   {option}\n\n" + "".join(f"   {page}\n" for page in pages) + "\n"


def questions():
    """Read the page of questions: each one with its checks, of which the first is recommended."""
    rows = re.findall(r"^\| ([^|]+\?) \|(.*)", QUESTIONS.read_text(encoding="utf-8"), re.M)
    return {question: re.findall(r"`(\w+)`", cells) for question, cells in rows}


def related(name):
    """Name the other checks that bear on the same question as this one."""
    text = ""
    for question, (first, *rest) in questions().items():
        if name not in (first, *rest):
            continue
        advice = "This is the recommended check." if name == first else f"Start with ``{first}``."
        others = ", ".join(f"``{other}``" for other in rest if other != name)
        text += f":doc:`{question} </questions>` {advice}"
        text += f" See also {others}.\n\n" if others else "\n\n"
    return text


def check_pages():
    """Give a page for each check, the gallery, and the pictures of both."""
    gallery = heading("Gallery of checks") + (
        "Each figure comes from the example on its check's page. In Python, ``result.figure()`` "
        "gives the same figure in plotly.\n\n"
    )
    files = {}
    for topic, title in TOPICS.items():
        members = [check for check in built_in_checks() if check.spec.topic == topic]
        members.sort(key=lambda check: check.key)
        figures, bare = "", []
        for check in members:
            key, name, result = check.key, check.__name__, example_result(check)
            page = heading(name) + f"{check.spec.reading}\n\n" + related(name)
            if picture := png(result):
                files[f"checks/{key}.png"] = picture
                page += f".. image:: {key}.png\n   :class: example\n   :alt: {result.title}\n\n"
                figures += (
                    f"   .. figure:: checks/{key}.png\n      :alt: {result.title}\n"
                    f"      :target: checks/{key}.html\n\n"
                    f"      :doc:`checks/{key}`. {check.spec.reading}\n\n"
                )
            else:
                bare.append(f":doc:`checks/{key}`")
            files[f"checks/{key}.rst"] = page + f".. autoclass:: skvalid.checks.{name}\n"
        gallery += heading(title, "-")
        gallery += f".. container:: gallery\n\n{figures}" if figures else ""
        gallery += f"These have no figure: {', '.join(bare)}.\n\n" if bare else ""
        gallery += contents((f"checks/{check.key}" for check in members), hidden=True)
    return files | {"gallery.rst": gallery}


def api_pages():
    """Give a page for each name of the package itself, and one for each of its modules."""
    files = {
        f"api/{name}.rst": heading(name) + entry(skvalid, name, item)
        for name, item in sorted(public_names(skvalid).items(), key=lambda pair: pair[0].lower())
    }
    for module, title in (
        (presets, "presets: ready-made suites"),
        (metrics, "metrics: functions of arrays"),
        (measures, "measures: formulas for your own checks"),
        (datasets, "datasets: synthetic data"),
        (checks, "checks: the bases of your own checks"),
    ):
        names = {n: item for n, item in public_names(module).items() if not hasattr(item, "spec")}
        entries = "".join(entry(module, name, item) for name, item in names.items())
        files[f"api/{module.__name__}.rst"] = heading(title) + entries
    introduction = "Each check has a page of its own, which the :doc:`gallery` leads to.\n\n"
    listed = contents(name.removesuffix(".rst") for name in files)
    return files | {"api.rst": heading("API reference") + introduction + listed}


def write(app):
    """Replace the folder's content."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, content in (check_pages() | api_pages()).items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_bytes(content.encode() if isinstance(content, str) else content)


def setup(app):
    """Write the pages before Sphinx reads its sources."""
    app.connect("builder-inited", write)
    return {"parallel_read_safe": True}
