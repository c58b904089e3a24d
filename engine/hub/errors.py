"""Failed requests to the Hub: retrying them, and saying why they failed and what to do about it."""

import errno
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from engine.errors import Cancelled, SwaraError

if TYPE_CHECKING:
    from huggingface_hub.errors import HfHubHTTPError

_LOG_IN = "run `hf auth login`"
_WAITS_S = (1, 2, 4, 8)  # Between the tries of one request.

T = TypeVar("T")


def retrying(request: Callable[[], T]) -> T:
    """Make a request, and retry it with exponential backoff after a transient failure."""
    for wait_s in _WAITS_S:
        try:
            return request()
        except SwaraError:
            raise
        except Exception as error:  # The client raises its own, its transport's and the file system's errors.
            response = getattr(error, "response", None)
            status = getattr(response, "status_code", 500)
            if status < 500 and status not in (408, 409, 429):
                raise
            time.sleep(wait_s)
    return request()


@contextmanager
def explaining_failure(opening: str, passing: type[Exception] = Cancelled) -> Iterator[None]:
    """Turn any error of the block, except `passing`, into a SwaraError that gives its cause after `opening`."""
    try:
        yield
    except passing:
        raise
    except Exception as error:  # The client raises its own, its transport's and the file system's errors.
        raise SwaraError(f"{opening}: {describe_failure(error)}.") from None


def describe_failure(error: BaseException) -> str:
    """Return the cause as a clause. An error's own text is never quoted, since it can hold the token."""
    from huggingface_hub import errors

    if isinstance(error, SwaraError):
        return str(error).removesuffix(".")
    # The client reports many faults as "not in the local cache", with the real one as the cause.
    chain = list(_causes(error))
    for cause in chain:
        if isinstance(cause, errors.HfHubHTTPError):
            return _describe_answer(cause)
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set, so unset it to use the Hub"
        if isinstance(cause, errors.LocalTokenNotFoundError):
            return f"you are not logged in to the Hub, so {_LOG_IN}"
        if isinstance(cause, errors.HFValidationError):
            return "that is not a valid Hub name, which is written owner/name"
        if isinstance(cause, errors.FileMetadataError):
            return "something other than the Hub answered, so check the proxy, the firewall and HF_ENDPOINT"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "the Hub's certificate is not trusted, so set SSL_CERT_FILE to your proxy's"
        if _is_full_disk(cause):
            return "the disk is full, so free some space"
        if isinstance(cause, OSError) and cause.strerror and cause.filename:
            return f"{cause.filename} cannot be used ({cause.strerror})"
    if any(_is_transport_error(cause) for cause in chain):
        return "the Hub could not be reached, or the connection broke, so check it and try again"
    return f"the transfer failed ({type(error).__name__}), so try again"


def is_access_denied(error: BaseException) -> bool:
    """Return whether the Hub answered that this user may not have a file."""
    from huggingface_hub.errors import HfHubHTTPError

    answers = (cause.response for cause in _causes(error) if isinstance(cause, HfHubHTTPError))
    return any(answer.status_code in (401, 403) for answer in answers)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, and then each that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _describe_answer(error: "HfHubHTTPError") -> str:
    from huggingface_hub import errors

    status = error.response.status_code
    if isinstance(error, errors.GatedRepoError):  # It is a kind of RepositoryNotFoundError, so it comes first.
        return f"the repository is gated, so accept its terms on its Hub page, then {_LOG_IN}"
    if isinstance(error, errors.RepositoryNotFoundError):  # Logged out, a mistyped name is a 401.
        return f"the Hub has no such repository that you can read, so check the name, or {_LOG_IN} if it is private"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the repository has no such revision"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return "the repository lacks a file that is needed (404)"
    if status == 401:
        return f"the Hub wants a valid login (401), as for a name that it lacks, so check the name or {_LOG_IN}"
    if status in (402, 403) and re.search("quota|storage", error.server_message or "", re.IGNORECASE):
        return "your storage on the Hub is full, so delete something there, or raise the quota"
    if status == 403:
        return "the Hub does not allow it (403), so check the owner's name and what your token may read and write"
    if status == 429:
        return "the Hub has had too many requests from here (429), so wait a few minutes, and try again"
    if status >= 500:
        return f"the Hub has a fault of its own ({status}), so try again later"
    return f"the Hub answered {status}"


def _is_full_disk(error: BaseException) -> bool:
    """Return whether the disk is full. Xet gives the system's error only as text."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return True
    return re.search("No space left on device|not enough space on the disk", str(error)) is not None


def _is_transport_error(error: BaseException) -> bool:
    """Return whether the connection failed. The client's releases use different HTTP libraries, with one class name."""
    if isinstance(error, ConnectionError | TimeoutError):
        return True
    return any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
