"""Errors whose message is written for the user: the cause, then the next step."""


class SiudError(Exception):
    """The root of every expected failure. Commands print its message and no traceback."""

    exit_status = 1


class UsageError(SiudError):
    """The command line itself is wrong."""

    exit_status = 2


class SettingsError(SiudError):
    """A setting is missing, unknown or out of range."""


class SourceError(SiudError):
    """A feed, page, file or line could not be read. The others go on."""


class StoreError(SiudError):
    """The database or the checkpoint directory cannot be used."""


class ModelError(SiudError):
    """A model cannot be loaded, run or trained."""


class DivergedError(ModelError):
    """Training reached a gradient that is not finite."""


class TooLongError(ModelError):
    """A prompt is past its limit."""


class StageError(SiudError):
    """A stage ended without a verdict."""


class BusyError(StoreError):
    """Another siud has the models to itself."""


class StoppedError(SiudError):
    """Long work was asked to stop."""


def brief(error: BaseException) -> str:
    """A library's error as one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__


def explained(error: BaseException) -> str:
    """Our own error whole, and any other as one line."""
    return str(error) if isinstance(error, SiudError) else brief(error)
