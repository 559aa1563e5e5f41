"""Keeps passwords and tokens out of messages."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)\S*@")
_NAMED_SECRET = re.compile(r"\b(password|passwd|pwd|secret|\w*token)=[^\s&]+", re.IGNORECASE)


def hide_secrets(text: str, secrets: Iterable[str | None] = ()) -> str:
    """Mask the given secrets, in plain and URL-encoded form, and anything else that is shaped like a password."""
    forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""), quote_plus(secret))}
    for form in sorted(forms, key=len, reverse=True):
        # A very short secret is also a part of ordinary words.
        text = text.replace(form, "***") if len(form) > 3 else re.sub(rf"\b{re.escape(form)}\b", "***", text)
    return _NAMED_SECRET.sub(r"\1=***", _URL_PASSWORD.sub(r"\1***@", text))
