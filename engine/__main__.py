from engine.cli.program import run

run()
