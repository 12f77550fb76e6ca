"""siud.toml over its profile over the schema's defaults. A wrong setting fails here, by name."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ValidationError

from ..core.errors import SettingsError, UsageError, brief
from ..core.paths import exists
from .hardware import pick_profile
from .schema import Settings

PROFILES = ("demo", "cpu", "gpu", "tpu")


def keys(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from keys(type(field.default), f"{name}.")
        else:
            yield prefix + name


def read_settings(file: Path) -> Settings:
    return resolve(_read(file), str(file))


def _read(file: Path) -> dict[str, Any]:
    try:
        chosen = tomllib.loads(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{file} cannot be read: {brief(error)}") from None
    if isinstance(model := chosen.get("model"), str) and model.startswith((".", "~")):
        chosen["model"] = str((file.parent / Path(model).expanduser()).resolve())
    return chosen


def from_options(profile: str | None, model: str | None, assignments: Sequence[str]) -> dict[str, Any]:
    """What a command line chooses. A model's directory gets its whole path; a hub's name stays as it is."""
    chosen = assigned(assignments)
    chosen |= {key: value for key, value in (("profile", profile), ("model", model)) if value is not None}
    if isinstance(name := chosen.get("model"), str) and name:
        # A hub's name holds in a working directory that cannot be read, too.
        if os.path.isfile((path := Path(name).expanduser()) / "config.json"):  # noqa: PTH113
            chosen["model"] = str(path.resolve())
        elif name.startswith(("/", ".", "~")):
            raise UsageError(f"model {name} is not a directory with a config.json")
    return chosen


def trial_settings(file: Path, chosen: Mapping[str, Any]) -> Settings:
    """A home's settings with these over them. With a profile among these, or no home, the profile's."""
    if "profile" in chosen or not exists(file):
        under = {"profile": pick_profile()[0]}
    else:
        under = _read(file)
        # The home's questions are on its own news.
        under = _over(under, {"gate": {"must_hold": None}})
        under = {name: value for name, value in under.items() if name not in ("hooks", "serve", "export")}
    try:
        return resolve(_over(under, chosen), "bench")
    except SettingsError as error:
        raise UsageError(str(error)) from None


def _over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    return merged


def resolve(chosen: Mapping[str, Any], origin: str) -> Settings:
    name = chosen.get("profile")
    if name not in PROFILES:
        raise SettingsError(f"{origin}: profile is {name!r}; it must be one of {', '.join(PROFILES)}")
    profile = tomllib.loads((files(__package__) / "profiles" / f"{name}.toml").read_text("utf-8"))
    try:
        return Settings.model_validate(_over(profile, chosen))
    except ValidationError as error:
        raise SettingsError(f"{origin}: {'; '.join(map(_explain, error.errors()))}") from None


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        if isinstance(problem["input"], dict) and problem["input"]:
            key += f".{next(iter(problem['input']))}"
        near = [known for known in keys() if known.split(".")[-1] == key.split(".")[-1]]
        near += get_close_matches(key, list(keys()), 1)
        return f"there is no setting {key}" + (f" (did you mean {near[0]}?)" if near else "")
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if key == "serve.api_key":
        return f"{key} must be a string of ASCII letters, digits and punctuation, with no spaces"
    return f"{key} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}"


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    """KEY=VALUE pairs as nested tables. A value is TOML if it can be read so, and text otherwise."""
    chosen: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        section, _, name = key.rpartition(".")
        table = chosen.setdefault(section, {}) if section else chosen
        if not (equals and name and isinstance(table, dict)):
            raise UsageError(f"--set {assignment}: write KEY=VALUE, such as stage.passages=32")
        try:
            table[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            table[name] = text
    return chosen


def settings_text(chosen: Mapping[str, Any]) -> str:
    return "# siud's settings. What is not set here comes from the profile.\n" + tomlkit.dumps(chosen)


def text_with_model(file: Path, model: str) -> str:
    """The file with another base, and with its comments."""
    document = tomlkit.parse(file.read_text("utf-8-sig"))
    document["model"] = model
    return document.as_string()
