"""The Dataset tab's table of clips, and the chosen clip's measures, sound and transcript, which can be edited."""

import functools
import sqlite3
from dataclasses import dataclass, field
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.audio.finishing import limit
from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.corpus import edits
from engine.corpus.checks.faults import CHECKS, checks_in
from engine.corpus.dataset import Dataset, load_dataset
from engine.corpus.queries import PAGE_SIZE, Filter, read_clip, read_page
from engine.corpus.summary import Summary
from engine.errors import SwaraError
from studio.widgets.choices import update_choices
from studio.widgets.events import Updates, Values, on_event, show_done
from studio.widgets.files import audio_file
from studio.widgets.kept import EditedBoxes, Key, Note, keep
from studio.widgets.markup import facts, notes
from studio.widgets.players import clip_picture, player


@dataclass(frozen=True)
class Listing:
    """What the table holds: a page of the clips of a dataset that a filter lets through."""

    dataset_name: str | None = None
    filter: Filter = field(default_factory=Filter)
    page: int = 0


def chosen_dataset(name: str | None) -> Dataset:
    if name is None:
        raise SwaraError("Choose a dataset first.")
    return load_dataset(name)


def _clip_of(key: Key | None) -> tuple[Dataset, sqlite3.Row]:
    """Return the clip that was clicked, unless another has taken its number."""
    if key is None:
        raise SwaraError("Click a clip in the table first.")
    name, clip_id, audio_file = key
    dataset = load_dataset(name)
    clip = read_clip(dataset, clip_id)
    if clip["audio_file"] != audio_file:
        raise SwaraError(f"{name} has changed since that clip was shown. Click it again.")
    return dataset, clip


def clip_samples(key: Key | None, max_duration_s: float) -> Samples:
    """Return the start of a clip's audio."""
    dataset, clip = _clip_of(key)
    return decode(dataset.root / clip["audio_file"]).samples[: to_samples(max_duration_s)]


_EXCLUDE = "Exclude"
_INCLUDE = "Include again"
_MAX_PLAYED_S = 120
_NO_CLIP_HINT = '<p class="position">Click a clip to hear it and mend it. The worst come first.</p>'

QUEUE = "clips"  # Every view of the tab waits here, so that the last to be asked for is drawn last.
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

    def connect(self, dataset: gr.Dropdown) -> None:
        self._dataset = dataset
        self.edits = EditedBoxes("clip-text", [self.text, self.speaker])
        self._played: Note[Key | None] = Note(Key | None, None)  # The clip in the player.
        self.inputs: set[Any] = {dataset, self._played.box, *self.edits.inputs}
        player = [self.audio, self.picture, self._played.box]
        self.outputs = [self.about, self.details, self.exclude, self.edits.shown.box, *player]

    def show(self, values: Values, key: Key | None = None) -> Updates:
        """Play the clip that was just clicked, or else show the one in the boxes, if it is the chosen dataset's."""
        shown = key or self.edits.shown_key(values)
        try:
            _, clip = _clip_of(shown if shown and shown[0] == values[self._dataset] else None)
        except SwaraError:
            return self._played.write(None) | {
                self.about: _NO_CLIP_HINT,
                self.details: gr.update(visible=False),
                self.audio: None,
            }
        assert shown is not None
        updates = self.edits.show(shown, [clip["text"], clip["speaker"]], values)
        if key or shown != self._played.read(values):
            updates |= self._played.write(shown) | self._play(shown, autoplay=key is not None)
        return updates | {
            self.about: _describe(clip),
            self.details: gr.update(visible=True),
            self.exclude: _INCLUDE if clip["excluded"] else _EXCLUDE,
        }

    def _play(self, key: Key, autoplay: bool) -> Updates:
        try:
            samples = clip_samples(key, _MAX_PLAYED_S)
        except SwaraError as error:  # It can still be excluded.
            return {self.audio: None, self.picture: notes([str(error)], "problem")}
        return {
            self.audio: gr.update(value=audio_file("clip", [limit(samples)]), autoplay=autoplay),
            self.picture: clip_picture(samples, energy=True),
        }


def _problems_of(clip: sqlite3.Row) -> list[str]:
    """Return the labels of the checks that a clip failed, after "Excluded" if it is."""
    labels = [check.label for check in checks_in(clip["flags"])]
    return ["Excluded", *labels] if clip["excluded"] else labels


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
    """A page of a dataset's clips, beside the clip that was clicked."""

    def __init__(self) -> None:
        with gr.Row():
            with gr.Column(scale=7, min_width=300):
                self._lay_out_table()
            with gr.Column(scale=5, min_width=300):
                self.clip = _ClipPanel()

    def connect(self, dataset: gr.Dropdown) -> list[Dependency]:
        """Follow the list of datasets, and return the acts. Each is on what the table or the boxes show."""
        self._dataset = dataset
        self.listing = Note(Listing, Listing())
        self.clip.connect(dataset)
        keep("clip-table", dataset=dataset, listing=self.listing, view=self.view, search=self.search)
        self.inputs = {self.listing.box, self.view, self.search, *self.clip.inputs}
        paging = [self.position, self.previous, self.next]
        self.outputs = [self.listing.box, self.view, self.search, self.table, *paging, *self.clip.outputs]
        view = functools.partial(on_event, inputs=self.inputs, outputs=self.outputs, queue=QUEUE, keep_last=True)
        view([self.view.input, self.search.change], self.show_page)
        view([self.previous.click], lambda values: self.show_page(values, -1))
        view([self.next.click], lambda values: self.show_page(values, 1))
        view([self.table.select], self._select)
        view([self.clip.edits.shown.box.change], lambda values: self.clip.show(values))
        boxes = self.clip.edits
        return [
            on_event([self.clip.save.click], self._save, inputs=boxes.inputs, outputs=[boxes.saved.box]),
            on_event([self.clip.exclude.click], self._set_excluded, inputs={*boxes.inputs, self.clip.exclude}),
            on_event([self.exclude_all.click], self._exclude_all, inputs={self.listing.box}),
            on_event([self.undo.click], self._undo, inputs={self.listing.box}),
        ]

    def _lay_out_table(self) -> None:
        with gr.Row():
            self.view = gr.Dropdown(_VIEWS, label="Show", filterable=False, elem_id="view")
            self.search = gr.Textbox("", label="Search", placeholder="Words, speaker or file", max_lines=1)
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

    def show(self, summary: Summary, values: Values) -> Updates:
        """Show the chosen dataset's table and clip, and offer a view for each check that some clip fails."""
        updates = self.show_page(values) | self.clip.show(values)
        views = list(_VIEWS)
        for check in CHECKS:
            if check.name in summary.flags or check.name == values[self.view]:
                views.append((f"{check.label} ({summary.flags.get(check.name, 0):,})", check.name))
        return updates | {
            self.view: update_choices(views, updates.get(self.view, values[self.view]), values[self.view])
        }

    def show_page(self, values: Values, step: int = 0) -> Updates:
        """Show the table, `step` pages on. Another dataset starts unfiltered, and another filter at the top."""
        name = values[self._dataset]
        listed = self.listing.read(values)
        updates: Updates = {}
        wanted = Filter(values[self.view], values[self.search])
        if name != listed.dataset_name and wanted != Filter():
            wanted = Filter()
            updates = {self.view: wanted.view, self.search: wanted.search}
        is_same = (name, wanted) == (listed.dataset_name, listed.filter)
        page = read_page(chosen_dataset(name), wanted, listed.page + step if is_same else 0)
        first = page.number * PAGE_SIZE + 1
        last = page.number * PAGE_SIZE + len(page.clips)
        total = f"over {page.total:,}" if page.has_more else f"{page.total:,}"
        position = f"{first:,} to {last:,} of {total}" if page.total else "No clips match"
        updates |= self.listing.write(Listing(name, wanted, page.number))
        return updates | {
            self.table: gr.update(value={"headers": _HEADERS, "data": [_cells(clip) for clip in page.clips]}),
            self.position: f'<p class="position">{position}</p>',
            self.previous: gr.update(interactive=page.number > 0),
            self.next: gr.update(interactive=last < page.total),
        }

    def _select(self, values: Values, event: gr.SelectData) -> Any:
        """Show and play the clip whose row was clicked. An empty table has a row with no number."""
        clip_id = str(event.row_value[0]) if event.row_value else ""
        if not clip_id.isdecimal():
            return gr.skip()
        dataset = chosen_dataset(self.listing.read(values).dataset_name)
        return self.clip.show(values, (dataset.name, int(clip_id), read_clip(dataset, int(clip_id))["audio_file"]))

    def _save(self, values: Values) -> Updates:
        dataset, clip = _clip_of(self.clip.edits.shown_key(values))
        edits.edit_clip(dataset, clip["id"], *self.clip.edits.typed(values))
        return self.clip.edits.mark_saved(values)

    def _set_excluded(self, values: Values) -> None:
        """Do what the button said when it was pressed, so that a second press cannot undo the first."""
        dataset, clip = _clip_of(self.clip.edits.shown_key(values))
        edits.set_excluded(dataset, clip["id"], values[self.clip.exclude] == _EXCLUDE)

    def _exclude_all(self, values: Values) -> None:
        listed = self.listing.read(values)
        num_excluded = edits.set_excluded(chosen_dataset(listed.dataset_name), listed.filter, True)
        show_done(f"Clips excluded: {num_excluded:,}. Undo brings them back.")

    def _undo(self, values: Values) -> None:
        show_done(edits.undo(chosen_dataset(self.listing.read(values).dataset_name)))


def _cells(clip: sqlite3.Row) -> list[str]:
    problems = "; ".join(_problems_of(clip))
    duration = f"{clip['duration_s']:.1f}" if clip["duration_s"] else ""
    return [str(clip["id"]), problems, clip["text"][:_MAX_TEXT_CHARS], clip["speaker"][:_MAX_SPEAKER_CHARS], duration]
