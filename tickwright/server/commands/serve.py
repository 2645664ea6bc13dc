"""`tickwright serve`, and its two halves: `gateway` and `battle`."""

from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo

from tickwright.server.settings import ENV_PREFIX, Settings, flag_of, load_settings

if TYPE_CHECKING:
    from tickwright.server.roles import Role


def serve(config: Path | None = None, **flags: Any) -> None:
    """Run a gateway and supervised battle workers."""
    _run("serve", load_settings(config, flags))


def gateway(config: Path | None = None, **flags: Any) -> None:
    """Run one gateway of a cluster."""
    _run("gateway", load_settings(config, flags))


def battle(config: Path | None = None, **flags: Any) -> None:
    """Run one host's supervised battle workers for a cluster."""
    _run("battle", load_settings(config, flags))


def compile_kernels(
    game: Annotated[
        list[str] | None, typer.Option(help="By default, all that are installed.")
    ] = None,
) -> None:
    """Fill the kernel cache, as when building an image, so that a worker's first start is quick."""
    from tickwright.server.worker_process import load_games

    print("Compiled", ", ".join(each.name for each in load_games(game or [])))


def _run(role: "Role", settings: Settings) -> None:
    from tickwright.server.node import serve_until_stopped

    serve_until_stopped(settings, role)


def _flag(name: str, kind: Any, help_text: str, **keywords: Any) -> Parameter:
    annotation = Annotated[kind, typer.Option(flag_of(name), help=help_text, **keywords)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _flag_type(field: FieldInfo) -> Any:
    """Return the type of a setting's flag, which may be repeated if the setting takes a list."""
    if isinstance(field.default, list) or list[str] in get_args(field.annotation):
        return list[str] | None
    return bool | None if isinstance(field.default, bool) else str | None


# The flags come from Settings, so that none can be missing; they stay text until it checks them.
_FLAGS = [
    _flag("config", Path | None, "A TOML file of settings.", envvar=f"{ENV_PREFIX}CONFIG"),
    *(
        _flag(
            name,
            _flag_type(field),
            field.description or "",
            metavar=None if field.default is False else "VALUE",
            show_default=str(field.default) if field.default else False,
        )
        for name, field in Settings.model_fields.items()
    ),
]
for _command in (serve, gateway, battle):
    vars(_command)["__signature__"] = Signature(_FLAGS)
    _command.__annotations__ = {each.name: each.annotation for each in _FLAGS}
