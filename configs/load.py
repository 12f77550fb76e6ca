"""siud.toml over its profile over the schema's defaults. A wrong setting fails here, by name."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError

from ..core.errors import SettingsError, UsageError, brief
from .schema import Settings

PROFILES = ("demo", "cpu", "gpu", "tpu")


def keys(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from keys(type(field.default), f"{name}.")
        else:
            yield prefix + name


def read_settings(file: Path) -> Settings:
    try:
        chosen = tomllib.loads(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{file} cannot be read: {brief(error)}") from None
    settings = resolve(chosen, str(file))
    if settings.model.startswith((".", "~")):
        model = (file.parent / Path(settings.model).expanduser()).resolve()
        return settings.model_copy(update={"model": str(model)})
    return settings


def resolve(chosen: Mapping[str, Any], origin: str) -> Settings:
    name = chosen.get("profile")
    if name not in PROFILES:
        raise SettingsError(f"{origin}: profile is {name!r}; it must be one of {', '.join(PROFILES)}")
    merged = tomllib.loads((files(__package__) / "profiles" / f"{name}.toml").read_text("utf-8"))
    for key, value in chosen.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if both else value
    try:
        return Settings.model_validate(merged)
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
    return "# siud's settings. What is not set here comes from the profile.\n" + tomli_w.dumps(chosen)
