"""Gets a booster's nodes by way of treelite, which knows each library's format.

In both libraries read this way, values up to the threshold and listed categories go left.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from permview._base.cancel import checkpoint
from permview._base.types import Array
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Nodes

_BY_CATEGORY = 2  # treelite's TreeNodeType


def import_nodes(load: Callable[[Any], Any]) -> tuple[Nodes, str]:
    """The nodes of the model that ``load(treelite)`` gives, and the name of its inverse link."""
    try:
        import treelite.sklearn

        with np.errstate(invalid="ignore"):  # it casts a missing category to an integer
            model = load(treelite)
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        raise Unsupported(f"treelite could not read the model ({first_line})") from error
    header = model.get_header_accessor()
    if (
        header.get_field("average_tree_output")[0]
        or header.get_field("leaf_vector_shape").max() > 1
    ):
        raise Unsupported("the booster averages its trees, or has vectors for leaves")
    if not model.num_tree:
        raise Unsupported("the booster has no trees")
    outputs = header.get_field("class_id").copy()
    trees = [model.get_tree_accessor(number) for number in range(model.num_tree)]
    return _nodes(trees, outputs), header.get_field("postprocessor")


def _nodes(trees: list[Any], outputs: Array) -> Nodes:
    def joined(field: str) -> Array:
        checkpoint()
        return np.concatenate([tree.get_field(field) for tree in trees])

    kinds = [tree.get_field("node_type") for tree in trees]
    sizes = np.array([len(each) for each in kinds])
    left = joined("cleft")
    nodes = Nodes(
        sizes=sizes,
        left=left,
        right=joined("cright"),
        column=joined("split_index"),
        threshold=joined("threshold"),
        missing_left=joined("default_left").astype(bool),
        values=joined("leaf_value")[left < 0, None],
        outputs=outputs,
        categories={},
    )
    if (np.concatenate(kinds) == _BY_CATEGORY).any():
        for tree, kind, root in zip(trees, kinds, np.cumsum(sizes) - sizes, strict=True):
            _add_categories(nodes, tree, np.flatnonzero(kind == _BY_CATEGORY), int(root))
    return nodes


def _add_categories(nodes: Nodes, tree: Any, splits: Array, root: int) -> None:
    if not len(splits):
        return
    listed, begin, end = (tree.get_field(f"category_list{part}") for part in ("", "_begin", "_end"))
    for split in splits.tolist():
        nodes.categories[root + split] = listed[begin[split] : end[split]].copy()
