"""Small pieces of HTML. Whatever a user named is escaped here."""

import html
from collections.abc import Iterable
from typing import Any

from matplotlib.colors import to_hex

# viser turns the view with the arrow keys, and offers no way to stop it. So they are taken before it sees them.
# Markup that it inserts can run a script only from an event.
ARROW_KEYS = """<img hidden src="data:," onerror="window.stepByKey ??= window.addEventListener('keydown', event => {
    const label = {ArrowLeft: 'Back', ArrowRight: 'Step'}[event.key];
    if (!label || event.altKey || event.metaKey || event.target.matches('input:not([readonly]), textarea')) return;
    event.stopPropagation();
    event.preventDefault();
    [...document.querySelectorAll('button')].find(button => button.innerText.trim() == label)?.click();
}, true) ?? true">"""


def block(markup: str, name: str = "") -> str:
    style = "margin: .2em .8em .5em; font-size: .85em; max-height: 14em; overflow-y: auto"
    return f'<div class="{name}" style="{style}">{markup}</div>' if markup else ""


def note(text: str) -> str:
    return block(f'<span style="color: #666">{html.escape(text)}</span>' * bool(text))


def alarm(text: str, colour: str = "#c00") -> str:
    return f'<div role="alert" style="color: {colour}"><b>{html.escape(text)}</b></div>' * bool(text)


def swatches(colours: Iterable[Any], width: float) -> str:
    """Side by side, each `width` em wide."""
    style = f"display: inline-block; width: {width}em; height: .8em; background"
    return "".join(f'<span class="swatch" style="{style}: {to_hex(colour)}"></span>' for colour in colours)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
