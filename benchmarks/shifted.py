"""The `siud` command, under a clock that is as many seconds ahead as the file SIUD_SHIFT says."""

import os
import threading
import time
from datetime import timedelta
from pathlib import Path

import time_machine

from siud.cli.main import main


def follow(file: Path, clock: time_machine.Traveller, shift: float) -> None:
    while True:
        time.sleep(0.02)
        if (wanted := float(file.read_text())) != shift:
            clock.shift(timedelta(seconds=wanted - shift))
            shift = wanted


if __name__ == "__main__":
    file = Path(os.environ["SIUD_SHIFT"])
    shift = float(file.read_text())
    clock = time_machine.travel(time.time() + shift).start()
    threading.Thread(target=follow, args=(file, clock, shift), daemon=True).start()
    main()
