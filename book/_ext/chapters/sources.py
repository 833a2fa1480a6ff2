"""The chapters as committed, and the parameters that a profile gives them."""

import ast
import os
from dataclasses import dataclass, field
from pathlib import Path

import jupytext
import nbformat
import yaml


class BuildError(Exception):
    """A fault in a chapter or a profile, told in a few lines."""


@dataclass(frozen=True)
class Parameter:
    kind: str
    default: str
    meaning: str


@dataclass
class Chapter:
    path: Path
    notebook: nbformat.NotebookNode
    parameters: dict[str, Parameter]
    overrides: dict[str, object] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.stem


def cells(notebook: nbformat.NotebookNode) -> list[tuple[str, str, list[str]]]:
    """What a notebook says, without outputs and identifiers."""
    return [(c.cell_type, c.source.strip(), c.metadata.get("tags", [])) for c in notebook.cells]


def read_chapter(path: Path) -> Chapter:
    """Read a notebook, and insist that its script says the same."""
    script = path.with_suffix(".py")
    sync = f"run `jupytext --sync book/{(script if script.exists() else path).name}`"
    if not (script.exists() and path.exists()):
        raise BuildError(f"chapter {path.stem} needs both {script.name} and {path.name}: {sync}")
    try:
        notebook = nbformat.read(path, as_version=4)
        if cells(notebook) != cells(jupytext.read(script)):
            raise BuildError(f"chapter {path.stem}: the .py and the .ipynb are out of step: {sync}")
        if "kernelspec" not in notebook.metadata:
            remedy = f"run `jupytext --set-kernel python3 --sync book/{script.name}`"
            raise BuildError(f"chapter {path.stem} names no kernel: {remedy}")
        tagged = [source for _, source, tags in cells(notebook) if "parameters" in tags]
        return Chapter(path, notebook, _parameters(tagged[0]) if tagged else {})
    except (SyntaxError, ValueError) as error:
        raise BuildError(f"chapter {path.stem} cannot be read: {error}") from None


def _parameters(source: str) -> dict[str, Parameter]:
    """Each `name: type = default  # meaning`. papermill's own reader drops lines with two `=`."""
    lines, found = source.splitlines(), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.AnnAssign) and node.value:
            after = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode()
            found[ast.unparse(node.target)] = Parameter(
                kind=ast.unparse(node.annotation),
                default=" ".join(ast.get_source_segment(source, node.value).split()),
                meaning=after.partition("#")[2].strip(),
            )
    return found


def profile_name() -> str:
    return os.environ.get("HEATBVM_PROFILE") or "paper"


def apply_profile(chapters: list[Chapter], folder: Path) -> None:
    """Set each chapter's overrides: the profile's shared values that it knows, then its own."""
    name = profile_name()
    profile = _read_profile(name, folder)
    sections = {chapter.name: profile.pop(chapter.name, None) or {} for chapter in chapters}
    known = {key for chapter in chapters for key in chapter.parameters}
    if unknown := [str(key) for key in profile if key not in known]:
        raise BuildError(
            f"profile {name}: unknown chapter or parameter {', '.join(unknown)}; the chapters are "
            f"{', '.join(sections)}, and their parameters are {', '.join(sorted(known))}"
        )
    for chapter in chapters:
        own = sections[chapter.name]
        if not isinstance(own, dict):
            raise BuildError(f"profile {name}: {chapter.name} must hold `name: value` lines")
        if unknown := [str(key) for key in own if key not in chapter.parameters]:
            raise BuildError(
                f"profile {name}: chapter {chapter.name} has no parameter {', '.join(unknown)}; "
                f"the valid names are {', '.join(chapter.parameters)}"
            )
        chapter.overrides = {k: v for k, v in profile.items() if k in chapter.parameters} | own


def _read_profile(name: str, folder: Path) -> dict:
    named = {path.stem: path for path in sorted(folder.glob("*.yml"))}
    path = named.get(name, Path(name).expanduser())
    if not path.is_file():
        choices = ", ".join(named)
        raise BuildError(f"HEATBVM_PROFILE must be {choices} or a YAML file's path, got {name!r}")
    try:
        profile = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise BuildError(f"profile {name} is not valid YAML: {error}") from None
    if not isinstance(profile, dict):
        raise BuildError(f"profile {name} must hold `name: value` lines, got {profile!r:.60}")
    return profile
