"""The syntax of `--hotkey`: optional modifiers and one key that types no character."""

from dataclasses import dataclass

from asradapt.errors import AsradaptError

MODIFIER_NAMES = ("ctrl", "alt", "shift", "super")
_OTHER_KEY_NAMES = ("pause", "scroll_lock", "insert", "menu", "space", "ctrl_r", "alt_r", "shift_r")
_KEY_NAMES = (*(f"f{number}" for number in range(1, 21)), *_OTHER_KEY_NAMES)
_SYNONYMS = {"control": "ctrl", "option": "alt", "cmd": "super", "win": "super"}


@dataclass(frozen=True)
class Hotkey:
    modifiers: frozenset[str]
    key: str


def parse_hotkey(text: str) -> Hotkey:
    """Parse a combination such as "F9" or "ctrl+space"."""
    names = [name.strip("<> ") for name in text.lower().split("+")]
    *modifiers, key = (_SYNONYMS.get(name, name) for name in names)
    if key not in _KEY_NAMES or not set(modifiers) <= set(MODIFIER_NAMES):
        raise AsradaptError(
            f"--hotkey {text}: unsupported key. Use f1 to f20, {', '.join(_OTHER_KEY_NAMES)}, "
            f"optionally after {'+, '.join(MODIFIER_NAMES)}+."
        )
    if key == "space" and not modifiers:
        raise AsradaptError("--hotkey space would disable the space bar. Use ctrl+space.")
    return Hotkey(frozenset(modifiers), key)
