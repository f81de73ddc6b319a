"""Reads the web pages without a browser."""

import html
import re


def text_of(server, path, **query):
    page = server.http.get(path, params=query or None).raise_for_status().text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())
