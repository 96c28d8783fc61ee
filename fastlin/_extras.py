"""What a user sees when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Wrap the imports that the module `fastlin.<extra>` takes from its extra."""
    try:
        yield
    except ImportError as error:
        # Not `pip install fastlin[...]`: no index holds fastlin, so that name could be anyone's.
        raise ImportError(
            f"fastlin.{extra} needs {package}. Run `pip install {package}` or, in a clone of fastlin, "
            f"`pip install '.[{extra}]'`."
        ) from error
