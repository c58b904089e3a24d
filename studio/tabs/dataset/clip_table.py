"""The Dataset tab's table of clips, and the chosen clip's measures, sound and transcript, which can be edited."""

import functools
import sqlite3
from dataclasses import dataclass, field, replace
from typing import Any

import gradio as gr

from engine.audio.finishing import limit
from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.codecs.codec import load_codec
from engine.corpus import edits
from engine.corpus.checks.faults import CHECKS, checks_in
from engine.corpus.dataset import Dataset, load_dataset
from engine.corpus.queries import PAGE_SIZE, Filter, read_clip, read_page
from engine.corpus.summary import Summary
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_done
from studio.widgets.files import audio_file
from studio.widgets.markup import facts, notes
from studio.widgets.players import clip_picture, emptied_and_hidden, player
from studio.widgets.safety.edits import EditedBoxes


@dataclass(frozen=True)
class Selection:
    """The chosen dataset, the filter and page of its table, and the clip that was clicked."""

    dataset_name: str | None = None
    filter: Filter = field(default_factory=Filter)
    page: int = 0
    clip_id: int | None = None

    def dataset(self) -> Dataset:
        if self.dataset_name is None:
            raise SwaraError("Choose a dataset first.")
        return load_dataset(self.dataset_name)

    def clip(self) -> sqlite3.Row:
        if self.clip_id is None:
            raise SwaraError("Click a clip in the table first.")
        return read_clip(self.dataset(), self.clip_id)

    def clip_samples(self, max_duration_s: float) -> Samples:
        """Return the start of the clip's audio."""
        path = self.dataset().root / self.clip()["audio_file"]
        return decode(path).samples[: to_samples(max_duration_s)]


_EXCLUDE = "Exclude"
_INCLUDE = "Include again"
_MAX_PLAYED_S = 120
_MAX_CODED_S = 30
_NO_CLIP_HINT = '<p class="position">Click a clip to hear it and mend it. The worst come first.</p>'

QUEUE = "clips"  # Every handler that reads and writes the selection waits here, so that none undoes another.
_HEADERS = ["#", "Problems", "Text", "Speaker", "Seconds"]
_VIEWS = [("All clips", "all"), ("Flagged", "flagged"), ("Clean", "clean"), ("Excluded", "excluded")]
_MAX_TEXT_CHARS = 160
_MAX_SPEAKER_CHARS = 20


class _ClipPanel:
    """The chosen clip. The table connects Save and Exclude, because they change its rows too."""

    def __init__(self) -> None:
        self.about = gr.HTML(padding=False, elem_id="clip-about")
        with gr.Column(visible=False) as self.details:
            self.audio = player("Clip", "clip-player", autoplay=True)
            self.picture = gr.HTML(padding=False)
            with gr.Group():
                self.text = gr.Textbox(label="Transcript", lines=2, elem_id="clip-text")
                self.speaker = gr.Textbox(label="Speaker", max_lines=1, elem_id="clip-speaker")
            with gr.Row():
                self.save = gr.Button("Save as reviewed", variant="primary", size="md")
                self.exclude = gr.Button(_EXCLUDE, size="md")
            self.round_trip = gr.Button("Hear it through the codec chosen under Large corpora", size="md")
            self.coding = SlowWork("codec", [self.round_trip])
            self.coded = player("After the codec", "codec-player", autoplay=True, visible=False)
        players = [self.audio, self.coded]
        self.edits = EditedBoxes([self.text, self.speaker])
        self.outputs = [self.about, self.details, self.picture, self.exclude, *self.edits.outputs, *players]

    def connect_codec(self, selection: gr.State, codec: gr.Dropdown, weights: gr.Textbox) -> None:
        """Make the codec's button use the codec and the weights that another panel's widgets hold."""
        self.coding.on(
            [self.round_trip.click], _through_codec, inputs=[selection, codec, weights], outputs=[self.coded]
        )

    def show(self, selection: Selection, values: Values) -> Updates:
        """Show what the index says of the chosen clip, and leave its player as it is."""
        if selection.clip_id is None:
            return {self.about: _NO_CLIP_HINT, self.details: gr.update(visible=False)}
        clip = selection.clip()
        key = (selection.dataset_name or "", selection.clip_id)
        return self.edits.show(key, [clip["text"], clip["speaker"]], values) | {
            self.about: _describe(clip),
            self.details: gr.update(visible=True),
            self.exclude: _INCLUDE if clip["excluded"] else _EXCLUDE,
        }

    def play(self, selection: Selection) -> Updates:
        """Play and draw the chosen clip."""
        try:
            samples = selection.clip_samples(_MAX_PLAYED_S)
        except SwaraError as error:  # It can still be excluded.
            return {self.audio: None, self.picture: notes([str(error)], "problem"), self.coded: emptied_and_hidden()}
        return {
            self.audio: audio_file("clip", [limit(samples)]),
            self.picture: clip_picture(samples, energy=True),
            self.coded: emptied_and_hidden(),
        }


def _problems_of(clip: sqlite3.Row) -> list[str]:
    """Return the labels of the checks that a clip failed, after "Excluded" if it is."""
    labels = [check.label for check in checks_in(clip["flags"])]
    return ["Excluded", *labels] if clip["excluded"] else labels


def _through_codec(progress: Progress, selection: Selection, name: str, weights: str) -> Any:
    samples = selection.clip_samples(_MAX_CODED_S)
    codec = load_codec(name, weights, progress)
    progress(0.5, f"Encoding and decoding with {name}")
    decoded = limit(codec.round_trip(samples))
    return gr.update(value=audio_file(name, [decoded]), label=f"After {name}", visible=True)


def _describe(clip: sqlite3.Row) -> str:
    values = {"File": clip["audio_file"], "Listed in": f"{clip['source']}, line {clip['line']} ({clip['language']})"}
    if clip["speech_s"]:
        letters_per_s = (clip["num_letters"] or 0) / clip["speech_s"]
        values["Sound"] = (
            f"{clip['level_db']:.0f} dBFS, {clip['clearance_db']:.0f} dB above the noise, "
            f"up to {clip['bandwidth_hz'] / 1000:.1f} kHz, {letters_per_s:.0f} letters/s"
        )
    if clip["unknown_symbols"]:
        values["Cannot say"] = clip["unknown_symbols"]
    if clip["heard"] is not None:
        values["Heard as"] = clip["heard"]
    if clip["copy_of"] not in (None, clip["id"]):
        values["Copy of"] = f"clip {clip['copy_of']}"
    return facts(values) + notes(_problems_of(clip))


class ClipTable:
    """A page of a dataset's clips, beside the clip that was clicked. `edits` are the events that change the dataset."""

    def __init__(self) -> None:
        self.selection = gr.State(Selection())
        with gr.Row():
            with gr.Column(scale=7, min_width=300):
                self._lay_out_table()
            with gr.Column(scale=5, min_width=300):
                self.clip = _ClipPanel()
        paging = [self.position, self.previous, self.next]
        self.outputs = [self.selection, self.view, self.search, self.table, *paging, *self.clip.outputs]

        inputs = {self.selection, *self.clip.edits.inputs}
        on = functools.partial(on_event, inputs=inputs, outputs=self.outputs, queue=QUEUE)
        filtering = [self.view.input, self.search.change]
        on(filtering, self._filter, inputs={*inputs, self.view, self.search}, keep_last=True)
        on([self.previous.click], functools.partial(self._turn_page, -1), keep_last=True)
        on([self.next.click], functools.partial(self._turn_page, 1), keep_last=True)
        on([self.table.select], self._select, keep_last=True)
        self.edits = [
            on([self.clip.save.click], self._save),
            on([self.clip.exclude.click], self._set_excluded, inputs={*inputs, self.clip.exclude}),
            on([self.exclude_all.click], self._exclude_all),
            on([self.undo.click], self._undo),
        ]

    def _lay_out_table(self) -> None:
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
            self.previous = gr.Button("Previous", size="md", min_width=90, scale=0, elem_classes="repeatable")
            self.next = gr.Button("Next", size="md", min_width=90, scale=0, elem_classes="repeatable")
            self.position = gr.HTML(padding=False, elem_id="position", scale=2)
            self.exclude_all = gr.Button("Exclude all matches", size="md", min_width=170, scale=0)
            self.undo = gr.Button("Undo", size="md", min_width=90, scale=0)

    def start_over(self, dataset_name: str) -> Updates:
        """Show a dataset's first page, with no search and no clip chosen."""
        return self._show(Selection(dataset_name), {}) | {self.search: "", self.clip.audio: None}

    def show_views(self, summary: Summary, chosen: str) -> Updates:
        """Offer a view for each check that some clip fails, and for the one that is chosen."""
        views = list(_VIEWS)
        for check in CHECKS:
            if check.name in summary.flags or check.name == chosen:
                views.append((f"{check.label} ({summary.flags.get(check.name, 0):,})", check.name))
        return {self.view: gr.update(choices=views, value=chosen)}

    def show_page(self, selection: Selection) -> Updates:
        """Show the selection's page of the table, or the nearest page that there is."""
        page = read_page(selection.dataset(), selection.filter, selection.page)
        first = page.number * PAGE_SIZE + 1
        last = page.number * PAGE_SIZE + len(page.clips)
        total = f"over {page.total:,}" if page.has_more else f"{page.total:,}"
        position = f"{first:,} to {last:,} of {total}" if page.total else "No clips match"
        return {
            self.selection: replace(selection, page=page.number),
            self.table: gr.update(value={"headers": _HEADERS, "data": [_cells(clip) for clip in page.clips]}),
            self.position: f'<p class="position">{position}</p>',
            self.previous: gr.update(interactive=page.number > 0),
            self.next: gr.update(interactive=last < page.total),
        }

    def _show(self, selection: Selection, values: Values) -> Updates:
        return self.show_page(selection) | self.clip.show(selection, values)

    def _filter(self, values: Values) -> Updates:
        shown = Filter(values[self.view], values[self.search] or "")
        selection: Selection = values[self.selection]
        return self.show_page(selection if shown == selection.filter else replace(selection, filter=shown, page=0))

    def _turn_page(self, step: int, values: Values) -> Updates:
        selection: Selection = values[self.selection]
        return self.show_page(replace(selection, page=selection.page + step))

    def _select(self, values: Values, event: gr.SelectData) -> Any:
        """Show and play the clip whose row was clicked. An empty table has a row with no number."""
        clip_id = str(event.row_value[0]) if event.row_value else ""
        if not clip_id.isdecimal():
            return gr.skip()
        selection = replace(values[self.selection], clip_id=int(clip_id))
        return {self.selection: selection} | self.clip.play(selection) | self.clip.show(selection, values)

    def _in_the_boxes(self, values: Values) -> Selection:
        """Return the selection of the clip that the user was looking at. The server's may have moved on."""
        name, clip_id = self.clip.edits.shown_key(values) or (None, None)
        return Selection(name, clip_id=clip_id)

    def _save(self, values: Values) -> Updates:
        shown = self._in_the_boxes(values)
        edits.edit_clip(shown.dataset(), shown.clip()["id"], values[self.clip.text], values[self.clip.speaker])
        self.clip.edits.mark_saved(values)
        return self._show(values[self.selection], values)

    def _set_excluded(self, values: Values) -> Updates:
        """Do what the button said when it was pressed, so that a second press cannot undo the first."""
        shown = self._in_the_boxes(values)
        edits.set_excluded(shown.dataset(), shown.clip()["id"], values[self.clip.exclude] == _EXCLUDE)
        return self._show(values[self.selection], values)

    def _exclude_all(self, values: Values) -> Updates:
        selection: Selection = values[self.selection]
        num_excluded = edits.set_excluded(selection.dataset(), selection.filter, True)
        show_done(f"Clips excluded: {num_excluded:,}. Undo brings them back.")
        return self._show(selection, values)

    def _undo(self, values: Values) -> Updates:
        selection: Selection = values[self.selection]
        show_done(edits.undo(selection.dataset()))
        return self._show(selection, values)


def _cells(clip: sqlite3.Row) -> list[str]:
    problems = "; ".join(_problems_of(clip))
    duration = f"{clip['duration_s']:.1f}" if clip["duration_s"] else ""
    return [str(clip["id"]), problems, clip["text"][:_MAX_TEXT_CHARS], clip["speaker"][:_MAX_SPEAKER_CHARS], duration]
