"""fixtures/public_api.txt is the public API. Its members are chosen, and it is edited by hand.

`python -m tests.test_public_api` prints the lines that the code has and the list lacks.
"""

import __future__

import ast
import inspect
import re
import sys
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import typer

from tests.support.processes import ROOT
from tickwright.combat import Rules
from tickwright.server.commands.listing import app, load_command
from tickwright.testing import Skirmish

PINNED = ROOT / "tests" / "fixtures" / "public_api.txt"
NAMES = ["sim", "sim.fixed", "combat", "clients", "protocol", "server", "testing"]
NAMES += ["games.arena", "games.moba", "games.swarm", "games.td"]
MODULES = [import_module(f"tickwright.{name}") for name in NAMES]
NOT_OURS_TO_PIN = re.compile(r"_|model_")


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("tickwright")


@cache
def stub_of(module):
    """The names that a native module's .pyi declares, as Python objects, or None."""
    path = Path(sys.modules[module].__file__).with_name(f"{module.rpartition('.')[2]}.pyi")
    if not path.exists():
        return None
    names = {"__name__": module}
    exec(compile(path.read_text(), path, "exec", __future__.annotations.compiler_flag), names)
    return names


def declared(value):
    """A native class or function as its stub has it, which `stubtest` holds to the real one."""
    stub = stub_of(value.__module__)
    return stub[value.__name__] if stub else value


def parameters(function):
    """Annotations are left out, since each version of Python spells them its own way."""

    def plain(parameter):
        default = parameter.default
        if isinstance(default, Enum):
            default = default.name
        elif not (default is parameter.empty or isinstance(default, int | float | str | None)):
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    kept = inspect.signature(function).parameters.values()
    signature = inspect.Signature([plain(each) for each in kept if each.name != "self"])
    return str(signature).replace("Ellipsis", "...")


def public_parents(kind):
    exported = [getattr(module, name) for module in MODULES for name in module.__all__]
    return [each for each in kind.__mro__[1:] if any(each is it for it in exported)][:1]


def members(kind):
    if issubclass(kind, Enum):
        return [f"{each.name} = {each.value!r}" for each in kind]
    found = {}
    inherited = {each for parent in public_parents(kind) for each in parent.__mro__}
    for base in (it for it in reversed(kind.__mro__) if is_ours(it) and it not in inherited):
        found |= dict.fromkeys(inspect.get_annotations(declared(base)), "")
        for name, value in list(vars(declared(base)).items()):
            function = getattr(value, "__func__", value)
            if inspect.isfunction(function) and is_ours(function):
                if name == "__init__" and not function.__code__.co_filename.startswith("<"):
                    assigned = re.findall(r"self\.(\w+)(?:: [^=]+)? =", inspect.getsource(function))
                    found |= dict.fromkeys(assigned, "")
                found[name] = parameters(getattr(declared(base), name))
            elif isinstance(value, property | cached_property):
                found[name] = ""
    made = ("__init__", "__init_subclass__")
    return [k + v for k, v in sorted(found.items()) if k in made or not NOT_OURS_TO_PIN.match(k)]


def entry(name, value):
    if isinstance(value, type) and is_ours(value):
        parent = "".join(f"({each.__name__})" for each in public_parents(value))
        return [f"class {name}{parent}", *(f"    {name}.{each}" for each in members(value))]
    if inspect.isroutine(inspect.unwrap(value)) and is_ours(value):
        return [name + parameters(declared(value))]
    return [f"{name} = {value}" if isinstance(value, int) else name]


def command_lines(command, words):
    for each in command.params:
        yield f"{words} {'/'.join(each.opts) if each.opts[0][0] == '-' else each.name.upper()}"
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield f"{words} {name}"
        yield from command_lines(inner, f"{words} {name}")


@cache
def parts_of_combat():
    parts = sorted(vars(Skirmish(Rules({})).combat).items())
    engine = "tickwright.combat.engine"
    return {name: type(it) for name, it in parts if type(it).__module__.startswith(engine)}


def public_api():
    lines = []
    for module in MODULES:
        lines += ["", f"# {module.__name__}"]
        for each in sorted(module.__all__):
            lines += entry(each, getattr(module, each))
    lines += ["", "# The parts of a Combat"]
    for name, part in parts_of_combat().items():
        lines += [f"combat.{name}.{it}" for it in members(part) if it[0] != "_"]
    program = typer.main.get_command(app)
    program.commands = {name: load_command(name) for name in program.commands}
    lines += ["", "# The command line", *command_lines(program, "tickwright")]
    return lines[1:]


def is_member(line):
    """Whether a line is one that may be left off the list. An enum's members may not."""
    return bool(re.match(r"(?:    \w+|combat\.\w+)\.[a-z_]", line))


@cache
def syntax_of(module):
    """A module's source, or its stub if it has one, which is what the reference is made from."""
    path = Path(import_module(module).__file__)
    name = path.name.partition(".")[0]
    stub = path.with_name(f"{name}.pyi")
    return ast.parse((stub if stub.exists() else path.with_name(f"{name}.py")).read_text())


def docstrings_in(body):
    """By name, the docstrings of a module's or a class's definitions, `self.x` included."""
    found = {}
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name == "__init__":
                found |= docstrings_in(node.body)
            if text := ast.get_docstring(node):
                found[node.name] = text
        elif isinstance(node, ast.Assign | ast.AnnAssign) and is_text(following):
            for target in getattr(node, "targets", None) or [node.target]:
                found[ast.unparse(target).removeprefix("self.")] = following.value.value
    return found


def is_text(node):
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def is_export_documented(module, name):
    if inspect.ismodule(value := getattr(import_module(module), name)):
        return bool(value.__doc__)
    if name in docstrings_in(syntax_of(module).body):
        return True
    for node in ast.walk(syntax_of(module)):
        if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
            return is_export_documented(node.module, name)
    return False


def is_member_documented(kind, name):
    """An attribute, unlike a method, may instead be named in its class's docstring."""
    is_method = inspect.isroutine(getattr(kind, name, None)) and callable(getattr(kind, name))
    for base in filter(is_ours, kind.__mro__):
        for node in syntax_of(base.__module__).body:
            if isinstance(node, ast.ClassDef) and node.name == base.__name__:
                if name in docstrings_in(node.body):
                    return True
                if not is_method and f"`{name}`" in (ast.get_docstring(node) or ""):
                    return True
    return False


def undocumented():
    for line in PINNED.read_text().splitlines():
        if line.startswith("# tickwright"):
            module = line.removeprefix("# ")
        elif found := re.match(r"combat\.(\w+)\.(\w+)", line):
            if not is_member_documented(parts_of_combat()[found[1]], found[2]):
                yield found[0]
        elif found := re.match(r"    (\w+)\.([a-z]\w*)", line):
            if not is_member_documented(getattr(import_module(module), found[1]), found[2]):
                yield f"{module}.{found[1]}.{found[2]}"
        elif found := re.fullmatch(r"(?:class )?(\w+)(?:\(.*| = .*)?", line):
            name = found[1]
            if not is_export_documented(module, name):
                yield f"{module}.{name}"


def test_nothing_that_is_pinned_has_changed_or_gone():
    """Each such line would break someone's program, unless it has only gained an option."""
    current = set(public_api())
    assert [line for line in PINNED.read_text().splitlines() if line not in current] == []


def test_every_export_command_and_flag_is_pinned():
    pinned = set(PINNED.read_text().splitlines())
    assert [line for line in public_api() if line not in pinned and not is_member(line)] == []


def test_every_public_name_and_member_has_a_docstring():
    assert list(undocumented()) == []


if __name__ == "__main__":
    pinned = set(PINNED.read_text().splitlines())
    print("\n".join(line for line in public_api() if line not in pinned))
