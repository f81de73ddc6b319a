"""The commands that views offer, as a shell reads them."""

from shlex import join, split


def command(verb: str, *arguments: str) -> str:
    """Build a command, quoted for a shell.

    A key that starts with a dash goes after `--`, so that it is not read as an option.
    """
    if len(arguments) > 1 and arguments[1].startswith("-") and arguments[1] != "--start":
        arguments = (*arguments[2:], "--", *arguments[:2])
    return join(["partwise", verb, *arguments])


def aimed_at(line: str, server: str | None) -> str:
    """Return the same command, for a server."""
    if server is None:
        return line
    words = split(line)
    place = words.index("--") if "--" in words else len(words)
    return join([*words[:place], "--server", server, *words[place:]])
