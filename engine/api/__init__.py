"""The Python interface, with a module for each job. The shell's commands call these functions.

`engine` and `swara` export the public names. Outside `speech` and `readings`, a function imports what needs torch only
when it runs, so that listing things stays quick.
"""
