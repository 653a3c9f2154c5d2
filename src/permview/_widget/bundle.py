"""The built front end, and how it reaches the browser.

anywidget sends and saves a widget's code once per widget. So that code is only a loader, and the
front end proper, with Vega inside, travels gzipped in one model that all widgets share.
"""

import gzip
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import ipywidgets
import traitlets


def read(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def traits(shared: bool) -> dict[str, Any]:
    """The traits from which ``js/src/loader.ts`` gets the front end."""
    code, digest = _packed()
    if not shared:
        return {"_digest": digest, "_code": code}
    if _Carrier.current is None or _Carrier.current.comm is None:
        _Carrier.current = _Carrier(_code=code)
    return {"_digest": digest, "_carrier": _Carrier.current}


def code() -> bytes:
    """The gzipped front end, for a loader that cannot find the shared model."""
    return _packed()[0]


def carrier_trait() -> Any:
    """Like anywidget's ``WidgetTrait``, which the release that Colab loads does not have."""
    return traitlets.Any(None).tag(
        sync=True,
        to_json=lambda carrier, _: carrier and f"anywidget:{carrier.model_id}",
        from_json=lambda _, owner: owner._carrier,
    )


class _Carrier(ipywidgets.Widget):  # type: ignore[misc]
    current: "_Carrier | None" = None
    _code = traitlets.Bytes().tag(sync=True)


@cache
def _packed() -> tuple[bytes, str]:
    code = read("app.js").encode()
    return gzip.compress(code, compresslevel=6, mtime=0), sha256(code).hexdigest()[:16]
