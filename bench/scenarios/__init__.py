"""What a user does with one part of the product, for `bench/run commands` to time at each size.

A scenario is a module with `play(stage: Stage) -> Iterator[Step]`. It makes inputs in proportion
to `stage.scale`, and yields the same labels at every scale.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timing import PROGRAM, Cost, measure

Step = tuple[str, Cost]


@dataclass(frozen=True)
class Stage:
    scale: int  # 1 is about 10,000 rows
    folder: Path  # empty at first, and on a RAM disk
    new_database: Callable[[str], str]  # as timing.servers gives it

    def project(self, **sections: object) -> None:
        (self.folder / "transvase.yaml").write_text(json.dumps({"version": 1} | sections))

    def run(self, *arguments: str | Path) -> Cost:
        return measure([PROGRAM, *arguments], self.folder)
