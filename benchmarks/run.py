"""Run the benchmarks, and write their tables into docs/performance.md.

python benchmarks/run.py [NAME]...

A table stands between `<!-- COMMAND -->` and `<!-- end -->`, where COMMAND is a script here and its arguments.
Names choose the commands that start with them.
"""

import re
import subprocess
import sys
from pathlib import Path

from common import machine

PAGE = Path(__file__).parent.parent / "docs/performance.md"


def main() -> None:
    commands = [command for command in re.findall(r"<!-- (.+) -->", PAGE.read_text()) if command != "end"]
    if not (chosen := [command for command in commands if command.startswith(tuple(sys.argv[1:]) or "")]):
        raise SystemExit(f"the benchmarks are: {', '.join(commands)}")
    for command in chosen:
        script, *arguments = command.split()
        print(f"== {command}", flush=True)
        path = Path(__file__).with_name(f"{script}.py")
        table = subprocess.run([sys.executable, path, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout
        print(table, flush=True)
        before, mark, rest = PAGE.read_text().partition(f"<!-- {command} -->\n")
        note = f"<sub>`{' '.join([f'{script}.py', *arguments])}` on {machine()}</sub>"
        PAGE.write_text(f"{before}{mark}{table.strip()}\n\n{note}\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    main()
