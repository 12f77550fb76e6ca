"""Which profile suits this machine and how much memory it has, from the kernel's own lists, without torch."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..core.paths import exists

_GOOGLE = "0x1ae0"
# TPU v2 and v3, v4, v5p, v5e, v6e, 7x. Google's virtual network cards and disks have the same vendor.
_TPU_CHIPS = frozenset({"0x0027", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076"})


def tpu_chips(root: Path = Path("/")) -> int:
    return sum(
        vendor.read_text().strip() == _GOOGLE and vendor.with_name("device").read_text().strip() in _TPU_CHIPS
        for vendor in root.glob("sys/bus/pci/devices/*/vendor")
    )


def control_groups(own: Path) -> Iterator[Path]:
    """A process's, and all above them, relative to where they are mounted."""
    for line in own.read_text().splitlines() if exists(own) else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        yield from (group, *group.parents)


def allowed_memory(groups: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> int:
    """The machine's, or less where a container or systemd's MemoryMax says so."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for level in control_groups(own):
        files = (groups / level / "memory.max", groups / "memory" / level / "memory.limit_in_bytes")
        limits += [int(text) for f in files if exists(f) and (text := f.read_text().strip()) != "max"]
    return min(limits)


def pick_profile(root: Path = Path("/")) -> tuple[str, str]:
    """The profile, and why."""
    if tpu_chips(root):
        return "tpu", "this machine has a TPU"
    if any(root.glob("dev/nvidia[0-9]*")):
        return "gpu", "this machine has an NVIDIA GPU"
    return "cpu", "no GPU or TPU was found"
