"""The pickled form of a Result: built-in types and arrays only, so private classes can move."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from permview._base.errors import check_format
from permview._base.finding import Finding
from permview._base.types import Description, Weights
from permview._importance.record import Estimates, Record, Subject
from permview._stats.contributions import Contributions
from permview._stats.scores import shortened, summed

FORMAT = 3
"""Raised once in a release that changes a field. `load` reads every earlier format."""


def dump(record: Record) -> dict[str, Any]:
    return {"format": FORMAT, "record": _fields(record)}


def load(state: dict[str, Any]) -> Record:
    check_format("Result", state["format"], FORMAT)
    record = _record(state["record"] if state["format"] > 1 else _from_format_1(state["record"]))
    return record if state["format"] > 2 else _from_format_2(record)


def _fields(record: Record) -> dict[str, Any]:
    fields = asdict(replace(record, index=None, folds=(), segments=(), sets=None))
    fields["sets"] = record.sets and _fields(record.sets)
    fields["segments"] = tuple((label, _fields(each)) for label, each in record.segments)
    fields["folds"] = tuple(map(_fields, record.folds))
    if (index := record.index) is not None:
        fields["index"] = [_level(index.get_level_values(at)) for at in range(index.nlevels)]
    return fields


def _record(fields: dict[str, Any]) -> Record:
    nested: dict[str, Any] = {
        "estimates": tuple(map(_estimates, fields["estimates"])),
        "segments": tuple((label, _record(each)) for label, each in fields.get("segments", ())),
        "sets": fields.get("sets") and _record(fields["sets"]),
        "method": Description(**fields["method"]),
        "weights": Weights(**fields["weights"]),
        "folds": tuple(_record(each) for each in fields["folds"]),
    }
    if levels := [_index(**level) for level in fields.get("index") or ()]:
        nested["index"] = pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0]
    return Record(**fields | nested | _findings(fields))


def _estimates(fields: dict[str, Any]) -> Estimates:
    parts, subject = fields.get("score_parts"), fields.get("subject")
    nested: dict[str, Any] = {
        "score_parts": parts and Contributions(**parts),
        "subject": subject and Subject(**subject),
    }
    return Estimates(**fields | nested | _findings(fields))


def _findings(fields: dict[str, Any]) -> dict[str, Any]:
    return {"findings": tuple(Finding(**each) for each in fields["findings"])}


def _level(index: pd.Index) -> dict[str, Any]:
    """One level of an index as arrays, since pandas does not promise to read its older pickles."""
    level = {"name": index.name, "dtype": str(index.dtype)}
    if isinstance(index, pd.CategoricalIndex):
        categories = {"categories": _level(index.categories), "ordered": index.ordered}
        return level | categories | {"values": np.array(index.codes)}
    if isinstance(index, pd.DatetimeIndex) and index.tz:
        return level | {"values": index.tz_convert(None).to_numpy(), "zone": index.tz}
    return level | {"values": np.array(index)}


def _index(name: Any, dtype: str, values: Any, zone: Any = None, **levels: Any) -> pd.Index:
    if levels:
        categories = _index(**levels["categories"])
        return pd.Index(pd.Categorical.from_codes(values, categories, levels["ordered"]), name=name)
    if zone:
        return pd.DatetimeIndex(values, name=name).tz_localize("UTC").tz_convert(zone)
    return pd.Index(values, dtype=dtype, name=name, tupleize_cols=False)


def _from_format_2(record: Record) -> Record:
    """Format 2 kept a part of the score for each row, and the whole key as its fingerprint."""
    estimates = []
    for at, own in enumerate(record.estimates):
        parts, key = own.score_parts, own.fingerprint
        if parts and record.folds and parts.shares is None and not record.method.ordered:
            # Each fold had its own blocks. Now a block has rows of every fold.
            folds = [fold.estimates[at].score_parts for fold in record.folds]
            blocks = np.concatenate([np.arange(len(each.c)) for each in folds if each])
            c = np.asarray(np.bincount(blocks, parts.c), dtype=float)
            parts = Contributions(c, n=len(c), overlap=parts.overlap)
        parts = parts and summed(parts, record.n_clusters or record.n_rows, key)
        estimates.append(replace(own, score_parts=parts, fingerprint=key and shortened(key)))
    return replace(
        record,
        estimates=tuple(estimates),
        negligible=0.0,
        folds=tuple(map(_from_format_2, record.folds)),
        segments=tuple((label, _from_format_2(each)) for label, each in record.segments),
    )


_FORMAT_1_TITLES = {
    "single": "Permutation importance",
    "exact": "Exact permutation importance",
    "multipass": "Multipass importance",
    "shapley": "Shapley importance",
    "drop": "Drop-column importance",
    "forward": "Forward selection",
    "backward": "Backward selection",
}


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew a metric only by its label, and a method by its name."""

    def described(estimates: dict[str, Any]) -> dict[str, Any]:
        label = estimates["metric"]
        sense = (
            "prediction" if label == "prediction" else "loss" if label[:4] == "neg_" else "score"
        )
        return estimates | {"scorer": label, "sense": sense}

    fields = dict(fields)
    name, action = fields["method"], fields.pop("action")
    method = {
        "title": _FORMAT_1_TITLES[name],
        "action": action,
        "caveat": fields.pop("caveat"),
        "ordered": "in blocks" in action,
        "exact": name == "exact",
        "refits": name in ("drop", "forward", "backward"),
        "worst_first": name == "backward",
    }
    return fields | {
        "method": method,
        "estimates": [described(each) for each in fields["estimates"]],
        "folds": [_from_format_1(each) for each in fields["folds"]],
        "by_metric": len(fields["estimates"]) > 1,
    }
