"""Removing "Name:" prefixes from the lines of a transcript."""

import re
from collections import Counter
from collections.abc import Sequence

_LABEL = re.compile(r"([^:\n]{1,80}?) ?:(?:\s+|$)")
_AFFILIATION = re.compile(r"\([^()]*\)|\[[^\[\]]*\]| [-–|] .*")
_PARTICLES = {"al", "bin", "da", "de", "del", "den", "der", "di", "du", "la", "le", "van", "von"}
_MAX_NAME_WORDS = 5


def is_name(label: str) -> bool:
    """Return whether `label` has the form of "Dana van Dijk (she/her)" or "Speaker 2"."""
    words = _AFFILIATION.sub("", label).split()
    return (
        0 < len(words) <= _MAX_NAME_WORDS
        and words[0][0].isalpha()
        and label != label.lower()
        and not label.endswith((".", "?", "!"))
        and not any(word.islower() and word not in _PARTICLES for word in words)
    )


def remove_speaker_labels(cues: Sequence[list[str]]) -> None:
    """Remove the labels in place. Each cue is a list of lines.

    Speech such as "Remember: ..." has the same form, so the evidence comes from the whole file.
    """
    counts = Counter(match[1] for lines in cues for line in lines if (match := _LABEL.match(line)))
    names = set(filter(is_name, counts))
    candidates = names | {label for label, count in counts.items() if count > 1}
    labelled_count = sum(counts[label] for label in candidates)
    if labelled_count > 1 and 2 * labelled_count > len(cues):  # a meeting export
        speakers = candidates
    else:  # subtitles that name a speaker only at a change of turn
        speakers = {name for name in names if counts[name] > 1 or name.isupper() or " " in name}
    for lines in cues if speakers else []:
        for index, line in enumerate(lines):
            if (match := _LABEL.match(line)) and match[1] in speakers:
                lines[index] = line[match.end() :]
