"""Captioned figures, still or with sliders that need no kernel."""

import base64
import html
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from heatbvm.notebook.text import emit, entry, escape

MOST_FRAMES = 120
_PIXELS_PER_INCH = 105  # on the page; images are drawn finer, for dense screens

# Inline, so that a slider works wherever its HTML goes.
_ON_INPUT = """
let frame = 0;
for (const input of this.querySelectorAll('input')) {
  const marks = JSON.parse(input.dataset.marks);
  frame = frame * marks.length + input.valueAsNumber;
  input.nextElementSibling.textContent = input.ariaValueText = marks[input.value];
}
this.closest('figure').querySelector('img').src =
  'data:image/webp;base64,' + this.dataset.frames.split(' ')[frame];
"""


def show(fig: Figure, name: str, caption: str, alt: str) -> None:
    """Display a figure and close it.

    `name` is its label, unique in the book, such as ``"fig-rod"``: link to it with
    ``[text](#fig-rod)``. `caption` is Markdown with ``$maths$``. `alt` says in plain words what
    the figure shows, for a reader who cannot see it.
    """
    _display(fig, name, caption, alt, controls="")


def slider(
    draw: Callable[..., Figure],
    name: str,
    caption: str,
    alt: str,
    *,
    labels: Mapping[str, str] | None = None,
    start: Mapping[str, Any] | None = None,
    **values: Iterable[Any],
) -> None:
    """Like :func:`show` for ``draw(**setting)``, with a slider for each of one or two keywords.

    For example, ``slider(draw, "fig-limit", caption, alt, alpha=[1, 2], n=[1e3, 1e5, 1e7],
    labels={"alpha": "α"}, start={"n": 1e5})``. A slider starts in the middle unless `start` says
    otherwise. `draw` returns a new figure each time: fix its axis limits, so that only the curves
    move. Every frame is drawn now, at about 0.1 s and 20 kB each, and 120 is the most.
    Jupyter shows only the starting frame until the notebook is trusted.
    """
    axes = {key: list(marks) for key, marks in values.items()}
    settings = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    if len(axes) not in (1, 2) or not 1 <= len(settings) <= MOST_FRAMES:
        got = f"{len(axes)} sliders and {len(settings)} frames"
        raise ValueError(f"give one or two sliders and 1 to {MOST_FRAMES} frames, got {got}")
    first = {key: marks[len(marks) // 2] for key, marks in axes.items()} | dict(start or {})
    if first not in settings:
        raise ValueError(f"start must be among the sliders' values, got {start}")

    frames = " ".join(_encode(draw(**row), 140, "webp", quality=75, method=2) for row in settings)
    inputs = "".join(
        _input((labels or {}).get(key, key), marks, marks.index(first[key]))
        for key, marks in axes.items()
    )
    on_input = " ".join(_ON_INPUT.split())
    controls = f'<div class="sliders" oninput="{on_input}" data-frames="{frames}">{inputs}</div>'
    _display(draw(**first), name, caption, alt, controls)


def _input(label: str, values: list[Any], index: int) -> str:
    marks = [entry(value, 3) for value in values]
    label, mark = html.escape(label), html.escape(marks[index])
    return (
        '<label style="display:flex;gap:1em;align-items:center;max-width:30em">'
        f"<span>{label}</span>"
        f'<input type="range" min="0" max="{len(marks) - 1}" value="{index}" autocomplete="off" '
        f'aria-label="{label}" aria-valuetext="{mark}" style="flex:1;min-width:0" '
        f'data-marks="{html.escape(json.dumps(marks))}">'
        f'<span style="width:6em">{mark}</span></label>'
    )


def _encode(fig: Figure, dpi: int, kind: str, **options: int) -> str:
    """Draw once (savefig draws twice), close the figure, and return the image in base 64."""
    plt.close(fig)
    fig.set_dpi(dpi)
    canvas, file = FigureCanvasAgg(fig), io.BytesIO()
    pixels, size = canvas.print_to_buffer()
    Image.frombytes("RGBA", size, pixels).convert("RGB").save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def _display(fig: Figure, name: str, caption: str, alt: str, controls: str) -> None:
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"name must be letters, digits and hyphens, as in 'fig-rod', got {name!r}")
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    if not (caption and alt):
        raise ValueError(f"figure {name} needs both a caption and alt text")
    png, width = _encode(fig, 170, "png"), round(fig.get_figwidth() * _PIXELS_PER_INCH)
    image = f'<img src="data:image/png;base64,{png}" alt="{escape(alt)}" width="{width}">'
    emit(
        {
            "text/html": f"<figure>{image}\n{controls}\n</figure>",
            "image/png": png,
            "text/plain": alt,
        },
        figure={"name": name, "caption": caption, "alt": alt, "width": width},
    )
    emit({"text/markdown": f"**Figure.** {caption}", "text/plain": caption}, caption_of=name)
