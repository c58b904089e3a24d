"""`swara dataset check` and `swara dataset slice`"""

import itertools
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.checkpoints.checkpoint import read_checkpoint
from engine.cli.console import Commands, Result, add_command, report_progress, warn

if TYPE_CHECKING:
    from engine.corpus.dataset import Dataset

_MAX_LISTED = 20


def add_to(commands: Commands) -> None:
    group = commands.add_parser("dataset", help="check a dataset, or make one from long recordings")
    actions = group.add_subparsers(title="commands", required=True, metavar="COMMAND")
    parser = add_command(actions, "check", "find the faults in a dataset, without changing its files", check)
    parser.add_argument("path", metavar="PATH", help="a folder, its metadata file, a zip or a Hub dataset")
    parser.add_argument("--listen", action="store_true", help="also compare each clip's speech with its transcript")
    parser.add_argument("--recogniser", type=Path, metavar="CHECKPOINT", help="do that with a checkpoint of a ctc run")

    parser = add_command(actions, "slice", "cut long recordings into transcribed clips; run it again to resume", cut)
    parser.add_argument("recordings", nargs="+", type=Path, metavar="AUDIO", help="files, or folders of them")
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--language", metavar="L", help="(default: English or Hindi, detected)")
    parser.add_argument("--speaker", metavar="NAME", help="(default: each recording's name)")
    parser.add_argument("--model", default="auto", help="Whisper tiny, base, small, a folder or a Hub name")


def check(arguments: Namespace) -> Result:
    from engine.corpus.checks.faults import checks_in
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
    clips = [
        {key: clip[key] for key in ("audio_file", "text", "speaker", "language")}
        | {"duration_s": round(clip["duration_s"], 3), "flags": [found.name for found in checks_in(clip["flags"])]}
        | ({} if clip["fit"] is None else {"fit": round(clip["fit"], 3)})
        for clip in kept_clips(dataset)
    ]
    rejected = [{"line": row.line, "reason": row.reason, "file": row.source} for row in left_out(dataset, True)]
    return Result({"clips": clips, "rejected": rejected}, "")


def _report(dataset: "Dataset") -> str:
    from engine.corpus.checks.faults import checks_in
    from engine.corpus.queries import Filter, left_out, read_page
    from engine.corpus.summary import spell_duration, summarise, verdict

    summary = summarise(dataset)
    worst = read_page(dataset, Filter("flagged")).clips[:_MAX_LISTED]
    rejected = list(itertools.islice(left_out(dataset), _MAX_LISTED))
    lines = [
        f"Clips: {summary.num_clips:,}. Usable: {summary.num_usable:,} ({spell_duration(summary.total_s)}). "
        f"Flagged: {summary.num_flagged:,}. Excluded: {summary.num_excluded:,}. "
        f"Rows left out: {summary.num_left_out:,}.",
        *(f"  {clip['audio_file']}: {'; '.join(found.label for found in checks_in(clip['flags']))}" for clip in worst),
        *(f"  {row.source}, line {row.line}: {row.reason}" for row in rejected),
    ]
    if unlisted := summary.num_flagged + summary.num_left_out - len(worst) - len(rejected):
        lines.append(f"  and {unlisted:,} more, which --json lists")
    return "\n".join([*lines, verdict(summary)])


def cut(arguments: Namespace) -> Result:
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
