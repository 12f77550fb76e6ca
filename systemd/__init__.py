"""The systemd units, and fitting them to a machine."""
