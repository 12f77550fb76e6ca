import re
from pathlib import Path

import pytest

from siud.configs.hardware import pick_profile
from siud.configs.load import PROFILES, assigned, keys, read_settings, resolve, settings_text
from siud.core.errors import SettingsError, UsageError


def test_every_profile_loads_and_names_its_model():
    loaded = {name: resolve({"profile": name}, name) for name in PROFILES}
    assert loaded["demo"].model == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert loaded["cpu"].model == "HuggingFaceTB/SmolLM2-360M-Instruct"
    assert [settings.device for settings in loaded.values()] == ["cpu", "cpu", "cuda", "tpu"]


def test_a_setting_leaves_the_rest_of_its_profiles_section():
    train = resolve({"profile": "gpu", "train": {"rank": 8}}, "test").train
    assert (train.rank, train.step_tokens) == (8, 1024)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[train]\nrnak = 8", "no setting train.rnak (did you mean train.rank?)"),
        ("keep_text_stages = 1", "did you mean replay.keep_text_stages?"),
        ("[trian]\nrank = 8", "no setting trian.rank (did you mean train.rank?)"),
        ("[train]\nrank = 0", "train.rank is 0, but it should be greater than or equal to 1"),
        ("[train]\nlearning_rate = nan", "train.learning_rate is nan"),
        ('device = "gpu"', "device is 'gpu', but it should be 'cpu', 'cuda'"),
        ("[cluster]\nhosts = 2", "cluster.address"),
        ("[train\n", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, named):
    file = tmp_path / "siud.toml"
    file.write_text(f'profile = "cpu"\n{text}')
    with pytest.raises(SettingsError, match=re.escape(named)):
        read_settings(file)


def test_what_init_writes_reads_back_even_as_notepad_saves_it(tmp_path):
    chosen = assigned(["profile=cpu", "train.learning_rate = 1e-4", 'model=odd "name"', "stage.passages=3"])
    file = tmp_path / "siud.toml"
    file.write_text(settings_text(chosen), "utf-8-sig", newline="\r\n")
    settings = read_settings(file)
    assert (settings.model, settings.train.learning_rate, settings.stage.passages) == ('odd "name"', 1e-4, 3)


def test_an_assignment_needs_a_value():
    with pytest.raises(UsageError, match="KEY=VALUE"):
        assigned(["seed"])


def test_the_profile_follows_the_hardware(tmp_path):
    card = tmp_path / "sys/bus/pci/devices/0000:00:04.0"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x1ae0\n")
    (card / "device").write_text("0x0042\n")
    assert pick_profile(tmp_path)[0] == "cpu"
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidia0").touch()
    assert pick_profile(tmp_path)[0] == "gpu"
    (card / "device").write_text("0x0027\n")
    assert pick_profile(tmp_path)[0] == "tpu"


def test_the_manual_lists_exactly_the_settings():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert set(re.findall(r"(?m)^\| `([a-z_.]+)` \|", page.partition("## Every setting")[2])) == set(keys())
