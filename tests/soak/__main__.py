import argparse
import sys

from . import __doc__ as description
from .run import soak

parser = argparse.ArgumentParser("python -m tests.soak", description=description)
parser.add_argument("--seconds", type=int, default=600)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()

figures, problems = soak(options.seconds, options.seed)
for name, count in figures.items():
    print(f"{count:8,}  {name}")
print(*problems or ["The ledger is in order."], sep="\n")
sys.exit(bool(problems))
