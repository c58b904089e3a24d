"""The `swara` command. A command imports the engine only when it runs, so that `--help` is quick."""
