"""Telling hosts apart, with stand-ins for their kernels."""

import sys
from types import SimpleNamespace

import pytest

from permview._widget import host


@pytest.mark.parametrize(
    ("module", "allow_stdin", "expected"),
    [
        ("google.colab._kernel", True, ("live", True)),
        ("google.colab._kernel", False, ("batch", False)),
        ("ipykernel.ipkernel", False, ("batch", False)),
        ("ipykernel.ipkernel", True, ("live", False)),
    ],
    ids=["Colab", "Colab's kernel in a batch", "a Kaggle batch", "Kaggle"],
)
def test_importing_google_colab_does_not_make_it_colab(monkeypatch, module, allow_stdin, expected):
    request = {"content": {"allow_stdin": allow_stdin}}
    kernel = type("Kernel", (), {"__module__": module, "get_parent": lambda _: request})()
    monkeypatch.setitem(sys.modules, "google.colab", sys)
    monkeypatch.setattr(host, "_shell", lambda: SimpleNamespace(kernel=kernel, user_ns={}))
    found = host.detect()
    assert (found.audience, found.polls) == expected
