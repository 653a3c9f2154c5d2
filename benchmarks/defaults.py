"""What the first call says on public tables, when no option is passed.

    python -m benchmarks.defaults [--findings] [part of a table's name ...]

Each table gets a small forest and LightGBM, and a quarter of its rows is held out. It counts the
runs in which a feature or a set helps, and the findings. ``--findings`` prints each of them.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

import permview
from benchmarks.public_tables import SOURCES, load, ordinary_pipeline

MOST_ROWS = 4_000
FEWEST_ROWS = 200
"""A smaller table leaves under 50 rows to test on."""


def tables(wanted: list[str]) -> Iterator[tuple[str, pd.DataFrame, pd.Series, bool]]:
    bundled = {"breast cancer": (load_breast_cancer, True), "diabetes": (load_diabetes, False)}
    for name in (*bundled, *SOURCES):
        if wanted and not any(part in name for part in wanted):
            continue
        if name in bundled:
            read, is_classification = bundled[name]
            X, y = read(return_X_y=True, as_frame=True)
        else:
            (X, y), is_classification = load(name, MOST_ROWS), SOURCES[name].is_classification
        if len(X) >= FEWEST_ROWS:
            yield name, X, y, is_classification


def models(is_classification: bool) -> dict[str, object]:
    forest = RandomForestClassifier if is_classification else RandomForestRegressor
    boosted = LGBMClassifier if is_classification else LGBMRegressor
    return {
        "forest": ordinary_pipeline(forest(50, random_state=0)),
        "LightGBM": ordinary_pipeline(boosted(random_state=0, n_jobs=1, verbose=-1)),
    }


def main(arguments: list[str]) -> None:
    warnings.simplefilter("ignore")  # the encoder's, about categories that training lacked
    runs, kinds = [], Counter()
    for name, X, y, is_classification in tables([a for a in arguments if a != "--findings"]):
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
        for label, model in models(is_classification).items():
            result = permview.importance(model.fit(X_train, y_train), X_test, y_test)
            features, sets = (
                int((each.verdict == "helps").sum())
                for each in (result.to_frame(), result.together)
            )
            own = [each.kind for each in result.findings]
            kinds.update(own)
            runs.append((features > 0, features + sets > 0, "no_skill" not in own))
            print(
                f"{name}, {label}: {result.baseline:.2f} on {len(X_test):,} rows; "
                f"{features} features and {sets} sets help; {', '.join(own) or 'no findings'}",
                flush=True,
            )
            for finding in result.findings if "--findings" in arguments else ():
                print(f"    {finding.message}")
    frame = pd.DataFrame(runs, columns=["alone", "any", "has_skill"])
    skilled = frame[frame.has_skill]
    print(f"\n{len(frame)} runs on {len(frame) // 2} tables")
    print(f"A feature helps: {frame.alone.mean():.0%}. A feature or set: {frame['any'].mean():.0%}")
    print(f"Of the {len(skilled)} models that beat a constant guess: {skilled['any'].mean():.0%}")
    print(f"{kinds.total() / len(frame):.2f} findings a run: {dict(kinds.most_common())}")


if __name__ == "__main__":
    main(sys.argv[1:])
