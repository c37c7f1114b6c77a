"""The exceptions that the library raises for errors that the user can fix."""

import gzip
import zipfile
import zlib


class AsradaptError(Exception):
    """Bad input or set-up. The message is one line: the file, the cause and the remedy."""


class ModelUnavailableError(AsradaptError):
    """A model is not installed and could not be downloaded."""


# What the JSON, gzip, zip and NumPy readers, and the code that unpacks their results, raise for a
# missing, truncated or altered file. A permission error or a full disk is not among them.
CORRUPT_FILE_ERRORS = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError),
    *(EOFError, FileNotFoundError, IsADirectoryError, NotADirectoryError),
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
)
