"""How often the 95% intervals hold a fixed model's true importance.

Run it as ``python benchmarks/intervals.py [runs] [part of a case's name]``. The truth comes from
100,000 fresh rows. Each run draws a new test set and measures three features: a strong one, a weak
one, and one that has nothing to do with y.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
from sklearn import ensemble

import permview

SIZES = (50, 150, 1000)
METRICS = {
    "regression": [
        "r2",
        "neg_mean_squared_error",
        "neg_root_mean_squared_error",
        "neg_mean_absolute_error",
        "neg_mean_absolute_percentage_error",
    ],
    "binary": [
        "d2_brier_score",
        "accuracy",
        "balanced_accuracy",
        "precision",
        "recall",
        "f1",
        "jaccard",
        "matthews_corrcoef",
        "roc_auc",
        "average_precision",
        "neg_log_loss",
        "neg_brier_score",
    ],
    "multiclass": [
        "d2_brier_score",
        "accuracy",
        "balanced_accuracy",
        "precision_macro",
        "recall_macro",
        "f1_macro",
        "f1_weighted",
        "roc_auc_ovr",
        "roc_auc_ovo",
        "neg_log_loss",
        "neg_brier_score",
    ],
}


@dataclass
class Case:
    task: str
    model: str
    twist: str = ""
    options: Callable[[Any], dict[str, Any]] = field(default=lambda X: {})
    memory: float = 0.0
    """The correlation between neighbouring rows."""
    cut: float = 0.3
    """Where a binary label changes."""

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.task, self.model, self.twist)))

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Any, Any]:
        noise = rng.normal(size=(n + 50, 6))
        series = lfilter([np.sqrt(1 - self.memory**2)], [1, -self.memory], noise, axis=0)[50:]
        X = series[:, :5]
        signal = 1.5 * X[:, 0] + 0.6 * X[:, 1] + 0.5 * X[:, 0] * X[:, 3] + series[:, 5]
        cuts = {"binary": [self.cut], "multiclass": [-0.8, 0.8]}.get(self.task)
        y = signal + 20 if cuts is None else np.digitize(signal, cuts)
        return (X, y) if np.ptp(y) else self.draw(rng, n)

    def fit(self) -> Any:
        kind = "Regressor" if self.task == "regression" else "Classifier"
        if self.model == "forest":
            model = getattr(ensemble, f"RandomForest{kind}")(30, min_samples_leaf=3)
        else:
            model = getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=30, max_depth=4)
        return model.set_params(random_state=0).fit(*self.draw(np.random.default_rng(0), 1000))

    def measure(self, model: Any, X: Any, y: Any, **options: Any) -> permview.Result:
        options |= self.options(X)
        return permview.importance(
            model, X, y, scoring=METRICS[self.task], features=[0, 1, 2], **options
        )


def weights(X: Any) -> dict[str, Any]:
    return {"sample_weight": 1 + 3 * (X[:, 3] > 0.5) + (X[:, 0] > 0)}


CASES = [
    *(Case(task, model) for task in METRICS for model in ("forest", "booster")),
    Case("binary", "booster", "8% positive", cut=2.8),
    Case("regression", "booster", "weights", weights),
    Case("binary", "booster", "weights", weights),
    Case("regression", "booster", "half the rows", lambda X: {"max_samples": 0.5}),
    Case("binary", "booster", "half the rows", lambda X: {"max_samples": 0.5}),
    Case("regression", "booster", "Within", lambda X: {"shuffle": permview.Within(X[:, 3] > 0)}),
    Case("regression", "booster", "Blocks", lambda X: {"shuffle": permview.Blocks(5)}, 0.5),
    Case("regression", "booster", "Shapley", lambda X: {"method": permview.Shapley()}),
]


def study(case: Case, runs: int) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    model, rng, keys = case.fit(), np.random.default_rng(1), ["metric", "feature"]
    repeats = 12 if case.twist == "Shapley" else 4
    truth = case.measure(model, *case.draw(rng, 100_000), n_repeats=repeats).to_frame()
    frames = []
    for n in SIZES:
        for seed in range(runs):
            result = case.measure(model, *case.draw(rng, n), random_state=seed)
            frames.append(result.to_frame().assign(rows=n))
    frame = pd.concat(frames).join(truth.set_index(keys).importance.rename("true"), on=keys)
    drawn = frame.dropna(subset="low")
    return drawn.assign(case=case.name, covered=100 * drawn.true.between(drawn.low, drawn.high))


def table(frame: pd.DataFrame, by: str, across: str) -> str:
    """Mean coverage, and in brackets the lowest and highest among the `across` groups."""
    cells = frame.groupby([by, "rows", across], sort=False).covered.mean()
    lines = [
        f"| {by.title()} | " + " | ".join(f"{n:,} rows" for n in SIZES) + " |",
        "|---" * 4 + "|",
    ]
    for name in frame[by].unique():
        spans = (cells[name][n] for n in SIZES)
        texts = (f"{each.mean():.1f} ({each.min():.0f}–{each.max():.0f})" for each in spans)
        lines.append(f"| {name} | {' | '.join(texts)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    chosen = [case for case in CASES if "".join(sys.argv[2:]) in case.name]
    results = pd.concat(Parallel(-1)(delayed(study)(case, runs) for case in chosen))
    print(table(results, "case", "metric"), table(results, "metric", "case"), sep="\n\n")
    print(f"\n{table(results, 'feature', 'case')}")
