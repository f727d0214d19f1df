import sys

from gandalf_cli.github.step import run_step

sys.exit(run_step())
