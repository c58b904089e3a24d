"""The `swara` command: flags in, text or JSON out. The work is done by the public functions of `engine`.

Those are imported when they are first used, so that `--help` is quick.
"""
