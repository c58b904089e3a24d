"""`swara dataset`, `tokenize` and `bench`"""

from argparse import Namespace
from pathlib import Path

import engine
from engine.api.workspace import DatasetInfo
from engine.cli import workspace
from engine.cli.console import Commands, Result, add_command, add_group, add_settings, flags_of
from engine.codecs.options import DEFAULT_MODELS, TokenOptions
from engine.corpus.dataset import by_name
from engine.corpus.layouts.registry import layout_names
from engine.corpus.long_recordings.options import ENCODERS, WindowOptions
from engine.text.languages.registry import names_with_rules
from engine.text.quoting import counted


def add_dataset(commands: Commands) -> None:
    actions = add_group(
        commands, "dataset", "check, prepare, list or export datasets, slice recordings, or print prompts"
    )
    parser = add_command(actions, "check", "find the faults in a dataset, without changing its files", _check)
    parser.epilog = f"Layouts, in the order that they are tried: {layout_names()}."
    parser.add_argument("path", metavar="PATH", help="a folder, its metadata file, a zip or a Hub dataset")
    parser.add_argument("--listen", action="store_true", help="also compare each clip's speech with its transcript")
    parser.add_argument("--recogniser", type=Path, metavar="CHECKPOINT", help="do that with a checkpoint of a ctc run")

    parser = add_command(actions, "prepare", "check a dataset and compute its features, with no GPU", _prepare)
    parser.add_argument("path", metavar="PATH", help="a folder, its metadata file, a zip or a Hub dataset")
    parser.add_argument("--preset", required=True, help="that of the run to come: its name, or a TOML file")

    parser = add_command(actions, "slice", "cut long recordings into transcribed clips; run it again to resume", _slice)
    parser.add_argument("recordings", nargs="+", type=Path, metavar="AUDIO", help="files, or folders of them")
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument("--language", metavar="L", help=f"(default: {names_with_rules()}, detected)")
    parser.add_argument("--speaker", metavar="NAME", help="(default: each recording's name)")
    parser.add_argument("--model", help="Whisper tiny, base, small, a folder or a Hub name")

    parser = add_command(actions, "prompts", "print sentences to read aloud, for a dataset of your voice", _prompts)
    parser.add_argument("--language", metavar="L", help=f"{names_with_rules()} (default: English)")
    parser.add_argument("--minutes", type=float, metavar="N", help="how long they should take to read (default: 5)")

    add_command(actions, "list", "show the workspace's datasets", _list)
    workspace.add_rename(actions, "dataset")
    workspace.add_delete(actions, "dataset")
    parser = workspace.add_named(actions, "export", "copy the usable clips, with their edits and their audio", _export)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER_OR_ZIP", help="a new folder, or a .zip file")


def _check(arguments: Namespace) -> Result:
    found = engine.Dataset(arguments.path).check(**flags_of(arguments, "path"))
    if not arguments.json:
        return Result(None, found.describe("--json lists"))
    clips = [{key: value for key, value in vars(clip).items() if (key, value) != ("fit", None)} for clip in found.clips]
    return Result({"clips": clips, "rejected": found.rejected}, "")


def _prepare(arguments: Namespace) -> Result:
    from engine.corpus.summary import spell_duration

    done = engine.Dataset(arguments.path).prepare(arguments.preset)
    corpus = f", and {done.corpus} to any place" if done.corpus else ""
    return Result(
        done,
        f"{done.name} is ready: {counted(done.num_clips, 'clip')}, {spell_duration(3600 * done.hours)}. To train on "
        f"another machine, copy {done.folder} into the datasets folder of its workspace{corpus}.",
    )


def _slice(arguments: Namespace) -> Result:
    clips = engine.slice_recordings(**flags_of(arguments))
    advice = "Their transcripts are a machine's: review them in the Dataset tab."
    return Result({"clips": clips}, f"{arguments.out} has {len(clips):,} clips. {advice}", with_warnings=True)


def _prompts(arguments: Namespace) -> Result:
    prompts = engine.list_prompts(**flags_of(arguments))
    return Result(prompts, "\n".join(prompt.text for prompt in prompts))


def _list(arguments: Namespace) -> Result:
    from engine.corpus.summary import spell_duration

    def describe(dataset: DatasetInfo) -> str:
        if dataset.num_clips is None or dataset.duration_s is None:
            return ""
        return f"{counted(dataset.num_clips, 'clip')}, {spell_duration(dataset.duration_s)} usable, in {dataset.path}"

    return workspace.listing(engine.list_datasets(), describe, "There are no datasets yet.")


def _export(arguments: Namespace) -> Result:
    dataset = engine.Dataset(by_name(arguments.name))
    num_clips = dataset.export(arguments.out)
    value = {"name": dataset.name, "path": arguments.out, "num_clips": num_clips}
    return Result(value, f"Wrote {counted(num_clips, 'clip')} to {arguments.out}")


def add_tokenize(commands: Commands) -> None:
    parser = add_command(commands, "tokenize", "write a corpus as codec tokens; run it again to resume", _tokenize)
    about = "a dataset, or Parquet files or a Hub dataset to stream"
    parser.add_argument("--data_dir", dest="dataset", required=True, metavar="PATH", help=about)
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    add_settings(parser, TokenOptions)


def _tokenize(arguments: Namespace) -> Result:
    result = engine.tokenize(**flags_of(arguments))
    if result is None:
        raise SystemExit(0)  # Under torchrun, the first rank reports for all.
    return Result(result, result.describe(arguments.out))


def add_bench(commands: Commands) -> None:
    actions = add_group(commands, "bench", "measure this computer")
    parser = add_command(actions, "loader", "time the loading of windows, and recommend a worker count", _bench_loader)
    about = "a list of long recordings, or a dataset"
    parser.add_argument("--data_dir", dest="dataset", required=True, metavar="PATH", help=about)
    parser.add_argument("--encoders", nargs="*", choices=ENCODERS, help="(default: all)")
    parser.add_argument("--codec", choices=tuple(DEFAULT_MODELS))
    parser.add_argument("--model", help="other weights for the codec, as a Hub name or a folder")
    parser.add_argument("--seconds", type=float, default=4.0, help="for each trial (default: %(default)s)")
    add_settings(parser, WindowOptions)


def _bench_loader(arguments: Namespace) -> Result:
    report = engine.benchmark_loader(**flags_of(arguments))
    return Result(report, report.describe())
