"""Runs the ```python blocks of each page in order. Other libraries' calls are fenced as ```py."""

import doctest
import inspect
import re
import textwrap
from pathlib import Path

import pytest

import permview

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
OPTIONAL = {"torch", "dask", "distributed"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace, missing = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, set()
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        try:
            exec(compile(source, str(page), "exec"), namespace)
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL:
                raise
            missing.add(error.name)
    if missing:
        pytest.skip(f"Every snippet ran but those that need {', '.join(sorted(missing))}")


def public_objects():
    """Each public function and class, by name."""
    for module in (permview, permview.datasets, permview.eli5):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


EXAMPLES = {
    name: doctest.DocTestParser().get_doctest(
        inspect.getdoc(value), {value.__name__: value}, name, None, None
    )
    for name, value in public_objects()
}


def test_public_names_have_an_example():
    """Users never make a Finding, and the names in `permview.eli5` are documented by eli5."""
    lacking = [name for name, each in EXAMPLES.items() if not each.examples]
    assert [name for name in lacking if ".eli5." not in name] in ([], ["permview.Finding"])


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if each.examples])
def test_the_examples_in_docstrings_run(name):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(EXAMPLES[name])
    assert attempted and not failed
