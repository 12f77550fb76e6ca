"""Which profile suits this machine, told from the kernel's own lists so that torch is not imported."""

from pathlib import Path

_GOOGLE = "0x1ae0"
# TPU v2 and v3, v4, v5p, v5e, v6e, 7x. Google's virtual network cards and disks have the same vendor.
_TPU_CHIPS = frozenset({"0x0027", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076"})


def tpu_chips(root: Path = Path("/")) -> int:
    return sum(
        vendor.read_text().strip() == _GOOGLE and vendor.with_name("device").read_text().strip() in _TPU_CHIPS
        for vendor in root.glob("sys/bus/pci/devices/*/vendor")
    )


def pick_profile(root: Path = Path("/")) -> tuple[str, str]:
    """The profile, and why."""
    if tpu_chips(root):
        return "tpu", "this machine has a TPU"
    if any(root.glob("dev/nvidia[0-9]*")):
        return "gpu", "this machine has an NVIDIA GPU"
    return "cpu", "no GPU or TPU was found"
