"""Addresses of cameras, which may hold passwords."""

import re


def public_name(address: str) -> str:
    """Return the scheme and host alone, since cameras take passwords in the path and the query too."""
    if "://" not in address:
        return "standard input" if address == "-" else address
    plain = re.fullmatch(r"(\w+://)(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:]+\])(?::\d+)?)(?:[/?][^@]*)?", address)
    return plain[1] + plain[2] if plain else f"{address.partition(':')[0]}://camera"
