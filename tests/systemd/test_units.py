"""The units as `siud service install` writes them, judged by systemd's own tools."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command import Siud

from siud.systemd.units import unit_text


def analyze(*arguments, runtime):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    environment = os.environ | {"XDG_RUNTIME_DIR": str(runtime)}
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("kind", ["--system", "--user"])
def test_an_installed_unit_is_valid_whatever_the_homes_name(tmp_path, kind):
    siud, unit = Siud(tmp_path / 'my 100% "$HOME"'), tmp_path / "units" / "siud.service"
    siud("init")
    siud("service", "install", kind, "--directory", unit.parent)
    assert f'--home "{tmp_path}/my 100%% \\"$$HOME\\"" run\n' in unit.read_text()
    assert "siud.service" not in analyze(kind, "verify", unit, runtime=tmp_path).stderr
    unit.write_text("edited")
    assert "--force" in siud("service", "install", kind, "--directory", unit.parent, status=1).stderr
    assert unit.read_text() == "edited"


@pytest.mark.parametrize("home", ["/var/lib/siud", "/srv/siud"])
def test_the_system_unit_is_hardened_and_can_write_its_home(tmp_path, home):
    unit = tmp_path / "siud.service"
    unit.write_text(unit_text(Path("/bin/true"), Path(home), "siud"))
    assert {"StateDirectory=siud", f"ReadWritePaths={home}"} & set(unit.read_text().splitlines())
    report = analyze("security", "--offline=true", unit, runtime=tmp_path).stdout
    assert float(re.search(r"exposure level for siud.service: ([\d.]+)", report)[1]) < 4


@pytest.mark.parametrize("kind", ["--system", "--user"])
def test_the_server_has_a_valid_unit_of_its_own(tmp_path, siud, kind):
    siud("init")
    assert "--now siud-serve" in siud("service", "install", "--serve", kind, "--directory", tmp_path).stdout
    unit = tmp_path / "siud-serve.service"
    assert f"--home {siud.home.root} serve\n" in unit.read_text()
    assert unit.name not in analyze(kind, "verify", unit, runtime=tmp_path).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a home away")
def test_another_users_home_is_left_untouched_but_can_be_given_a_unit(siud):
    siud("init")
    os.chown(siud.home.state, 65534, 65534)
    assert "sudo -u nobody siud" in siud("status", status=1).stderr
    assert "\nUser=nobody\n" in siud("service", "install", "--print").stdout
