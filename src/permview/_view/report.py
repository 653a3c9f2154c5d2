"""The entry point for a report of several results."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from permview._view import render
from permview._view.document import Document
from permview._view.render import Destination


@runtime_checkable
class _Reported(Protocol):
    """A result or a comparison."""

    def _full_document(self) -> Document: ...


@runtime_checkable
class _Running(Protocol):
    """A widget with a run of its own."""

    def result(self) -> Any: ...


def report(
    results: Any,
    path: Destination = None,
    *,
    title: str | None = None,
    notes: str | Iterable[str] | None = None,
) -> str | None:
    """Results on one page that opens offline, for a reader who does not use Python.

    Each gets its findings, charts and tables, and where it came from: the model's class, the
    target, the rows, the options, the date and the libraries' versions. It has no row of X.

    Parameters
    ----------
    results : result, comparison or widget, or a list or dict of these
        A dict's keys become the headings. It waits for widgets that are running.
    path : str or path, default None
        Where to write it. With None, its text is returned.
    title : str, default None
        None names the kinds of result.
    notes : str or list of str, default None
        Plain text to go under the title. Each item, or a blank line, starts a paragraph.

    Returns
    -------
    str or None
        The page's HTML, unless it was written to `path`.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> result = permview.importance(lambda X: X.a & X.b, X, y)
    >>> curves = permview.effects(lambda X: X.a & X.b, X)
    >>> "<h1>A gate</h1>" in permview.report([result, curves], title="A gate")
    True
    """
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, not {title!r}.")
    texts = [] if notes is None else _as_list(notes)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"notes must be text, or a list of texts, not {notes!r}.")
    if isinstance(results, Mapping):
        documents = [replace(_document(each), label=str(key)) for key, each in results.items()]
    else:
        documents = [_document(each) for each in _as_list(results)]
    if not documents:
        raise ValueError("results is empty. A report needs at least one.")
    paragraphs = [part.strip() for text in texts for part in text.split("\n\n")]
    return render.report(documents, path, title or "", paragraphs)


def _as_list(given: Any) -> list[Any]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable) or hasattr(given, "shape")
    return [given] if is_one else list(given)


def _document(given: Any) -> Document:
    result = given.result() if isinstance(given, _Running) else given
    if not isinstance(result, _Reported):
        raise TypeError(
            f"A report cannot show a {type(given).__name__}. Pass what importance, explain, "
            "effects, select or compare returns, or a list or dict of these."
        )
    return result._full_document()
