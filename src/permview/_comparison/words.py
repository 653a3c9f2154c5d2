"""Says whether each result scores better than another, and what was found in them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from permview._base.finding import Finding
from permview._comparison.steps import Changes
from permview._importance.record import Record
from permview._importance.words import is_scored, metric_name
from permview._view.labels import quoted

_VERBS = {
    "better": "is better than",
    "worse": "is worse than",
    "same": "scores the same as",
    "unclear": "is not clearly better or worse than",
}


def asks_about_scores(records: Mapping[str, Record]) -> bool:
    """False where it is the methods that are compared, and not the models."""
    own = records.values()
    ways = {(each.method.title, each.method.action) for each in own}
    is_one_model = len({each.first.baseline for each in own}) == 1
    if len({each.method.refits for each in own}) > 1 or (len(ways) > 1 and is_one_model):
        return False
    return all(map(is_scored, own))


def verdicts(records: Mapping[str, Record]) -> list[str]:
    """Is each score better than the one before? The records have one metric."""
    if not asks_about_scores(records):
        return []
    changes = Changes(records)
    return [_of_two(records, changes) if len(records) == 2 else _of_steps(changes)]


def findings(records: Mapping[str, Record]) -> list[Finding]:
    """Those of every result, leaks and then the last one's first. One that recurs is told once."""
    owners = defaultdict[object, dict[str, Finding]](dict)
    for label, record in reversed(list(records.items())):
        for finding in record.all_findings:
            owners[finding.kind, finding.features][label] = finding
    found = []
    for own in owners.values():
        (label, finding), *others = own.items()
        also = f" (also in {quoted([name for name, _ in others[::-1]])})" if others else ""
        found.append(replace(finding, message=f"In “{label}”{also}: {finding.message}"))
    return sorted(found, key=lambda finding: finding.kind != "leak")


def _of_two(records: Mapping[str, Record], changes: Changes) -> str:
    (first, _), (second, record) = records.items()
    score = changes.from_first[1]
    if (verdict := changes.verdict(score)) not in _VERBS:
        return f"The scores of “{second}” and “{first}” are not compared: {score.caveat}."
    how = "paired" if score.paired else f"not paired, as {score.caveat}"
    return (
        f"“{second}” {_VERBS[verdict]} “{first}”: {metric_name(record.first)} "
        f"{changes.difference(score)} ({record.confidence * 100:g}% interval "
        f"{changes.interval(score)}, {how})."
    )


def _of_steps(changes: Changes) -> str:
    labels = defaultdict(list)
    for score in changes.from_previous[1:]:
        labels[changes.verdict(score)].append(score.label)
    said = {
        "better": "better",
        "worse": "worse",
        "same": "the same",
        "unclear": "not clearly different",
        "not compared": "not compared",
    }
    parts = [
        f"{quoted(own)} {'are' if own[1:] else 'is'} {text}"
        for verdict, text in said.items()
        if (own := labels[verdict])
    ]
    return f"Each against the step before it: {'; '.join(parts)}."
