"""The arguments of a cross-validated run, checked, copied and cut into folds."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from permview._adapters.data.truth import read_truth
from permview._adapters.models import as_model
from permview._base.settings import Settings
from permview._inputs.features import Features
from permview._inputs.inputs import Inputs
from permview._inputs.limits import check_size
from permview._inputs.options import Options, is_whole
from permview._inputs.refit import Refit, check_refittable
from permview._inputs.rows import model_ranking, read_rows
from permview._inputs.splits import Tested, assumption, dependence_of, split_rows
from permview._metrics.default import expected_name
from permview._metrics.resolve import metric_names


class Folds:
    """Everything that a cross-validated run starts from. Nothing is fitted yet."""

    def __init__(
        self, model: Any, X: Any, y: Any, options: Options, live: bool, covers_refits: bool = False
    ) -> None:
        """With `covers_refits`, intervals are for a model that is fitted again on new rows."""
        check_refittable(model, "cv", ", or leave out cv to measure a fitted model")
        if options.by is not None and options.max_samples is not None:
            raise ValueError("by needs every row in every repeat. Leave out max_samples.")
        self.settings = Settings.here(options.n_jobs, live)
        seed = options.random_state
        self.seed = int(seed if is_whole(seed) else check_random_state(seed).randint(2**31))  # type: ignore[arg-type]
        self.rows = rows = read_rows(model, X, y, replace(options, random_state=self.seed))
        if rows.clusters is None and model_ranking(model):
            raise ValueError(
                "model is a ranker, and the queries are missing. Pass clusters= with each row's "
                "query, or give X a column named 'qid'."
            )
        self.truth = read_truth(y, options.sample_weight, rows.table.n_rows)
        self.is_classifier = is_classifier(model)
        self._auto_name = expected_name(model)
        self.metric_names = self._metric_names()
        self.splits = split_rows(options.cv, rows, self.truth, self.is_classifier, self.seed)
        self.tested = Tested.of(rows.table, self.splits, covers_refits)
        self.refit = Refit(
            model, self.truth, seed=self.seed, fit_params=options.fit_params, queries=rows.clusters
        )
        self._find_features()

    @property
    def assumed(self) -> str:
        """A sentence on the dependence between rows that scores and folds allow for unasked."""
        rows, y = self.rows.within(self.tested.rows), self.truth.y[self.tested.rows]
        return assumption(dependence_of(rows, y, self.tested), self.tested)

    def with_options(self, **changes: Any) -> Self:
        """The same folds, with other features, groups or repeats."""
        twin = copy.copy(self)
        twin.rows = self.rows._replace(options=replace(self.rows.options, **changes))
        twin.metric_names = twin._metric_names()
        twin._find_features()
        return twin

    def fit(self, number: int) -> Any:
        """A clone, fitted on that fold's training rows."""
        return self.refit.fit(self.rows.table, self.splits[number].train)

    def inputs(self, models: Sequence[Any]) -> Inputs:
        """Those of one run on all test rows, given each fold's model."""
        rows = self.rows.within(self.tested.rows)
        parts = [(as_model(model), rows.table) for model in models]
        truth = self.truth.within(self.tested.rows)
        return Inputs(rows, truth, parts, self.settings, self.features, self.tested)

    def _metric_names(self) -> list[str]:
        """Those that the metrics are expected to have, once the models are fitted."""
        options = self.rows.options
        if options.scoring is None:
            return ["accuracy" if self.is_classifier else "r2"]
        return metric_names(self._auto_name if options.names_no_metric else options.scoring)

    def _find_features(self) -> None:
        options, n_folds = self.rows.options, len(self.splits)
        self.features = Features.chosen(self.rows.table, self.rows.header, options)
        n_parts = 1 + (len(self.rows.segments.labels) if self.rows.segments else 0)
        n_metrics, n_rows = len(self.metric_names) * n_parts, len(self.tested.rows)
        check_size(len(self.features), options.n_repeats, n_rows, n_metrics, n_folds)
