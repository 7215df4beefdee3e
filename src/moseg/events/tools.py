"""The models that a scan works with."""

from typing import TYPE_CHECKING, NamedTuple

from moseg import methods
from moseg.errors import needs_extra
from moseg.events.settings import ScanSettings
from moseg.methods.base import Method
from moseg.threads import cores

if TYPE_CHECKING:
    from moseg.events.labeller import Labeller


class Tools(NamedTuple):
    method: Method
    labeller: "Labeller | None"

    @classmethod
    def of(cls, settings: ScanSettings) -> "Tools":
        threads = max(cores() // 2, 1)  # decoding is most of the work
        method = methods.create(settings.method, settings.method_settings(threads))
        if not settings.labelled:
            return cls(method, None)
        with needs_extra("labelling", "graph"):
            from moseg.events.labeller import Labeller

            return cls(method, Labeller(settings, method))
