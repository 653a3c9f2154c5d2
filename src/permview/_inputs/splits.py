"""From ``cv=`` to the rows that each fold trains and tests on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.utils.metadata_routing import get_routing_for_object

from permview._adapters.data import Table
from permview._adapters.data.truth import Truth
from permview._base.dependence import Dependence, runs_of
from permview._base.types import Array, Floats, Indices
from permview._base.warnings import catching
from permview._inputs.dependence import find
from permview._inputs.options import is_whole
from permview._inputs.rows import Rows


class Split(NamedTuple):
    train: Indices
    test: Indices


class Tested(NamedTuple):
    """The test rows of all folds as one table, in X's order. A row tested twice is there twice."""

    source: Table
    """All of X."""
    rows: Indices
    """Each entry's row in X."""
    folds: Indices
    """Each entry's fold."""
    n_folds: int
    test_over_train: float | None = None
    """A fold's test rows over its training rows, if the interval is to cover refitting too."""

    @classmethod
    def of(cls, source: Table, splits: Sequence[Split], covers_refits: bool) -> Self:
        rows = np.concatenate([split.test for split in splits])
        folds = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        order = np.argsort(rows, kind="stable")
        ratio = float(np.mean([len(test) / len(train) for train, test in splits]))
        return cls(source, rows[order], folds[order], len(splits), ratio if covers_refits else None)


def dependence_of(
    rows: Rows, y: Array, tested: Tested | None, errors: Floats | None = None
) -> Dependence | None:
    """`find`, where `rows` may be those of `tested`. Copies of a row are no sign of dependence."""
    if tested is None or np.diff(tested.rows).all():
        return find(rows.candidates, y, errors)
    _, first, copies = np.unique(tested.rows, return_index=True, return_inverse=True)
    candidates = [each.within(first) for each in rows.candidates]
    found = find(candidates, y[first], None if errors is None else errors[first])
    return found and found.within(copies)


def assumption(found: Dependence | None, tested: Tested | None) -> str:
    """A sentence for the caption, or nothing if rows count as independent."""
    return found.sentence(bool(tested and _keeps_together(found, tested.folds))) if found else ""


def _keeps_together(found: Dependence, folds: Indices) -> bool:
    """Whether hardly any group or run has rows in several of the rows' `folds`."""
    clusters = found.clusters
    n_parts = len(pd.unique(clusters * (folds.max() + 1) + folds))
    return bool(
        folds.max() > 0 and n_parts <= clusters.max() + 1 + folds.max() * bool(found.n_runs)
    )


def split_rows(cv: Any, rows: Rows, truth: Truth, stratify: bool, seed: int) -> list[Split]:
    """Raise unless every fold is a fair test."""
    if is_whole(cv):
        classes = truth.y if stratify and truth.y.ndim == 1 else None
        given = _into_folds(cv, rows, classes, find(rows.candidates, truth.y), seed)
    elif hasattr(cv, "split") and not isinstance(cv, str):
        given = _by_splitter(cv, rows, truth)
    elif isinstance(cv, Iterable) and not isinstance(cv, str):
        given = cv
    else:
        raise TypeError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
        )
    splits = [_checked(each, number, rows.table.n_rows) for number, each in enumerate(given, 1)]
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
    if sum(len(split.test) for split in splits) < 2:
        raise ValueError("cv tests only 1 sample, and a shuffle needs 2. Test on more rows.")
    if rows.clusters is not None:
        _check_clusters(splits, rows.clusters, is_listed=given is cv)
    return splits


def _into_folds(
    n_folds: int, rows: Rows, classes: Array | None, found: Dependence | None, seed: int
) -> Iterable[Any]:
    clusters, positions = rows.clusters, np.arange(rows.table.n_rows)
    n_units = len(positions) if clusters is None else int(clusters.max()) + 1
    if not 2 <= n_folds <= n_units:
        unit = "rows" if clusters is None else "clusters"
        raise ValueError(
            f"cv must be from 2 to {n_units:,}, the number of {unit}, not {n_folds!r}."
        )
    if rows.shuffle._ordered and clusters is None:  # Blocks needs unbroken runs of rows
        return list(model_selection.KFold(n_folds).split(positions))
    classes = None if classes is None else pd.factorize(classes, sort=True)[0]
    for splits in _keeping_together(found, n_folds, classes, seed) if found else ():
        if len(splits) == n_folds and (classes is None or _keep_classes(splits, classes)):
            return splits
    return _at_random(n_folds, len(positions), classes, clusters, seed)


def _keeping_together(
    found: Dependence, n_folds: int, classes: Indices | None, seed: int
) -> Iterator[list[Any]]:
    """Ways to keep dependent rows in one fold, the best first."""
    if found.n_runs:
        runs = runs_of(found.codes, n_folds)
        yield [(runs != each, runs == each) for each in range(runs.max() + 1)]
    if (clusters := found.clusters).max() >= n_folds - 1:
        yield _at_random(n_folds, len(clusters), classes, clusters, seed)


def _keep_classes(splits: list[Any], classes: Indices) -> bool:
    """Whether each fold trains on a fair part of every class, and tests more than one."""
    counts = np.bincount(classes)
    return all(
        (np.bincount(classes[train], minlength=len(counts)) >= counts // 2 * 0.5).all()
        and (np.ptp(classes[test]) or len(classes) - counts.max() < 2 * len(splits))
        for train, test in splits
    )


def _at_random(
    n_folds: int, n_rows: int, classes: Indices | None, clusters: Indices | None, seed: int
) -> list[Any]:
    positions = np.arange(n_rows)
    stratified = classes is not None and np.bincount(classes).max() >= n_folds
    name = "Stratified" * bool(stratified) + "Group" * (clusters is not None) + "KFold"
    splitter = getattr(model_selection, name)(n_folds, shuffle=True, random_state=seed)
    with catching({}):  # that a class has fewer rows than there are folds
        return [each for each in splitter.split(positions, classes, clusters) if len(each[1])]


def _by_splitter(splitter: Any, rows: Rows, truth: Truth) -> Iterable[Any]:
    labels = rows.cluster_labels
    if labels is None and get_routing_for_object(splitter).consumes("split", ["groups"]):
        found = find([each for each in rows.candidates if not each.n_runs], truth.y)
        if found is None:
            raise ValueError(
                f"cv={type(splitter).__name__} needs each row's group. Pass those labels as "
                "clusters=. Here groups= is for columns."
            )
        labels = found.codes
    X = rows.table.take(np.arange(rows.table.n_rows))
    with catching({}):  # that it ignores the groups; `_check_clusters` sees whether that matters
        return list(splitter.split(X, truth.at(None)[0], labels))


def _checked(split: Any, number: int, n_rows: int) -> Split:
    try:
        train, test = (np.arange(n_rows)[np.asarray(rows)] for rows in split)
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv: split {number} is not a pair of row positions, for training and testing."
        ) from error
    if not (len(train) and len(test)):
        raise ValueError(f"cv: fold {number} has no rows to train or to test on. Use fewer folds.")
    if np.isin(test, train).any():
        raise ValueError(f"cv: fold {number} tests rows that it also trains on.")
    return Split(train, test)


def _check_clusters(splits: list[Split], clusters: Indices, is_listed: bool) -> None:
    """A fold may train and test on one cluster only to predict its future from its past."""
    parted = [bool(np.isin(clusters[test], clusters[train]).any()) for train, test in splits]
    if not any(parted):
        return
    if len(splits) > 1:
        is_forward = _never_trains_ahead(splits) or _never_trains_ahead(splits[::-1])
    else:
        is_forward = is_listed or _follows_training_rows(splits[0], clusters)
    if not is_forward:
        raise ValueError(
            f"cv: fold {parted.index(True) + 1} trains and tests on rows of the same cluster. Pass "
            "a number of folds, a splitter such as GroupKFold(), or splits that go forward in time."
        )


def _never_trains_ahead(splits: list[Split]) -> bool:
    """Whether no fold trains on a row that a later one tests."""
    trained = np.zeros(1 + max(max(train.max(), test.max()) for train, test in splits), dtype=bool)
    for train, test in splits:
        if trained[test].any():
            return False
        trained[train] = True
    return True


def _follows_training_rows(split: Split, clusters: Indices) -> bool:
    last_trained = np.full(clusters.max() + 1, -1)
    np.maximum.at(last_trained, clusters[split.train], split.train)
    return bool((split.test > last_trained[clusters[split.test]]).all())
