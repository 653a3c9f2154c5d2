"""What reading the inputs needs of ``method=``. `permview._importance.methods` has the rest."""

from typing import TYPE_CHECKING

from permview._base.finding import Finding

if TYPE_CHECKING:
    from permview._inputs.options import Options
    from permview._metrics.base import BoundMetric
    from permview._metrics.outputs.responses import Outputs


class MethodOption:
    """Its members are private because its subclasses are public."""

    _findings: tuple[Finding, ...] = ()
    """About the method's own arguments."""
    _refits = False
    """Whether it fits the model again, and so can use ``fit_params``."""

    def _metric(self, outputs: "Outputs", options: "Options") -> "BoundMetric | None":
        """What it measures in place of ``scoring``, if anything."""
        return None
