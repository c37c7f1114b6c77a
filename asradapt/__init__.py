"""Offline speech recognition that learns your words from your own documents.

Every command has a function of the same name here. Each is imported on first use, so that
importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow __getattr__
    from asradapt.errors import AsradaptError as AsradaptError
    from asradapt.jobs.attribute import attribute as attribute
    from asradapt.jobs.classify import classify as classify
    from asradapt.jobs.demo import demo as demo
    from asradapt.jobs.dictate import dictate as dictate
    from asradapt.jobs.estimate import estimate as estimate
    from asradapt.jobs.evaluate import evaluate as evaluate
    from asradapt.jobs.export import export as export
    from asradapt.jobs.info import info as info
    from asradapt.jobs.mix import mix as mix
    from asradapt.jobs.models import models as models
    from asradapt.jobs.perplexity import perplexity as perplexity
    from asradapt.jobs.search import search as search
    from asradapt.jobs.segment import segment as segment
    from asradapt.jobs.serve import serve as serve
    from asradapt.jobs.teach import teach as teach
    from asradapt.jobs.transcribe import transcribe as transcribe
    from asradapt.jobs.tune import tune as tune
    from asradapt.profile.store import Profile as Profile
    from asradapt.profile.training import train as train
    from asradapt.recognition.recognizer import Recognizer as Recognizer

_MODULE_OF_EXPORT = {
    "AsradaptError": "errors",
    "Profile": "profile.store",
    "Recognizer": "recognition.recognizer",
    "attribute": "jobs.attribute",
    "classify": "jobs.classify",
    "demo": "jobs.demo",
    "dictate": "jobs.dictate",
    "estimate": "jobs.estimate",
    "evaluate": "jobs.evaluate",
    "export": "jobs.export",
    "info": "jobs.info",
    "mix": "jobs.mix",
    "models": "jobs.models",
    "perplexity": "jobs.perplexity",
    "search": "jobs.search",
    "segment": "jobs.segment",
    "serve": "jobs.serve",
    "teach": "jobs.teach",
    "train": "profile.training",
    "transcribe": "jobs.transcribe",
    "tune": "jobs.tune",
}
__all__ = list(_MODULE_OF_EXPORT)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF_EXPORT:
        raise AttributeError(f"module 'asradapt' has no attribute {name!r}")
    return getattr(import_module(f"asradapt.{_MODULE_OF_EXPORT[name]}"), name)
