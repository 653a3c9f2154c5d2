"""Starts a run in the way that suits the host."""

from permview._core.run import Run, blocking
from permview._ui.result import Result
from permview._ui.widget.widget import Widget


def launch(run: Run, top: int, background: bool | None) -> Widget:
    """The widget of `run`, started."""
    widget = Widget(run, top)
    begin(widget, run, background)
    return widget


def begin(widget: Widget, run: Run, background: bool | None) -> None:
    """Run in a thread where someone can watch it, and else to its end."""
    host = widget._host
    if background is None:
        background = host.audience == "live"
    if background and host.threads:
        run.start(background=True)
        widget._changed(urgent=True)  # from this thread, for hosts that hear no other
    elif host.audience == "live":
        with widget._shown_meanwhile():
            run.start(background=False)
    elif host.audience == "batch":
        run.start(background=False)
    else:
        blocking(run)
        if host.audience == "script":
            print(widget)


def show(result: Result, top: int) -> Widget:
    """The widget of a finished result."""
    widget = Widget(result._record, top)
    if widget._host.audience == "script":
        print(widget)
    return widget
