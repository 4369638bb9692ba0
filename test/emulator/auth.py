"""Whether a request is signed by a known key, using PyODPS's signer."""

import re
from email.utils import parsedate_to_datetime
from types import SimpleNamespace
from urllib.parse import urlencode

from odps.accounts import CloudAccount

from emulator.control import Request
from emulator.errors import ServiceError
from emulator.state import Key, State

MAX_SKEW_SECONDS = 900
_AUTHORIZATION = re.compile(r"ODPS (?P<id>[^/:]*)(?:/\d{8}/(?P<region>[^/]*)/odps/aliyun_v4_request)?:\S+")


def _check_clock(state: State, date: str) -> None:
    try:
        skew = parsedate_to_datetime(date).timestamp() - state.now()
    except ValueError:
        raise ServiceError("MissingArgument", "The Date header is missing or malformed.") from None
    if abs(skew) > MAX_SKEW_SECONDS:
        message = "ODPS-0410031:Authentication request expired"
        raise ServiceError("RequestTimeTooSkewed", f"{message}, max_interval_date:{MAX_SKEW_SECONDS * 1000}")


def authenticate(state: State, request: Request, resource: str) -> Key:
    """The caller's key, or the service's refusal.

    `resource` is the decoded path without the mount point.
    """
    headers = request.headers
    if "authorization" not in headers:
        raise ServiceError("MissingArgument", "Authorization header is missing.")
    credential = _AUTHORIZATION.fullmatch(headers["authorization"])
    region = credential["region"] if credential else None
    if not credential or ("v2" if region is None else "v4") not in state.settings["signatures"]:
        raise ServiceError("Unauthorized", "The request authorization header is invalid or missing.")

    request.access_id = credential["id"]
    key = state.keys.get(request.access_id)
    token = headers.get("authorization-sts-token", "")
    if key is None or key.expired or (key.token and not token):
        message = f"ODPS-0410051:Invalid credentials - accessKeyId not found: {request.access_id}"
        raise ServiceError("AccessKeyIdNotFound", message)
    if token != key.token:
        raise ServiceError("InvalidParameter", "ODPS-0410051:Invalid credentials - the security token is malformed")
    _check_clock(state, headers.get("date", ""))

    # The signer parses the query once more, so it is given escaped and signs the original values.
    signer = CloudAccount(request.access_id, key.secret)
    text = signer._build_canonical_str(
        SimpleNamespace(path=resource, query=urlencode(request.query)),
        SimpleNamespace(method=request.method, headers=headers | {"Date": headers["date"]}),
    )
    expected = signer.calc_auth_str(text, region and (state.settings["region"] or region))
    if headers["authorization"] != expected:
        raise ServiceError("SignatureNotMatch", "ODPS-0410042:Invalid signature value - User signature dose not match")
    return key
