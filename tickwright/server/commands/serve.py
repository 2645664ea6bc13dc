"""`tickwright serve`."""

import asyncio
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import structlog
import typer

from tickwright.server.logs import configure_logs
from tickwright.server.runtime import run, until_stop_signal
from tickwright.server.settings import ENV_PREFIX, Settings, flag_of, load_settings

log = structlog.get_logger()


def serve(config: Path | None = None, **flags: Any) -> None:
    """Run a gateway and supervised battle workers."""
    settings = load_settings(config, flags)
    configure_logs(settings.log_level, settings.log_format)
    run(until_stop_signal(_serve(settings)))
    log.info("stopped")


async def _serve(settings: Settings) -> None:
    from tickwright.server.supervisor import running_server

    async with running_server(settings) as server:
        log.info("ready", data_dir=str(settings.data_dir), **server.addresses())
        await asyncio.Event().wait()


def _flag(name: str, kind: Any, help_text: str, **keywords: Any) -> Parameter:
    annotation = Annotated[kind, typer.Option(flag_of(name), help=help_text, **keywords)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


# The flags come from Settings, so that none can be missing; they stay text until it checks them.
_FLAGS = [
    _flag("config", Path | None, "A TOML file of settings.", envvar=f"{ENV_PREFIX}CONFIG"),
    *(
        _flag(
            name,
            (list[str] | None) if isinstance(field.default, list) else (str | None),
            field.description or "",
            metavar="VALUE",
            show_default=str(field.default) if field.default else False,
        )
        for name, field in Settings.model_fields.items()
    ),
]
vars(serve)["__signature__"] = Signature(_FLAGS)
serve.__annotations__ = {each.name: each.annotation for each in _FLAGS}
