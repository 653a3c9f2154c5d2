"""The one form in which any layer tells the user something about a run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

_TIP = "\nTip: "


@dataclass(frozen=True)
class Finding:
    """Something that a reader of a result should know. ``Result.findings`` lists them.

    Attributes
    ----------
    kind : str
        A short name, such as "leak" or "no_skill". docs/troubleshooting.md lists them.
    features : tuple of str
        The features that it is about, if any.
    message : str
        What was found, in plain words, and what to do next.
    """

    __module__ = "permview"  # pickles then name it by its public path

    kind: str
    features: tuple[str, ...]
    message: str


def checked(name: str, check: Callable[[], Iterable[Finding]]) -> tuple[Finding, ...]:
    """What `check` finds. If it fails, that is the finding, so that it costs no result."""
    try:
        return tuple(check())
    except Exception as error:
        message = (
            f"The check for {name!r} did not run ({type(error).__name__}), so this result may "
            "have such a problem without saying so. The numbers are not affected."
        )
        return (Finding("check_failed", (), message),)


def one_of_each_kind(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Those of one kind are joined, at the place of the first."""
    by_kind: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        by_kind.setdefault(finding.kind, []).append(finding)
    return tuple(
        Finding(
            kind,
            tuple(dict.fromkeys(name for each in own for name in each.features)),
            _joined([each.message for each in own]),
        )
        for kind, own in by_kind.items()
    )


def _joined(messages: Sequence[str]) -> str:
    facts, _, tips = zip(*(each.partition(_TIP) for each in messages), strict=True)
    fact, tip = " ".join(facts), " ".join(filter(None, dict.fromkeys(tips)))
    return with_tip(fact, tip) if tip else fact


def listed(names: Sequence[object], limit: int = 3) -> str:
    """``"a", "b" and "c"``, or the first few and a count."""
    texts = [f'"{name}"' for name in names[:limit]]
    if len(names) > limit:
        texts.append(f"{len(names) - limit:,} more")
    return texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} and {texts[-1]}"


def it(names: Sequence[object]) -> str:
    return "it" if len(names) == 1 else "them"


def with_tip(fact: str, tip: str) -> str:
    """A message whose end is for the programmer: an option to pass, or a call to make.

    A report leaves the tip out, so `fact` must stand alone and have no Python in it.
    """
    return f"{fact}{_TIP}{tip}"


def without_tip(message: str) -> str:
    return message.partition(_TIP)[0]
