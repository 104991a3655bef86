"""The site's API reference, in reStructuredText: a page for each package, and one for each public name.

The pages are written here and not by autodoc and napoleon, which show the private module of each type, and take
the words before a colon under "Returns" for a type.
"""

import ast
import dataclasses
import importlib
import inspect
import re
import sys
from functools import cache, cached_property
from textwrap import dedent, indent
from typing import Any

from surface import OURS, PACKAGES, gist, public_members, public_names, public_values, signature

from scm import Result

LISTS = {"Args": "Parameters", "Attributes": "Attributes", "Raises": "Raises"}
LONGEST_ALIAS = 70
LONGEST_RESULT = 300
RESULTS = ("Returns", "Yields")
SECTION = re.compile(r"^(Args|Attributes|Raises|Returns|Yields|Examples?|Notes?):\n((?:(?: +.*)?\n)*)", re.MULTILINE)
ENTRY = re.compile(r"^(\*{0,2}[\w.]+): (.*\n(?:(?: +.*)?\n)*)", re.MULTILINE)
DOCTEST = re.compile(r"(^ *>>> .*\n(?:.+\n)*)", re.MULTILINE)


@cache
def public_paths() -> dict[str, Any]:
    """Each public value, by the path from which it is imported."""
    return {f"{package}.{name}": value for package in PACKAGES for name, value in public_names(package).items()}


def path_of(value: object) -> str | None:
    """Where a public function or class is described: under the first package that has it."""
    return next((path for path, each in public_paths().items() if each is value and callable(value)), None)


@cache
def _source(module: str) -> str:
    return inspect.getsource(importlib.import_module(module))


@cache
def _imports(module: str) -> dict[str, tuple[str, str]]:
    """The module and name behind each name that a module imports from ours, even if only for type checking."""
    statements = re.findall(r"^ *(from \S+ import (?:\([^)]*\)|.*))", _source(module), re.MULTILINE)
    parsed = [ast.parse(each).body[0] for each in statements if f"{each.split()[1]}.".startswith(OURS)]
    return {name.asname or name.name: (each.module, name.name) for each in parsed for name in each.names}


def linked_path(name: str, module: str) -> str | None:
    """The public path of what this name means in a module. A private class may share a public one's name."""
    if name in public_paths():
        return path_of(public_paths()[name])
    if "." in name:
        owner, _, member = name.rpartition(".")
        path = linked_path(owner, module)
        kind = public_paths().get(path)
        return f"{path}.{member}" if inspect.isclass(kind) and member in _members(kind) else None
    if name in vars(sys.modules[module]):
        return path_of(vars(sys.modules[module])[name])
    if name in _imports(module):
        origin, name = _imports(module)[name]
        return path_of(getattr(importlib.import_module(origin), name, None))
    paths = {path_of(value) for path, value in public_paths().items() if path.endswith(f".{name}")}
    return paths.pop() if len(paths) == 1 else None


def _alias(name: str, module: str) -> tuple[str, str] | None:
    """What a private alias of a type stands for, if that fits on a line, and the module that says so."""
    if found := re.search(rf'^{name}(?:: TypeAlias)? = "?(\w.*?[\w\]])"?$', _source(module), re.MULTILINE):
        return (found[1], module) if len(found[1]) <= LONGEST_ALIAS else None
    origin, name = _imports(module).get(name, (None, name))
    return _alias(name, origin) if origin else None


def _link(path: str) -> str:
    return f":py:obj:`~{path}`"


def prose(text: str, module: str, arguments: tuple[str, ...] = ()) -> str:
    """Set what stands in backticks as code, or link it. A plain word such as `run` may not mean the function."""

    def marked(found: re.Match[str]) -> str:
        if found[0] == "|":  # It means "given", or an absolute value, and never a substitution.
            return r"\|"
        code = found[1].strip()
        could_link = re.fullmatch(r"[\w.]+", code) and re.search(r"^[A-Z]|[_.]", code) and code not in arguments
        path = linked_path(code, module) if could_link else None
        return rf"\ :py:obj:`{code} <{path}>`\ " if path else rf"\ ``{code}``\ "

    pieces = DOCTEST.split(text)
    for place in range(0, len(pieces), 2):
        pieces[place] = re.sub(r"``?([^`]+)``?|\|", marked, pieces[place]).replace("\\ \n", "\n")
    return "".join(pieces)


def type_of(annotation: object, module: str) -> str:
    """An annotation without the paths of modules, and with a link for each public name."""
    if annotation is inspect.Parameter.empty:
        return ""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)

    def short(found: re.Match[str]) -> str:
        origin, name = found.groups()
        if name is None:
            return found[0]
        if name[0].islower() or (origin and not origin.startswith(OURS)):
            return name
        home = origin[:-1] or module
        if alias := _alias(name, home):
            return type_of(*alias)
        path = linked_path(name, home)
        return rf"\ {_link(path)}\ " if path else name

    escaped = re.sub(r"[|*\\:]", r"\\\g<0>", text)
    return re.sub(r"""'[^']*'|"[^"]*"|((?:\w+\.)*)([A-Za-z_]\w*)""", short, escaped)


def _types(value: Any) -> dict[str, str]:
    """The type of each argument or field, and under "return" that of the result."""
    types = {}
    function = value.__init__ if inspect.isclass(value) else value
    holders = [*reversed(value.__mro__), function] if inspect.isclass(value) else [inspect.unwrap(function)]
    for holder in holders:
        is_written = holder is not function or not _has_fields(value)
        if is_written and getattr(holder, "__module__", "").startswith(OURS):
            types |= {name: type_of(each, holder.__module__) for name, each in inspect.get_annotations(holder).items()}
    return types


def _has_fields(value: Any) -> bool:
    return dataclasses.is_dataclass(value) or hasattr(value, "model_fields")


def _field(heading: str, body: str) -> str:
    return f":{heading}:\n{indent(body, '   ')}\n"


def _definition(term: str, text: str) -> str:
    term = term.removesuffix("\\ ")
    return f"{term}\n{indent(text.strip(), '   ')}\n\n"


def described(value: Any) -> str:
    """A Google-style docstring, with the type of each argument and of the result."""
    types = _types(value)
    module = value.__module__
    arguments = tuple(types)
    opening, *rest = SECTION.split(inspect.cleandoc(value.__doc__ or "") + "\n")
    parts = [prose(opening, module, arguments)]
    for heading, indented, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        body = dedent(indented)
        if heading in LISTS:
            if ENTRY.sub("", body).strip():
                raise SystemExit(f"{module}.{value.__qualname__}: each entry under {heading} must be `name: text`.")
            entries = ""
            for name, text in ENTRY.findall(body):
                kind = types.get(name.lstrip("*"))
                term = "**" + name.replace("*", r"\*") + "**" + (f" : {kind}" if kind else "")
                if heading == "Raises" and (path := linked_path(name, module)):
                    term = _link(path)
                entries += _definition(term, prose(inspect.cleandoc(text) + "\n", module, arguments))
            parts.append(_field(LISTS[heading], entries))
        elif heading in RESULTS:
            text = prose(body, module, arguments)
            parts.append(_field(heading, _definition(types["return"], text) if types.get("return") else text))
        else:
            parts.append(f".. rubric:: {heading}\n\n{prose(body, module, arguments)}")
        parts.append(prose(after, module, arguments))
    return "\n".join(parts)


def _directive(kind: str, head: str, body: str, *options: str) -> str:
    return "\n".join([f".. py:{kind}:: {head}", *(f"   {each}" for each in options), "", indent(body, "   "), ""])


def _members(kind: type) -> dict[str, object]:
    """Those that are described on this class's page: its own, and each override that has its own docstring."""
    bases = [base for base in kind.__mro__[1:] if base in public_values()]
    members = public_members(kind)
    for name in ["to_dict", *(name for base in bases for name in public_members(base))]:
        holder = next((each for each in kind.__mro__ if name in vars(each)), None)
        if holder is None or any(holder in base.__mro__ for base in bases):
            continue
        function = _function(vars(holder)[name])
        if inspect.isfunction(function) and function.__doc__:
            members[name] = vars(holder)[name]
    return members


def _function(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else getattr(member, "__func__", member)


def _member(kind: type, name: str, member: object) -> str:
    function = _function(member)
    if isinstance(member, property | cached_property):
        returned = _types(function).get("return", "").removesuffix("\\ ")
        has_type = returned and "Returns:" not in (function.__doc__ or "")
        return _directive("property", name, described(function) + (f"\n:Type: {returned}\n" if has_type else ""))
    options = [f":{type(member).__name__}:"] if isinstance(member, classmethod | staticmethod) else []
    return _directive("method", name + signature(getattr(kind, name)), described(function), *options)


def _inherited(kind: type) -> str:
    """A link to each member and field that is described on the page of a base."""
    shown = set(_members(kind))
    lines = []
    for base in kind.__mro__[1:]:
        if path := path_of(base):
            links = [_link(f"{path}.{name}") for name in _members(base) if name not in shown]
            documented = re.findall(r"^ +(\w+): ", base.__doc__ or "", re.MULTILINE) if _has_fields(base) else []
            links += [f":py:obj:`{name} <{path}>`" for name in documented if name in _types(base)]
            lines.append(f"{_link(path)}: {', '.join(links)}\n" if links else f"{_link(path)}\n")
            shown |= set(_members(base))
    return _field("Inherits from", "\n".join(lines)) if lines else ""


def _title(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n"


def _call(value: Any) -> str:
    """The signature. That of a large result is left out: nobody calls it, and its attributes follow."""
    call = re.sub(r"=(<factory>|[A-Z]\w*\((?:[^()]|\(\))*\))", "=...", signature(value))
    is_large_result = inspect.isclass(value) and issubclass(value, Result) and len(call) > LONGEST_RESULT
    return "(...)" if is_large_result else call


def name_page(path: str, value: Any) -> str:
    """The page of a function or a class. Its package's page leads to it, so it is not in the sidebar."""
    package, _, name = path.rpartition(".")
    body = described(value)
    if inspect.isclass(value):
        members = [_member(value, *each) for each in _members(value).items()]
        links = ", ".join(_link(f"{path}.{each}") for each in _members(value))
        body = "\n".join([body, _field("Members", links) if len(members) > 2 else "", _inherited(value), *members])
    return "\n".join(
        [
            ":orphan:\n",
            _title(name),
            f":doc:`Python API <../api>` / :doc:`{package}`\n",
            f".. code-block:: python\n\n   from {package} import {name}\n",
            f".. py:currentmodule:: {package}\n",
            _directive("class" if inspect.isclass(value) else "function", name + _call(value), body),
        ]
    )


def _table(rows: list[tuple[str, str]]) -> str:
    cells = [f"   * - {name}\n     - {line}" for name, line in rows]
    return "\n".join([".. list-table::", "   :class: names", "", *cells, ""])


def package_page(package: str) -> str:
    """What a package is for, and a line for each of its names."""
    module = importlib.import_module(package)
    groups: dict[str, list[tuple[str, str]]] = {"Functions": [], "Classes": [], "Constants": []}
    for name, value in public_names(package).items():
        if path := path_of(value):
            line = prose(gist(value.__doc__) + "\n", value.__module__)
            groups["Classes" if inspect.isclass(value) else "Functions"].append((_link(path), line))
        else:
            groups["Constants"].append((f"``{name}``", f"``{value!r}``"))
    parts = [_title(package), f".. py:module:: {package}\n", prose(inspect.cleandoc(module.__doc__) + "\n", package)]
    parts += [f"{heading}\n{'-' * len(heading)}\n\n{_table(rows)}" for heading, rows in groups.items() if rows]
    return "\n".join(parts)


def overview() -> str:
    """A line for each package."""
    rows = [(f":doc:`api/{each}`", prose(gist(sys.modules[each].__doc__) + "\n", each)) for each in PACKAGES]
    introduction = (
        "``audits`` says what data can show, ``scm`` simulates what would have happened, and ``scenarios`` sets the "
        "two side by side. Each package's page lists its public names. Each name's page is made from its docstring, "
        "and the tests run its example.\n"
    )
    navigation = ".. toctree::\n   :hidden:\n\n" + "".join(f"   api/{each}\n" for each in PACKAGES)
    return "\n".join([_title("Python API"), introduction, _table(rows), navigation])


def site_pages() -> dict[str, str]:
    """Each page by its path."""
    pages = {path: name_page(path, value) for path, value in public_paths().items() if path_of(value) == path}
    pages |= {package: package_page(package) for package in PACKAGES}
    return {f"reference/api/{name}.rst": text for name, text in pages.items()} | {"reference/api.rst": overview()}
