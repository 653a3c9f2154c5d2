"""Keeps compiled kernels on disk, in the folder that numba chooses.

numba's own files go stale when a module that the kernel imports changes, and a damaged one raises
an error, or crashes, on every later run. These are named after all of their sources, and carry a
checksum.
"""

import os
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(rb"from permview\.([\w.]+) import")
_CHECKSUM_BYTES = 32


class KernelFiles:
    """One kernel's files: one for each key, which is its argument types and the processor."""

    def __init__(self, function: Callable[..., Any], folder: str, compiler: str) -> None:
        """`compiler` is numba's version."""
        source = Path(function.__code__.co_filename)
        self._folder = Path(folder)
        self._name = f"{source.stem}.{function.__name__}.{sys.implementation.cache_tag}"
        self._stamp = _short(compiler.encode() + _sources(source))

    def read(self, key: Any) -> bytes | None:
        """None if the file is absent or damaged. The kernel is then compiled and written again."""
        try:
            saved = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
        return payload if sha256(payload).digest() == checksum else None

    def write(self, key: Any, payload: bytes) -> None:
        """Also remove the files of other versions. A full disk only costs the next run time."""
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):
            try:
                draft.write_bytes(sha256(payload).digest() + payload)
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)
            for path in self._folder.glob(f"{self._name}-*.nbc"):
                if self._stamp not in path.name:
                    path.unlink()

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._name}-{self._stamp}-{_short(repr(key).encode())}.nbc"


def is_empty_for(module: str) -> bool:
    """Whether no kernel of this module's folder is cached. It does not need numba."""
    source = _PACKAGE.parent.joinpath(*module.split(".")).parent
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return not any(Path(chosen).glob(f"{source.name}_*/*.nbc"))
    # If numba cannot write beside the source, only it knows where its files are.
    return os.access(source, os.W_OK) and not any(source.glob("__pycache__/*.nbc"))


@cache
def _sources(first: Path) -> bytes:
    """The text of a module, and of all in this package that it imports, however indirectly."""
    texts, waiting = {}, [first]
    while waiting:
        if (path := waiting.pop()) not in texts:
            texts[path] = path.read_bytes()
            for module in _IMPORT.findall(texts[path]):
                place = _PACKAGE.joinpath(*module.decode().split("."))
                waiting += place.glob("*.py") if place.is_dir() else [place.with_suffix(".py")]
    return b"".join(texts[path] for path in sorted(texts))


def _short(text: bytes) -> str:
    return sha256(text).hexdigest()[:12]
