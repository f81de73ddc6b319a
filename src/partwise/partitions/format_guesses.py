"""Works out the format of a key that names a time in a spelling that nothing was told to read."""

import re
from contextlib import suppress
from datetime import datetime

_DATES = [
    (re.compile(shape), formats)
    for shape, formats in [
        (r"\d{4}(?P<a>[-/._ ])\d\d?(?P=a)\d\d?", ["%Y{a}%m{a}%d"]),
        (r"\d\d?(?P<a>[-/._ ])\d\d?(?P=a)\d{4}", ["%d{a}%m{a}%Y", "%m{a}%d{a}%Y"]),
        (r"\d\d?(?P<a>[/.])\d\d?(?P=a)\d\d", ["%d{a}%m{a}%y", "%m{a}%d{a}%y"]),
        (r"\d\d?(?P<a>[-/ ]?)[A-Za-z]{3,9}(?P=a)\d{4}", ["%d{a}%b{a}%Y", "%d{a}%B{a}%Y"]),
        (r"\d\d?-[A-Za-z]{3}-\d\d", ["%d-%b-%y"]),
        (r"[A-Za-z]{3,9} \d\d?(?P<a>,? )\d{4}", ["%b %d{a}%Y", "%B %d{a}%Y"]),
        (r"(?:19|20)\d{6}", ["%Y%m%d"]),
    ]
]
_TIME = re.compile(
    r"(?P<lead>, |[-/_ T]?)\d\d?(?P<minute>(?P<a>[-:/._]?)\d\d(?P<second>(?P=a)\d\d(?P<fraction>\.\d{1,6})?)?)?"
    r"(?P<half>(?P<b> ?)[AaPp][Mm])?(?P<offset>(?P<c> ?)(?:Z|[-+]\d\d:?\d\d))?"
)
_EPOCH = re.compile(r"1[0-8]\d{8}")


def formats_that_fit(key: str) -> list[str]:
    """Return the formats that read a key. There are two if the day and the month could be each other."""
    if _EPOCH.fullmatch(key):
        return ["%s"]
    fitting: dict[str, str] = {}  # by its first field, since `May` fits both spellings of a month
    for shape, formats in _DATES:
        if (date := shape.match(key)) and (time := _time_format(key[date.end() :])) is not None:
            for pattern in (date_format.format(**date.groupdict()) + time for date_format in formats):
                with suppress(ValueError):
                    datetime.strptime(key, pattern)
                    fitting.setdefault(pattern[:2].lower(), pattern)
    return list(fitting.values())


def _time_format(text: str) -> str | None:
    if (time := _TIME.fullmatch(text)) is None:
        return None if text else ""
    parts = {"minute": f"{time['a']}%M", "second": f"{time['a']}%S", "fraction": ".%f"}
    parts |= {"half": f"{time['b']}%p", "offset": f"{time['c']}%z"}
    return time["lead"] + ("%I" if time["half"] else "%H") + "".join(code for name, code in parts.items() if time[name])
