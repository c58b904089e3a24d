"""The part of the Dataset tab where clips are found, heard and mended."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import gradio as gr

from engine.audio.finishing import limit
from engine.audio.io.decode import decode
from engine.audio.spec import to_samples
from engine.codecs.codec import load_codec
from engine.corpus import edits
from engine.corpus.checks.faults import CHECKS, checks_in
from engine.corpus.dataset import Dataset, load_dataset
from engine.corpus.queries import PAGE_SIZE, Filter, read_clip, read_page
from engine.corpus.summary import Summary
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from studio.widgets.markup import facts, notes
from studio.widgets.players import audio_file, player
from studio.widgets.plots import clip_picture
from studio.widgets.work import QUICK, SlowWork, plain_errors, tell

_HEADERS = ["#", "Problems", "Text", "Speaker", "Seconds"]
_VIEWS = [("All clips", "all"), ("Flagged", "flagged"), ("Clean", "clean"), ("Excluded", "excluded")]
_MAX_SHOWN_S, _MAX_CODED_S = 120, 30


@dataclass(frozen=True)
class Place:
    """What one visitor is looking at."""

    dataset: str | None = None
    shown: Filter = field(default_factory=Filter)
    page: int = 0
    clip_id: int | None = None

    def open(self) -> Dataset:
        if self.dataset is None:
            raise SwaraError("Choose a dataset first.")
        return load_dataset(self.dataset)

    def chosen_clip(self) -> sqlite3.Row:
        if self.clip_id is None:
            raise SwaraError("Click a clip in the table first.")
        return read_clip(self.open(), self.clip_id)


class ClipTable:
    def __init__(self) -> None:
        self.place = gr.State(Place())
        with gr.Row():
            with gr.Column(scale=7, min_width=420):
                with gr.Row():
                    self.view = gr.Dropdown(_VIEWS, label="Show", filterable=False, elem_id="view")
                    self.search = gr.Textbox(label="Search", placeholder="Words, speaker or file", max_lines=1)
                self.table = gr.Dataframe(
                    headers=_HEADERS,
                    datatype="str",
                    type="array",
                    column_widths=["9%", "26%", "39%", "14%", "12%"],
                    interactive=False,
                    wrap=True,
                    max_height=520,
                    buttons=[],
                    elem_id="clip-table",
                )
                with gr.Row(equal_height=True):
                    self.previous = gr.Button("Previous", size="md", min_width=90, scale=0)
                    self.next = gr.Button("Next", size="md", min_width=90, scale=0)
                    self.position = gr.HTML(padding=False, elem_id="position", scale=2)
                    self.exclude_all = gr.Button("Exclude all matches", size="md", min_width=170, scale=0)
                    self.undo = gr.Button("Undo", size="md", min_width=90, scale=0)
            with gr.Column(scale=5, min_width=340):
                self.about = gr.HTML(padding=False, elem_id="clip-about")
                with gr.Column(visible=False) as self.detail:
                    self.audio = player("Clip", "clip-player", autoplay=True)
                    self.picture = gr.HTML(padding=False)
                    with gr.Group():
                        self.text = gr.Textbox(label="Transcript", lines=2, elem_id="clip-text")
                        self.speaker = gr.Textbox(label="Speaker", max_lines=1, elem_id="clip-speaker")
                    with gr.Row():
                        self.save = gr.Button("Save as reviewed", variant="primary", size="md")
                        self.exclude = gr.Button("Exclude", size="md")
                    round_trip = gr.Button("Hear it through the codec chosen under Large corpora", size="md")
                    self.round_trip = round_trip.click, SlowWork("codec", [round_trip])
                    self.coded = player("After the codec", "codec-player", autoplay=True)
                    self.coded.visible = False
        self.outputs = [self.place, self.view, self.search, self.table, self.position, self.previous, self.next]
        self.outputs += [self.about, self.detail, self.audio, self.picture, self.text, self.speaker, self.exclude]
        self.outputs.append(self.coded)

    def listen(self, after_edit: Callable[[Any], None]) -> None:
        def on(triggers: list[Any], handler: Callable[..., Any], *inputs: Any) -> Any:
            options = QUICK | {"trigger_mode": "always_last", "concurrency_id": "clips", "concurrency_limit": 1}
            return gr.on(triggers, plain_errors(handler), [self.place, *inputs], self.outputs, **options)

        on([self.view.input, self.search.change], self._filter, self.view, self.search)
        on([self.previous.click], lambda place: self.show_page(replace(place, page=place.page - 1)))
        on([self.next.click], lambda place: self.show_page(replace(place, page=place.page + 1)))
        on([self.table.select], self._select)
        after_edit(on([self.save.click], self._save, self.text, self.speaker))
        after_edit(on([self.exclude.click], self._toggle))
        after_edit(on([self.exclude_all.click], self._exclude_all))
        after_edit(on([self.undo.click], self._undo))

    def listen_to_codec(self, codec: list[Any]) -> None:
        trigger, work = self.round_trip
        work.on([trigger], _through_codec, [self.place, *codec], [self.coded])

    def start_over(self, name: str) -> dict[Any, Any]:
        place = Place(name)
        return self.show_page(place) | self._show_clip(place) | {self.search: "", self.audio: None}

    def views(self, summary: Summary, chosen: str) -> Any:
        found = [check for check in CHECKS if check.name in summary.flags or check.name == chosen]
        counted = [(f"{check.label} ({summary.flags.get(check.name, 0):,})", check.name) for check in found]
        return gr.update(choices=_VIEWS + counted, value=chosen)

    def show_page(self, place: Place) -> dict[Any, Any]:
        page = read_page(place.open(), place.shown, place.page)
        first, last = page.number * PAGE_SIZE + 1, page.number * PAGE_SIZE + len(page.clips)
        position = (
            f"{first:,} to {last:,} of {'over ' * page.has_more}{page.total:,}" if page.total else "No clips match"
        )
        return {
            self.place: replace(place, page=page.number),
            self.table: gr.update(value={"headers": _HEADERS, "data": [_cells(clip) for clip in page.clips]}),
            self.position: f'<p class="position">{position}</p>',
            self.previous: gr.update(interactive=page.number > 0),
            self.next: gr.update(interactive=last < page.total),
        }

    def _filter(self, place: Place, view: str, search: str) -> dict[Any, Any]:
        return self.show_page(replace(place, shown=Filter(view, search), page=0))

    def _select(self, place: Place, event: gr.SelectData) -> Any:
        if not event.row_value or not str(event.row_value[0]).isdecimal():
            return gr.skip()
        place = replace(place, clip_id=int(event.row_value[0]))
        samples = decode(place.open().root / place.chosen_clip()["audio_file"]).samples[: to_samples(_MAX_SHOWN_S)]
        heard = {self.audio: audio_file("clip", [limit(samples)]), self.picture: clip_picture(samples, energy=True)}
        return {self.place: place, self.coded: gr.update(value=None, visible=False)} | self._show_clip(place) | heard

    def _show_clip(self, place: Place) -> dict[Any, Any]:
        if place.clip_id is None:
            hint = '<p class="position">Click a clip to hear it and mend it. The worst come first.</p>'
            return {self.about: hint, self.detail: gr.update(visible=False)}
        clip = place.chosen_clip()
        return {
            self.about: _describe(clip),
            self.detail: gr.update(visible=True),
            self.text: clip["text"],
            self.speaker: clip["speaker"],
            self.exclude: "Include again" if clip["excluded"] else "Exclude",
        }

    def _save(self, place: Place, text: str, speaker: str) -> dict[Any, Any]:
        edits.edit_clip(place.open(), place.chosen_clip()["id"], text, speaker)
        return self.show_page(place) | self._show_clip(place)

    def _toggle(self, place: Place) -> dict[Any, Any]:
        clip = place.chosen_clip()
        edits.set_excluded(place.open(), clip["id"], not clip["excluded"])
        return self.show_page(place) | self._show_clip(place)

    def _exclude_all(self, place: Place) -> dict[Any, Any]:
        tell(f"Clips excluded: {edits.set_excluded(place.open(), place.shown, True):,}. Undo brings them back.")
        return self.show_page(place) | self._show_clip(place)

    def _undo(self, place: Place) -> dict[Any, Any]:
        tell(edits.undo(place.open()))
        return self.show_page(place) | self._show_clip(place)


def _through_codec(progress: Progress, place: Place, name: str, model: str) -> Any:
    samples = decode(place.open().root / place.chosen_clip()["audio_file"]).samples[: to_samples(_MAX_CODED_S)]
    codec = load_codec(name, model, progress)
    progress(0.5, f"Encoding and decoding with {name}")
    return gr.update(value=audio_file(name, [limit(codec.round_trip(samples))]), label=f"After {name}", visible=True)


def _problems(clip: sqlite3.Row) -> list[str]:
    return ["Excluded"] * clip["excluded"] + [check.label for check in checks_in(clip["flags"])]


def _cells(clip: sqlite3.Row) -> list[str]:
    length = f"{clip['duration_s']:.1f}" if clip["duration_s"] else ""
    return [str(clip["id"]), "; ".join(_problems(clip)), clip["text"][:160], clip["speaker"][:20], length]


def _describe(clip: sqlite3.Row) -> str:
    values = {"File": clip["audio_file"], "Listed in": f"{clip['source']}, line {clip['line']} ({clip['language']})"}
    if clip["speech_s"]:
        values["Sound"] = (
            f"{clip['level_db']:.0f} dBFS, {clip['clearance_db']:.0f} dB above the noise, "
            f"up to {clip['bandwidth_hz'] / 1000:.1f} kHz, "
            f"{(clip['num_letters'] or 0) / clip['speech_s']:.0f} letters/s"
        )
    if clip["unknown_symbols"]:
        values["Cannot say"] = clip["unknown_symbols"]
    if clip["heard"] is not None:
        values["Heard as"] = clip["heard"]
    if clip["copy_of"] not in (None, clip["id"]):
        values["Copy of"] = f"clip {clip['copy_of']}"
    return facts(values) + notes(_problems(clip))
