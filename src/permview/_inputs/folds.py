"""The arguments of a cross-validated run, checked, copied and cut into folds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from permview._adapters.data.features import Header, is_mask, list_features
from permview._adapters.data.truth import read_truth
from permview._adapters.models.estimators import seeded_clone
from permview._adapters.models.rankers import fit_arguments
from permview._base.types import Indices
from permview._base.warnings import catching
from permview._inputs.groups import read_groups
from permview._inputs.inputs import Inputs
from permview._inputs.options import Options, is_whole
from permview._inputs.rows import read_rows
from permview._metrics.resolve import metric_names

AUTO_REPEATS = 20
"""Every fold gets as many, so that each counts equally in the mean."""


class Folds:
    """Everything that a cross-validated run starts from."""

    def __init__(self, model: Any, X: Any, y: Any, options: Options, live: bool) -> None:
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise TypeError(
                "cv needs a scikit-learn estimator that it can clone and fit, not "
                f"{model.__name__ if isinstance(model, type) else type(model).__name__}. Pass an "
                "instance such as Ridge(), or leave out cv to measure a fitted model."
            )
        if why := getattr(options.method, "_why_not_cv", ""):
            raise ValueError(f"cv does not go with {options.method!r}: {why}.")
        if options.by is not None and options.max_samples is not None:
            raise ValueError("by needs every row in every repeat. Leave out max_samples.")
        self.live, self.config = live, sklearn.get_config()
        self._backend, self._n_jobs = get_active_backend()[0], effective_n_jobs(options.n_jobs)
        rows = read_rows(model, X, y, options)
        self.table, self.clusters, self.findings = rows.table, rows.clusters, rows.findings
        self.segments = rows.segments
        self.shuffle, self.header = rows.shuffle, Header(rows.table, rows.options.feature_names)
        self.truth = read_truth(y, options.sample_weight, self.table.n_rows)
        self.is_classifier = is_classifier(model)
        default = "accuracy" if self.is_classifier else "r2"
        self.metric_names = metric_names(default if options.scoring is None else options.scoring)
        self._seed = options.random_state
        if not is_whole(self._seed):
            self._seed = check_random_state(self._seed).randint(2**31)
        self._model = seeded_clone(model, self._seed)
        self.splits = self._checked(self._split(options.cv))
        self.choose_features(rows.options)

    def choose_features(self, options: Options) -> None:
        """Groups are found once, on all rows, so that every fold has the same features."""
        self.options, self._groups = options, options.groups
        groups = read_groups(options.groups, self.table, self.header)
        self.features = list_features(self.header, groups, options.features)
        if not is_mask(options.groups):
            labels = self.header.labels
            self._groups = {name: [labels[at] for at in own] for name, own in groups.items()}

    def fit(self, number: int) -> Any:
        """A clone, fitted on that fold's training rows."""
        rows, arguments = self.splits[number][0], {}
        if self.clusters is not None and fit_arguments(self._model, self.clusters):
            rows = rows[np.argsort(self.clusters[rows], kind="stable")]
            arguments = fit_arguments(self._model, self.clusters[rows])
        y, weights = self.truth.at(rows)
        if not arguments and has_fit_parameter(self._model, "sample_weight"):
            arguments = weights
        return seeded_clone(self._model, self._seed).fit(self.table.take(rows), y, **arguments)

    def inputs(self, number: int, model: Any) -> Inputs:
        """Those of an ordinary run on that fold's test rows."""
        rows, options = self.splits[number][1], self.options
        y, weights = self.truth.at(rows)
        options = replace(
            options,
            cv=None,
            by=self.segments and self.segments.for_rows(rows),
            groups=self._groups,
            n_repeats=AUTO_REPEATS if options.n_repeats == "auto" else options.n_repeats,
            random_state=self._seed,
            sample_weight=weights.get("sample_weight"),
            clusters=None if self.clusters is None else self.clusters[rows],
            shuffle=None if options.shuffle is None else self.shuffle._for_rows(rows),
        )
        inputs = Inputs(model, self.table.take(rows), y, options, self.live)
        inputs.backend, inputs.n_jobs = self._backend, self._n_jobs  # those of the caller's thread
        return inputs

    def _split(self, cv: Any) -> Iterable[Any]:
        y, _ = self.truth.at(None)
        if is_whole(cv):
            units = self.table.n_rows if self.clusters is None else int(self.clusters.max()) + 1
            if not 2 <= cv <= units // 2:
                raise ValueError(
                    f"cv must be from 2 to {units // 2:,}, so that each fold has two "
                    f"{'rows' if self.clusters is None else 'clusters'}, not {cv!r}."
                )
            cv = self._splitter(cv)
        if hasattr(cv, "split") and not isinstance(cv, str):
            with catching({}):  # that it ignores the groups; `_checked` sees whether that matters
                return list(
                    cv.split(self.table.take(np.arange(self.table.n_rows)), y, self.clusters)
                )
        if isinstance(cv, str) or not isinstance(cv, Iterable):
            raise TypeError(
                f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
            )
        return cv

    def _splitter(self, n_folds: int) -> Any:
        if self.shuffle._ordered and self.clusters is None:  # Blocks needs unbroken runs of rows
            return model_selection.KFold(n_folds)
        stratified = self.is_classifier and self.truth.y.ndim == 1
        name = "Stratified" * stratified + "Group" * (self.clusters is not None) + "KFold"
        return getattr(model_selection, name)(n_folds, shuffle=True, random_state=self._seed)

    def _checked(self, splits: Iterable[Any]) -> list[tuple[Indices, Indices]]:
        everything, checked = np.arange(self.table.n_rows), []
        units = everything if self.clusters is None else self.clusters
        for number, split in enumerate(splits, 1):
            try:
                train, test = (everything[np.asarray(rows)] for rows in split)
            except (IndexError, TypeError, ValueError) as error:
                raise ValueError(
                    f"cv: split {number} is not a pair of row positions, for training and testing."
                ) from error
            if len(np.unique(units[test])) < 2 or not len(train):
                unit = "rows" if self.clusters is None else "clusters"
                raise ValueError(f"cv: fold {number} tests fewer than 2 {unit}. Use fewer folds.")
            if np.isin(test, train).any():
                raise ValueError(f"cv: fold {number} tests rows that it also trains on.")
            if np.isin(units[test], units[train]).any():
                raise ValueError(
                    f"cv: fold {number} trains and tests on rows of the same cluster. Pass a "
                    "number of folds, or a splitter such as GroupKFold()."
                )
            checked.append((train, np.sort(test) if self.shuffle._ordered else test))
        if not checked:
            raise ValueError("cv gave no splits. A generator can be used only once: pass a list.")
        return checked
