"""`timedelta` as an ISO 8601 duration, such as `PT1M30S`. The standard library has neither way."""

import re
from datetime import timedelta

_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,15})?)"
_DURATION = re.compile(
    rf"([+-]?)P(?=.)(?:{_NUMBER}W)?(?:{_NUMBER}D)?"
    rf"(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
)
_UNITS = ("weeks", "days", "hours", "minutes", "seconds")


def parse_duration(text: str) -> timedelta:
    """Months and years have no fixed length, and so are refused."""
    match = _DURATION.fullmatch(text)
    if match is None:
        raise ValueError
    sign, *amounts = match.groups("0")
    try:
        duration = timedelta(**dict(zip(_UNITS, map(float, amounts), strict=True)))
        return -duration if sign == "-" else duration
    except OverflowError:
        raise ValueError from None


def format_duration(duration: timedelta) -> str:
    size = abs(duration)
    hours, minutes = divmod(size.seconds // 60, 60)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
    amounts = {"H": str(hours), "M": str(minutes), "S": seconds}
    time = "".join(amount + unit for unit, amount in amounts.items() if amount != "0")
    text = (f"{size.days}D" if size.days else "") + (f"T{time}" if time else "")
    return f"{'-' if duration.days < 0 else ''}P{text or 'T0S'}"
