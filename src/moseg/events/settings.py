"""The settings of a scan, from keywords and from a TOML file."""

import datetime
import math
import re
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from moseg import methods
from moseg.errors import MosegError
from moseg.events.regions import Region, read_regions

TIMES = ("min_duration", "merge", "before", "after", "start", "end", "absorb")
PATHS = ("region_file", "weights")


@dataclass(frozen=True)
class ScanSettings:
    """Times are in seconds."""

    min_duration: float = 0.2
    min_area: float = 0
    merge: float = 2.0
    before: float = 1.5
    after: float = 2.0
    start: float = 0
    end: float = math.inf
    region: tuple[Region, ...] = ()
    exclude: tuple[Region, ...] = ()
    region_file: Path | None = None
    join: bool = False
    every_frame: bool = False
    method: str = methods.DEFAULT
    weights: Path | None = None
    absorb: float | None = None
    fps: float | None = None

    @classmethod
    def of(cls, file: Path | None, given: dict[str, Any]) -> "ScanSettings":
        """What is given, and not None, overrides the file."""
        values = _read(file) if file else {}
        values |= {name: _check(name, value) for name, value in given.items() if value is not None}
        self = cls(**values)
        if self.end <= self.start:
            raise MosegError(f"end: must be after the start, {self.start:g} s, not {self.end:g} s")
        return self

    def regions(self) -> list[Region]:
        return [*self.region, *self.exclude, *(read_regions(self.region_file) if self.region_file else ())]


def _read(file: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(file.read_text("utf-8-sig"))
        values = {
            name.replace("-", "_"): _check(name.replace("-", "_"), value) for name, value in stored.items()
        }
    except (ValueError, MosegError) as error:
        raise MosegError(f"{file}: {error}") from None
    return values | {name: file.parent / values[name] for name in PATHS if name in values}


def _check(name: str, value: Any) -> Any:
    names = [field.name for field in fields(ScanSettings)]
    if name not in names:
        raise MosegError(f"{name}: no such setting; there are {', '.join(names)}")
    if name in ("region", "exclude"):
        several = isinstance(value, list | tuple) and all(not _is_number(v) for v in value)
        if (
            several
            and value
            and not isinstance(value[0], str)
            and len(value[0]) == 2
            and _is_number(value[0][0])
        ):
            several = False  # the corners of one polygon
        return tuple(Region.of(shape, name == "exclude") for shape in (value if several else [value]))
    if name in TIMES or name in ("min_area", "fps"):
        number = _seconds(value) if name in TIMES else value
        if not _is_number(number) or not 0 <= number < math.inf:
            kind = "seconds or H:MM:SS" if name in TIMES else "a number"
            raise MosegError(f"{name}: must be {kind}, 0 or more, not {value!r}")
        return float(number)
    kinds = (str, Path) if name in PATHS else type(getattr(ScanSettings, name))
    if not isinstance(value, kinds):
        raise MosegError(f"{name}: must be {'true or false' if kinds is bool else 'text'}, not {value!r}")
    return Path(str(value)) if name in PATHS else value


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, bool) and not hasattr(value, "__len__")


def _seconds(value: Any) -> Any:
    text = value.isoformat() if isinstance(value, datetime.time) else value
    if isinstance(text, str) and re.fullmatch(r"(\d+:){0,2}\d*\.?\d+s?", text):
        return sum(
            float(part) * 60**power for power, part in enumerate(reversed(text.rstrip("s").split(":")))
        )
    return value
