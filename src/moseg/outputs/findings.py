"""The files that one run of `moseg scan` writes."""

import json
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from moseg.errors import MosegError
from moseg.events.finder import Event
from moseg.outputs import edits, files, tables
from moseg.outputs.clips import Clips, is_clip_name
from moseg.outputs.overlay import ENCODERS
from moseg.outputs.report import Report, is_asset_name
from moseg.scanning import Scan
from moseg.threads import behind
from moseg.video.inputs import MARK


@dataclass(frozen=True)
class Findings:
    json: Path | None = None
    csv: Path | None = None
    clips: Path | None = None
    report: Path | None = None
    highlights: Path | None = None

    @classmethod
    def of(
        cls, out: Path | None, csv: Path | None, clips: Path | None, highlights: Path | None
    ) -> "Findings":
        if out is None:
            return cls(None, csv, clips, None, highlights)
        return cls(
            out / "events.json",
            csv or out / "events.csv",
            clips or out / "clips",
            out / "report.html",
            highlights,
        )

    @property
    def assets(self) -> Path | None:
        return self.report and self.report.with_suffix("")

    def claim(self, inputs: list[str], overwrite: bool) -> None:
        """Check every place, and only then clear and make them, so that a refusal costs the user nothing."""
        if self.highlights:
            files.check_suffix(self.highlights, ENCODERS)
        singles = [file for file in (self.json, self.csv, self.report, self.highlights) if file]
        folders = [(f, ours) for f, ours in ((self.clips, is_clip_name), (self.assets, is_asset_name)) if f]
        replaced = singles + [
            old for folder, ours in folders for old in files.check_folder(folder, ours, overwrite)
        ]
        sources = {Path(name).resolve() for name in inputs}
        for file in replaced:
            if file.resolve() in sources:
                raise MosegError(f"{file}: would write over an input")
        for file in singles:
            files.check_file(file, overwrite)
        for file in singles:
            files.claim_file(file, overwrite)
            file.unlink(missing_ok=True)  # it would tell of clips that are gone
        for folder, ours in folders:
            files.claim_folder(folder, ours, overwrite)
            if not any(folder.iterdir()):
                (folder / MARK).touch()

    def write(self, scan: Scan, overlays: bool, on_event: Callable[[Event], object]) -> None:
        with ExitStack() as stack:
            stack.enter_context(scan)
            folder = self.clips or (
                self.highlights
                and Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self.highlights.parent)))
            )
            clips = Clips(folder, scan.settings) if folder else None
            report = Report(self.report, self.assets) if self.report and self.assets else None
            scan.listeners += filter(None, (clips, report))

            def edit(clip: Path) -> None:
                if overlays:
                    edits.write_overlay(clip, clip.with_name(f"{clip.stem}-overlay.mp4"), scan.settings)
                if report and self.assets and clips and str(clip) not in clips.playable:
                    preview = report.previews[str(clip)] = self.assets / f"{clip.stem}.mp4"
                    edits.write_preview(clip, preview)

            reel = []
            with behind(edit) as submit:
                for event in scan:
                    reel.append(replace(event))
                    event.clips = event.clips if self.clips else []  # they are only for the highlights
                    on_event(event)
                    for clip in event.clips:
                        submit(Path(clip))
            if self.json:
                with files.whole(self.json) as scratch:
                    scratch.write_text(json.dumps(tables.summary(scan), indent=1) + "\n")
            if self.csv:
                tables.write_events(self.csv, scan)
            if report:
                report.write(scan)
            if self.highlights and reel:
                edits.write_highlights(reel, self.highlights, scan.settings.before)
