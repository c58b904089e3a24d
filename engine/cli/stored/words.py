"""`swara words`"""

from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, add_group


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "words", "show or edit the pronunciation list")
    add_command(actions, "list", "show every entry", run_list)

    parser = add_command(actions, "set", "add an entry, or change one", run_set)
    parser.add_argument("written", metavar="WORD", help="a word or a phrase, as texts have it")
    parser.add_argument("spoken", metavar="RESPELLING", help="how to say it, in Latin or Devanagari letters")

    parser = add_command(actions, "delete", "remove an entry", run_delete)
    parser.add_argument("written", metavar="WORD")


def run_list(arguments: Namespace) -> Result:
    from engine.text.pronunciations import format_pronunciations, load_pronunciations

    entries = load_pronunciations()
    value = [{"written": written, "spoken": spoken} for written, spoken in entries.items()]
    return Result(value, format_pronunciations(entries) or "The pronunciation list is empty.")


def run_set(arguments: Namespace) -> Result:
    from engine.text.pronunciations import set_pronunciation

    set_pronunciation(arguments.written, arguments.spoken)
    value = {"written": arguments.written, "spoken": arguments.spoken}
    return Result(value, f"{arguments.written} is now said as {arguments.spoken}.")


def run_delete(arguments: Namespace) -> Result:
    from engine.text.pronunciations import delete_pronunciation

    delete_pronunciation(arguments.written)
    return Result({"written": arguments.written}, f"{arguments.written} is no longer in the list.")
