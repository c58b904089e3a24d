"""`swara dataset check` and `swara dataset slice`"""

import itertools
import sqlite3
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.checkpoints.checkpoint import read_checkpoint
from engine.cli.console import Commands, Result, add_command, add_group, report_progress, warn
from engine.cli.stored import datasets
from engine.corpus.checks.faults import checks_in
from engine.corpus.layouts.registry import layout_names
from engine.text.languages.registry import names_with_rules

if TYPE_CHECKING:
    from engine.corpus.dataset import Dataset

_MAX_LISTED = 20


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "dataset", "check, list or export datasets, or make one from long recordings")
    parser = add_command(actions, "check", "find the faults in a dataset, without changing its files", run_check)
    parser.epilog = f"Layouts, in the order that they are tried: {layout_names()}."
    parser.add_argument("path", metavar="PATH", help="a folder, its metadata file, a zip or a Hub dataset")
    parser.add_argument("--listen", action="store_true", help="also compare each clip's speech with its transcript")
    parser.add_argument("--recogniser", type=Path, metavar="CHECKPOINT", help="do that with a checkpoint of a ctc run")

    about = "cut long recordings into transcribed clips; run it again to resume"
    parser = add_command(actions, "slice", about, run_slice)
    parser.add_argument("recordings", nargs="+", type=Path, metavar="AUDIO", help="files, or folders of them")
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--language", metavar="L", help=f"(default: {names_with_rules()}, detected)")
    parser.add_argument("--speaker", metavar="NAME", help="(default: each recording's name)")
    parser.add_argument("--model", default="auto", help="Whisper tiny, base, small, a folder or a Hub name")
    datasets.add_to(actions)


def run_check(arguments: Namespace) -> Result:
    from engine.corpus.importing.sources import open_dataset
    from engine.corpus.queries import kept_clips, left_out

    progress = report_progress()
    dataset = open_dataset(arguments.path, progress)
    if arguments.recogniser:
        from engine.corpus.checks.checking import compare_by_recogniser

        compare_by_recogniser(dataset, read_checkpoint(arguments.recogniser), progress)
    elif arguments.listen:
        from engine.corpus.checks.checking import compare_with_speech

        compare_with_speech(dataset, progress)
    if not arguments.json:
        return Result(None, _report(dataset))
    clips = [_describe_clip(clip) for clip in kept_clips(dataset)]
    rows = left_out(dataset, with_excluded=True)
    rejected = [{"line": row.line, "reason": row.reason, "file": row.source} for row in rows]
    return Result({"clips": clips, "rejected": rejected}, "")


def _describe_clip(clip: sqlite3.Row) -> dict[str, Any]:
    described = {key: clip[key] for key in ("audio_file", "text", "speaker", "language")}
    described["duration_s"] = round(clip["duration_s"], 3)
    described["flags"] = [check.name for check in checks_in(clip["flags"])]
    if clip["fit"] is not None:
        described["fit"] = round(clip["fit"], 3)
    return described


def _report(dataset: "Dataset") -> str:
    """Return the totals, the worst clips, the first rows left out, and the verdict."""
    from engine.corpus.queries import Filter, left_out, read_page
    from engine.corpus.summary import spell_duration, summarise, verdict

    summary = summarise(dataset)
    worst = read_page(dataset, Filter("flagged")).clips[:_MAX_LISTED]
    rejected = list(itertools.islice(left_out(dataset), _MAX_LISTED))
    lines = [
        f"Clips: {summary.num_clips:,}. Usable: {summary.num_usable:,} ({spell_duration(summary.total_s)}). "
        f"Flagged: {summary.num_flagged:,}. Excluded: {summary.num_excluded:,}. "
        f"Rows left out: {summary.num_left_out:,}.",
    ]
    for clip in worst:
        faults = "; ".join(check.label for check in checks_in(clip["flags"]))
        lines.append(f"  {clip['audio_file']}: {faults}")
    for row in rejected:
        lines.append(f"  {row.source}, line {row.line}: {row.reason}")
    unlisted = summary.num_flagged + summary.num_left_out - len(worst) - len(rejected)
    if unlisted:
        lines.append(f"  and {unlisted:,} more, which --json lists")
    return "\n".join([*lines, verdict(summary)])


def run_slice(arguments: Namespace) -> Result:
    from engine.corpus.slicing.slicer import SliceOptions, slice_recordings

    options = SliceOptions(arguments.language, arguments.model, arguments.speaker)
    sliced = slice_recordings(arguments.recordings, arguments.out, options, report_progress())
    warn(sliced.skipped)
    keys = ("audio_file", "text", "speaker", "language", "recording_name", "start_s", "end_s")
    clips = [{key: getattr(entry, key) for key in keys} for entry in sliced.slices]
    text = (
        f"{arguments.out} has {len(clips):,} clips. Their transcripts are a machine's: review them in the Dataset tab."
    )
    return Result({"clips": clips, "warnings": sliced.skipped}, text)
